//! A copy of an event, for the moment that it is held back.

use crate::{ClassId, Client, Event, Metric, Origin, UnixMicros};

/// A larger buffer is freed, so that a few long statements do not leave every spare one large.
const SMALL_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct HeldEvent {
    pub(super) weight: u32,
    class: u64,
    /// The fingerprint, the SQL, the header, the database, the user and the host.
    text: Vec<u8>,
    lengths: [Option<usize>; 6],
    truncated: bool,
    start: Option<UnixMicros>,
    connection: Option<u64>,
    offset_bytes: u64,
    metrics: Vec<(Metric, u64)>,
}

impl HeldEvent {
    pub(super) fn keep(&mut self, event: &Event<'_>, weight: u32) {
        let Event { class, fingerprint, sql, truncated, start, client, metrics, origin } = *event;
        let Client { database, user, host, connection } = client;
        let parts = [Some(fingerprint), Some(sql), Some(origin.header), database, user, host];
        self.text.clear();
        parts.iter().flatten().for_each(|part| self.text.extend_from_slice(part));
        self.lengths = parts.map(|part| part.map(<[u8]>::len));
        metrics.clone_into(&mut self.metrics);
        (self.weight, self.class, self.truncated) = (weight, class.0, truncated);
        (self.start, self.connection, self.offset_bytes) = (start, connection, origin.offset_bytes);
    }

    /// A log names its own fields, and may have one of this name.
    pub(super) fn add_metric(&mut self, metric: Metric, value: u64) {
        self.metrics.retain(|&(known, _)| known != metric);
        self.metrics.push((metric, value));
    }

    pub(super) fn event(&self) -> Event<'_> {
        let mut rest = &self.text[..];
        let [fingerprint, sql, header, database, user, host] =
            self.lengths.map(|length| rest.split_off(..length?));
        Event {
            class: ClassId(self.class),
            fingerprint: fingerprint.unwrap_or_default(),
            sql: sql.unwrap_or_default(),
            truncated: self.truncated,
            start: self.start,
            client: Client { database, user, host, connection: self.connection },
            metrics: &self.metrics,
            origin: Origin { offset_bytes: self.offset_bytes, header: header.unwrap_or_default() },
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.text.len()
    }

    pub(super) fn is_small(&self) -> bool {
        self.text.capacity() <= SMALL_BYTES
    }
}
