-- One row for each stored session that touches some days, for the same visitors as in sampled_events.sql.
SELECT
    concat(toString(CounterID), ':', toString(ClientID)) AS visitor,
    date,
    toInt64(started_at) * 1000000 AS start_us,
    toInt64(ended_at) * 1000000 AS end_us,
    toInt64(session.events) AS events,
    session_id,
    toUInt8(arrayMin(event_dates) < {first:Date} OR last_date > {last:Date}) AS runs_out
FROM dds.session_dist AS session SAMPLE 1 / $one_in
WHERE last_date >= {first:Date} AND date <= {last:Date} + 1 AND arrayMin(event_dates) <= {last:Date}
