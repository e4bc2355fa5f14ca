-- One row for each day, counter and path. Views count on their own day; entries and exits on their session's.
SELECT date, counter_id, path, sum(v) AS views, sum(u) AS visitors, sum(i) AS entries, sum(o) AS exits
FROM (
    SELECT
        EventDate AS date, CounterID AS counter_id, $path AS path,
        count() AS v, uniqExactIf(ClientID, ClientID != 0) AS u, 0 AS i, 0 AS o
    FROM $events
    WHERE $event_days AND EventType = 'pageview'
    GROUP BY date, counter_id, path

    UNION ALL

    SELECT date, CounterID AS counter_id, page AS path, 0, 0, countIf(is_entry), countIf(NOT is_entry)
    FROM $sessions
    ARRAY JOIN [entry_page, exit_page] AS page, [true, false] AS is_entry
    WHERE $session_days
    GROUP BY date, counter_id, path
)
GROUP BY date, counter_id, path
