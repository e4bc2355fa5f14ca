-- One row for each part of an input, day and outcome. `$receipts` has its accepted messages, and `$rejects` the others.
-- A reject takes the day of the last accepted message before it, and 1970-01-01 if there is none.
WITH dated_rejects AS (
    SELECT reject.part AS part, receipt.EventDate AS day, toString(reject.error_class) AS outcome
    FROM ($rejects) AS reject
    ASOF LEFT JOIN (SELECT part, kafka_offset, EventDate FROM ($receipts)) AS receipt
        ON receipt.part = reject.part AND receipt.kafka_offset <= reject.kafka_offset
)

SELECT part, EventDate AS day, 'accepted' AS outcome, count() AS lines, min(kafka_offset) AS first, max(kafka_offset) AS last
FROM ($receipts)
GROUP BY part, day
UNION ALL
SELECT part, day, outcome, count(), toUInt64(0), toUInt64(0)
FROM dated_rejects
GROUP BY part, day, outcome
