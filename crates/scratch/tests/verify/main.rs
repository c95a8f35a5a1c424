//! Proof on a copy, with the throwaway servers as each other's scratch servers.
//!
//! These tests look at every schema of a server and change its global state, so they have a
//! program of their own and take turns.

mod copy;
mod pair;
mod rewrites;
mod safety;
mod verdicts;
