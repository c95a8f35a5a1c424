//! Says why a class gets no change.

use crate::catalog::Index;
use crate::cost::Hindrance;
use crate::evidence::{Cheap, Examined, Logged, Standing, Uncounted};
use crate::indexes::{Barrier, Elsewhere, ExaminedClass, MAX_NEW_INDEXES, Service};
use crate::query::Obstacle;
use crate::words::{list, rows};
use crate::workload::Query;

pub(super) fn well_served(examined: &Examined, service: &Service) -> String {
    let plan = &examined.plan;
    let (note, read) = match *service {
        Service::Cheap(Cheap::NoTable) => return "No index is needed: it reads no table.".into(),
        Service::Cheap(Cheap::AnsweredWhilePlanning) => {
            let extra = plan.first().and_then(|row| row.extra.as_deref()).unwrap_or_default();
            return format!("No index is needed: the server answers while planning ({extra}).");
        }
        Service::Cheap(Cheap::TinyTable(size)) => {
            let table = examined.model.alone().map(|read| read.table.label()).unwrap_or_default();
            return format!("No index is needed: {table} has only about {}.", rows(size as f64));
        }
        Service::Cheap(Cheap::Logged(read)) => {
            return format!("No index is needed: the query reads about {}.", rows(read));
        }
        Service::Cheap(Cheap::Seeks(read)) => {
            let mut keys: Vec<_> = plan.iter().filter_map(|row| row.key.as_deref()).collect();
            keys.dedup();
            (
                format!(
                    "No index is needed: the query reads about {} through {}.",
                    rows(read),
                    list(&keys)
                ),
                read,
            )
        }
        Service::Through(index, Some(read)) => (
            format!("No new index is needed: the query reads about {} {}.", rows(read), way(index)),
            read,
        ),
        Service::Through(index, None) => {
            (likely_served(index), examined.logged.sent.unwrap_or(f64::INFINITY))
        }
    };
    beside_log(note, read, examined.logged)
}

/// It goes before any other note, which is about the work alone.
pub(super) fn waiting(query: &Query) -> Option<String> {
    let share = query.waiting_share().filter(|&share| share >= 0.1)?;
    let part = match (100.0 * share).floor() {
        99.0.. => "Nearly all".into(),
        percent => format!("{percent}%"),
    };
    Some(format!("{part} of its time was spent waiting, which is not counted as an index's gain."))
}

/// A note on the rows that a query reads today must not seem to deny the log.
fn beside_log(note: String, read: f64, logged: Logged) -> String {
    match logged.examined {
        Some(examined) if logged.reads_many() && examined > 10.0 * read => format!(
            "{note} The log shows about {} for each call, so either an index was added after the \
             log was written, or the logged values now match fewer rows.",
            rows(examined)
        ),
        _ => note,
    }
}

