-- One row for each day, counter and pair of pages viewed one after the other. Reloads are left out.
WITH arrayCompact(arrayFilter((page, kind) -> kind = 'pageview', event_paths, event_types)) AS pages

SELECT date, CounterID AS counter_id, path, next_path, count() AS moves
FROM $sessions
ARRAY JOIN arrayPopBack(pages) AS path, arrayPopFront(pages) AS next_path
WHERE $session_days
GROUP BY date, counter_id, path, next_path
