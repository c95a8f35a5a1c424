-- Format version 1, to which format_2.sql adds. docs/reference/store-format.md describes each table. Times are counted from 1970 in UTC.

CREATE TABLE sources (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE classes (
    number      INTEGER PRIMARY KEY AUTOINCREMENT, -- what the tables of figures call the class
    id          INTEGER NOT NULL UNIQUE,           -- printf('%016x', id) is the class id
    fingerprint TEXT NOT NULL
) STRICT;

-- An empty text stands for none.
CREATE TABLE clients (
    id       INTEGER PRIMARY KEY,
    database TEXT NOT NULL,
    user     TEXT NOT NULL,
    host     TEXT NOT NULL,
    tags     TEXT NOT NULL, -- lines of name=value
    UNIQUE (database, user, host, tags)
) STRICT;

CREATE TABLE tags (
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (name, value)
) STRICT, WITHOUT ROWID;

CREATE TABLE layouts (
    id      INTEGER PRIMARY KEY,
    metrics TEXT NOT NULL UNIQUE -- names, with commas between them
) STRICT;

-- Rows add up: a class can have several for one minute.
CREATE TABLE minutes (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    start_seconds INTEGER, -- NULL for events that have no time
    class         INTEGER NOT NULL,
    source        INTEGER NOT NULL,
    events        INTEGER NOT NULL,
    query_nanos   INTEGER,
    rows_examined INTEGER,
    rows_sent     INTEGER,
    slices        BLOB NOT NULL
) STRICT;
CREATE INDEX minutes_by_time ON minutes (start_seconds, class);

-- The rows of `minutes` up to state.rolled_up_id, summed by the hour and by the day.
CREATE TABLE rollups (
    span_seconds  INTEGER NOT NULL,
    start_seconds INTEGER NOT NULL,
    class         INTEGER NOT NULL, -- 0 for all classes together, by host
    source        INTEGER NOT NULL,
    events        INTEGER NOT NULL,
    query_nanos   INTEGER,
    rows_examined INTEGER,
    rows_sent     INTEGER,
    slices        BLOB NOT NULL,
    UNIQUE (span_seconds, start_seconds, class, source)
) STRICT;

CREATE TABLE state (
    rolled_up_id         INTEGER NOT NULL,
    minutes_from_seconds INTEGER, -- `prune` has left only rollups before this
    expired_seconds      INTEGER, -- and nothing before this
    events_read          INTEGER NOT NULL
) STRICT;
INSERT INTO state VALUES (0, NULL, NULL, 0);

-- A class's slowest event of each hour, and of each day for each database and user. Typical events
-- have their lane and one added to the span, and their lot in place of the sequence.
CREATE TABLE samples (
    span_seconds  INTEGER NOT NULL,
    start_seconds INTEGER NOT NULL, -- 0 for events that have no time
    class         INTEGER NOT NULL,
    source        INTEGER NOT NULL,
    account       INTEGER NOT NULL, -- a client with only a database and a user; 0 for an hour
    client        INTEGER NOT NULL,
    start_micros  INTEGER,
    query_nanos   INTEGER,
    sequence      INTEGER NOT NULL,
    statement     INTEGER NOT NULL,
    PRIMARY KEY (span_seconds, start_seconds, class, source, account)
) STRICT, WITHOUT ROWID;

-- Apart from `samples`, so that choosing among those does not read all their text.
CREATE TABLE statements (
    id        INTEGER PRIMARY KEY,
    truncated INTEGER NOT NULL,
    sql       TEXT NOT NULL
) STRICT;

-- A log is a sequence of stored events. It is known by their hashes, not by a name.
CREATE TABLE logs (
    id     INTEGER PRIMARY KEY AUTOINCREMENT,
    events INTEGER NOT NULL
) STRICT;

CREATE TABLE log_parts (
    log           INTEGER NOT NULL,
    number        INTEGER NOT NULL,
    source        INTEGER NOT NULL,
    first_seconds INTEGER,
    last_seconds  INTEGER,
    hashes        BLOB NOT NULL,
    UNIQUE (log, number)
) STRICT;
CREATE INDEX log_parts_by_time ON log_parts (source, last_seconds, first_seconds, log, number);

CREATE TABLE bookmarks (
    source      INTEGER NOT NULL,
    path        TEXT NOT NULL,
    done_bytes  INTEGER,
    read_bytes  INTEGER NOT NULL,
    checksum    INTEGER NOT NULL,
    database    BLOB NOT NULL,
    made_micros INTEGER NOT NULL,
    log         INTEGER,
    position    INTEGER,
    first_hash  INTEGER,
    events      INTEGER NOT NULL,
    PRIMARY KEY (source, path)
) STRICT;

-- Each is about the events from from_event to to_event of the input that starts with first_hash.
CREATE TABLE notices (
    source       INTEGER NOT NULL,
    first_hash   INTEGER NOT NULL,
    from_event   INTEGER NOT NULL,
    to_event     INTEGER NOT NULL,
    last_seconds INTEGER,
    kind         TEXT NOT NULL,
    message      TEXT NOT NULL,
    skipped      INTEGER NOT NULL,
    offset_bytes INTEGER
) STRICT;

CREATE TABLE annotations (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    time_seconds INTEGER NOT NULL,
    text         TEXT NOT NULL,
    UNIQUE (time_seconds, text)
) STRICT;

CREATE TABLE reviews (
    class_id         INTEGER PRIMARY KEY,
    is_ignored       INTEGER NOT NULL,
    note             TEXT NOT NULL,
    made_micros      INTEGER NOT NULL,
    as_of_micros     INTEGER,       -- the newest event of the store at that time
    baseline_seconds REAL NOT NULL,
    layout           INTEGER NOT NULL,
    baseline         BLOB NOT NULL  -- the class's figures in so many seconds up to that event
) STRICT;

CREATE TABLE advice (
    class_id     INTEGER NOT NULL,
    made_micros  INTEGER NOT NULL,
    as_of_micros INTEGER,       -- the newest event of the store at that time
    document     TEXT NOT NULL, -- the JSON of `advise`, as far as it concerns the class
    PRIMARY KEY (class_id, made_micros)
) STRICT;

CREATE VIEW class_minutes AS
SELECT start_seconds AS time, sources.name AS source, printf('%016x', classes.id) AS class, fingerprint,
       sum(events) AS events, sum(query_nanos / 1e9) AS query_seconds,
       sum(rows_examined) AS rows_examined, sum(rows_sent) AS rows_sent
FROM minutes JOIN classes ON number = minutes.class JOIN sources ON sources.id = minutes.source
GROUP BY start_seconds, minutes.class, minutes.source;

CREATE VIEW class_hours AS
SELECT time, sources.name AS source, printf('%016x', classes.id) AS class, fingerprint,
       sum(events) AS events, sum(query_nanos / 1e9) AS query_seconds,
       sum(rows_examined) AS rows_examined, sum(rows_sent) AS rows_sent
FROM (
    SELECT start_seconds AS time, class, source, events, query_nanos, rows_examined, rows_sent
    FROM rollups WHERE span_seconds = 3600
    UNION ALL
    SELECT start_seconds - (start_seconds % 3600 + 3600) % 3600, class, source, events, query_nanos,
           rows_examined, rows_sent
    FROM minutes WHERE id > (SELECT rolled_up_id FROM state) OR start_seconds IS NULL
) AS hours JOIN classes ON number = hours.class JOIN sources ON sources.id = hours.source
GROUP BY time, hours.class, hours.source;

CREATE VIEW class_totals AS
SELECT class, fingerprint, sum(events) AS events, sum(query_seconds) AS query_seconds,
       sum(rows_examined) AS rows_examined, sum(rows_sent) AS rows_sent,
       min(time) AS first_hour, max(time) AS last_hour
FROM class_hours GROUP BY class;
