//! What a selection means in one store: its sources, classes and seconds.

use std::ops::Range;
use std::rc::Rc;

use foldhash::HashMap;
use rusqlite::Connection;
use slowlens_core::{Axis, ClassId, GroupBy, NameDigits, Selection, UnixMicros};

use crate::choice::{choose_sources, folded};
use crate::plan::{RollupRanges, least_step_seconds};
use crate::sqlite::catalog::{Clients, NO_CLIENT, class_number};
use crate::sqlite::state::RollupState;
use crate::window::Window;
use crate::{DAY, Error, HOUR, MINUTE};

const MAX_KNOWN_CLASSES: usize = 100_000;

/// A class's id and fingerprint, folded if the selection asks for that.
type SharedClass = Rc<(ClassId, Vec<u8>)>;

pub(super) struct FileScope<'a> {
    pub(super) connection: &'a Connection,
    pub(super) selection: &'a Selection,
    pub(super) state: RollupState,
    /// The numbers of the chosen sources, as a list for `IN`.
    pub(super) sources: String,
    /// SQL that keeps the rows of those sources, and of the chosen classes if their numbers are known.
    pub(super) condition: String,
    pub(super) source_names: HashMap<i64, String>,
    pub(super) window: Window,
    pub(super) clients: Clients,
    /// False if the figures are the same whoever sent the events, so that no client need be read.
    needs_clients: bool,
    classes: HashMap<i64, SharedClass>,
}

impl<'a> FileScope<'a> {
    pub(super) fn new(connection: &'a Connection, selection: &'a Selection) -> Result<Self, Error> {
        let state = RollupState::load(connection)?;
        let source_names = sources(connection, &selection.filter.sources)?;
        let sources = source_names.keys().map(i64::to_string).collect::<Vec<_>>().join(", ");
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
            source_names,
            window: Window::new(selection, state.horizon),
            clients: Clients::default(),
            needs_clients: selection.has_breakdowns
                || selection.group_by != GroupBy::Class
                || !selection.filter.is_of_all(),
            classes: HashMap::default(),
        })
    }

    /// The shortest step that a chart of the plan's rows can have.
    pub(super) fn step_seconds(&self, plan: &RollupRanges) -> Result<i64, Error> {
        let mut step_seconds = 1;
        for (length, seconds) in plan.parts().filter(|&(length, _)| length > MINUTE) {
            if self.has_rollups(length, &seconds)? {
                step_seconds = step_seconds.max(least_step_seconds(length, self.selection));
            }
        }
        Ok(step_seconds)
    }

    /// The client that an event counts for.
    #[inline]
    pub(super) fn counted_client(&self, client: u32) -> u32 {
        if self.needs_clients { client } else { NO_CLIENT }
    }

    pub(super) fn class(&mut self, number: i64) -> Result<SharedClass, Error> {
        if let Some(class) = self.classes.get(&number) {
            return Ok(class.clone());
        }
        let mut select = self
            .connection
            .prepare_cached("SELECT id, fingerprint FROM classes WHERE number = ?")?;
        let (id, fingerprint): (i64, String) = select.query_row([number], |row| row.try_into())?;
        let mut class = (ClassId(id.cast_unsigned()), fingerprint.into_bytes());
        if self.selection.digits == NameDigits::Fold {
            class = folded(class.0, &class.1);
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
        let from = self.state.horizon.minutes_from_seconds;
        match self
            .has_rollups(HOUR, &(self.window.seconds.start..self.window.seconds.end.min(from)))?
        {
            true => Err(Error::HostsPruned(UnixMicros::from_seconds(from))),
            false => Ok(()),
        }
    }

    /// No less than the step of the digest's chart.
    pub(super) fn likely_step_seconds(&self) -> Result<i64, Error> {
        let sql = "SELECT (SELECT min(start_seconds) FROM minutes WHERE start_seconds > ?1 - 60),
                          (SELECT max(start_seconds) + 59 FROM minutes WHERE start_seconds < ?2)";
        let Range { start, end } = self.window.seconds;
        let stored: (Option<i64>, Option<i64>) =
            self.connection.query_row(sql, [start, end], |row| row.try_into())?;
        let (Some(first), Some(last)) = stored else { return Ok(DAY) };
        let first =
            if start < self.state.horizon.minutes_from_seconds { start } else { first.max(start) };
        let [first, last] = [first, last.min(end - 1).max(first)].map(UnixMicros::from_seconds);
        Ok(Axis::covering(first, last, 1).step_seconds)
    }

    /// Leaves out the hours in which no event passes the filter.
    pub(super) fn narrow_to(&mut self, seen: Option<(UnixMicros, UnixMicros)>) {
        if let Some((first, last)) = seen {
            self.window.seconds = self.window.seconds.start.max(first.floor(HOUR))
                ..self.window.seconds.end.min(last.floor(HOUR) + HOUR);
        }
    }
}

fn sources(connection: &Connection, wanted: &[String]) -> Result<HashMap<i64, String>, Error> {
    let mut select = connection.prepare("SELECT id, name FROM sources")?;
    let all = select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    Ok(choose_sources(all, wanted)?.into_iter().collect())
}
