//! Suspects on one table that ended one right after the other, and whether that was a release.

use std::collections::VecDeque;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::MAX_HELD;
use super::suspect::{MAX_TABLES, Role, Suspect};

/// A longer pause between two ends starts another burst.
const GAP_MICROS: i64 = 250_000;
/// Without a statement that locks the table, fewer may end together by chance.
const MIN_WITNESSES: u64 = 3;
/// The ends of a release lie within this part of the mean wait.
const TIGHTNESS: i64 = 5;
const STRAYS_HALF_LIFE_MICROS: i64 = 300_000_000;
/// Enough for every event that is held.
const MAX_BURSTS: usize = (MAX_HELD + 2) * MAX_TABLES;
const MAX_KNOWN_TABLES: usize = 10_000;

#[derive(Default)]
pub(super) struct Bursts {
    /// The latest, in order of number.
    list: VecDeque<Burst>,
    first_number: usize,
    tables: HashMap<u64, TableHistory>,
}

#[derive(Default)]
struct TableHistory {
    latest_burst: Option<usize>,
    /// Recent witnesses that no release explains. On a server that is slow throughout there are
    /// many, and some end together by chance.
    strays: u64,
    halved_micros: i64,
}

#[derive(Default)]
struct Burst {
    table: u64,
    /// These seven are of the witnesses. Until there is one, the ends are those of the latest suspect.
    witnesses: u64,
    first_end_micros: i64,
    last_end_micros: i64,
    total_micros: i64,
    shortest_micros: i64,
    longest_micros: i64,
    has_plain_read: bool,
    blur_micros: i64,
    /// The time of the slowest statement that locks the table.
    locker_micros: i64,
    /// Once it is found to be a release, the second that all its members get.
    released_seconds: Option<u64>,
}

/// A suspect, and the number of its burst on each of its tables.
pub(super) struct Membership {
    suspect: Suspect,
    bursts: SmallVec<[usize; 2]>,
}

/// Later events may yet change what is found of a suspect.
pub(super) struct Doubt {
    pub(super) until_micros: i64,
    /// It looks like a release so far.
    pub(super) is_likely: bool,
}

pub(super) struct Release {
    pub(super) seconds: u64,
    /// A bit for each table of the statement that the queue may have been on.
    pub(super) tables: u64,
    /// `None` for a statement that locks the table: the log cannot tell its wait from its work.
    pub(super) waited_nanos: Option<u64>,
}

impl Bursts {
    pub(super) fn add(&mut self, suspect: Suspect) -> Membership {
        if self.tables.len() >= MAX_KNOWN_TABLES {
            self.tables.clear();
        }
        let bursts = suspect.tables.iter().map(|&table| self.add_on(table, &suspect)).collect();
        Membership { suspect, bursts }
    }

    /// `None` if there is no use in waiting.
    pub(super) fn doubt(&self, member: &Membership) -> Option<Doubt> {
        let bursts = member.bursts.iter().filter_map(|&number| self.get(number));
        let open = bursts.filter(|burst| burst.released_seconds.is_none());
        open.map(Burst::doubt).reduce(|a, b| Doubt {
            until_micros: a.until_micros.max(b.until_micros),
            is_likely: a.is_likely || b.is_likely,
        })
    }

    pub(super) fn release(&mut self, member: &Membership) -> Option<Release> {
        let suspect = &member.suspect;
        member.bursts.iter().for_each(|&number| self.judge(number));
        let released = member.bursts.iter().enumerate().filter_map(|(table, &number)| {
            let burst = self.get(number)?;
            burst.includes(suspect).then_some((table, burst, burst.released_seconds?))
        });
        // A join is a witness on all its tables. The queue was on the one with the most evidence.
        let weight = |burst: &Burst| (burst.has_locker(), burst.witnesses);
        let (_, best, seconds) = released.clone().max_by_key(|&(_, burst, _)| weight(burst))?;
        let tables = released.filter(|&(_, burst, _)| weight(burst) == weight(best));
        let waited_nanos = best.wait_of(suspect).unsigned_abs().saturating_mul(1000);
        Some(Release {
            seconds,
            tables: tables.fold(0, |bits, (table, ..)| bits | 1 << table),
            waited_nanos: (suspect.role != Role::Locker).then_some(waited_nanos),
        })
    }

    fn add_on(&mut self, table: u64, suspect: &Suspect) -> usize {
        let history = self.tables.entry(table).or_default();
        let latest = history.latest_burst.and_then(|number| number.checked_sub(self.first_number));
        let at = latest.filter(|&at| self.list[at].is_near(suspect)).unwrap_or_else(|| {
            if self.list.len() >= MAX_BURSTS {
                self.list.pop_front();
                self.first_number += 1;
            }
            self.list.push_back(Burst { table, ..Burst::default() });
            self.list.len() - 1
        });
        let burst = &mut self.list[at];
        burst.add(suspect);
        if suspect.role == Role::Witness && burst.released_seconds.is_none() {
            history.add_stray(suspect.end_micros);
        }
        *history.latest_burst.insert(self.first_number + at)
    }

    fn get(&self, number: usize) -> Option<&Burst> {
        self.list.get(number.checked_sub(self.first_number)?)
    }

