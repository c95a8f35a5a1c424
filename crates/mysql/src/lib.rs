//! Guarded, read-only questions to a live server.
