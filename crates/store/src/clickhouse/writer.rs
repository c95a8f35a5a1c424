//! Writes the batches of one input, and finds out what became of a commit that had no answer.

use std::sync::Arc;

use slowlens_core::UnixMicros;

use super::batch::WriterSession;
use super::claim::Claim;
use super::database::Database;
use super::head::{SourceHead, source_id};
use super::roll_up::{is_due, roll_up, share_if_due};
use super::snapshot::head;
use crate::backend::InputWriter;
use crate::ingest::{EventBatch, IngestProgress, Pace, WriteOptions};
use crate::retry::retry;
use crate::{Error, Ingested, RetryPolicy};

/// No server logs more events than this in a microsecond.
const SEQUENCES_PER_MICRO: u64 = 100;

pub(super) struct ServerWriter {
    database: Arc<Database>,
    policy: Arc<dyn RetryPolicy>,
    source: String,
    first_sequence: u64,
    progress: IngestProgress,
    /// Gone after any failure, so that no stamp is ever written twice.
    session: Option<WriterSession>,
    /// The head so far, while an input that is stored whole waits for its commit.
    uncommitted: Option<SourceHead>,
    /// The stamp of a commit that may or may not count, with the progress that it would make.
    doubt: Option<(u64, IngestProgress)>,
}

impl ServerWriter {
    pub(super) fn new(database: Arc<Database>, policy: Arc<dyn RetryPolicy>, source: &str) -> Self {
        Self {
            database,
            policy,
            source: source.to_owned(),
            first_sequence: UnixMicros::now().0.unsigned_abs() * SEQUENCES_PER_MICRO,
            progress: IngestProgress::default(),
            session: None,
            uncommitted: None,
            doubt: None,
        }
    }

    fn attempt(&mut self, batch: &EventBatch, turn: WriteOptions<'_>) -> Result<(), Error> {
        let (mut session, is_new) = self.session()?;
        if let Some((stamp, progress)) = self.doubt.take()
            && !session.claim.head.voids.contains_key(&stamp)
        {
            (self.progress, self.session, self.uncommitted) = (progress, Some(session), None);
            return Ok(());
        }
        if is_new && self.uncommitted.is_some() {
            return Err(Error::Incomplete);
        }
        let mut head = self.uncommitted.clone().unwrap_or_else(|| session.claim.head.clone());
        let mut progress = self.progress.clone();
        session.write(batch, turn, &mut progress, &mut head)?;
        if turn.commits {
            self.doubt = Some((session.claim.stamp(), progress.clone()));
            session.claim.commit(head, false)?;
            (self.doubt, self.uncommitted) = (None, None);
        } else {
            self.uncommitted = Some(head);
        }
        (self.progress, self.session) = (progress, Some(session));
        Ok(())
    }

    /// With whether the source had to be claimed anew.
    fn session(&mut self) -> Result<(WriterSession, bool), Error> {
        let mut unused = None;
        if let Some(session) = &self.session {
            // An outage between two writes leaves the claim as it was.
            if session.claim.holds()? {
                return self.session.take().map(|session| (session, false)).ok_or(Error::Overtaken);
            }
            unused = self.uncommitted.is_none().then(|| session.claim.stamp());
        }
        let claim = Claim::take(&self.database, source_id(&self.source), &self.source, unused)?;
        self.session = None;
        Ok((WriterSession::new(claim), true))
    }

    fn tidy(&mut self, pace: Pace) -> Result<(), Error> {
        let Some(mut session) = self.session.take_if(|session| is_due(&session.claim.head, pace))
        else {
            return Ok(());
        };
        roll_up(&mut session.claim, pace)?;
        self.session = (pace != Pace::Last).then_some(session);
        share_if_due(&self.database)
    }
}

impl InputWriter for ServerWriter {
    fn first_sequence(&self) -> u64 {
        self.first_sequence
    }

    fn resume(&mut self, path: &str) -> Result<(), Error> {
        let mut head = retry(&*self.policy, || head(&self.database, source_id(&self.source)))?;
        head.bookmarks
            .remove(path)
            .into_iter()
            .for_each(|(_, resumption)| self.progress.resume(resumption));
        Ok(())
    }

    fn write(&mut self, batch: &EventBatch, turn: WriteOptions<'_>) -> Result<Ingested, Error> {
        retry(&*self.policy.clone(), || self.attempt(batch, turn))?;
        match turn.commits.then(|| self.tidy(turn.pace)) {
            // The figures are right without it, and the next write tries again.
            Some(Err(error)) if !error.is_transient() => Err(error),
            _ => Ok(self.progress.ingested),
        }
    }
}

impl Drop for ServerWriter {
    fn drop(&mut self) {
        if let Some(WriterSession { mut claim, .. }) = self.session.take()
            && self.uncommitted.is_none()
        {
            // If this fails, the next writer voids a stamp that has no rows.
            let _ = claim.commit(claim.head.clone(), true);
        }
    }
}
