-- One row for each order id that many visitors sent on these days. All but one of their purchases count as repeats.
SELECT
    counter,
    toValidUTF8(order_id) AS id,
    uniqExactArray(clients) AS visitors,
    groupArrayIf(day, length(clients) >= {many:UInt32}) AS crowded_days
FROM (
    WITH $event
    SELECT CounterID AS counter, order_id, EventDate AS day, groupUniqArray(ClientID) AS clients
    FROM ods.event_dist
    ARRAY JOIN purchaseID AS order_id, arrayEnumerate(purchaseID) AS place
    WHERE EventDate IN {days:Array(Date)} AND notEmpty(purchaseID)
        AND NOT $is_placeholder AND NOT $is_refund AND NOT $is_left_out
    GROUP BY CounterID, order_id, EventDate
)
GROUP BY counter, order_id
HAVING visitors >= {many:UInt32}
ORDER BY visitors DESC, counter, id
