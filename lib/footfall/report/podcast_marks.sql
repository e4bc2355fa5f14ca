-- One row for each tenant and day of a table, with a number that changes whenever any of its rows does.
SELECT
    coalesce(tenant_id, '') AS tenant_id,
    date,
    (sum(hash($table, *COLUMNS(*)) >> 24) % (1::HUGEINT << 48))::BIGINT AS mark  -- with room left to add marks up
FROM rows
WHERE date IS NOT NULL
GROUP BY ALL
