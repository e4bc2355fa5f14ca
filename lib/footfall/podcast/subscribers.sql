-- One row for each tenant, day, aggregator and feed. A feed whose path names no tenant has a null one.
WITH owned AS (
    -- An aggregator may fetch one feed at two paths of a host, of which only one names its tenant.
    SELECT *, coalesce(owner, max(owner) OVER same_feed) AS feed_owner
    FROM rows
    WINDOW same_feed AS (PARTITION BY date, client_name, label, regexp_extract(subject, '^.*@'))
)
SELECT feed_owner AS tenant_id, date, client_name AS aggregator, label AS feed, max(amount) AS subscribers
FROM owned
GROUP BY ALL
ORDER BY ALL
