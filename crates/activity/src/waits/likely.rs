//! The sessions that could hold a lock whose holder the server does not show.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use slowlens_core::LockKind;

use super::Wait;
use crate::{ClientSession, Observation};

/// With more candidates than this, a list would help no one.
const MAX_CANDIDATES: usize = 20;
/// Servers give ages in whole seconds.
const SLACK_SECONDS: u64 = 1;
/// Each queue is compared with every session.
const MAX_QUEUES: usize = 20;

/// The sessions that wait in one state for the same tables.
struct Queue<'a> {
    kind: LockKind,
    tables: Vec<String>,
    /// The longest wait first.
    waiters: Vec<(u64, &'a ClientSession)>,
}

/// Why a session could be the holder, the best reason first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Clue {
    UsedTheTable,
    OpenTransaction,
    /// LOCK TABLES leaves no other trace.
    IdleThroughout,
}

pub(super) fn waits(observation: &Observation, waiters: impl Iterator<Item = u64>) -> Vec<Wait> {
    let mut waits = Vec::new();
    for queue in queues(observation, waiters) {
        let wait = |waiter, holder, guess| Wait {
            waiter,
            holder,
            kind: queue.kind,
            table: (queue.tables.len() == 1).then(|| queue.tables[0].clone()),
            guess: Some(guess),
        };
        // Whoever came after the first statement that needs the table to itself waits for that one.
        let head = queue.waiters.iter().find(|(_, session)| {
            queue.kind == LockKind::MetadataLock
                && is_exclusive(session)
                && session.seconds + SLACK_SECONDS >= queue.waiters[0].1.seconds
        });
        let first = head.map_or(&queue.waiters[..], std::slice::from_ref);
        if let Some(&(head, _)) = head {
            let later = queue.waiters.iter().filter(|(waiter, _)| *waiter != head);
            waits.extend(later.map(|&(waiter, _)| wait(waiter, head, 0)));
        }
        for (place, holder) in candidates(observation, &queue, first[0].1).into_iter().enumerate() {
            waits.extend(first.iter().map(|&(waiter, _)| wait(waiter, holder, place)));
        }
    }
    waits
}

fn queues(observation: &Observation, waiters: impl Iterator<Item = u64>) -> Vec<Queue<'_>> {
    let mut waiters: Vec<_> = waiters.map(|id| (id, &observation.sessions[&id])).collect();
    waiters.sort_by_key(|(_, session)| Reverse(session.waited_seconds()));
    let contested: Vec<_> =
        waiters.iter().filter(|(_, it)| is_exclusive(it)).flat_map(|(_, it)| it.tables()).collect();
    let mut queues = BTreeMap::<_, Vec<_>>::new();
    for (waiter, session) in waiters {
        let Some(kind) = session.waits_for() else { continue };
        let mut tables = session.tables();
        if kind == LockKind::MetadataLock && !session.state.contains("table") {
            tables.clear();
        } else if let Some(table) = contested.iter().find(|table| tables.contains(table)) {
            tables = vec![table.clone()];
        }
        queues.entry((kind, tables)).or_default().push((waiter, session));
    }
    let queues =
        queues.into_iter().map(|((kind, tables), waiters)| Queue { kind, tables, waiters });
    let mut queues: Vec<_> = queues.collect();
    queues.sort_by_key(|queue| Reverse(queue.waiters.len()));
    queues.truncate(MAX_QUEUES);
    queues
}

/// Those with the best clue that any has, the likeliest first.
fn candidates(observation: &Observation, queue: &Queue<'_>, first: &ClientSession) -> Vec<u64> {
    let is_queued = |session: &ClientSession| session.waits_for() == Some(queue.kind);
    let others = observation.sessions.iter().filter(|(_, session)| !is_queued(session));
    let mut found: Vec<_> = others
        .filter_map(|(&connection, session)| {
            let clue = clue(session, queue, first)?;
            // On a busy table, a queue forms right after the rows or the table were locked. An ALTER
            // comes at any time, so there a transaction is suspect for its age.
            let rank = if queue.kind == LockKind::RowLock || clue == Clue::IdleThroughout {
                (u64::MAX - session.seconds, connection)
            } else {
                (session.transaction.as_ref().map_or(session.seconds, |it| it.seconds), 0)
            };
            Some((clue, session.database != first.database, Reverse(rank), connection))
        })
        .collect();
    found.sort();
    let best = found.first().map(|&(clue, ..)| clue);
    found.retain(|&(clue, ..)| Some(clue) == best);
    if best == Some(Clue::IdleThroughout) && found.len() > MAX_CANDIDATES {
        return Vec::new();
    }
    found.into_iter().take(MAX_CANDIDATES).map(|(.., connection)| connection).collect()
}

fn clue(session: &ClientSession, queue: &Queue<'_>, first: &ClientSession) -> Option<Clue> {
    let predates = |seconds: u64| seconds + SLACK_SECONDS >= first.waited_seconds();
    let transaction = session.transaction.as_ref().filter(|it| predates(it.seconds));
    if transaction.is_none() && !predates(session.seconds) {
        return None;
    }
    let ran = session.ran();
    let names_table = || {
        let mut tables = ran.iter().flat_map(|sql| session.tables_in(sql));
        tables.any(|table| queue.tables.contains(&table))
    };
    // A lone statement shows all the tables that it holds.
    let could_hide_one = !session.is_alone();
    let is_idle = session.statement.is_none();
    match queue.kind {
        LockKind::RowLock => {
            transaction.filter(|it| it.rows_locked > 0 || it.rows_changed > 0)?;
            let open = could_hide_one.then_some(Clue::OpenTransaction);
            names_table().then_some(Clue::UsedTheTable).or(open)
        }
        // A flush waits for any statement that has a table open.
        LockKind::TableLock if queue.tables.is_empty() => (!is_idle).then_some(Clue::UsedTheTable),
        LockKind::MetadataLock if is_exclusive(first) && !queue.tables.is_empty() => {
            if names_table() {
                Some(Clue::UsedTheTable)
            } else if transaction.is_some() {
                could_hide_one.then_some(Clue::OpenTransaction)
            } else {
                is_idle.then_some(Clue::IdleThroughout)
            }
        }
        // Reads and writes take no metadata lock that stops another read or write.
        LockKind::MetadataLock if !is_idle && !is_exclusive(session) => {
            let is_long_write = is_exclusive(first)
                && session.statement.as_ref().is_some_and(|it| it.verb() != "select");
            is_long_write.then_some(Clue::UsedTheTable)
        }
        LockKind::MetadataLock | LockKind::TableLock => {
            let locks_all = queue.tables.is_empty() && transaction.is_none() && !ran.is_empty();
            if names_table() && (transaction.is_none() || !is_idle) || locks_all && is_idle {
                Some(Clue::UsedTheTable)
            } else {
                is_idle.then_some(Clue::IdleThroughout)
            }
        }
    }
}

fn is_exclusive(session: &ClientSession) -> bool {
    session.statement.as_ref().is_some_and(|statement| statement.is_exclusive())
}
