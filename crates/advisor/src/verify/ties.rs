//! Tells whether a page of rows is one that `ORDER BY ... LIMIT` may return.
//!
//! The query is run twice more, with its ties broken by all its columns, upwards and downwards. The
//! two listings hold the same rows so far exactly where a run of tied rows ends.

use std::collections::HashMap;

use super::measurement::{MAX_LISTED_ROWS, Measurement};
use crate::sql::span::{find, outermost};
use crate::sql::{LimitClause, SqlToken, print};

/// So many rows past the page are listed, to find the end of its last ties.
const TIED_ROWS: u64 = 100_000;

/// A SELECT that ends in LIMIT.
#[derive(Clone)]
pub(super) struct LimitedSelect {
    /// All before the LIMIT, and what must stand before a further sort key.
    start: String,
    limit: LimitClause,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct TieBreak {
    /// How many the query returns.
    pub columns: usize,
    pub descending: bool,
}

impl LimitedSelect {
    pub fn of(select: &[SqlToken]) -> Option<Self> {
        let (start, clause) = select.split_at(find(select, &["limit"])?);
        // An index hint can say FOR ORDER BY.
        let is_ordered =
            outermost(start).any(|at| at > 0 && start[at].is("order") && !start[at - 1].is("for"));
        let start = print(start) + if is_ordered { "," } else { " ORDER BY" };
        Some(Self { start, limit: LimitClause::read(&clause[1..])? })
    }

    pub fn listing(&self, TieBreak { columns, descending }: TieBreak) -> String {
        let direction = if descending { " DESC" } else { "" };
        let keys: Vec<_> = (1..=columns).map(|column| format!("{column}{direction}")).collect();
        format!("{} {} LIMIT {}", self.start, keys.join(", "), self.listed_rows())
    }

    fn listed_rows(&self) -> u64 {
        let end = self.limit.offset.saturating_add(self.limit.rows);
        end.saturating_add(TIED_ROWS).min(MAX_LISTED_ROWS as u64)
    }

    /// `None` if the listings do not reach far enough to tell.
    pub fn admits(&self, page: &[u64], up: &Measurement, down: &Measurement) -> Option<bool> {
        up.answer.and(down.answer)?;
        let (mut ends, mut difference) = (vec![0], 0_u64);
        for (at, (up, down)) in up.row_hashes.iter().zip(&down.row_hashes).enumerate() {
            difference = difference.wrapping_add(*up).wrapping_sub(*down);
            ends.extend((difference == 0).then_some(at + 1));
        }
        let first = usize::try_from(self.limit.offset).ok()?;
        let last = first.checked_add(page.len())?;
        let before = |place: usize| ends.iter().copied().rfind(|&end| end <= place);
        let after = |place: usize| ends.iter().copied().find(|&end| end >= place);
        let possible = &up.row_hashes[before(first)?..after(last)?];
        let certain = up.row_hashes.get(after(first)?..before(last)?).unwrap_or_default();
        Some(includes(possible, page) && includes(page, certain))
    }
}

/// Rows that are alike count each time.
fn includes(all: &[u64], part: &[u64]) -> bool {
    let mut spare = HashMap::<u64, i64>::new();
    all.iter().for_each(|&row| *spare.entry(row).or_default() += 1);
    part.iter().for_each(|&row| *spare.entry(row).or_default() -= 1);
    spare.values().all(|&count| count >= 0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sql::{SqlMode, tokenize};

    #[test]
    fn a_page_may_take_any_of_the_rows_tied_at_its_ends() {
        let sql = "SELECT * FROM t ORDER BY a LIMIT 1, 4";
        let select = LimitedSelect::of(&tokenize(sql, SqlMode::default()).unwrap()).unwrap();
        assert_eq!(
            select.listing(TieBreak { columns: 2, descending: true }),
            "SELECT * FROM t ORDER BY a, 1 DESC, 2 DESC LIMIT 100005"
        );
        let listing = |rows: &[u64]| Measurement {
            row_hashes: rows.into(),
            answer: Some(Default::default()),
            ..Measurement::default()
        };
        let (up, down) = ([10, 11, 20, 30, 31, 32, 40], [11, 10, 20, 32, 31, 30, 40]);
        for (page, expected) in [
            ([11, 20, 30, 31], true),
            ([10, 20, 32, 30], true),
            ([11, 30, 31, 32], false),
            ([11, 20, 30, 40], false),
            ([11, 20, 30, 30], false),
        ] {
            assert_eq!(select.admits(&page, &listing(&up), &listing(&down)), Some(expected));
        }
        assert_eq!(
            select.admits(&[11, 20, 30, 31], &listing(&up[..5]), &listing(&down[..5])),
            None
        );
    }
}
