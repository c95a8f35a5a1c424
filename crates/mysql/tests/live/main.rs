//! Tests against the throwaway servers that `scripts/with-servers` starts.

mod advice;
mod failures;
mod indexes;
mod joins;
mod rewrites;
mod rules;
mod safety;
mod sandbox;
