-- One row for each day, counter and product. A view is a `detail` item, or else a view of the product's page.
-- The name and category are those sent that day, if any were. Units of an order that was sent again count once.
WITH items AS (
    SELECT
        EventDate AS date,
        CounterID AS counter_id,
        productID[item] AS product_id,
        productName[item] AS item_name,
        productCategory[item] AS item_category,
        if(productEventType[item] = '', transform(toString(EventType), ['add_to_cart'], ['add']), productEventType[item]) AS action,
        if(notEmpty(purchaseID) AND empty($orders), 0, if(item <= length(productQuantity), productQuantity[item], 1)) AS quantity
    FROM $events
    ARRAY JOIN arrayEnumerate(productID) AS item
    WHERE $event_days

    UNION ALL

    SELECT EventDate, CounterID, regexpExtract($path, {product_path:String}, $product_group) AS product_id, '', '', 'detail', 0
    FROM $events
    WHERE $event_days AND EventType = 'pageview' AND NOT has(productEventType, 'detail') AND product_id != ''
)

SELECT
    date,
    counter_id,
    toValidUTF8(product_id) AS product_id,
    max(item_name) AS name,
    max(item_category) AS category,
    countIf(action = 'detail') AS views,
    countIf(action = 'add') AS cart_adds,
    sumIf(quantity, action = 'purchase') AS units
FROM items
GROUP BY date, counter_id, product_id
