-- One row for each day and hour in the zone, from counts by quarter of an hour, which no zone's hours cut through.
WITH timed AS (
    SELECT timezone($zone, make_timestamptz(quarter * 900000000)) AS local, events
    FROM (SELECT quarter, sum(events) AS events FROM rows GROUP BY quarter)
)

SELECT local::DATE::VARCHAR AS day, hour(local) AS hour, sum(events)::BIGINT AS events
FROM timed
GROUP BY ALL
