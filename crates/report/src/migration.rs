//! The advice as a script for the `mysql` client. Everything but the changes is a comment.

use std::io::{self, Write};

use slowlens_advisor::{Advice, IndexChange, alter_table, clause_list, quote_table};

use crate::index_gain;
use crate::text::escape;

/// With these, a server that would have to block writes refuses the statement.
const ONLINE: &str = "ALGORITHM=INPLACE, LOCK=NONE";

/// The changes to one table. They go in one statement, so the table is read once.
struct Alteration<'a> {
    database: &'a str,
    table: &'a str,
    comments: Vec<String>,
    clauses: Vec<IndexChange<'a>>,
    undo: Vec<IndexChange<'a>>,
}

struct Change<'a> {
    database: &'a str,
    table: &'a str,
    comment: String,
    ddl: IndexChange<'a>,
    undo: IndexChange<'a>,
}

pub fn write_migration(out: &mut impl Write, advice: &Advice) -> io::Result<()> {
    let adds = by_table(advice.indexes.iter().map(|index| Change {
        database: &index.database,
        table: &index.table,
        comment: format!(
            "{}, for {}: {}. {}",
            index.name,
            index.classes.join(", "),
            index_gain(index),
            index.reason
        ),
        ddl: IndexChange::Add(&index.name, &index.definition),
        undo: IndexChange::Drop(&index.name),
    }));
    let drops = by_table(advice.drops.iter().map(|drop| Change {
        database: &drop.database,
        table: &drop.table,
        comment: drop.reason.clone(),
        ddl: IndexChange::Drop(&drop.index),
        undo: IndexChange::Add(&drop.index, &drop.definition),
    }));

    comment(out, "Index advice from slowlens.")?;
    advice.notes.iter().try_for_each(|note| comment(out, note))?;
    if adds.is_empty() && drops.is_empty() {
        return comment(out, "There is nothing to change.");
    }
    comment(
        out,
        "Each statement runs while the table stays in use, or is refused, as it is for MyISAM.",
    )?;
    comment(
        out,
        "It needs a brief lock at each end, and gives up if a long transaction holds that.",
    )?;
    writeln!(out, "SET SESSION lock_wait_timeout = 10;")?;
    for alteration in adds.iter().chain(&drops) {
        writeln!(out)?;
        alteration.comments.iter().try_for_each(|text| comment(out, text))?;
        writeln!(out, "{}", alteration.statement(&alteration.clauses))?;
    }

    writeln!(out)?;
    comment(out, "To undo:")?;
    for alteration in drops.iter().chain(&adds) {
        comment(out, &alteration.statement(&alteration.undo))?;
    }
    if !adds.is_empty() {
        writeln!(out)?;
        comment(
            out,
            "A replica stalls while it builds an index. These tools avoid that; add their connection flags.",
        )?;
        comment(out, "Use one of them in place of the ADD INDEX statements:")?;
    }
    adds.iter().flat_map(Alteration::commands).try_for_each(|command| comment(out, &command))
}

/// Escaping keeps a line break in a name from ending the comment.
fn comment(out: &mut impl Write, text: &str) -> io::Result<()> {
    writeln!(out, "-- {}", escape(text))
}

fn by_table<'a>(changes: impl Iterator<Item = Change<'a>>) -> Vec<Alteration<'a>> {
    let mut alterations: Vec<Alteration<'_>> = Vec::new();
    for Change { database, table, comment, ddl, undo } in changes {
        let known =
            alterations.iter().position(|known| (known.database, known.table) == (database, table));
        let at = known.unwrap_or_else(|| {
            alterations.push(Alteration {
                database,
                table,
                comments: Vec::new(),
                clauses: Vec::new(),
                undo: Vec::new(),
            });
            alterations.len() - 1
        });
        let alteration = &mut alterations[at];
        alteration.comments.push(comment);
        alteration.clauses.push(ddl);
        alteration.undo.push(undo);
    }
    alterations
}

impl Alteration<'_> {
    fn statement(&self, clauses: &[IndexChange]) -> String {
        format!("{}, {ONLINE};", alter_table(&quote_table(self.database, self.table), clauses))
    }

    fn commands(&self) -> [String; 2] {
        let alter = shell_word(&clause_list(&self.clauses));
        let [database, table] = [self.database, self.table].map(shell_word);
        // In Percona's notation, commas separate the parts.
        let place = shell_word(&format!(
            "D={},t={}",
            self.database.replace(',', "\\,"),
            self.table.replace(',', "\\,")
        ));
        [
            format!("pt-online-schema-change --alter {alter} {place} --execute"),
            format!("gh-ost --database={database} --table={table} --alter={alter} --execute"),
        ]
    }
}

/// Inside single quotes a shell expands nothing, backticks included.
fn shell_word(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}
