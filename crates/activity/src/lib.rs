//! What a server's sessions are doing: who waits for whom, and the load of each class. This crate
//! opens no connection and writes no sentence.
//!
//! An [`Observation`] is one look at the sessions. [`Waits`] follows its chains to their roots, and
//! [`Activity`] adds observations up.

mod activity;
mod load;
mod observation;
mod root;
mod waits;

pub use activity::{Activity, Jam, Overview};
pub use load::ClassLoad;
pub use observation::{
    BlindSpot, ClientSession, MetadataLock, Observation, RowWait, Statement, Transaction,
};
pub use root::{Root, Waiter};
pub use waits::Waits;
