//! Readers that turn log bytes into events.
