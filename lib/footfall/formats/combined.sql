-- title: nginx's or Apache's combined log
-- gives: requests
-- a line has: ^(?:\S+ +\| )?(?:\S+ ){3,4}\[\d\d/\w{3}/\d{4}(?::\d\d){3} [+-]\d{4}\] ".*" \d{3} (?:\d+|-) ".*" "
--
-- One row for each line. Cutting at the quotes is several times faster than a pattern with groups:
--   [vhost] address - user [time] "request" status size "referrer" "agent" "perhaps" "more"
WITH cut AS (
    -- Apache writes \" and \\ where nginx writes \x22 and \x5C, and "" for an empty user name.
    SELECT string_split(
        CASE
            WHEN contains(line, '\') OR contains(line, '"" [')
                THEN replace(replace(replace(line, '\\', '\x5C'), '\"', '\x22'), ' "" [', ' - [')
            ELSE line
        END,
        '"'
    ) AS cell
    FROM rows
),

named AS (
    SELECT
        -- `docker compose logs` puts a service's name in front.
        string_split(CASE WHEN contains(cell[1], '| ') THEN split_part(cell[1], '| ', 2) ELSE cell[1] END, ' ') AS head,
        string_split(cell[2], ' ') AS request,
        string_split(cell[3], ' ') AS answer,
        cell[4] AS referrer,
        cell[6] AS agent,
        len(cell) >= 7 AND len(cell) % 2 = 1 AS is_whole,
        try_cast(answer[2] AS INT) AS status,
        if(answer[3] = '-', 0, try_cast(answer[3] AS BIGINT)) AS sent,
        -- Host, range and length come straight after the agent, or after the X-Forwarded-For of nginx's `main`.
        CASE
            WHEN cell[12] IS NULL THEN NULL
            WHEN is_host_range_length(cell[8], cell[10], cell[12], sent) THEN 8
            WHEN is_host_range_length(cell[10], cell[12], cell[14], sent) THEN 10
        END AS host_at,
        cell[host_at] AS host,
        cell[host_at + 2] AS content_range,
        try_cast(cell[host_at + 4] AS BIGINT) AS content_length,
        CASE
            WHEN host_at = 8 THEN cell[14]
            WHEN cell[10] IS NULL THEN cell[8]
            -- After a host alone. An address with a port is rather the server's own upstream.
            WHEN is_host_name(cell[8]) AND NOT regexp_matches(cell[10], '\.\d+:\d+$') THEN cell[10]
            ELSE cell[8]
        END AS forwarded
    FROM cut
),

typed AS (
    SELECT *, head[2] <> '-' AND NOT head[4] ^@ '[' AS has_vhost FROM named
)

SELECT
    (is_whole AND status IS NOT NULL AND sent IS NOT NULL) IS TRUE AS is_record,
    is_record AS is_access,
    bracketed_time_us(head[-3], head[-2]) AS at_us,
    NULL::VARCHAR AS time,
    if(has_vhost, head[2], head[1]) AS address,
    forwarded,
    coalesce(host, CASE WHEN has_vhost THEN head[1] END) AS host,
    request[1] AS method,
    -- Paths are percent-decoded later. A careless client leaves spaces in its path.
    replace(CASE WHEN len(request) > 3 THEN array_to_string(request[2:-2], ' ') ELSE request[2] END, '\x', '%') AS path,
    status,
    least(sent, content_length) AS size,  -- Apache's %O includes the headers
    CASE
        WHEN contains(agent, '\')
            THEN percent_decoded(replace(replace(replace(agent, '%', '%25'), '\x', '%'), '\t', '%09'))
        ELSE agent
    END AS agent,
    referrer,
    -- An answer in several parts has a length but no range.
    coalesce(range_start(content_range), CASE WHEN status = 200 AND host_at > 0 OR content_length >= 0 THEN 0 END) AS start,
    coalesce(range_total(content_range), CASE WHEN status = 200 THEN content_length END) AS length
FROM typed
