-- An event's products, as (product, name, category, action, units). Units of an order that was sent again count once.
-- A view of a product's page stands for a `detail` item, where the event sent none.
arrayConcat(
    arrayMap(
        (item, action) -> (
            toValidUTF8(productID[item]), productName[item], productCategory[item], action,
            if(
                action != 'purchase' OR notEmpty(purchaseID) AND empty($orders) OR empty(purchaseID) AND
                (CounterID, EventDate, ClientID, WatchID) IN (
                    SELECT CounterID, EventDate, ClientID, WatchID FROM dds.repeated_order_dist
                ),
                0, if(item <= length(productQuantity), productQuantity[item], 1)
            )
        ),
        arrayEnumerate(productID),
        arrayMap(
            sent -> transform(if(sent = '', $kind, sent), ['view_item', 'add_to_cart'], ['detail', 'add']),
            arrayResize(productEventType, length(productID), '')
        )
    ),
    arrayMap(
        product -> (toValidUTF8(product), '', '', 'detail', toUInt64(0)),
        arrayFilter(
            product -> product != '' AND $kind = 'pageview' AND NOT has(productEventType, 'detail'),
            [regexpExtract(event_path, {product_path:String}, $product_group)]
        )
    )
)
