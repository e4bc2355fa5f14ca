-- One row for each session.
WITH joined AS (
    SELECT visitor, start_us, max(last_us) AS end_us, sum(events)::BIGINT AS events
    FROM spans
    GROUP BY visitor, start_us
)

SELECT
    $session_id AS session_id,
    visitor,
    make_timestamptz(start_us) AS started_at,
    make_timestamptz(end_us) AS ended_at,
    (end_us - start_us) / 1e6 AS duration_seconds,
    events,
    row_number() OVER (PARTITION BY visitor ORDER BY start_us) AS session_number
FROM joined
ORDER BY visitor, start_us
