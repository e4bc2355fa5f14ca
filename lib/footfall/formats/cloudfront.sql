-- title: CloudFront's standard log
-- gives: requests
-- a line has: ^#Fields:.*\b(?:x-edge-|x-host-header|sc-content-len)|^#Fields:.*cs-uri-stem.*\n.*\t|^[\d-]{10}\t[\d:]{8}\t[A-Z]{3}\d[\w-]*\t\d+\t
-- header lines start with: #
-- columns are named after: #Fields:
-- needs columns: date or timestamp or timestamp(ms), time or timestamp or timestamp(ms), c-ip, cs-method, cs-uri-stem
-- needs columns: sc-status, sc-bytes, cs(user-agent)
-- headerless columns: date, time, x-edge-location, sc-bytes, c-ip, cs-method, cs(Host), cs-uri-stem, sc-status
-- headerless columns: cs(Referer), cs(User-Agent), cs-uri-query, cs(Cookie), x-edge-result-type, x-edge-request-id
-- headerless columns: x-host-header, cs-protocol, cs-bytes, time-taken, x-forwarded-for, ssl-protocol, ssl-cipher
-- headerless columns: x-edge-response-result-type, cs-protocol-version, fle-status, fle-encrypted-fields, c-port
-- headerless columns: time-to-first-byte, x-edge-detailed-result-type, sc-content-type, sc-content-len
-- headerless columns: sc-range-start, sc-range-end
--
-- One row for each line. A column that the file lacks is null.
WITH cut AS (
    SELECT string_split(line, chr(9)) AS cell FROM rows
),

named AS (
    SELECT
        len(cell) = len($header) AS is_whole,
        cell_of(cell, $header, 'date') || ' ' || cell_of(cell, $header, 'time') AS written,
        coalesce(cell_of(cell, $header, 'timestamp(ms)'), cell_of(cell, $header, 'timestamp')) AS epoch,
        cell_of(cell, $header, 'c-ip') AS address,
        cell_of(cell, $header, 'x-forwarded-for') AS forwarded,
        cell_of(cell, $header, 'x-host-header') AS host,
        cell_of(cell, $header, 'cs(host)') AS distribution,
        cell_of(cell, $header, 'cs-method') AS method,
        cell_of(cell, $header, 'cs-uri-stem') AS path,
        cell_of(cell, $header, 'cs(user-agent)') AS agent,
        -- Beside a %20, a %2520 is the app's own %20. Alone, it is a space that was encoded twice.
        CASE WHEN contains(agent, '%20') THEN agent ELSE encoded_once(agent) END AS encoded_agent,
        cell_of(cell, $header, 'cs(referer)') AS referrer,
        cell_of(cell, $header, 'x-edge-request-id') AS request_id,
        try_cast(cell_of(cell, $header, 'sc-status') AS INT) AS status,
        try_cast(cell_of(cell, $header, 'sc-bytes') AS BIGINT) AS sent,
        try_cast(nullif(cell_of(cell, $header, 'sc-content-len'), '-') AS BIGINT) AS content_length,
        cell_of(cell, $header, 'sc-range-start') AS range_start
    FROM cut
)

SELECT
    is_whole AS is_record,
    is_whole AND status IS NOT NULL AND sent IS NOT NULL AS is_access,
    epoch_us(try_cast(written AS TIMESTAMP)) AS at_us,
    CASE WHEN written IS NULL THEN epoch END AS time,
    address,
    CASE WHEN forwarded <> '-' THEN percent_decoded(replace(encoded_once(forwarded), '\x', '%')) END AS forwarded,
    coalesce(nullif(host, '-'), distribution) AS host,
    method,
    encoded_once(path) AS path,
    status,
    least(sent, content_length) AS size,  -- sc-bytes includes the headers
    percent_decoded(encoded_agent) AS agent,
    percent_decoded(referrer) AS referrer,
    if(range_start = '-', 0, try_cast(range_start AS BIGINT)) AS start,
    CASE WHEN status = 200 THEN content_length END AS length,
    request_id
FROM named
