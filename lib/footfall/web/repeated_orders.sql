-- One row for each time that an order id was sent after its first, on any day and by any cookie.
-- An order can be refunded in parts, so a refund is a repeat only of one with the same amount and products.
WITH sendings AS (
    WITH $event
    SELECT CounterID, order_id, groupArray((UTCEventTime, WatchID, ClientID, EventDate, place)) AS sent
    FROM ods.event_dist FINAL
    ARRAY JOIN purchaseID AS order_id, arrayEnumerate(purchaseID) AS place
    WHERE notEmpty(purchaseID) AND NOT $is_placeholder AND NOT $is_left_out
    GROUP BY CounterID, order_id, if($is_refund, toString((abs(purchaseRevenue[place]), productID)), '')
    HAVING count() > 1
)

SELECT CounterID, again.4 AS EventDate, again.3 AS ClientID, again.2 AS WatchID, again.5 AS place
FROM sendings
ARRAY JOIN arrayPopFront(arraySort(sent)) AS again
