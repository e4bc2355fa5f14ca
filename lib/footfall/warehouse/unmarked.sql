-- For DuckDB. One row for each stored message that a line repeats, or that it gave when read in another way.
WITH fresh AS (
    SELECT * FROM lines INNER JOIN parsed USING (row)
),

same_hits AS (
    SELECT fresh.row, fresh.name, receipts.batch_ms, receipts.batch_offset
    FROM fresh
    INNER JOIN receipts USING (key)
    LEFT JOIN events USING (key)
    WHERE fresh.is_hit = 1
    -- It was edited if ODS shows something else from its only delivery. If a replay or a later delivery has removed
    -- or replaced the event, that must stand.
    QUALIFY events.content IS NULL OR events.content = fresh.content
        OR bool_or(receipts.batch_ms != events.batch_ms) OVER (PARTITION BY fresh.row)
),

candidates AS (
    FROM same_hits
    UNION ALL
    SELECT fresh.row, fresh.name, rejects.batch_ms, rejects.batch_offset FROM fresh INNER JOIN rejects USING (mark)
),

-- Where several files delivered it, the line stands for one of them: its namesake, or else the first by name.
same AS (
    SELECT candidates.row, batch_ms, batch_offset
    FROM candidates
    INNER JOIN batches USING (batch_ms)
    QUALIFY rank() OVER (PARTITION BY candidates.row ORDER BY batches.name != candidates.name, batches.name) = 1
),

-- Rejects expire. One is taken as known up to the last line of its file that such a batch delivered.
reach AS (
    SELECT fresh.name, max(fresh.line) + max(batches.rejects) AS last_line
    FROM same
    INNER JOIN fresh USING (row)
    INNER JOIN batches USING (batch_ms)
    WHERE batches.rejects > 0 AND batch_ms NOT IN (SELECT batch_ms FROM rejects)
    GROUP BY fresh.name
),

stored AS (
    SELECT batch_ms, batch_offset, watch_id, is_overruled FROM receipts
    UNION ALL
    SELECT batch_ms, batch_offset, watch_id, false FROM rejects
)

SELECT row, batch_ms, batch_offset, true AS is_same FROM same
UNION ALL
SELECT row, NULL, NULL, true FROM fresh INNER JOIN reach USING (name) WHERE is_hit = 0 AND line <= last_line
UNION ALL
-- What a replay has overruled stands, however its line is read.
SELECT fresh.row, batch_ms, batch_offset, is_overruled
FROM stored
INNER JOIN batches USING (batch_ms)
INNER JOIN fresh ON (fresh.name, fresh.line, fresh.watch_id) = (batches.name, stored.batch_offset, stored.watch_id)
WHERE fresh.is_converted AND fresh.watch_id != 0 AND fresh.row NOT IN (SELECT row FROM same)
