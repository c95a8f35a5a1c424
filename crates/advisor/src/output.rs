//! Sentences, DDL and JSON.

pub(crate) mod advice;
pub(crate) mod ddl;
pub(crate) mod describe;
pub(crate) mod finding;
pub(crate) mod migration;
pub(crate) mod outline;
pub(crate) mod reason;
pub(crate) mod words;
