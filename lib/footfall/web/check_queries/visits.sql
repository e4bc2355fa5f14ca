-- One row for each day: its sessions with a VisitID, and those that are exactly one of the tracker's visits that day.
WITH visits AS (
    SELECT date, groupArray(cityHash64(session_id)) AS members, min(length(visit_ids) = 1) AS is_alone
    FROM dds.session_dist
    ARRAY JOIN visit_ids AS visit_id
    WHERE date IN {days:Array(Date)} AND visit_id != 0
    GROUP BY date, CounterID, ClientID, visit_id
)

SELECT date, uniqExactArray(members) AS sessions, countIf(length(members) = 1 AND is_alone) AS agreeing
FROM visits
GROUP BY date
