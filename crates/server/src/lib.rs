//! The web report and its API.
