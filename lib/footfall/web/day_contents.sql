-- One row for each of the days that has events. A time before or after its `EventDate` is in the first or last hour.
WITH $event,
    toDate(UTCEventTime, {zone:String}) AS local_day,
    toUInt8(multiIf(local_day < EventDate, 0, local_day > EventDate, 23, toHour(UTCEventTime, {zone:String}))) AS local_hour
SELECT
    EventDate AS date,
    count() AS events,
    countIf($is_left_out) AS left_out,
    arraySort(groupUniqArrayIf(toString(EventType), EventType IN {shop_events:Array(String)})) AS shop_events,
    countResample(0, 24, 1)(local_hour) AS hours
FROM ods.event_dist FINAL
WHERE EventDate IN {days:Array(Date)}
GROUP BY EventDate
