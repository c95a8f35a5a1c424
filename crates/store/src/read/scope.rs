//! What a selection means in one store: its sources, classes and seconds.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use rusqlite::Connection;
use slowlens_core::{Axis, ClassId, NameDigits, Selection, UnixMicros};
use slowlens_fingerprint::fold_digits;

use crate::catalog::{Clients, class_number};
use crate::state::State;
use crate::{DAY, Error, HOUR};

const MAX_KNOWN_CLASSES: usize = 100_000;

/// A class's id and fingerprint, folded if the selection asks for that.
type Class = Rc<(ClassId, Vec<u8>)>;

pub(super) struct Scope<'a> {
    pub(super) connection: &'a Connection,
    pub(super) selection: &'a Selection,
    pub(super) state: State,
    /// The numbers of the chosen sources, as a list for `IN`.
    pub(super) sources: String,
    /// SQL that keeps the rows of those sources, and of the chosen classes if their numbers are known.
    pub(super) condition: String,
    /// In seconds.
    pub(super) window: Range<i64>,
    pub(super) has_window: bool,
    pub(super) was_widened: bool,
    pub(super) clients: Clients,
    classes: HashMap<i64, Class>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(connection: &'a Connection, selection: &'a Selection) -> Result<Self, Error> {
        let (state, asked) = (State::load(connection)?, selection.window());
        // The store has the second in which an event started.
        let [start, end] = asked.clone().map_or([State::EARLIEST, State::LATEST], |window| {
            [window.start.seconds(), UnixMicros(window.end.0.saturating_add(999_999)).seconds()]
                .map(|seconds| seconds.clamp(State::EARLIEST, State::LATEST))
        });
        let [start, end] = [start, end].map(|seconds| seconds.max(state.expired_seconds));
        let past_hour = |seconds: i64| {
            if seconds < state.minutes_from_seconds { seconds.rem_euclid(HOUR) } else { 0 }
        };
        let window = start - past_hour(start)..end + (HOUR - past_hour(end)) % HOUR;

        let sources = sources(connection, &selection.filter.sources)?;
        // The `+` keeps SQLite from preferring these columns to the range of time.
        let mut condition = format!("+source IN ({sources})");
        if !selection.filter.classes.is_empty() && selection.digits == NameDigits::Keep {
            let numbers = selection
                .filter
                .classes
                .iter()
                .filter_map(|&class| class_number(connection, class).transpose());
            let numbers: Vec<_> =
                numbers.map(|number| Ok(number?.to_string())).collect::<Result<_, Error>>()?;
            condition += &format!(" AND +class IN ({})", numbers.join(", "));
        }
        Ok(Self {
            connection,
            selection,
            state,
            sources,
            condition,
            has_window: asked.is_some(),
            was_widened: window != (start..end),
            window,
            clients: Clients::default(),
            classes: HashMap::default(),
        })
    }

    pub(super) fn has_all_classes(&self) -> bool {
        let filter = &self.selection.filter;
        filter.classes.is_empty() && filter.hidden.is_empty() && filter.pattern.is_none()
    }

    pub(super) fn class(&mut self, number: i64) -> Result<Class, Error> {
        if let Some(class) = self.classes.get(&number) {
            return Ok(class.clone());
        }
        let mut select = self
            .connection
            .prepare_cached("SELECT id, fingerprint FROM classes WHERE number = ?")?;
        let (id, fingerprint): (i64, String) = select.query_row([number], |row| row.try_into())?;
        let mut class = (ClassId(id.cast_unsigned()), fingerprint.into_bytes());
        if self.selection.digits == NameDigits::Fold {
            let mut folded = Vec::new();
            fold_digits(&class.1, &mut folded);
            if folded != class.1 {
                class = (ClassId::of(&folded), folded);
            }
        }
        if self.classes.len() >= MAX_KNOWN_CLASSES {
            self.classes.clear();
        }
        Ok(self.classes.entry(number).or_insert(class.into()).clone())
    }

    pub(super) fn has_rollups(
        &self,
        length_seconds: i64,
        seconds: &Range<i64>,
    ) -> Result<bool, Error> {
        let sql = format!(
            "SELECT 1 FROM rollups WHERE span_seconds = ? AND start_seconds >= ? AND start_seconds < ? AND {}",
            self.condition
        );
        Ok(self.connection.prepare(&sql)?.exists([length_seconds, seconds.start, seconds.end])?)
    }

    /// Fails if the window has events of which only the rollups are left.
    pub(super) fn require_minutes(&self) -> Result<(), Error> {
        let from = self.state.minutes_from_seconds;
        match self.has_rollups(HOUR, &(self.window.start..self.window.end.min(from)))? {
            true => Err(Error::HostsPruned(UnixMicros::from_seconds(from))),
            false => Ok(()),
        }
    }

    /// No less than the step of the digest's chart.
    pub(super) fn likely_step_seconds(&self) -> Result<i64, Error> {
        let sql = "SELECT (SELECT min(start_seconds) FROM minutes WHERE start_seconds > ?1 - 60),
                          (SELECT max(start_seconds) + 59 FROM minutes WHERE start_seconds < ?2)";
        let Range { start, end } = self.window;
        let stored: (Option<i64>, Option<i64>) =
            self.connection.query_row(sql, [start, end], |row| row.try_into())?;
        let (Some(first), Some(last)) = stored else { return Ok(DAY) };
        let first = if start < self.state.minutes_from_seconds { start } else { first.max(start) };
        let [first, last] = [first, last.min(end - 1).max(first)].map(UnixMicros::from_seconds);
        Ok(Axis::covering(first, last, 1).step_seconds)
    }

    /// Leaves out the hours in which no event passes the filter.
    pub(super) fn narrow_to(&mut self, seen: Option<(UnixMicros, UnixMicros)>) {
        if let Some((first, last)) = seen {
            self.window = self.window.start.max(first.floor(HOUR))
                ..self.window.end.min(last.floor(HOUR) + HOUR);
        }
    }
}

fn sources(connection: &Connection, wanted: &[String]) -> Result<String, Error> {
    let mut select = connection.prepare("SELECT name, id FROM sources ORDER BY name")?;
    let all: Vec<(String, i64)> =
        select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    if let Some(name) = wanted.iter().find(|&wanted| all.iter().all(|(name, _)| name != wanted)) {
        return Err(Error::UnknownSource {
            name: name.clone(),
            known: all.into_iter().map(|(name, _)| name).collect(),
        });
    }
    let chosen = all.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name));
    Ok(chosen.map(|(_, id)| id.to_string()).collect::<Vec<_>>().join(", "))
}
