-- One row for each day. FINAL collapses copies within a shard, so more rows than keys means copies on two shards.
SELECT
    EventDate AS date,
    count() AS stored_rows,
    uniqExact(cityHash64($key)) AS distinct_keys,
    countIf(EventDate != toDate(UTCEventTime, {zone:String})) AS misdated
FROM ods.event_dist FINAL
WHERE EventDate IN {days:Array(Date)}
GROUP BY date
