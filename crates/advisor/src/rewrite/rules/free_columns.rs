//! Compares columns as they are stored: `DATE(at) = d` becomes a range on `at`.

use crate::catalog::Server;
use crate::cost::hindrances;
use crate::evidence::Examined;
use crate::rewrite::edit::Edit;
use crate::rewrite::{Draft, seekable};
use crate::words::list;

pub(super) fn draft(examined: &Examined, _: &Server) -> Option<Draft> {
    let (mut edits, mut columns, mut caveats) = (Vec::new(), Vec::new(), Vec::new());
    for hindrance in hindrances(examined) {
        if let Some(replacement) = seekable::replacement(examined, &hindrance)
            && seekable::keeps_result(examined, &hindrance)
        {
            edits.push(Edit::replace(&hindrance.predicate.span, replacement.sql));
            columns.push(hindrance.column().name.as_str());
            caveats.extend(replacement.caveat);
        }
    }
    for words in [&mut columns, &mut caveats] {
        words.sort_unstable();
        words.dedup();
    }
    let subject =
        if columns.len() == 1 { "is compared as it is" } else { "are compared as they are" };
    let why = format!("{} {subject} stored, so that an index can find the rows.", list(&columns));
    let reason = [&[why.as_str()], &caveats[..]].concat().join(" ");
    (!edits.is_empty()).then_some(Draft { edits, reason })
}
