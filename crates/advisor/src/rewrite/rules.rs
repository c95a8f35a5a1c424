//! The rules, one file each, in the order in which they are applied.

use super::Draft;
use crate::catalog::Server;
use crate::evidence::Examined;

macro_rules! rules {
    ($($rule:ident,)*) => {
        $(mod $rule;)*
        pub(super) const ALL: &[fn(&Examined, &Server) -> Vec<Draft>] = &[$($rule::drafts),*];
    };
}

// The first is the one rule that needs no server.
rules! {
    free_columns,
    join_to_exists,
}
