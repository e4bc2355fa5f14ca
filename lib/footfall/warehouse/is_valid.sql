-- Is `raw` a hit? The list of keys vouches for each key being there once, and a pattern for every value.
-- Broken JSON has no keys. Most messages keep the contract's order and spell values plainly, and a pattern for
-- just those is small enough to stay in the processor's cache.
(
    length(raw) <= $limit
    AND if(
        JSONExtractKeys(raw) = $names AND match(raw, $plain),
        true,
        match(raw, $pattern) AND arraySort(JSONExtractKeys(raw)) = arraySort($names)
    )
)