pub(super) fn no_cure(barrier: &Barrier, logged: Logged) -> String {
    let helps_not = |cause: &str| format!("No index helps, because {cause}.");
    match barrier {
        Barrier::NotWorthIt => {
            "An index would help, but is not advised: it saves too little of the load to pay for \
             its space and its writes."
                .into()
        }
        Barrier::Waited => {
            "No index or rewrite is advised: apart from the waiting, the query is already quick."
                .into()
        }
        Barrier::OverBudget => "An index would help, but does not fit in --budget.".into(),
        Barrier::IndexLimit(table) => format!(
            "An index would help, but {} is at slowlens's limit of {MAX_NEW_INDEXES} new indexes in \
             one run. Add those, then ask again.",
            table.label()
        ),
        Barrier::NotAlterable(table) => format!(
            "No index is advised for {}: it is one of the server's own tables, or its engine is not \
             InnoDB, MyISAM or Aria.",
            table.label()
        ),
        Barrier::Hinted(table) => {
            format!(
                "No index is advised for {}: the query's hint keeps it from using a new one.",
                table.label()
            )
        }
        Barrier::View(view) => format!(
            "No index is advised: many rows are read in {view}, and slowlens does not look into views."
        ),
        Barrier::Hindered(hindrances) => {
            let mut causes: Vec<String> = hindrances.iter().take(5).map(obstacle).collect();
            causes.dedup();
            let causes = list(&causes);
            format!("No plain index helps the query as it is written, because {causes}.")
        }
        Barrier::PassedOver(index, read) => format!(
            "The server does not choose {}, through which the slowest sample would need about {}. No \
             hint was found that helps all the samples.",
            index.name,
            rows(*read)
        ),
        Barrier::ManyRows(index, Some(read)) => {
            let note = format!(
                "No new index helps much: the query reads about {}, most of them {}, and no \
                 index would halve that work.",
                rows(*read),
                way(*index)
            );
            beside_log(note, *read, logged)
        }
        Barrier::ManyRows(index, None) => likely_served(*index),
        Barrier::Offset => helps_not("the server still has to read every row that OFFSET skips"),
        Barrier::NoFilter(table) => {
            helps_not(&format!("the query has no filter on {}, and needs every row", table.label()))
        }
        Barrier::AcrossTables(table) => helps_not(&format!(
            "the conditions involve several tables or a subquery, and none of them narrows {} by itself",
            table.label()
        )),
        Barrier::NothingToSeek => {
            helps_not("none of the conditions is of a kind that an index can look up")
        }
        Barrier::OnlyTogether => helps_not(
            "only all its conditions together narrow the rows down, and no single index can cover them all",
        ),
        Barrier::Unselective(table, None) => format!(
            "No index is likely to help: the log shows that its conditions match much of {}.",
            table.label()
        ),
        Barrier::Unselective(table, Some(share)) => helps_not(&format!(
            "the logged values match {:.0}% of {}, so a scan costs little more",
            100.0 * share,
            table.label()
        )),
    }
}

/// What a reader must know of the evidence on a sample, whatever the outcome.
pub(super) fn caveats(examined: &Examined, logged_database: Option<&str>) -> Vec<String> {
    let mut caveats = Vec::new();
    if let Some(logged) = logged_database.filter(|&name| examined.database.as_deref() != Some(name))
    {
        let instead = examined.database.as_ref().map(|name| format!(", so {name} was used"));
        caveats.push(format!(
            "The logged database {logged} does not exist on this server or is closed to this account{}.",
            instead.unwrap_or_default()
        ));
    }
    caveats.extend(match examined.standing {
        Standing::Guessed(_, Uncounted::OtherData) => Some(
            "The table has far fewer rows on this server than the log shows, so this rests on the log.",
        ),
        Standing::Counted(_) if examined.statement.has_altered_values() => {
            Some("The sample has a masked or binary value, so more rows may match than were counted.")
        }
        _ => None,
    }.map(str::to_owned));
    caveats
}

/// The plan and the notes of a class are those of its slowest sample's database.
pub(super) fn elsewhere(class: &ExaminedClass) -> impl Iterator<Item = String> {
    class.elsewhere.iter().map(|Elsewhere { databases, slowest, .. }| {
        let databases = list(databases);
        match slowest.as_ref().map_or_else(Some, Examined::failure) {
            Some(cause) => {
                format!("It was not analysed in {databases}: {}.", cause.without_details())
            }
            None => format!(
                "In {databases} its tables have other columns or indexes, so the plan may differ."
            ),
        }
    })
}

fn likely_served(index: Option<&Index>) -> String {
    format!("No new index is likely to help: the query can find its rows {}.", way(index))
}

fn way(index: Option<&Index>) -> String {
    index.map_or("straight from the table".into(), |index| format!("through {}", index.name))
}

fn obstacle(hindrance: &Hindrance) -> String {
    let name = &hindrance.column().name;
    match hindrance.obstacle {
        Obstacle::Wrapped => format!("{name} is wrapped in an expression"),
        Obstacle::Row => format!("{name} is compared as part of a row"),
        Obstacle::Number => format!("the string column {name} is compared with a number"),
        Obstacle::Mismatch(_) => format!("the join converts {name}"),
        Obstacle::LeadingWildcard => format!("the pattern for {name} starts with a wildcard"),
    }
}
