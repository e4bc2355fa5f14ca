-- An epoch number in microseconds. Its size tells its unit, for any time from 1973 to 5138.
CASE
    WHEN abs($number) < 100000000000 THEN floor($number * 1000000::BIGINT)::BIGINT
    WHEN abs($number) < 100000000000000 THEN floor($number * 1000::BIGINT)::BIGINT
    WHEN abs($number) < 100000000000000000 THEN floor($number)::BIGINT
    ELSE try_cast(floor($number) AS BIGINT) // 1000
END
