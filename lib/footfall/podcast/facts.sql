-- One row for each day, tenant, episode, measure and label, from whole days of windows.
-- Labels are numbers until the rows have been grouped. A label of several parts keeps its separators.
WITH windows AS MATERIALIZED (
    FROM rows  -- a stream, which can be read only once
),

downloads AS (
    FROM windows WHERE is_counted
),

by_label AS (
    SELECT day, file, 'client' AS measure, client AS label, count(*) AS amount FROM downloads GROUP BY ALL
    UNION ALL
    SELECT day, file, 'served', served, count(*) FROM downloads GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'place', place, count(*) FROM downloads GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'referrer', referrer, count(*) FROM downloads WHERE referrer <> 0 GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'hour', hour, count(*) FROM downloads GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'threshold', basis, count(*) FROM downloads GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'listeners', 0, count(DISTINCT listener) FROM downloads GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'funnel', $download, count(*) FROM downloads GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'funnel', if(is_counted, $repeat, $below), sum(requests - is_counted::INT) FROM windows GROUP BY ALL
),

by_address AS (
    SELECT day, tenant, address, count(*) AS downloads FROM downloads GROUP BY ALL
),

all_facts AS (
    FROM by_label
    UNION ALL
    SELECT day, tenant, 'flagged', 0, count(*) FILTER (downloads > $implausible) FROM by_address GROUP BY ALL
    UNION ALL
    SELECT day, tenant, 'addresses', 0, count(*) FROM by_address GROUP BY ALL
)

SELECT day, file AS subject, measure, label::INT AS label, amount::BIGINT AS amount
FROM all_facts
WHERE amount > 0
