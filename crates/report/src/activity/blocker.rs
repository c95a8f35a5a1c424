//! A blocker in words, the sessions behind it, and the statements that would free them.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use slowlens_activity::{BlindSpot, Jam, Root, Waiter};
use slowlens_core::{Blocker, LockKind};

use super::{age, texts};
use crate::units;

#[derive(Clone, Debug, Serialize)]
pub struct BlockerView {
    #[serde(flatten)]
    pub blocker: Blocker,
    /// When the first session began to wait for it.
    pub start: Timestamp,
    /// Only if no session waits for it any more.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Timestamp>,
    /// By its transaction so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows_changed: Option<u64>,
    pub remedies: Vec<Remedy>,
    /// Each line comes right before those that wait for it.
    pub waiters: Vec<WaiterView>,
    /// Like `has been idle in a transaction for 41s`.
    #[serde(skip)]
    pub doing: String,
}

/// A statement for the user to run. Nothing here runs it.
#[derive(Clone, Debug, Serialize)]
pub struct Remedy {
    pub sql: String,
    pub effect: String,
}

/// A session that others wait for in turn, or all the sessions of one class that no one waits for.
#[derive(Clone, Debug, Serialize)]
pub struct WaiterView {
    /// 1 for those that wait for the blocker itself.
    pub depth: usize,
    pub connections: Vec<u64>,
    pub class: String,
    pub kind: LockKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub table: Option<String>,
    /// The longest wait.
    pub seconds: u64,
    pub sql: String,
}

impl BlockerView {
    pub(super) fn new(jam: &Jam, blind_spots: &BTreeSet<BlindSpot>, redacts: bool) -> Self {
        let (root, mut blocker) = (&jam.root, jam.root.blocker.clone());
        if redacts {
            blocker.redact();
        }
        let sees_transactions = !blind_spots.contains(&BlindSpot::Transactions);
        let remedies = [end_root(root, sees_transactions), stop_head(root)].into_iter().flatten();
        Self {
            blocker,
            start: jam.pile_up.start.timestamp(),
            end: jam.has_ended.then(|| jam.pile_up.end.timestamp()),
            rows_changed: root.transaction.as_ref().map(|it| it.rows_changed),
            // By now its connection may be doing other work.
            remedies: if jam.has_ended { Vec::new() } else { remedies.collect() },
            waiters: root.tree.iter().map(|waiter| WaiterView::new(waiter, redacts)).collect(),
            doing: doing(root),
        }
    }

    /// Like `Connection 4711 (billing@10.0.0.7)`.
    pub fn name(&self) -> String {
        match self.blocker.connection {
            0 => "A prepared XA transaction".to_owned(),
            _ => format!("Connection {}", self.blocker.name()),
        }
    }

    /// Like `row locks on shop.wallet`.
    pub fn locks(&self) -> String {
        on_tables(self.blocker.kind.words(), &self.blocker.tables)
    }

    pub(super) fn is_rival_of(&self, other: &Self) -> bool {
        let is_guess = |view: &Self| view.blocker.likely && view.end.is_none();
        is_guess(self) && is_guess(other) && self.locks() == other.locks()
    }

    pub fn sentence(&self) -> String {
        let (name, locks, doing) = (self.name(), self.locks(), &self.doing);
        let sessions = sessions(self.blocker.waiting);
        let wait = if self.blocker.waiting == 1 { "waits" } else { "wait" };
        match (self.end, self.blocker.likely) {
            (Some(end), likely) => format!(
                "{name} {}held {locks} until {} UTC, and up to {sessions} waited for it. That has ended.",
                if likely { "may have " } else { "" },
                end.strftime("%H:%M:%S")
            ),
            (None, false) => {
                format!("{name} {doing}. It holds {locks}, and {sessions} {wait} for it.")
            }
            (None, true) => {
                format!("{name} {doing}. It may hold {locks}, for which {sessions} {wait}.")
            }
        }
    }
}

impl WaiterView {
    fn new(waiter: &Waiter, redacts: bool) -> Self {
        Self {
            depth: waiter.depth,
            connections: waiter.connections.clone(),
            class: waiter.statement.class.to_string(),
            kind: waiter.kind,
            table: waiter.table.clone(),
            seconds: waiter.seconds,
            sql: texts(&waiter.statement, redacts).1,
        }
    }

