//! Statistics by the minute, in SQLite.
