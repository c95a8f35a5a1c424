//! Tests against the throwaway servers that `scripts/with-servers` starts.

mod advice;
mod failures;
mod rewrites;
mod safety;
mod sandbox;
