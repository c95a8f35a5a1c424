//! Feeds stored figures to the aggregator that logs go through, so both give the same digest.

mod samples;
mod scope;

use foldhash::HashMap;
use rusqlite::Connection;
use slowlens_core::{
    Aggregator, Axis, ClassId, Digest, GroupBy, Notice, Point, Selection, Sender, Timeline,
};

pub(crate) use self::samples::{of_classes, read_rank, slowest};
use self::scope::FileScope;
use super::catalog::FileLayouts;
use super::codec::unseal;
use super::roll_up::ALL_CLASSES;
use super::slice::{RollupSpan, Second, Sums};
use crate::choice::needs_minutes;
use crate::plan::{RollupRanges, longest_for};
use crate::{Error, MINUTE};

struct DigestReader<'a, 'b> {
    scope: &'b mut FileScope<'a>,
    layouts: FileLayouts,
    aggregator: Aggregator,
    /// By the numbers of the source, where that matters, and the client. `None` if the filter leaves it out.
    senders: HashMap<(i64, u32), Option<Sender>>,
}

pub(crate) fn digest(connection: &Connection, selection: &Selection) -> Result<Digest, Error> {
    let mut scope = FileScope::new(connection, selection)?;
    let (is_by_host, needs_minutes) =
        (selection.group_by == GroupBy::Host, needs_minutes(selection));
    if needs_minutes {
        scope.require_minutes()?;
    }
    let longest_for = |step| if needs_minutes { MINUTE } else { longest_for(step, selection) };

    // The chart's step depends on the events that pass the filter, so it is first guessed from all.
    let mut longest = longest_for(scope.likely_step_seconds()?);
    let mut aggregator = loop {
        let plan = RollupRanges::new(&scope.window, longest);
        let aggregator = Aggregator::new(selection).with_least_step(scope.step_seconds(&plan)?);
        let mut reader = DigestReader {
            layouts: FileLayouts::load(connection)?,
            scope: &mut scope,
            aggregator,
            senders: HashMap::default(),
        };
        reader.read(&plan, is_by_host)?;
        let step_seconds = reader
            .aggregator
            .seen()
            .map(|(first, last)| Axis::covering(first, last, 1).step_seconds);
        match step_seconds.map(longest_for) {
            Some(finer) if finer < longest => longest = finer,
            _ => break reader.aggregator,
        }
        // With few events, this spares the second reading a walk through all the minutes.
        let seen = reader.aggregator.seen();
        scope.narrow_to(seen);
    };
    samples::add(&mut scope, &mut aggregator)?;
    Ok(aggregator.finish(notices(&scope)?)?)
}

impl DigestReader<'_, '_> {
    fn read(&mut self, plan: &RollupRanges, is_by_host: bool) -> Result<(), Error> {
        let rolled_up_id = self.scope.state.rolled_up_id;
        for (length, range) in plan.parts() {
            let in_range =
                format!("start_seconds >= {} AND start_seconds < {}", range.start, range.end);
            if length == MINUTE {
                let first = range.start - range.start.rem_euclid(MINUTE);
                let rows =
                    format!("WHERE start_seconds >= {first} AND start_seconds < {}", range.end);
                self.read_minutes(&rows, &range)?;
            } else {
                self.read_rollups(length, &in_range, is_by_host)?;
                let rows = format!("NOT INDEXED WHERE id > {rolled_up_id} AND {in_range}");
                self.read_minutes(&rows, &range)?;
            }
        }
        if !self.scope.window.is_asked {
            self.read_minutes("WHERE start_seconds IS NULL", &(0..0))?;
        }
        Ok(())
    }

    /// `seconds` cuts the rows at either end.
    fn read_minutes(&mut self, rows: &str, seconds: &std::ops::Range<i64>) -> Result<(), Error> {
        let sql = format!(
            "SELECT start_seconds, class, slices, source FROM minutes {rows} AND {}",
            self.scope.condition
        );
        let mut select = self.scope.connection.prepare(&sql)?;
        let mut rows = select.query([])?;
        let (mut second, mut timeline) = (Second::default(), Timeline::default());
        while let Some(row) = rows.next()? {
            let (minute, class, source) =
                (row.get(0)?, self.scope.class(row.get(1)?)?, row.get(3)?);
            let (class, mut is_admitted) = ((class.0, &class.1[..]), None);
            let mut bytes = unseal(row.get_ref(2)?.as_blob()?)?;
            while !bytes.is_empty() {
                second.read(&mut bytes, minute, &self.layouts)?;
                if second.start.is_some_and(|start| !seconds.contains(&start.seconds())) {
                    continue;
                }
                let Some(sender) = self.sender(source, second.client)? else { continue };
                if !self.aggregator.uses_table(class, sender) {
                    continue;
                }
                if !*is_admitted.get_or_insert_with(|| self.aggregator.admits(class.0, class.1)) {
                    break;
                }
                if second.is_single {
                    self.aggregator.add_figures(class, sender, second.start, &second.metrics);
                } else {
                    timeline.clear();
                    Point::of_sums(&second.stats)
                        .into_iter()
                        .for_each(|point| timeline.add(point, 1));
                    let senders = [(sender, second.stats.count)];
                    self.aggregator.add_sums(class, &senders, &second.stats, &timeline);
                }
            }
        }
        Ok(())
    }

