-- One row for each show, day and episode of a month that had a download.
SELECT
    tenant_id,
    show_title AS "Show",
    date AS "Day",
    coalesce(nullif(title, ''), episode_id) AS "Episode",
    episode_id AS "File",
    sum(unique_downloads)::BIGINT AS "Downloads",
    if(bool_or(client_name = $history), 'imported history', any_value(state)) AS "Note"
FROM downloads
JOIN shows USING (tenant_id)
LEFT JOIN (SELECT tenant_id, episode_id, title FROM episodes) USING (tenant_id, episode_id)
LEFT JOIN days USING (date)
GROUP BY ALL
ORDER BY tenant_id, date, episode_id
