//! The rules, one file each, in the order in which they are applied.

use super::Draft;
use crate::catalog::Server;
use crate::evidence::Examined;

macro_rules! rules {
    ($($rule:ident,)*) => {
        $(mod $rule;)*
        pub(super) const ALL: &[fn(&Examined, &Server) -> Option<Draft>] = &[$($rule::draft),*];
    };
}

// The first is the one rule whose gain needs no plan to show it.
rules! {
    free_columns,
    remove_hint,
    not_in_to_not_exists,
    count_to_exists,
    unwrap_count,
    remove_left_join,
    remove_distinct,
    latest_by_window,
    latest_by_self_join,
    in_to_join,
    derived_to_subquery,
    page_first,
    join_to_exists,
    keep_exists,
    or_to_union,
    limit_into_union,
    force_index,
    sort_after_filter,
}
