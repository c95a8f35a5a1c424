//! Adds one source of a SQLite store in one commit.

use std::sync::Arc;

use foldhash::HashMap;
use slowlens_core::Stats;

use super::batch::WriterSession;
use super::claim::Claim;
use super::database::Database;
use super::figures::{ALL_CLASSES, FigureRow};
use super::head::{Backlog, SourceHead, source_id};
use super::roll_up::{roll_up, share_if_due};
use super::samples::Offer;
use super::texts::ClientIds;
use crate::ingest::{LedgerPosition, Pace};
use crate::sqlite::{Export, Slice};
use crate::window::Horizon;
use crate::{CopiedSource, Error, HOUR};

struct Import<'a, 'b> {
    from: &'a mut Export<'b>,
    source: i64,
    session: WriterSession,
    head: SourceHead,
    /// By the file's number.
    clients: HashMap<u32, ClientIds>,
    copied: CopiedSource,
}

/// Figures do not say which events they are of, so only those count that lie outside the time which
/// the source already has. That makes a second copy harmless, and lets agents start before the first.
pub(super) fn import(
    database: &Arc<Database>,
    from: &mut Export<'_>,
    (source, name): (i64, &str),
) -> Result<CopiedSource, Error> {
    let claim = Claim::take(database, source_id(name), name, None)?;
    let copied = CopiedSource { source: name.to_owned(), ..CopiedSource::default() };
    let mut import = Import {
        from,
        source,
        head: claim.head.clone(),
        session: WriterSession::new(claim),
        clients: HashMap::default(),
        copied,
    };
    import.figures()?;
    if import.copied.added > 0 {
        import.logs()?;
        import.samples()?;
    }
    let Import { mut session, head, copied, .. } = import;
    session.flush(true)?;
    session.claim.commit(head, false)?;
    roll_up(&mut session.claim, Pace::Last)?;
    share_if_due(database)?;
    Ok(copied)
}

impl Import<'_, '_> {
    fn figures(&mut self) -> Result<(), Error> {
        let Self {
            from, session: WriterSession { claim, figures, .. }, head, clients, copied, ..
        } = self;
        let mut hours = None;
        from.figures(self.source, |Slice { class, clients: senders, stats, hour }| {
            let seconds = stats.seen.map(|(first, last)| (first.seconds(), last.seconds()));
            // The rollups by class and by host must agree, so an hour is taken or left whole.
            let seconds = hour.map(|(start, _)| (start, start + HOUR - 1)).or(seconds);
            let is_expired =
                seconds.is_some_and(|(first, _)| first < claim.horizon.expired_seconds);
            let is_new = is_new(&claim.head, seconds);
            *match (is_expired, is_new) {
                (true, _) => &mut copied.expired,
                (_, true) => &mut copied.added,
                _ => &mut copied.overlapping,
            } += class.map_or(0, |_| stats.count);
            if is_expired || !is_new {
                return Ok(());
            }
            let mut names = Vec::new();
            for &(number, client, events) in senders {
                if let std::collections::hash_map::Entry::Vacant(vacant) = clients.entry(number) {
                    vacant.insert(figures.texts.client(&claim.database, client)?);
                }
                names.extend(clients[&number].names.map(|id| (id, events)));
            }
            let first = &clients[&senders.first().ok_or(Error::Damaged)?.0];
            let ids = class.map_or([ALL_CLASSES; 2], |(class, fingerprint)| {
                figures.texts.class(class, fingerprint)
            });
            let Some((start, timeline)) = hour else {
                return figures.add_second(
                    claim,
                    head,
                    seconds.map(|(first, _)| first),
                    FigureRow { class: ids, client: first, stats },
                );
            };
            let ([database, user, host], none) = (first.names, ClientIds::default());
            let client = match class {
                Some(_) => ClientIds { names: [database, user, 0], ..first.clone() },
                None => ClientIds { names: [0, 0, host], ..none },
            };
            count_hour(head, class.map(|_| stats), start);
            Backlog::add(
                &mut hours,
                Backlog { from_stamp: claim.stamp(), rows: 1, seconds: start..start + 1 },
            );
            figures.add_hour(
                claim,
                start,
                FigureRow { class: ids, client: &client, stats },
                timeline,
                &names,
            )
        })?;
        hours.into_iter().for_each(|hours| head.add_hours(hours));
        Ok(())
    }

    /// With the hashes there, an agent goes on where the file's follower stopped.
    fn logs(&mut self) -> Result<(), Error> {
        let Self { from, session: WriterSession { claim, parts, .. }, head, .. } = self;
        let moved =
            |place: LedgerPosition| LedgerPosition { log: place.log + claim.head.logs, ..place };
        let mut waiting = 0;
        from.log_parts(self.source, |start, seconds, hashes| {
            head.logs = head.logs.max(moved(start).log);
            let ends = seconds
                .map_or([None; 2], |(first, last)| [Some((first, first)), Some((last, last))]);
            if ends.into_iter().any(|end| is_new(&claim.head, end)) {
                parts.add(claim, moved(start), seconds, hashes);
                waiting += 1;
            }
            if waiting % 5000 == 0 { parts.flush(claim) } else { Ok(()) }
        })?;
        for (path, bookmark, mut resumption) in from.bookmarks(self.source)? {
            resumption.place = resumption.place.map(moved);
            head.logs = head.logs.max(resumption.place.map_or(0, |place| place.log));
            head.bookmarks.entry(path).or_insert((bookmark, resumption));
        }
        from.readings(self.source)?.into_iter().for_each(|reading| head.keep_reading(reading));
        Ok(())
    }

    fn samples(&mut self) -> Result<(), Error> {
        let Self { from, session: WriterSession { claim, figures, samples, .. }, .. } = self;
        for periods in from.sample_periods(self.source)?.chunks(25) {
            samples.prepare(claim, periods.iter().copied())?;
            for &period in periods {
                from.samples(self.source, period, |(class, fingerprint), client, rank, text| {
                    if rank
                        .start
                        .is_none_or(|start| start.seconds() >= claim.horizon.expired_seconds)
                    {
                        let (class, client) = (
                            figures.texts.class(class, fingerprint),
                            &figures.texts.client(&claim.database, client)?,
                        );
                        samples.offer(claim, Offer { period, class, client, rank }, || Some(text));
                    }
                    Ok(())
                })?;
            }
            figures.flush(claim)?;
            samples.flush(claim)?;
        }
        Ok(())
    }
}

fn is_new(head: &SourceHead, seconds: Option<(i64, i64)>) -> bool {
    match seconds {
        Some((first, last)) => head.seen.is_none_or(|seen| last < seen.0 || seen.1 < first),
        None => head.undated == 0,
    }
}

/// The source will never have the seconds of this hour.
fn count_hour(head: &mut SourceHead, of_class: Option<&Stats>, start: i64) {
    head.horizon = head.horizon.max(Horizon::new(Some(start + HOUR), None));
    if let Some((stats, (first, last))) = of_class.and_then(|stats| Some((stats, stats.seen?))) {
        head.events = head.events.saturating_add(stats.count);
        head.include((first.seconds(), last.seconds()));
    }
}
