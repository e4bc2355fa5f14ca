-- What every format may call. Workspaces store these ids, so their values must never change.

-- An id as UInt64. Empty is 0, a whole number that fits stays itself, and other text is the second half of its MD5,
-- read as a little-endian number. `007` is text, lest it become the same visitor as `7`.
CREATE MACRO id_of(id) AS CASE
    WHEN coalesce(trim(id::VARCHAR), '') = '' THEN 0::UBIGINT
    WHEN try_cast(trim(id::VARCHAR) AS UBIGINT)::VARCHAR = trim(id::VARCHAR) THEN try_cast(trim(id::VARCHAR) AS UBIGINT)
    ELSE md5_number_lower(trim(id::VARCHAR))
END;

-- A WatchID for an event that has no id, from its time (a timestamp, or epoch microseconds) and its content.
-- A hit's time is in whole seconds, and WatchID breaks ties, so the top 20 bits hold the microseconds.
CREATE MACRO event_id
    (at_us BIGINT, content) AS
        (coalesce(abs(at_us % 1000000), 0)::UBIGINT * 17592186044416::UBIGINT)
        | (md5_number_lower(concat(at_us, ' ', content)) >> 20),
    (moment TIMESTAMP, content) AS
        (coalesce(abs(epoch_us(moment) % 1000000), 0)::UBIGINT * 17592186044416::UBIGINT)
        | (md5_number_lower(concat(epoch_us(moment), ' ', content)) >> 20);

-- A nested column in the shape that a format declares, as for from_json, whether the file holds it typed or as JSON
-- text. Fields that the file lacks are null, and those that the shape lacks are dropped.
CREATE MACRO shaped
    (cell VARCHAR, shape) AS try(from_json(cell, shape)),
    (cell, shape) AS cast_to_type(cell, from_json('null', shape));

-- Text, or null where it is empty or Google's word for empty.
CREATE MACRO known(cell) AS nullif(nullif(cell::VARCHAR, ''), '(not set)');

-- A cell as a JSON number. What is no whole number stays text, for the parser to reject.
CREATE MACRO json_number(cell) AS CASE
    WHEN regexp_full_match(cell, '\s*(-?\d{1,20}|-?\d{1,15}\.0+)\s*') THEN to_json(try_cast(cell AS HUGEINT))
    ELSE to_json(nullif(trim(cell), ''))
END;

-- A cell as a JSON array of text. What is no list stays text, likewise.
CREATE MACRO json_list(cell) AS CASE
    WHEN cell = '[]' THEN '[]'::JSON
    WHEN cell IS NOT NULL THEN coalesce(to_json(try_cast(cell AS VARCHAR[])), to_json(nullif(trim(cell), '')))
END;

-- The first byte and the file's length in a Content-Range, such as `bytes 0-99/4800`.
CREATE MACRO range_start(header) AS try_cast(substr(header, 7, instr(header, '-') - 7) AS BIGINT);
CREATE MACRO range_total(header) AS try_cast(split_part(header, '/', 2) AS BIGINT);

-- The cell of a line that stands under a name in the header. The last one comes with the line's ending.
CREATE MACRO cell_of(cells, header, name) AS
    if(header[-1] = name, rtrim(cells[len(header)], chr(13) || chr(10)), cells[list_position(header, name)]);

-- A name with a dot, and no address or word such as HIT.
CREATE MACRO is_host_name(cell) AS regexp_full_match(cell, '(?i)(?:localhost|[\w.-]+\.[a-z][\w-]*\.?)(?::\d+)?');

-- Are these three cells of a log an answer's host, Content-Range and Content-Length? Servers log other things there,
-- such as a forwarded address and times. What was `sent` exceeds the length by no more than headers and framing.
CREATE MACRO is_host_range_length(host, span, length, sent) AS host <> '-' AND CASE
    WHEN span ^@ 'bytes ' THEN length IS NOT NULL
    WHEN span NOT IN ('-', '') THEN false
    WHEN length IN ('-', '') THEN is_host_name(host)
    ELSE NOT contains(length, '.') AND try_cast(length AS BIGINT) >= sent * 0.9 - 16384
END;

-- Epoch microseconds from the two words of `[01/Jun/2026:10:00:00 +0200]`. strptime is far slower with %z.
CREATE MACRO bracketed_time_us(clock, zone) AS
    epoch_us(try_strptime(clock, '[%d/%b/%Y:%H:%M:%S'))
    - (try_cast(zone[:5] AS SMALLINT) // 100 * 60 + try_cast(zone[:5] AS SMALLINT) % 100)::BIGINT * 60000000;

-- What is not UTF-8 once decoded stays as it was.
CREATE MACRO percent_decoded(text) AS
    CASE WHEN contains(text, '%') THEN coalesce(try(url_decode(text)), text) ELSE text END;

-- Amazon's logs may percent-encode what was already encoded.
CREATE MACRO encoded_once(text) AS
    CASE WHEN contains(text, '%25') THEN regexp_replace(text, '%25([0-9A-Fa-f]{2})', '%\1', 'g') ELSE text END;
