//! Reads an input in chunks, on several threads.
