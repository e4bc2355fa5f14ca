-- One row for each message that repeats, just after midnight, an event of just before it.
WITH twins AS (
    SELECT CounterID, max(EventDate) AS later_day, ClientID, WatchID
    FROM ods.event_dist
    WHERE EventDate BETWEEN {first:Date} AND {last:Date} AND toHour(UTCEventTime, {zone:String}) IN (23, 0)
    GROUP BY CounterID, ClientID, WatchID
    HAVING min(EventDate) < later_day AND max(UTCEventTime) - min(UTCEventTime) < 7200
)

SELECT $place
FROM ops.receipt_dist
WHERE EventDate BETWEEN {first:Date} AND {last:Date} AND ($key) GLOBAL IN (SELECT * FROM twins)
