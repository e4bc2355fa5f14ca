-- title: Caddy's access log, as JSON or in its console format
-- gives: requests
-- a line has: "(?:logger|resp_headers)": ?|"level": ?"\w+", ?"ts"|"request": ?\{|\thttp\.log\.access
--
-- One row for each line.
WITH framed AS (
    SELECT
        -- `docker compose logs` puts a service's name in front, and the console format a time, a level and a message.
        CASE WHEN line ^@ '{' THEN line ELSE regexp_replace(line, '^[^{]*(\{.*)', '\1') END AS record,
        CASE WHEN NOT line ^@ '{' THEN regexp_extract(line, '^(?:[^\t|{]*\| *(?:\x1b\[\d*m)? *)?([^\t{]+)\t', 1) END AS console_ts
    FROM rows
),

extracted AS (
    SELECT console_ts, record, $guard(json_extract_string(record, [
        '$.ts', '$.status', '$.size', '$.request.method', '$.request.uri',
        '$.request.client_ip', '$.request.remote_ip', '$.request.remote_addr', '$.request.headers.$forwarded',
        '$.request.headers.User-Agent[0]', '$.request.headers.Referer[0]', '$.request.headers.Range[0]',
        '$.resp_headers.Content-Range[0]', '$.resp_headers.Content-Length[0]', '$.request.host'
    ])) AS field
    FROM framed
),

named AS (
    SELECT
        *,
        coalesce(field[1], console_ts) AS ts,
        try_cast(ts AS DECIMAL(17, 6)) AS seconds,
        try_cast(field[2] AS INT) AS status,
        try_cast(field[3] AS BIGINT) AS size,
        field[5] AS uri,
        field[13] AS content_range
    FROM extracted
)

SELECT
    field IS NOT NULL OR console_ts <> '' IS TRUE AS is_record,
    status IS NOT NULL AND size IS NOT NULL
    AND CASE WHEN uri IS NOT NULL THEN true ELSE try(json_exists(record, '$.request')) IS TRUE END AS is_access,
    (seconds::DOUBLE * 1e6)::BIGINT AS at_us,
    CASE WHEN seconds IS NULL THEN ts END AS time,
    coalesce(nullif(field[6], ''), nullif(field[7], ''), field[8]) AS address,
    CASE WHEN field[6] <> '' AND field[6] <> field[7] THEN field[7] END AS peer,
    -- A header is a JSON list, with an entry for each of its lines.
    CASE WHEN field[9] ^@ '["' THEN replace(field[9][3:-3], '","', ',') END AS forwarded,
    field[15] AS host,
    field[4] AS method,
    status,
    uri AS path,
    field[10] AS agent,
    field[11] AS referrer,
    size,
    coalesce(
        range_start(content_range),
        CASE WHEN status = 206 THEN try_cast(regexp_extract(field[12], '^bytes= *(\d+)-', 1) AS BIGINT) END,
        CASE WHEN status <> 206 OR field[12] IS NOT NULL THEN 0 END
    ) AS start,
    coalesce(range_total(content_range), CASE WHEN status = 200 THEN try_cast(field[14] AS BIGINT) END) AS length
FROM named
