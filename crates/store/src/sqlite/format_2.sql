-- What format version 2 adds to schema.sql. docs/reference/store-format.md describes it.

CREATE TABLE pile_up_rows (
    id            INTEGER PRIMARY KEY AUTOINCREMENT, -- new at each write, so that pages see a change
    start_seconds INTEGER NOT NULL,
    source        INTEGER NOT NULL,
    connection    INTEGER NOT NULL,
    end_seconds   INTEGER NOT NULL,
    waiting       INTEGER NOT NULL,
    classes       TEXT NOT NULL, -- the ids of those that waited, with commas between them
    blocker       TEXT NOT NULL, -- JSON
    UNIQUE (start_seconds, source, connection)
) STRICT;

CREATE VIEW pile_ups AS
SELECT start_seconds AS time, end_seconds AS end_time, sources.name AS source, connection,
       json_extract(blocker, '$.kind') AS kind, waiting, json_extract(blocker, '$.likely') AS likely,
       classes, blocker
FROM pile_up_rows JOIN sources ON sources.id = pile_up_rows.source;
