-- One row for each table that this user can see, by the name that a query must use.
SELECT concat(database, '.', system.tables.name) AS name
FROM system.tables
WHERE lower(database) NOT IN ('system', 'information_schema')
ORDER BY name
