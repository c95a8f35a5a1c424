//! Sends the new entries of a batch: their texts, figures, hashes and samples.

use slowlens_core::Stats;

use super::claim::Claim;
use super::figures::{FigureRow, FigureWriter};
use super::head::SourceHead;
use super::logs::{KnownParts, ServerLogs};
use super::samples::{Offer, SampleWriter};
use super::texts::ClientIds;
use crate::Error;
use crate::ingest::{EntryFigures, EventBatch, IngestProgress, SampleOffer, WriteOptions};

/// A claim, with what its writer knows of the store for as long as it holds.
pub(super) struct WriterSession {
    pub(super) claim: Claim,
    pub(super) figures: FigureWriter,
    pub(super) parts: KnownParts,
    pub(super) samples: SampleWriter,
}

impl WriterSession {
    pub(super) fn new(claim: Claim) -> Self {
        Self {
            claim,
            figures: FigureWriter::default(),
            parts: KnownParts::default(),
            samples: SampleWriter::default(),
        }
    }

    /// Makes `head` the one that would commit the batch.
    pub(super) fn write(
        &mut self,
        batch: &EventBatch,
        turn: WriteOptions<'_>,
        progress: &mut IngestProgress,
        head: &mut SourceHead,
    ) -> Result<(), Error> {
        let Self { claim, figures, parts, samples } = self;
        let expired_seconds = claim.horizon.expired_seconds;
        let mut logs = ServerLogs { claim, known: parts, last_log: &mut head.logs };
        let mut entries = progress.sort_out(batch, &mut logs, turn.pace, expired_seconds)?;

        let mut classes = vec![None; batch.classes().len()];
        let mut clients = foldhash::HashMap::<u32, ClientIds>::default();
        for entry in &entries {
            let class = &batch.classes()[entry.class as usize];
            classes[entry.class as usize]
                .get_or_insert_with(|| figures.texts.class(class.id, &class.fingerprint));
        }
        let mut candidates = batch.samples(expired_seconds);
        candidates.retain(|candidate| classes[candidate.slot.class as usize].is_some());
        for place in entries
            .iter()
            .map(|entry| entry.client)
            .chain(candidates.iter().map(|candidate| candidate.client))
        {
            if let std::collections::hash_map::Entry::Vacant(vacant) = clients.entry(place) {
                vacant.insert(
                    figures
                        .texts
                        .client(&claim.database, &batch.clients()[place as usize].client)?,
                );
            }
        }
        let class = |place: u32| classes[place as usize].unwrap_or_default();

        entries.sort_by_key(|entry| (entry.seconds, entry.class, entry.client));
        let mut stats = Stats::default();
        for row in entries
            .chunk_by(|a, b| (a.seconds, a.class, a.client) == (b.seconds, b.class, b.client))
        {
            stats.clear();
            row.iter().for_each(|entry| match &entry.figures {
                EntryFigures::Event(range, weight) => {
                    stats.add_scaled(None, batch.metrics(range), *weight)
                }
                EntryFigures::Totals(totals) => stats.merge(totals),
            });
            let (first, stats) = (row[0], &stats);
            figures.add_second(
                claim,
                head,
                first.seconds,
                FigureRow { class: class(first.class), client: &clients[&first.client], stats },
            )?;
        }

        let period = |offer: &SampleOffer<'_>| (offer.stored_span(), offer.slot.start_seconds);
        samples.prepare(claim, candidates.iter().map(period))?;
        for candidate in &candidates {
            let (slot, client) = (candidate.slot, &clients[&candidate.client]);
            samples.offer(
                claim,
                Offer {
                    period: period(candidate),
                    class: class(slot.class),
                    client,
                    rank: candidate.rank,
                },
                || candidate.text(),
            );
        }

        turn.notices.into_iter().for_each(|notices| head.keep_reading(progress.reading(notices)));
        head.bookmarks.extend(
            turn.bookmark.map(|(path, bookmark)| {
                (path.to_owned(), (bookmark.clone(), progress.resumption()))
            }),
        );
        self.flush(turn.commits)
    }

    /// Samples count at once, so they wait until a commit is about to follow.
    pub(super) fn flush(&mut self, with_samples: bool) -> Result<(), Error> {
        self.figures.flush(&self.claim)?;
        self.parts.flush(&self.claim)?;
        if with_samples { self.samples.flush(&self.claim) } else { Ok(()) }
    }
}
