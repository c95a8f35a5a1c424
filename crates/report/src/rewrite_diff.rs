//! What a rewrite changes in a statement, clause by clause.

use similar::{Algorithm, ChangeTag, capture_diff_slices};
use slowlens_fingerprint::Lexer;

use crate::text::sql::one_line;

const CLAUSES: [&str; 13] = [
    "select", "from", "where", "group", "having", "order", "limit", "union", "set", "join", "left",
    "inner", "and",
];
/// What a clause can follow without starting a line of its own.
const LEADS: [&str; 7] = [".", "(", "left", "inner", "outer", "delete", "for"];
/// The select list of an ORM would hide the change among its columns.
const MAX_LINE_CHARS: usize = 200;

pub struct ChangedLine {
    pub is_added: bool,
    /// With its `-` or `+`.
    pub text: String,
}

/// The clauses that go and those that come. It is for reading: long ones lose their middle.
pub fn rewrite_diff(sample: &str, rewrite: &str) -> Vec<ChangedLine> {
    let [before, after] = [sample, rewrite].map(clauses);
    let steps = capture_diff_slices(Algorithm::Myers, &before, &after);
    let changes = steps.iter().flat_map(|step| step.iter_changes(&before, &after));
    let changed = changes.filter(|change| change.tag() != ChangeTag::Equal).map(|change| {
        let text = format!("{} {}", change.tag(), shortened(&change.value()));
        ChangedLine { is_added: change.tag() == ChangeTag::Insert, text }
    });
    changed.collect()
}

fn clauses(sql: &str) -> Vec<String> {
    let sql = one_line(sql);
    let tokens: Vec<_> = Lexer::new(sql.as_bytes()).collect();
    let starts =
        tokens.windows(2).filter(|pair| pair[1].is_any(&CLAUSES) && !pair[0].is_any(&LEADS));
    let cuts: Vec<_> =
        [0].into_iter().chain(starts.map(|pair| pair[1].start)).chain([sql.len()]).collect();
    cuts.windows(2).map(|cut| sql[cut[0]..cut[1]].trim_end_matches([' ', ';']).to_owned()).collect()
}

fn shortened(line: &str) -> String {
    let letters: Vec<char> = line.chars().collect();
    if letters.len() <= MAX_LINE_CHARS {
        return line.into();
    }
    let kept = MAX_LINE_CHARS / 2;
    letters[..kept].iter().chain(&['…']).chain(&letters[letters.len() - kept..]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_changed_clauses_are_shown() {
        let lines = rewrite_diff(
            "SELECT a FROM t\n LEFT JOIN u ON u.id = t.order WHERE b = 'é and' AND DATE(c) = 1;",
            "SELECT a FROM t WHERE b = 'é and' AND c >= 1 AND c < 2",
        );
        let lines: Vec<_> = lines.into_iter().map(|line| line.text).collect();
        assert_eq!(
            lines,
            ["- LEFT JOIN u ON u.id = t.order", "- AND DATE(c) = 1", "+ AND c >= 1", "+ AND c < 2"]
        );
    }
}
