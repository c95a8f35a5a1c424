//! Reads MySQL traffic from packet captures.
