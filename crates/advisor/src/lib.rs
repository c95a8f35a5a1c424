//! Findings and index advice from plans and table definitions.
