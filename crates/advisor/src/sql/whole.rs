//! Vets the parts of a write that its SELECT leaves out, so that it can run on a copy.

use super::{Explainable, Refusal, SqlToken, TableRef, check_token, select, tables};

impl Explainable {
    /// Every name that stands where a table can, with the table that an INSERT fills coming last.
    pub(crate) fn vet_whole(&self) -> Result<Vec<TableRef>, Refusal> {
        let start = select::inserted(&self.tokens).and_then(<[_]>::first).map_or(0, |it| it.at);
        let (head, rest) = self.tokens.split_at(start);
        // `VALUES(a)` is the value that ON DUPLICATE KEY turned away.
        let mut checked = (0..rest.len()).filter(|&at| !rest[at].is("values"));
        checked.try_for_each(|at| check_token(rest, at))?;
        let mut names = [self.tables(), tables::named_in(rest)].concat();
        names.sort();
        names.dedup();
        if !head.is_empty() {
            names.push(filled(head).ok_or(Refusal::Malformed)?);
        }
        Ok(names)
    }
}

/// The table of `INSERT [IGNORE] [INTO] name [(columns)]`.
fn filled(head: &[SqlToken]) -> Option<TableRef> {
    let words = ["insert", "replace", "low_priority", "high_priority", "delayed", "ignore", "into"];
    let rest = &head[head.iter().position(|token| token.is_name() && !token.is_any(&words))?..];
    let is_plain = rest.iter().all(|token| token.is_name() || token.is_any(&["(", ")", ",", "."]));
    if is_plain { tables::name_at(rest) } else { None }
}