    /// Like `30 sessions have waited up to 12s for a row lock on shop.wallet`.
    pub fn words(&self) -> String {
        let (lock, time) = (awaited(self.kind, self.table.as_slice()), age(self.seconds));
        match self.connections[..] {
            [one] => format!("Connection {one} has waited {time} for {lock}"),
            ref all => format!("{} sessions have waited up to {time} for {lock}", all.len()),
        }
    }
}

/// Like `a row lock on shop.wallet`.
pub(super) fn awaited(kind: LockKind, tables: &[String]) -> String {
    on_tables(if kind == LockKind::RowLock { "a row lock" } else { kind.words() }, tables)
}

fn on_tables(lock: &str, tables: &[String]) -> String {
    if tables.is_empty() { lock.to_owned() } else { format!("{lock} on {}", tables.join(", ")) }
}

fn doing(root: &Root) -> String {
    let (own, idle) = (age(root.seconds), root.blocker.idle);
    match &root.transaction {
        Some(it) if it.is_rolling_back => {
            format!("is rolling back, with {} left to undo", rows(it.rows_changed))
        }
        Some(it) if root.blocker.connection == 0 => {
            format!("has been open for {}, and has no connection", age(it.seconds))
        }
        Some(it) if idle && it.seconds <= root.seconds + 1 => {
            format!("has been idle in a transaction for {own}")
        }
        Some(it) if idle => {
            format!(
                "has had a transaction open for {}, and has been idle for {own}",
                age(it.seconds)
            )
        }
        Some(it) if root.holds_earlier_locks => format!(
            "has had a transaction open for {}, and has been running a statement for {own}",
            age(it.seconds)
        ),
        _ if idle => format!("has been idle for {own}"),
        _ => format!("has been running one statement for {own}"),
    }
}

/// Nothing speeds a rollback up.
fn end_root(root: &Root, sees_transactions: bool) -> Option<Remedy> {
    let (connection, transaction) = (root.blocker.connection, root.transaction.as_ref());
    if transaction.is_some_and(|it| it.is_rolling_back) {
        return None;
    }
    let changed = match transaction.map(|it| it.rows_changed) {
        Some(0) | None => "nothing".to_owned(),
        Some(changed) => rows(changed),
    };
    let (sql, effect) = if connection == 0 {
        let effect = "Lists the prepared transactions. XA COMMIT or XA ROLLBACK ends one.";
        ("XA RECOVER".to_owned(), effect.to_owned())
    } else if !sees_transactions {
        let effect = "Ends the connection, and rolls back its transaction, whose size this account cannot see.";
        (format!("KILL {connection}"), effect.to_owned())
    } else if transaction.is_none() && !root.holds_earlier_locks {
        (format!("KILL QUERY {connection}"), "Stops the statement.".to_owned())
    } else if transaction.is_none() {
        let effect = "Ends the connection, which has no InnoDB transaction to roll back.";
        (format!("KILL {connection}"), effect.to_owned())
    } else {
        // KILL QUERY would leave the locks to a transaction that began with this statement.
        let effect = format!(
            "Ends the connection, and rolls back its transaction, which has changed {changed}."
        );
        (format!("KILL {connection}"), effect)
    };
    let caution = if root.blocker.likely { " First make sure that it is the holder." } else { "" };
    Some(Remedy { sql, effect: effect + caution })
}

/// Most sessions of a metadata pile-up wait only for the statement at its head.
fn stop_head(root: &Root) -> Option<Remedy> {
    let head = root.tree.first().filter(|it| it.kind != LockKind::RowLock && it.behind > 0)?;
    let effect = format!(
        "Stops the waiting {} instead, which frees the {} behind it. It must then be run again.",
        head.statement.verb().to_uppercase(),
        sessions(head.behind)
    );
    Some(Remedy { sql: format!("KILL QUERY {}", head.connections.first()?), effect })
}

pub(super) fn sessions(count: u64) -> String {
    format!("{count} session{}", if count == 1 { "" } else { "s" })
}

fn rows(count: u64) -> String {
    units::counted(count, "row", "rows")
}
