-- One row for each day, counter and step: the sessions that took this step and, in order, all those before it.
-- Step 0 is every session.
WITH depths AS (
    SELECT
        date,
        CounterID,
        arrayFold(
            (taken, kind, page) -> taken + (taken < length({steps:Array(String)}) AND $takes_next),
            event_types, event_paths, toUInt64(0)
        ) AS depth,
        count() AS deep_sessions
    FROM $sessions
    WHERE $session_days
    GROUP BY date, CounterID, depth
)

SELECT
    date,
    CounterID AS counter_id,
    toUInt8(number) AS step,
    if(number = 0, 'session', {steps:Array(String)}[number]) AS name,
    sumIf(deep_sessions, depth >= number) AS sessions
FROM depths
ARRAY JOIN range(length({steps:Array(String)}) + 1) AS number
GROUP BY date, counter_id, number
