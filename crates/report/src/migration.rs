//! The advice as a script for the `mysql` client. All but the changes that can be made while their
//! table stays in use is a comment.

mod django;
mod frameworks;
mod laravel;
mod rails;
mod tools;

use std::io::{self, Write};

use slowlens_advisor::{
    Advice, Alteration, IndexChange, Server, TableTrait, alter_table, quote_table,
};

pub use self::frameworks::{Framework, MigrationFile, write_framework_migration};
use crate::text::escape;
use crate::{Report, index_gain};

/// With these, a server that would have to block writes refuses the statement.
const ONLINE: &str = ", ALGORITHM=INPLACE, LOCK=NONE";
/// MySQL's default mode refuses any change to a table that has a zero date as a default.
const SETTINGS: [&str; 3] = [
    "SET NAMES utf8mb4;",
    "SET SESSION sql_mode = 'STRICT_ALL_TABLES';",
    "SET SESSION lock_wait_timeout = 10;",
];

pub fn write_migration(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let Some(advice) = &report.advice else { return Ok(()) };
    report.not_analysed().iter().try_for_each(|gap| comment(out, gap))?;
    comment(out, "Index advice from slowlens.")?;
    advice.notes.iter().try_for_each(|note| comment(out, note))?;
    let alterations = Alteration::all(advice);
    if let Some(cause) = nothing_to_write(report, advice, &alterations) {
        return comment(out, cause);
    }
    if alterations.iter().any(|alteration| alteration.databases.contains(&"")) {
        comment(
            out,
            "Neither the log nor the dump names the database, so give it to the client: mysql DATABASE < FILE",
        )?;
    }
    let online: Vec<_> = alterations.iter().filter(|it| blocks_writes(it).is_none()).collect();
    if !online.is_empty() {
        comment(
            out,
            "Each statement runs while its table stays in use, and takes effect whole or not at all.",
        )?;
        comment(
            out,
            "It needs a brief lock at each end, and gives up if a long transaction holds that.",
        )?;
    }
    SETTINGS.iter().try_for_each(|setting| writeln!(out, "{setting}"))?;
    for alteration in &online {
        explain(out, alteration, advice)?;
        offer_hiding(out, alteration, &advice.server)?;
        statements(alteration, &alteration.changes(), ONLINE)
            .try_for_each(|sql| writeln!(out, "{sql}"))?;
    }
    for alteration in &alterations {
        let Some(cause) = blocks_writes(alteration) else { continue };
        explain(out, alteration, advice)?;
        comment(
            out,
            &format!("Not run: {cause}, so the server would block writes until it is done."),
        )?;
        comment(out, "Run this when writes can wait, or see below for a tool:")?;
        statements(alteration, &alteration.changes(), "").try_for_each(|sql| aside(out, &sql))?;
        comment(out, "To undo it:")?;
        statements(alteration, &alteration.undo(), "").try_for_each(|sql| aside(out, &sql))?;
    }
    if !online.is_empty() {
        writeln!(out)?;
        comment(out, "To undo:")?;
        SETTINGS.iter().try_for_each(|setting| comment(out, setting))?;
    }
    for alteration in online.iter().rev() {
        statements(alteration, &alteration.undo(), ONLINE)
            .try_for_each(|sql| comment(out, &sql))?;
    }
    // Dropping an index takes no time, unless the table has to be copied for it.
    let slow =
        alterations.iter().filter(|it| !it.indexes.is_empty() || blocks_writes(it).is_some());
    tools::write(out, &slow.collect::<Vec<_>>())
}

fn nothing_to_write(
    report: &Report,
    advice: &Advice,
    alterations: &[Alteration],
) -> Option<&'static str> {
    if alterations.is_empty() {
        let has_rewrites = advice.queries.iter().any(|query| !query.rewrites.is_empty());
        return Some(match (advice.failure(), report.not_analysed().is_empty(), has_rewrites) {
            (Some(_), ..) => "The run failed, so it is not known what to change.",
            (_, _, true) => {
                "No index is to be changed. The advice has rewrites, which --format text shows."
            }
            (_, false, _) => "No index is to be changed for the classes that were analysed.",
            _ => "No index is to be changed.",
        });
    }
    let added = advice.indexes.iter().map(|index| &index.definition);
    let mut definitions = added.chain(advice.drops.iter().map(|drop| &drop.definition));
    let is_old = definitions.any(|it| it.parts.is_empty());
    is_old.then_some(
        "An earlier release kept this advice. Run `slowlens advise` again for its migration.",
    )
}

/// Why the server cannot alter the table while it stays in use.
fn blocks_writes(alteration: &Alteration) -> Option<&'static str> {
    if alteration.has(TableTrait::TableLocks) {
        return Some("the table is MyISAM or Aria");
    }
    if alteration.indexes.iter().any(|index| index.is_functional()) {
        return Some("an index on an expression needs a hidden column");
    }
    alteration.has(TableTrait::LongUnique).then_some("the table has a long UNIQUE key (USING HASH)")
}

fn explain(out: &mut impl Write, alteration: &Alteration, advice: &Advice) -> io::Result<()> {
    writeln!(out)?;
    for index in &alteration.indexes {
        let (classes, gain) = (index.classes.join(", "), index_gain(index));
        let with = if advice.indexes.contains(index) {
            ""
        } else {
            " once it is rewritten as the advice shows"
        };
        comment(out, &format!("{}, for {classes}{with}: {gain}. {}", index.name, index.reason))?;
        if !index.write_cost.is_empty() {
            comment(out, &index.write_cost)?;
        }
    }
    for change in alteration.changes() {
        if let IndexChange::Keep(name) = change {
            comment(out, &IndexChange::why_kept(name))?;
        }
    }
    alteration.drops.iter().try_for_each(|drop| comment(out, &drop.reason))
}

fn offer_hiding(out: &mut impl Write, alteration: &Alteration, server: &Server) -> io::Result<()> {
    if alteration.drops.is_empty() || !server.can_hide_indexes() {
        return Ok(());
    }
    let word = server.product.visibility_word(true);
    comment(
        out,
        &format!(
            "To try it before you drop anything, run this instead. {word} brings an index back at once."
        ),
    )?;
    // A foreign key's own index cannot be hidden by the statement that adds its replacement.
    for changes in [alteration.additions(), alteration.hiding(server.product)] {
        if !changes.is_empty() {
            statements(alteration, &changes, ONLINE)
                .take(1)
                .try_for_each(|sql| aside(out, &sql))?;
        }
    }
    Ok(())
}

/// One for each database.
fn statements(
    alteration: &Alteration,
    changes: &[IndexChange],
    method: &str,
) -> impl Iterator<Item = String> {
    let tables =
        alteration.databases.iter().map(|database| quote_table(database, alteration.table));
    tables.map(move |table| format!("{}{method};", alter_table(&table, changes)))
}

/// Escaping keeps a line break in a name from ending the comment.
fn comment(out: &mut impl Write, text: &str) -> io::Result<()> {
    writeln!(out, "-- {}", escape(text))
}

fn aside(out: &mut impl Write, statement: &str) -> io::Result<()> {
    comment(out, &format!("  {statement}"))
}