    fn read_rollups(
        &mut self,
        length_seconds: i64,
        in_range: &str,
        is_by_host: bool,
    ) -> Result<(), Error> {
        let rollups = format!(
            "FROM rollups WHERE span_seconds = {length_seconds} AND {in_range} AND {}",
            self.scope.condition
        );
        let connection = self.scope.connection;
        if is_by_host {
            // The digest still says how many classes there are.
            let mut select = connection
                .prepare(&format!("SELECT DISTINCT class {rollups} AND class != {ALL_CLASSES}"))?;
            for number in select.query_map([], |row| row.get(0))? {
                let class = self.scope.class(number?)?;
                self.aggregator.admits(class.0, &class.1);
            }
        }
        let test = if is_by_host { "=" } else { "!=" };
        let mut select = connection.prepare(&format!(
            "SELECT start_seconds, class, slices, source {rollups} AND class {test} {ALL_CLASSES}"
        ))?;
        let mut rows = select.query([])?;
        let skips_breakdowns = !self.scope.selection.has_breakdowns;
        let (mut sums, mut senders) = (Sums { skips_breakdowns, ..Sums::default() }, Vec::new());
        while let Some(row) = rows.next()? {
            let (span, source) =
                (RollupSpan { start_seconds: row.get(0)?, seconds: length_seconds }, row.get(3)?);
            let class = (!is_by_host).then(|| self.scope.class(row.get(1)?)).transpose()?;
            let class =
                class.as_ref().map_or((ClassId(0), &[][..]), |class| (class.0, &class.1[..]));
            let mut bytes = unseal(row.get_ref(2)?.as_blob()?)?;
            while !bytes.is_empty() {
                let (client, body) = Sums::split_off(&mut bytes)?;
                let Some(sender) = self.sender(source, client)? else { continue };
                if !self.aggregator.uses_table(class, sender) {
                    continue;
                }
                if !is_by_host && !self.aggregator.admits(class.0, class.1) {
                    break;
                }
                sums.read(body, span, &self.layouts)?;
                senders.clear();
                senders.extend(skips_breakdowns.then_some((sender, sums.stats.count)));
                for &(client, events) in &sums.clients {
                    senders.extend(self.sender(source, client)?.map(|sender| (sender, events)));
                }
                self.aggregator.add_sums(class, &senders, &sums.stats, &sums.timeline);
            }
        }
        Ok(())
    }

    #[inline]
    fn sender(&mut self, source: i64, client: u32) -> Result<Option<Sender>, Error> {
        let client = self.scope.counted_client(client);
        let key =
            (if self.scope.selection.group_by == GroupBy::Source { source } else { 0 }, client);
        if let Some(&sender) = self.senders.get(&key) {
            return Ok(sender);
        }
        let stored = self.scope.clients.get(self.scope.connection, client)?;
        let source = self.scope.source_names.get(&source).ok_or(Error::Damaged)?;
        let sender = self.aggregator.sender(source, stored.client(), &stored.tags);
        Ok(*self.senders.entry(key).or_insert(sender))
    }
}

fn notices(scope: &FileScope<'_>) -> Result<Vec<Notice>, Error> {
    let (connection, sources) = (scope.connection, &scope.sources);
    let mut select = connection.prepare(&format!(
        "SELECT kind, message, skipped, offset_bytes FROM notices
         WHERE source IN ({sources}) AND coalesce(last_seconds >= ?, TRUE) ORDER BY rowid"
    ))?;
    let notices = select.query_map([scope.window.seconds.start], |row| {
        Ok(Notice {
            kind: row.get(0)?,
            message: row.get(1)?,
            skipped: row.get::<_, i64>(2)?.cast_unsigned(),
            offset_bytes: row.get::<_, Option<i64>>(3)?.map(i64::cast_unsigned),
        })
    })?;
    let mut notices = notices.collect::<Result<Vec<_>, _>>()?;
    let sql = format!(
        "SELECT total(events) FROM minutes WHERE start_seconds IS NULL AND source IN ({sources})"
    );
    let undated: f64 = connection.query_row(&sql, [], |row| row.get(0))?;
    notices.extend(scope.window.notices(undated as u64));
    Ok(notices)
}
