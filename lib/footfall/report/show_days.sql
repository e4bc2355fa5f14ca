-- One row for each show and day from its first to $last. A day with no data has no number, and is not zero.
WITH calendar AS (
    SELECT tenant_id, show_title, logged_from, unnest(generate_series(first_day, $last, INTERVAL 1 DAY))::DATE AS date
    FROM shows
),

sums AS (
    SELECT tenant_id, date, sum(unique_downloads)::BIGINT AS downloads, bool_or(hour IS NULL) AS is_imported
    FROM downloads
    GROUP BY ALL
)

SELECT
    tenant_id,
    show_title AS "Show",
    date AS "Day",
    if(is_imported OR (date >= logged_from AND state IS NOT NULL), coalesce(downloads, 0), NULL) AS "Downloads",
    if(is_imported IS NOT true AND date >= logged_from AND state IS NOT NULL, coalesce(listeners, 0), NULL) AS "Listeners",
    CASE WHEN is_imported THEN 'imported history' WHEN "Downloads" IS NULL THEN 'no data' ELSE state END AS "Note"
FROM calendar
LEFT JOIN sums USING (tenant_id, date)
LEFT JOIN listeners USING (tenant_id, date)
LEFT JOIN days USING (date)
ORDER BY tenant_id, date