    fn judge(&mut self, number: usize) {
        let at = number.checked_sub(self.first_number);
        let Some(burst) = at.and_then(|at| self.list.get_mut(at)) else { return };
        let Some(history) = self.tables.get_mut(&burst.table) else { return };
        let others = history.strays.saturating_sub(burst.witnesses);
        if burst.released_seconds.is_none() && burst.stands_out_from(others) {
            history.strays = others;
            // An end that is blurred is too early, so the latest is the nearest to the truth.
            let end =
                if burst.blur_micros > 0 { burst.last_end_micros } else { burst.first_end_micros };
            burst.released_seconds = u64::try_from(end / 1_000_000).ok();
        }
    }
}

impl TableHistory {
    fn add_stray(&mut self, now_micros: i64) {
        let halvings = now_micros.abs_diff(self.halved_micros) / STRAYS_HALF_LIFE_MICROS as u64;
        if halvings > 0 {
            (self.strays, self.halved_micros) = (self.strays >> halvings.min(63), now_micros);
        }
        self.strays += 1;
    }
}

impl Burst {
    fn is_near(&self, suspect: &Suspect) -> bool {
        let gap = GAP_MICROS + self.blur_micros.max(suspect.blur_micros);
        // One with more rows still has its work to do after the release.
        let work = match suspect.role {
            Role::Bystander if self.witnesses > 0 => {
                suspect.most_work_micros.min(suspect.micros / 2)
            }
            _ => 0,
        };
        // A server that stays slow after a release must not prolong it.
        if self.released_seconds.is_some()
            && suspect.role == Role::Witness
            && !self.is_tight_until(suspect.end_micros)
        {
            return false;
        }
        (-gap..=gap + work).contains(&suspect.end_micros.saturating_sub(self.last_end_micros))
    }

    fn add(&mut self, suspect: &Suspect) {
        let end = suspect.end_micros;
        self.blur_micros = self.blur_micros.max(suspect.blur_micros);
        if self.witnesses == 0 {
            (self.first_end_micros, self.last_end_micros) = (end, end);
            self.shortest_micros = suspect.micros;
        }
        match suspect.role {
            Role::Witness => {
                self.witnesses += 1;
                self.first_end_micros = self.first_end_micros.min(end);
                self.last_end_micros = self.last_end_micros.max(end);
                self.total_micros = self.total_micros.saturating_add(suspect.micros);
                self.shortest_micros = self.shortest_micros.min(suspect.micros);
                self.longest_micros = self.longest_micros.max(suspect.micros);
                self.has_plain_read |= suspect.is_plain_read;
            }
            Role::Locker => self.locker_micros = self.locker_micros.max(suspect.micros),
            Role::Bystander => {}
        }
    }

    /// One that came after the first witness was itself in the queue.
    fn has_locker(&self) -> bool {
        self.is_at_head(self.locker_micros)
    }

    fn is_at_head(&self, micros: i64) -> bool {
        micros >= self.longest_micros - self.longest_micros / 100
    }

    fn stands_out_from(&self, strays: u64) -> bool {
        let least = if self.has_locker() { 1 } else { MIN_WITNESSES };
        self.witnesses >= least + strays && self.is_tight_until(self.last_end_micros)
    }

    fn is_tight_until(&self, end_micros: i64) -> bool {
        let mean_micros = self.total_micros / self.witnesses.max(1).cast_signed();
        end_micros.saturating_sub(self.first_end_micros)
            <= mean_micros / TIGHTNESS + self.blur_micros
    }

    /// Whether they began far further apart than they ended.
    fn is_staggered(&self) -> bool {
        let ends = self.last_end_micros.saturating_sub(self.first_end_micros);
        (self.longest_micros - self.shortest_micros) / 100 > ends.max(1000).max(self.blur_micros)
    }

    fn doubt(&self) -> Doubt {
        let is_likely = self.stands_out_from(0);
        // Clients that are slow in step also end together, and then do so again.
        let next_round = if is_likely && !self.has_locker() && !self.is_staggered() {
            self.shortest_micros / 2 * 3
        } else {
            0
        };
        let wait = GAP_MICROS + 2 * self.blur_micros + next_round;
        Doubt { until_micros: self.last_end_micros.saturating_add(wait), is_likely }
    }

    fn includes(&self, suspect: &Suspect) -> bool {
        let earliest = self.first_end_micros.saturating_sub(GAP_MICROS + self.blur_micros);
        // The statement that held the lock also ends at the release, but began before the queue did.
        let queue_micros = match self.has_locker() {
            true => self.longest_micros.max(self.locker_micros),
            false => self.longest_micros + self.longest_micros / 20,
        };
        match suspect.role {
            Role::Witness => true,
            _ if suspect.end_micros < earliest => false,
            Role::Locker => self.is_at_head(suspect.micros),
            Role::Bystander => {
                (self.has_plain_read || !suspect.is_plain_read)
                    && (1..=queue_micros).contains(&(suspect.micros - self.time_after(suspect)))
            }
        }
    }

    /// How long it surely ran after the release.
    fn time_after(&self, suspect: &Suspect) -> i64 {
        let after = suspect.end_micros.saturating_sub(self.last_end_micros);
        after.saturating_sub(self.blur_micros).max(0)
    }

    fn wait_of(&self, suspect: &Suspect) -> i64 {
        (suspect.micros - self.time_after(suspect).max(suspect.usual_work_micros)).max(0)
    }
}
