//! What a selection means on the server: which rows count, and what they are grouped by.

use std::collections::BTreeMap;

use foldhash::HashMap;
use slowlens_core::{ClassId, GroupBy, NameDigits, RankedRow, Selection, TableScope, UnixMicros};

use crate::choice::{choose_sources, needs_minutes};
use crate::clickhouse::database::{Database, day};
use crate::clickhouse::figures::{ALL_CLASSES, SECOND, UNDATED};
use crate::clickhouse::head::{Backlog, FLEET, SourceHead};
use crate::clickhouse::pile_ups;
use crate::clickhouse::snapshot::{ReadView, committed, in_backlogs, of_fleet};
use crate::clickhouse::sql::{FALSE, TRUE, all, among, any, starts_in};
use crate::clickhouse::texts::{self, CLASS, NAMES, name_id, text_id, values_of};
use crate::plan::RollupRanges;
use crate::window::Window;
use crate::{DAY, Error, HOUR, MINUTE};

const NAME_COLUMNS: [&str; 3] = ["database_id", "user_id", "host_id"];

pub(in crate::clickhouse) struct ServerScope<'a> {
    pub(super) database: &'a Database,
    snapshot: &'a ReadView,
    pub(super) selection: &'a Selection,
    pub(super) sources: Vec<(u64, &'a SourceHead)>,
    pub(in crate::clickhouse) window: Window,
    /// The condition on classes.
    pub(super) classes: String,
    /// That on a table, which concerns a class and a database together.
    pub(super) table: String,
    /// Whether the fleet's rollups answer, which know neither sources nor accounts.
    uses_fleet: bool,
}

impl<'a> ServerScope<'a> {
    pub(in crate::clickhouse) fn new(
        database: &'a Database,
        snapshot: &'a ReadView,
        selection: &'a Selection,
    ) -> Result<Self, Error> {
        let filter = &selection.filter;
        let mut named: Vec<_> = snapshot
            .sources
            .iter()
            .map(|(&source, head)| (Some((source, head)), head.name.clone()))
            .collect();
        let is_headless = |wanted: &&String| named.iter().all(|(_, name)| name != *wanted);
        let headless: Vec<_> = filter.sources.iter().filter(is_headless).collect();
        named.extend(
            pile_ups::sources_among(database, &headless)?.into_iter().map(|name| (None, name)),
        );
        let sources: Vec<_> = choose_sources(named, &filter.sources)?
            .into_iter()
            .filter_map(|(source, _)| source)
            .collect();
        let horizon = sources
            .iter()
            .fold(snapshot.fleet.horizon, |horizon, (_, head)| horizon.max(head.horizon));
        let uses_fleet = matches!(selection.group_by, GroupBy::Class | GroupBy::Host)
            && sources.len() == snapshot.sources.len()
            && filter.databases.is_empty()
            && filter.users.is_empty()
            && filter.tags.is_empty()
            && filter.table.is_none();
        let (window, classes) =
            (Window::new(selection, horizon), class_condition(database, selection)?);
        let table = table_condition(database, selection)?;
        Ok(Self { database, snapshot, selection, sources, window, classes, table, uses_fleet })
    }

    /// `FROM` and the conditions for the events of the selection.
    pub(super) fn figures(&self, plan: &RollupRanges) -> String {
        self.rows(plan, !self.window.is_asked, self.reads_hosts())
    }

    pub(super) fn dated_figures(&self, plan: &RollupRanges) -> String {
        self.rows(plan, false, self.reads_hosts())
    }

    /// Whether it is answered by the rollups that hold all classes together.
    pub(super) fn reads_hosts(&self) -> bool {
        matches!(self.selection.group_by, GroupBy::Host | GroupBy::Source)
            && self.selection.filter.is_of_all()
    }

