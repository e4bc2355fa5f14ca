-- Another host's downloads, without those of the days that the logs cover.
-- A server's logs begin before a show moves to it, and say nothing of that show until its first download.
WITH arrivals AS (
    SELECT tenant_id, min(date) - DATE '1970-01-01' AS first_day
    FROM funnel
    WHERE outcome = 'download'
    GROUP BY ALL
)

SELECT day, file, sum(downloads)::BIGINT AS downloads
FROM history
LEFT JOIN arrivals ON tenant_id = split_part(file, $separator, 1)
WHERE first_day IS NULL OR day < first_day OR day NOT IN (SELECT unnest($logged_days::INT[]))
GROUP BY ALL
ORDER BY ALL
