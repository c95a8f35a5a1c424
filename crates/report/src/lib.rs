//! One view model, as text and JSON.
