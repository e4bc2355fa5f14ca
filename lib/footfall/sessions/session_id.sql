-- A session's id, as DuckDB and ClickHouse both evaluate it. Only ClickHouse needs the digest spelt in hex afterwards.
SHA256(concat(visitor, '|', CAST(start_us AS VARCHAR)))
