-- DuckDB. One row for each day and counter. A cookie with no known user counts as a person of its own.
SELECT
    activity.date,
    counter_id,
    count(*) AS visitors,
    count(DISTINCT user_id) + count(*) FILTER (user_id IS NULL) AS people,
    count(DISTINCT user_id) AS known_people
FROM activity
LEFT JOIN identities USING (counter_id, client_id)
GROUP BY activity.date, counter_id
ORDER BY ALL
