-- Subscribers are a level, so days are not added up: each aggregator's last word on each feed holds.
WITH latest AS (
    SELECT $by feed, tenant AS owner, arg_max(amount, date) AS subscribers FROM rows GROUP BY ALL
)

SELECT $by sum(subscribers)::BIGINT AS subscribers
FROM latest
GROUP BY ALL
