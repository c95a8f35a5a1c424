//! The web report and its API, over a store.
//! The server computes no statistics, and SQL from a browser is vetted like any from a log.

mod advising;
mod api;
mod failure;
mod guard;
mod pages;
mod pool;
mod routes;
mod server;
mod sharing;
mod site;
mod token;
mod watching;

pub use advising::Advising;
pub use pool::Pool;
pub use server::{ListenError, WebServer};
pub use site::Site;
pub use token::AccessToken;
pub use watching::Watching;