    /// Each part of the plan is read from rows of its length, and from the shorter ones that those lack.
    pub(in crate::clickhouse) fn rows(
        &self,
        plan: &RollupRanges,
        with_undated: bool,
        by_host: bool,
    ) -> String {
        let parts = |wanted: &'static [i64]| {
            plan.parts()
                .filter(move |(length, _)| wanted.contains(length))
                .map(|(_, seconds)| seconds)
        };
        let last_day = day(self.window.horizon.minutes_from_seconds);
        let during = |wanted| {
            any(parts(wanted).map(|seconds| {
                format!(
                    "{} AND day >= {} AND day <= {}",
                    starts_in(&seconds),
                    day(seconds.start),
                    day(seconds.end - 1).max(last_day)
                )
            }))
        };
        let backlogs = |of: fn(&SourceHead) -> &Option<Backlog>| {
            in_backlogs(
                &self
                    .sources
                    .iter()
                    .filter_map(|&(source, head)| Some((source, of(head).clone()?)))
                    .collect::<Vec<_>>(),
            )
        };
        let kind = |span, wanted, more| all([format!("span = {span}"), during(wanted), more]);
        let mut kinds = vec![
            kind(SECOND, &[MINUTE], TRUE.to_owned()),
            kind(SECOND, &[HOUR, DAY], backlogs(|head| &head.fresh)),
        ];
        kinds.extend(with_undated.then(|| format!("span = {UNDATED}")));
        let mut heads = self.sources.clone();
        if self.uses_fleet {
            let fleet = &self.snapshot.fleet;
            heads.push((FLEET, fleet));
            let rollups = plan.parts().filter(|&(length, _)| length != MINUTE);
            kinds.extend(rollups.map(|(length, seconds)| of_fleet(fleet, length, &seconds)));
            kinds.push(kind(HOUR, &[HOUR, DAY], in_backlogs(&self.snapshot.unshared())));
        } else {
            kinds.extend([
                kind(HOUR, &[HOUR], format!("source != {FLEET}")),
                kind(DAY, &[DAY], format!("source != {FLEET}")),
                kind(HOUR, &[DAY], backlogs(|head| &head.hours)),
            ]);
        }
        let classes = match by_host {
            true => format!("(span <= {SECOND} OR class = {ALL_CLASSES})"),
            false => all([&format!("class != {ALL_CLASSES}"), &self.classes, &self.table]),
        };
        let conditions = [
            any(kinds),
            self.source_condition(),
            classes,
            self.client_condition(true),
            committed(&heads),
        ];
        // An old server refuses a constant here.
        let condition = Some(all(conditions)).filter(|condition| condition != FALSE);
        let condition = condition.as_deref().unwrap_or("span < 0");
        format!("FROM {}.figures PREWHERE {condition}", self.database)
    }

    pub(super) fn source_condition(&self) -> String {
        match self.sources.len() == self.snapshot.sources.len() {
            true => TRUE.to_owned(),
            false => among("source", self.sources.iter().map(|(source, _)| source)),
        }
    }

    /// On databases and users, and if it is to be whole, on hosts and tags too.
    pub(super) fn client_condition(&self, is_whole: bool) -> String {
        let filter = &self.selection.filter;
        let names = [&filter.databases, &filter.users, &filter.hosts]
            .into_iter()
            .enumerate()
            .take(if is_whole { 3 } else { 2 });
        let names = names.filter(|(_, names)| !names.is_empty()).map(|(kind, names)| {
            among(NAME_COLUMNS[kind], names.iter().map(|name| name_id(kind, name)))
        });
        let tags = filter
            .tags
            .iter()
            .map(|(name, value)| format!("{} = {}", tag_value(name), text_id(value)));
        if is_whole { all(names.chain(tags)) } else { all(names) }
    }

    pub(super) fn class_column(&self) -> &'static str {
        class_column(self.selection)
    }

    /// The expressions of a row's [`super::Key`].
    pub(super) fn key(&self) -> (String, Option<&'static str>) {
        let or_unnamed = |id: &str| format!("if({id} = 0, toUInt64({}), {id})", unnamed());
        match &self.selection.group_by {
            GroupBy::Class => (self.class_column().to_owned(), None),
            GroupBy::Table => (self.class_column().to_owned(), Some(NAME_COLUMNS[0])),
            GroupBy::Database => (or_unnamed(NAME_COLUMNS[0]), None),
            GroupBy::User => (or_unnamed(NAME_COLUMNS[1]), None),
            GroupBy::Host => (or_unnamed(NAME_COLUMNS[2]), None),
            GroupBy::Source => ("source".to_owned(), None),
            GroupBy::Tag(name) => (or_unnamed(&tag_value(name)), None),
        }
    }

    /// Selects a key as `first_key, second_key`, with this expression for the first.
    pub(super) fn key_columns(&self, first: &str) -> String {
        let second = self.key().1.unwrap_or("toUInt64(0 * span)");
        format!("{first} AS first_key, {second} AS second_key")
    }

    /// The id that a digest gives the row of this group.
    pub(super) fn row_id(&self, key: u64, names: &HashMap<u64, String>) -> ClassId {
        match self.selection.group_by {
            GroupBy::Class | GroupBy::Table => ClassId(key),
            _ => ClassId::of(names.get(&key).map_or(RankedRow::UNNAMED, String::as_str).as_bytes()),
        }
    }

    /// The fingerprint or the name of each group that has one.
    pub(super) fn group_names(
        &self,
        keys: impl Iterator<Item = u64>,
    ) -> Result<HashMap<u64, String>, Error> {
        let keys = keys.filter(|&key| key != unnamed());
        match &self.selection.group_by {
            GroupBy::Class | GroupBy::Table => texts::read(self.database, &[CLASS], keys),
            GroupBy::Database | GroupBy::User | GroupBy::Host => {
                texts::read(self.database, &NAMES, keys)
            }
            GroupBy::Source => {
                Ok(self.sources.iter().map(|(source, head)| (*source, head.name.clone())).collect())
            }
            GroupBy::Tag(name) => texts::read(self.database, &[&values_of(name)], keys),
        }
    }

    /// Fails if the window has events of which only the rollups are left.
    pub(super) fn require_minutes(&self) -> Result<(), Error> {
        debug_assert!(needs_minutes(self.selection));
        let Window { seconds, horizon, .. } = &self.window;
        let (from, pruned) = (
            horizon.minutes_from_seconds,
            seconds.start..seconds.end.min(horizon.minutes_from_seconds),
        );
        if pruned.is_empty() {
            return Ok(());
        }
        let mut selection = Selection { digits: self.selection.digits, ..Selection::default() };
        selection.filter.sources.clone_from(&self.selection.filter.sources);
        selection.filter.classes.clone_from(&self.selection.filter.classes);
        let rows = ServerScope::new(self.database, self.snapshot, &selection)?.rows(
            &RollupRanges::new(&Window::of(pruned, *horizon), DAY),
            false,
            false,
        );
        match self.database.select::<u64>(&format!("SELECT events {rows} LIMIT 1"))?.is_empty() {
            true => Ok(()),
            false => Err(Error::HostsPruned(UnixMicros::from_seconds(from))),
        }
    }
}

