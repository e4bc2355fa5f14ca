-- One row for each sampled reject.
WITH sampled AS (
    SELECT raw, error_class, kafka_topic, kafka_offset
    FROM ods.event_errors_dist
    WHERE toUnixTimestamp64Milli(_load_ts) BETWEEN {first_ms:Int64} AND {last_ms:Int64}
    ORDER BY error_class, _load_ts DESC, kafka_offset
    LIMIT 3 BY error_class
)

SELECT
    toString(error_class) AS error_class,
    toValidUTF8($fault) AS fault,
    toString(kafka_topic) AS source,
    kafka_offset AS line
FROM sampled
ORDER BY error_class, source, line
