-- One row for each load and day: how many of its accepted messages ODS still holds, and how many it has lost.
-- `$receipts` has a row for each accepted message.
WITH receipts AS (
    SELECT
        load,
        kafka_offset,
        (CounterID, EventDate) AS slot,
        cityHash64(CounterID, EventDate, ClientID, WatchID) AS key,
        toUnixTimestamp64Milli(_load_ts) AS load_ms
    FROM ($receipts)
    WHERE EventDate IN {days:Array(Date)}
),

judged AS (
    SELECT
        load,
        slot.2 AS day,
        kafka_offset,
        key IN (
            SELECT cityHash64(CounterID, EventDate, ClientID, WatchID)
            FROM ods.event_dist
            WHERE EventDate IN {days:Array(Date)}
        )
        -- A later replay of its day and counter answers for it. A stamp from a wrong clock is no later than any.
        OR arrayExists(
            replay -> (replay.1, replay.2) = slot AND (replay.3 > load_ms OR load_ms > $horizon_ms),
            {replays:Array(Tuple(UInt32, Date, Int64))}
        ) AS is_held
    FROM receipts
)

SELECT
    load,
    day,
    countIf(is_held) AS held,
    countIf(NOT is_held) AS lost,
    minIf(kafka_offset, NOT is_held) AS first_lost
FROM judged
GROUP BY load, day
ORDER BY load, day
