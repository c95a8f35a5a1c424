//! Proof on a copy, with each of the two throwaway servers as the other's scratch server.
//!
//! These tests look at every schema of a server and change its global state, so they have a
//! program of their own and take turns.

mod copy;
mod pair;
mod rewrites;
mod safety;
mod verdicts;
