-- One row for each event. Visits have one to eleven events, peak in the afternoon, and favour some visitors.
WITH drawn AS (
    SELECT
        visit,
        md5_number_lower(concat_ws('/', $seed, $first_day, visit)) AS a,
        md5_number_upper(concat_ws('/', $seed, $first_day, visit)) AS b
    FROM range($rows // 5) AS visits (visit)
),

visits AS (
    SELECT
        visit,
        1 + (a >> 52) % 11 AS events,
        floor($visitors * pow((b >> 32) / 4294967296, 1.5))::BIGINT AS visitor,
        $first_day::TIMESTAMP
        + to_days(((a >> 40) % 4096 * $days // 4096)::INT)
        + to_microseconds((86400e6 * pow((a % 1048576 + (a >> 20) % 1048576) / 2097152, 0.75))::BIGINT) AS started_at
    FROM drawn
),

steps AS (
    SELECT visit, visitor, started_at, unnest(range(events::BIGINT)) AS step FROM visits
),

paced AS (
    SELECT *, md5_number_lower(concat_ws('/', $seed, $first_day, visit, step)) AS c FROM steps
)

SELECT
    md5(c::VARCHAR)::UUID::VARCHAR AS id,
    -- Most steps take a minute or two. A few come late enough to test the timeout.
    started_at + to_microseconds((step * 40e6 + 90e6 * pow(1.001 - c % 65536 / 65536, -0.55))::BIGINT) AS date,
    md5(concat_ws('/', $seed, visitor))::UUID::VARCHAR AS visitor_id
FROM paced
LIMIT $rows
