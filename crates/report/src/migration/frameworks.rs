//! The advice as a migration of an application's framework, with its way back.

use std::io::{self, Write};

use slowlens_advisor::{Advice, Alteration, IndexChange, IndexDefinition, alter_table, quote};

use super::{blocks_writes, django, laravel, nothing_to_write, rails};
use crate::text::escape;
use crate::{Report, index_gain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framework {
    Rails,
    Django,
    Laravel,
}

/// What is known of the place that the migration goes to.
#[derive(Clone, Debug, Default)]
pub struct MigrationFile {
    /// Its name, without the extension.
    pub stem: Option<String>,
    /// For Django: the app, and the name of its latest migration.
    pub previous: Option<(String, String)>,
}

pub(super) struct Step<'a> {
    pub table: &'a str,
    pub comments: Vec<String>,
    pub change: Change<'a>,
}

pub(super) enum Change<'a> {
    Add(&'a str, &'a IndexDefinition),
    Drop(&'a str, &'a IndexDefinition),
    /// What no framework has words for, and any statement that takes it back.
    Sql(String, Option<String>),
}

pub fn write_framework_migration(
    out: &mut impl Write,
    report: &Report,
    framework: Framework,
    file: &MigrationFile,
) -> io::Result<()> {
    let Some(advice) = &report.advice else { return Ok(()) };
    let (alterations, mut heading) = (Alteration::all(advice), report.not_analysed());
    heading.push("Index advice from slowlens.".to_owned());
    let nothing = nothing_to_write(report, advice, &alterations);
    heading.extend(nothing.map(str::to_owned));
    let changed = alterations.iter().filter(|_| nothing.is_none());
    let steps: Vec<_> =
        changed.flat_map(|alteration| steps(alteration, advice, &alterations)).collect();
    let text = match framework {
        Framework::Rails => rails::migration(&heading, &steps, file, advice.server.product),
        Framework::Django => django::migration(&heading, &steps, file, advice),
        Framework::Laravel => laravel::migration(&heading, &steps),
    };
    out.write_all(text.as_bytes())
}

/// Indexes are built before any is dropped, so the queries and the foreign keys always have one.
fn steps<'a>(
    alteration: &Alteration<'a>,
    advice: &Advice,
    all: &[Alteration<'_>],
) -> Vec<Step<'a>> {
    let table = alteration.table;
    let sql = |changes: &[IndexChange<'_>]| alter_table(&quote(table), changes);
    let mut steps = Vec::new();
    for change in alteration.additions() {
        if let IndexChange::Keep(name) = change {
            steps.push(Step {
                table,
                comments: vec![IndexChange::why_kept(name)],
                change: Change::Sql(sql(&[change]), None),
            });
        }
    }
    for index in &alteration.indexes {
        let with = if advice.indexes.contains(index) {
            ""
        } else {
            " once it is rewritten as the advice shows"
        };
        let mut comments = vec![format!(
            "For {}{with}: {}. {}",
            index.classes.join(", "),
            index_gain(index),
            index.reason
        )];
        comments.extend(
            blocks_writes(alteration)
                .map(|cause| format!("Writes wait until it is built, because {cause}.")),
        );
        let (name, drop) = (&*index.name, IndexChange::Drop(&index.name));
        let change = match &index.widens {
            // In one statement, since a query may name the index.
            Some(old) => Change::Sql(
                sql(&[drop, IndexChange::Add(name, &index.definition)]),
                Some(sql(&[drop, IndexChange::Add(name, old)])),
            ),
            None => Change::Add(name, &index.definition),
        };
        steps.push(Step { table, comments, change });
    }
    for drop in &alteration.drops {
        steps.push(Step {
            table,
            comments: vec![drop.reason.clone()],
            change: Change::Drop(&drop.index, &drop.definition),
        });
    }
    if let Some(first) = steps.first_mut()
        && all.iter().any(|other| other.databases != alteration.databases)
    {
        first.comments.insert(
            0,
            format!("This table is in the database {}.", alteration.databases.join(", ")),
        );
    }
    steps
}

impl Step<'_> {
    /// The statement that builds an index, for a framework that cannot say all of it.
    pub(super) fn add_sql(&self, name: &str, definition: &IndexDefinition) -> String {
        alter_table(&quote(self.table), &[IndexChange::Add(name, definition)])
    }
}

/// Each sentence on lines of its own, after `lead`. Escaping keeps a line break in a name from ending the comment.
pub(super) fn comments(lead: &str, sentences: &[String]) -> String {
    const COLUMNS: usize = 100;
    let mut text = String::new();
    for sentence in sentences {
        let mut line = lead.to_owned();
        // PHP ends at its closing tag, even in a comment.
        for word in escape(sentence).replace("?>", "? >").split(' ') {
            if line.len() > lead.len() && line.len() + word.len() >= COLUMNS {
                text += &(std::mem::replace(&mut line, lead.to_owned()) + "\n");
            }
            line.extend([" ", word]);
        }
        text += &(line + "\n");
    }
    text
}

/// A literal of Ruby and of PHP, in which nothing is expanded.
pub(super) fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}
