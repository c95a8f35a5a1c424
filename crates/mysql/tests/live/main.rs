//! Tests against the throwaway servers that `scripts/with-servers` starts.

mod advice;
mod failures;
mod joins;
mod rewrites;
mod safety;
mod sandbox;