/// The key of the group of events that have no such name.
fn unnamed() -> u64 {
    text_id(RankedRow::UNNAMED) | 3
}

fn tag_value(name: &str) -> String {
    format!("tag_values[indexOf(tag_names, toUInt64({}))]", text_id(name))
}

fn class_column(selection: &Selection) -> &'static str {
    if selection.digits == NameDigits::Fold { "folded" } else { "class" }
}

fn table_condition(database: &Database, selection: &Selection) -> Result<String, Error> {
    if selection.filter.table.is_none() {
        return Ok(TRUE.to_owned());
    }
    let mut by_database = BTreeMap::<_, Vec<_>>::new();
    for (class, fingerprint) in texts::read_all(database, CLASS)? {
        let condition = match selection.filter.table_scope(fingerprint.as_bytes()) {
            TableScope::Anywhere => TRUE.to_owned(),
            TableScope::In(name) => among(NAME_COLUMNS[0], [name_id(0, &name)]),
            TableScope::Nowhere => continue,
        };
        by_database.entry(condition).or_default().push(class);
    }
    let column = class_column(selection);
    Ok(any(by_database.into_iter().map(|(database, ids)| all([database, among(column, ids)]))))
}

fn class_condition(database: &Database, selection: &Selection) -> Result<String, Error> {
    let (filter, column, mut conditions) = (&selection.filter, class_column(selection), Vec::new());
    conditions.extend(
        (!filter.classes.is_empty())
            .then(|| among(column, filter.classes.iter().map(|class| class.0))),
    );
    let mut hidden: Vec<_> = filter.hidden.iter().map(|class| class.0).collect();
    // The server's regular expressions are another dialect, so it is told the ids that match ours.
    if let Some(pattern) = &filter.pattern {
        let (matching, others): (Vec<_>, Vec<_>) = texts::read_all(database, CLASS)?
            .into_iter()
            .partition(|(_, fingerprint)| pattern.is_match(fingerprint.as_bytes()));
        if matching.len() <= others.len() {
            conditions.push(among(column, matching.iter().map(|(id, _)| id)));
        } else {
            hidden.extend(others.iter().map(|(id, _)| id));
        }
    }
    conditions.extend((!hidden.is_empty()).then(|| format!("NOT ({})", among(column, hidden))));
    Ok(all(conditions))
}
