-- The mean of the daily listeners. A day that has logs and no listener counts as 0, and one with no logs not at all.
-- Nor does a day before a tenant's first line, since the show may then have been on another host.
WITH beginnings AS (
    SELECT $tenant min(date) AS first_day FROM lines WHERE date NOT IN (SELECT unnest($strays::DATE[])) GROUP BY ALL
),

spans AS (
    SELECT $calendar $tenant true AS is_span, count(*) AS days
    FROM days
    JOIN beginnings ON date >= first_day OR date IN (SELECT unnest($strays::DATE[]))
    GROUP BY ALL
),

sums AS (
    SELECT $by true AS is_span, coalesce(sum(amount), 0) AS listeners FROM rows GROUP BY ALL
)

SELECT $by listeners / nullif(days, 0) AS mean_daily_listeners
FROM sums
JOIN spans USING ($calendar $tenant is_span)  -- the last column keeps the list from being empty
