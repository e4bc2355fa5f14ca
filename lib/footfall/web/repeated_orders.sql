-- One row for each time that an order id was sent after its first, on any day and by any cookie.
-- An order can be refunded in parts, so a refund is a repeat only of one with the same amount and products.
-- Snowplow sends each line of an order as an event of its own, which has the order's id in `ecommerce`.
WITH sendings AS (
    WITH $event, EventType = 'transaction_item' AND empty(purchaseID) AS is_line
    SELECT CounterID, order_id, groupArray((UTCEventTime, WatchID, ClientID, EventDate, place)) AS sent
    FROM ods.event_dist FINAL
    ARRAY JOIN if(is_line, [ecommerce], purchaseID) AS order_id, if(is_line, [1], arrayEnumerate(purchaseID)) AS place
    WHERE (notEmpty(purchaseID) OR is_line) AND NOT $is_placeholder AND NOT $is_left_out
    GROUP BY CounterID, order_id, multiIf(
        is_line, toString((productID, productName, productQuantity)),
        $is_refund, toString((abs(purchaseRevenue[place]), productID)),
        ''
    )
    HAVING count() > 1
)
SELECT CounterID, again.4 AS EventDate, again.3 AS ClientID, again.2 AS WatchID, again.5 AS place
FROM sendings
ARRAY JOIN arrayPopFront(arraySort(sent)) AS again
