//! The MySQL client/server protocol, as an onlooker sees it.
//!
//! The protocol's options are read from the shape of each packet wherever that is unambiguous, so a
//! connection whose login was missed is read like any other.

mod command;
mod compression;
mod dialogue;
mod framing;
mod guess;
mod login;
mod prepared;
mod reply;
mod session;
mod state;
mod values;
mod wire;

use slowlens_core::SqlBuffer;

pub(crate) use self::guess::sender;
pub(crate) use self::login::is_greeting;
pub(crate) use self::session::ProtocolSession;

/// What all connections share.
#[derive(Default)]
pub(crate) struct SharedBuffers {
    pub saw_mysql: bool,
    inflater: compression::Inflater,
    /// An executed statement, with its values filled in.
    sql: SqlBuffer,
}
