-- One row for each event of some days that belongs in a session, for one visitor in so many.
WITH
    $event
SELECT
    concat(toString(CounterID), ':', toString(ClientID)) AS visitor,
    EventDate AS date,
    toInt64(UTCEventTime) * 1000000 AS at_us,
    WatchID AS event_id,
    $tag AS campaign,
    toUnixTimestamp64Milli(_load_ts) AS loaded_ms
FROM ods.event_dist FINAL SAMPLE 1 / $one_in
WHERE ClientID != 0 AND EventDate BETWEEN {first:Date} AND {last:Date} AND NOT $is_left_out
