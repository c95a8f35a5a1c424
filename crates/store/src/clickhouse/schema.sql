-- Format version 1, to which format_2.sql adds. docs/reference/store-format.md describes each table. Times are counted from 1970 in UTC.
-- Each statement is a table's name, its columns, its engine, and the column that picks its shard.

-- Who has asked to write a source. Only the greatest epoch may.
claims (source UInt64, epoch UInt64, writer UInt64)
ENGINE MergeTree() ORDER BY (source, epoch)
SHARD source;

-- The greatest stamp of a source says which of its rows count.
commits (source UInt64, stamp UInt64, head String)
ENGINE ReplacingMergeTree(stamp) ORDER BY source SETTINGS index_granularity = 64
SHARD source;

-- Every name and fingerprint, once.
texts (kind String, id UInt64, text String)
ENGINE ReplacingMergeTree() ORDER BY (kind, id) SETTINGS index_granularity = 256
SHARD id;

-- Rows of one span add up. The arrays from `counts` to `maxs` have an element for each metric of the layout.
figures (
    source UInt64, stamp UInt64, span UInt32, day Int32, start_seconds Int64,
    class UInt64, folded UInt64,
    database_id UInt64, user_id UInt64, host_id UInt64, tag_names Array(UInt64), tag_values Array(UInt64),
    layout UInt64, events UInt64, query_nanos UInt64, first_offset UInt32, last_offset UInt32,
    counts Array(UInt64), sums Array(Decimal(38, 0)), squares Array(Decimal(38, 0)),
    mins Array(UInt64), maxs Array(UInt64), buckets Array(UInt32), bucket_events Array(UInt64),
    steps Array(Int64), step_events Array(UInt64), step_nanos Array(UInt64),
    names Array(UInt64), name_events Array(UInt64)
)
ENGINE MergeTree() PARTITION BY (span, day) ORDER BY (span, source, start_seconds, stamp, class)
SETTINGS index_granularity = 1024
SHARD source;

-- A class's slowest event of each hour, and of each day for each database and user. Typical events
-- have their lane and one added to the span, and their lot in place of the sequence.
samples (
    span UInt32, start_seconds Int64, source UInt64, class UInt64, account UInt64, day Int32, stamp UInt64,
    folded UInt64,
    database_id UInt64, user_id UInt64, host_id UInt64, tag_names Array(UInt64), tag_values Array(UInt64),
    is_timed UInt8, query_nanos UInt64, is_dated UInt8, start_micros Int64, sequence UInt64,
    truncated UInt8, sql String
)
ENGINE ReplacingMergeTree(stamp) PARTITION BY day ORDER BY (span, start_seconds, class, source, account)
SETTINGS index_granularity = 1024
SHARD source;

-- The hashes of the stored events, in the order of their logs.
log_parts (
    source UInt64, stamp UInt64, day Int32, log_id Int64, first_event UInt64,
    first_seconds Int64, last_seconds Int64, events UInt64, hashes Array(UInt32)
)
ENGINE MergeTree() PARTITION BY day ORDER BY (source, log_id, first_event) SETTINGS index_granularity = 128
SHARD source;

-- Annotations, reviews and advice, as JSON. An empty body is one that was removed.
records (kind String, id UInt64, made_micros Int64, version UInt64, body String)
ENGINE ReplacingMergeTree(version) ORDER BY (kind, id, made_micros) SETTINGS index_granularity = 64
SHARD id;
