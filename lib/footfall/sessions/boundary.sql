-- Does an event open a session, given the same visitor's previous one? DuckDB and ClickHouse both evaluate this.
-- A cut that is switched off sees one constant day, or no campaign. `session_campaign` is the latest non-empty one.
(
    at_us - previous_us > $gap_us
    OR day <> previous_day
    OR (campaign <> '' AND campaign <> session_campaign)
)
