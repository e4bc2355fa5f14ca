-- One row for each line: what its format gave, in the types that counting needs. Only the two times may be null.
WITH given AS (
    SELECT * $left_out FROM (
        $format
    )
),

typed AS (
    SELECT * REPLACE (try_cast(status AS INT) AS status, coalesce(path::VARCHAR, '') AS path)
    FROM given
)

SELECT
    coalesce(is_record::BOOLEAN, status IS NOT NULL) AS is_record,
    coalesce(is_access::BOOLEAN, status IS NOT NULL) AS is_access,
    at_us::BIGINT AS at_us,
    time,
    coalesce(address::VARCHAR, '') AS address,
    coalesce(peer::VARCHAR, '') AS peer,
    coalesce(nullif(forwarded::VARCHAR, '-'), '') AS forwarded,
    coalesce(host::VARCHAR, '') AS host,
    coalesce(method::VARCHAR, '') AS method,
    CASE WHEN contains(path, '?') THEN split_part(path, '?', 1) ELSE path END AS path,
    coalesce(status, 0) AS status,
    coalesce(try_cast(size AS BIGINT), 0) AS size,
    coalesce(nullif(agent::VARCHAR, '-'), '') AS agent,
    coalesce(nullif(referrer::VARCHAR, '-'), '') AS referrer,
    greatest(try_cast(start AS BIGINT), $no_offset) AS start,
    coalesce(try_cast(length AS BIGINT), 0) AS length,
    -- Marks are made of it and stored, so this number must never change. 0 is no id.
    CASE WHEN request_id::VARCHAR NOT IN ('', '-') THEN (md5_number_lower(request_id::VARCHAR) >> 1)::BIGINT ELSE 0 END
        AS request_id
FROM typed
