-- An event's new orders or its refunds, as (id, currency, amount).
-- A purchase with no id, or with a placeholder, cannot be recognised again, so it counts.
arrayMap(
    place -> (
        if($has_no_id, '', purchaseID[place]),
        upper(if(place <= length(purchaseCurrency), purchaseCurrency[place], purchaseCurrency[1])),
        -- Through text, since 3569.8 as a float would be cut to 3569.7999.
        toDecimal128OrZero(toString(round(abs(purchaseRevenue[place]), 4)), 4)
    ),
    arrayFilter(
        place -> $is_wanted AND (CounterID, EventDate, ClientID, WatchID, place) NOT IN (
            SELECT CounterID, EventDate, ClientID, WatchID, place FROM dds.repeated_order_dist
        ),
        range(1, 1 + greatest(length(purchaseID), length(purchaseRevenue), EventType = 'purchase'))
    )
)
