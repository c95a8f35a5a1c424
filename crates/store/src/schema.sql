-- Format version 1. docs/store.md describes each table.

-- The names of sources, databases, users, hosts and metrics. The number 0 stands for none.
CREATE TABLE names (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
) STRICT;

CREATE TABLE classes (
    id          INTEGER PRIMARY KEY, -- printf('%016x', id) is the class id
    fingerprint TEXT NOT NULL
) STRICT;

-- Rows add up: a class can have several for one minute.
CREATE TABLE minutes (
    start_seconds INTEGER,           -- NULL for events that have no time
    source        INTEGER NOT NULL,
    class         INTEGER NOT NULL,
    events        INTEGER NOT NULL,
    query_nanos   INTEGER,
    slices        BLOB NOT NULL      -- all statistics, by database, user and host
) STRICT;
CREATE INDEX minutes_by_time ON minutes (start_seconds);

CREATE TABLE samples (
    class        INTEGER NOT NULL,
    source       INTEGER NOT NULL,
    day          INTEGER NOT NULL,   -- days since 1970
    database     INTEGER NOT NULL,
    user         INTEGER NOT NULL,
    host         INTEGER NOT NULL,
    start_micros INTEGER,
    query_nanos  INTEGER,
    sequence     INTEGER NOT NULL,
    truncated    INTEGER NOT NULL,
    sql          TEXT NOT NULL,
    UNIQUE (class, source, day, database, user)
) STRICT;

-- How far each log has been stored. A log is known by its first event, not by its name.
CREATE TABLE logs (
    id          INTEGER PRIMARY KEY,
    source      INTEGER NOT NULL,
    first_hash  INTEGER NOT NULL,
    events      INTEGER NOT NULL,
    events_hash INTEGER NOT NULL,
    UNIQUE (source, first_hash)
) STRICT;

CREATE TABLE notices (
    log          INTEGER NOT NULL,
    kind         TEXT NOT NULL,
    message      TEXT NOT NULL,
    skipped      INTEGER NOT NULL,
    offset_bytes INTEGER
) STRICT;

CREATE TABLE advice (
    class       INTEGER PRIMARY KEY,
    made_micros INTEGER NOT NULL,
    document    TEXT NOT NULL        -- the JSON of `advise`, as far as it concerns the class
) STRICT;
