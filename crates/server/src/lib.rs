//! The web report and its API, over a store.
//! The server computes no statistics, and never runs SQL that a browser sent.

mod advising;
mod api;
mod app;
mod diff;
mod failure;
mod guard;
mod pages;
mod pool;
mod routes;
mod server;
mod token;

pub use app::kept_advice;
pub use diff::diff_of_store;
pub use server::{Error, Server};
pub use token::Token;

/// What a server shows.
pub struct Site {
    /// Names the input.
    pub title: String,
    /// Connections to one store. So many requests read it at a time.
    pub stores: Vec<slowlens_store::Store>,
    /// The defaults, which a request's query parameters override.
    pub selection: slowlens_core::Selection,
    /// Where the pages get their plans and advice. Without it, they show what the store has kept.
    pub adviser: Option<slowlens_mysql::Adviser>,
    /// What every request must show. On any address but loopback, one is made if there is none.
    pub token: Option<Token>,
    pub redacts: bool,
    pub is_following: bool,
    pub is_temporary: bool,
}
