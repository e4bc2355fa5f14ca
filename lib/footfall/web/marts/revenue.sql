-- One row for each day, counter and currency in which something was bought. An order counts on the day of its event.
SELECT EventDate AS date, CounterID AS counter_id, bought.2 AS currency, count() AS purchases, sum(bought.3) AS revenue
FROM $events
ARRAY JOIN $orders AS bought
WHERE $event_days
GROUP BY date, counter_id, currency
