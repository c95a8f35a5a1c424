-- The table that format version 2 adds to schema.sql, in the same notation. Its view is in migration.rs.

-- The greatest version of a source, start and connection counts. `body` is the blocker, as JSON.
pile_up_rows (
    source_id UInt64, start_seconds Int64, connection UInt64, day Int32, version UInt64,
    source_name String, end_seconds Int64, sessions UInt64, class_ids String, body String
)
ENGINE ReplacingMergeTree(version) PARTITION BY day ORDER BY (start_seconds, source_id, connection)
SETTINGS index_granularity = 256
SHARD source_id;
