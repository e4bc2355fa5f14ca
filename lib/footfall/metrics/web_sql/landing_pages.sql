-- One row for each day, counter, first page of a session, and currency. The sessions are in the row with no currency.
SELECT
    date, counter AS counter_id, entry_address.1 AS host, entry_address.2 AS path, paid_in AS currency,
    sum(started) AS sessions, sum(converted) AS converting_sessions, sum(orders) AS purchases, sum(amount) AS revenue
FROM (
    SELECT
        date, counter, entry_address, '' AS paid_in,
        sessions AS started, converting_sessions AS converted, 0 AS orders, toDecimal128(0, 4) AS amount
    FROM ($visits)
    UNION ALL
    SELECT date, counter, entry_address, currency, 0, 0, purchases, revenue FROM ($sales)
)
GROUP BY date, counter, host, path, currency
HAVING sessions + purchases > 0
