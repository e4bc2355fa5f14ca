-- Is `raw` a hit? The pattern vouches for every key and value, and the list of keys for each being there once.
-- Broken JSON has no keys. Messages mostly keep the contract's order, which spares the sort.
(
    length(raw) <= $limit
    AND match(raw, $pattern)
    AND ((JSONExtractKeys(raw) AS found_keys) = $names OR arraySort(found_keys) = arraySort($names))
)
