//! What a server is asked, and what it answers.

pub(crate) mod explained;
pub(crate) mod guess;
pub(crate) mod probe;
