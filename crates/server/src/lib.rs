//! The web report and its API, over a store.
//! The server computes no statistics, listens on loopback only, and never runs SQL that a browser sent.

mod advice_cache;
mod assets;
mod diff;
mod failure;
mod guard;
mod pages;
mod parameters;
mod routes;
mod server;

pub use diff::diff_of_store;
pub use server::{Error, Server};

/// What a server shows.
pub struct Site {
    /// Names the input.
    pub title: String,
    pub store: slowlens_store::Store,
    /// The defaults, which a request's query parameters override.
    pub selection: slowlens_core::Selection,
    /// Where class pages get their plans and advice. Without it, they show what the store has kept.
    pub adviser: Option<slowlens_mysql::Adviser>,
}
