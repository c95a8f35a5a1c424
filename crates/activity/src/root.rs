//! The session at the root of a chain of waits, with the tree of all that wait behind it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use slowlens_core::{Blocker, LockKind};

use crate::waits::Wait;
use crate::{ClientSession, Observation, Statement, Transaction, Waits};

/// Of one observation.
const MAX_ROOTS: usize = 20;
const MAX_TREE_LINES: usize = 40;
/// A store keeps these with each pile-up.
const MAX_STATEMENT_CHARS: usize = 2000;

#[derive(Clone, Debug)]
pub struct Root {
    pub blocker: Blocker,
    /// For how long it has run its statement, or been idle.
    pub seconds: u64,
    pub transaction: Option<Transaction>,
    /// Whether its transaction is older than its running statement.
    pub holds_earlier_locks: bool,
    pub longest_wait_seconds: u64,
    /// Each line comes right before those that wait for it.
    pub tree: Vec<Waiter>,
    /// Among the candidates for a lock whose holder the server does not show, from 0.
    pub(crate) place: usize,
}

/// A session that others wait for in turn, or all the sessions of one class that no one waits for.
#[derive(Clone, Debug)]
pub struct Waiter {
    /// 1 for those that wait for the root itself.
    pub depth: usize,
    /// The longest wait first.
    pub connections: Vec<u64>,
    /// How many wait behind it.
    pub behind: u64,
    pub kind: LockKind,
    pub table: Option<String>,
    pub seconds: u64,
    pub statement: Statement,
}

impl Root {
    /// The worst first.
    pub(crate) fn all(observation: &Observation, waits: &Waits) -> Vec<Self> {
        let mut roots: Vec<_> = waits.roots().collect();
        roots.sort_by_key(|root| {
            let session = &observation.sessions[root];
            let age = session.transaction.as_ref().map_or(session.seconds, |it| it.seconds);
            let direct = waits.behind(*root);
            let leads_on = direct.iter().any(|wait| !waits.behind(wait.waiter).is_empty());
            Reverse((leads_on, direct.len(), age))
        });
        let roots = roots.into_iter().take(MAX_ROOTS);
        let mut roots: Vec<_> = roots.map(|root| Self::new(root, observation, waits)).collect();
        roots.sort_by_key(Self::order);
        roots
    }

    pub(crate) fn order(&self) -> impl Ord + use<> {
        let age = self.blocker.transaction_seconds.unwrap_or(self.seconds);
        (Reverse(self.blocker.waiting), self.blocker.likely, self.place, Reverse(age))
    }

    fn new(connection: u64, observation: &Observation, waits: &Waits) -> Self {
        let session = &observation.sessions[&connection];
        let reached = reach(connection, waits);
        let direct = waits.behind(connection);
        let most_common = |kind| direct.iter().filter(|wait| wait.kind == kind).count();
        let kinds = [LockKind::TableLock, LockKind::MetadataLock, LockKind::RowLock];
        let kind = kinds.into_iter().max_by_key(|&kind| most_common(kind)).unwrap_or_default();
        let of_kind = direct.iter().filter(|wait| wait.kind == kind);
        let tables: BTreeSet<_> = of_kind.filter_map(|wait| wait.table.clone()).collect();
        let waiters = || reached.iter().map(|wait| &observation.sessions[&wait.waiter]);
        let classes: BTreeSet<_> =
            waiters().filter_map(|it| Some(it.statement.as_ref()?.class.to_string())).collect();
        let place = direct.iter().map(|wait| wait.guess).min().flatten();
        let start = |sql: &str| match sql.char_indices().nth(MAX_STATEMENT_CHARS) {
            Some((end, _)) => format!("{}...", &sql[..end]),
            None => sql.to_owned(),
        };
        Self {
            blocker: Blocker {
                connection,
                kind,
                waiting: reached.len() as u64,
                idle: session.statement.is_none(),
                transaction_seconds: session.transaction.as_ref().map(|it| it.seconds),
                likely: place.is_some(),
                user: session.user.clone(),
                host: session.host.clone(),
                tables: tables.into_iter().collect(),
                statements: session.ran().into_iter().map(start).collect(),
                classes: classes.into_iter().collect(),
            },
            seconds: session.seconds,
            transaction: session.transaction.clone(),
            holds_earlier_locks: !session.is_alone(),
            longest_wait_seconds: waiters().map(ClientSession::waited_seconds).max().unwrap_or(0),
            tree: tree(connection, &reached, observation),
            place: place.unwrap_or(0),
        }
    }
}

/// For each session behind the root, the wait that is nearest to it. The nearest sessions come first.
fn reach(root: u64, waits: &Waits) -> Vec<&Wait> {
    let (mut seen, mut reached) = (BTreeSet::from([root]), Vec::new());
    let (mut holder, mut next) = (Some(root), 0);
    while let Some(connection) = holder {
        reached.extend(waits.behind(connection).iter().filter(|wait| seen.insert(wait.waiter)));
        holder = reached.get(next).map(|wait: &&Wait| wait.waiter);
        next += 1;
    }
    reached
}

fn tree(root: u64, reached: &[&Wait], observation: &Observation) -> Vec<Waiter> {
    let mut behind = BTreeMap::<u64, u64>::new();
    let mut lines = BTreeMap::<u64, BTreeMap<_, Waiter>>::new();
    for wait in reached.iter().rev() {
        let own = behind.get(&wait.waiter).copied().unwrap_or(0);
        *behind.entry(wait.holder).or_default() += own + 1;
        let session = &observation.sessions[&wait.waiter];
        let Some(statement) = &session.statement else { continue };
        let key = ((own > 0).then_some(wait.waiter), statement.class, wait.kind);
        let line = lines.entry(wait.holder).or_default().entry(key).or_insert_with(|| Waiter {
            depth: 0,
            connections: Vec::new(),
            behind: own,
            kind: wait.kind,
            table: wait.table.clone(),
            seconds: 0,
            statement: statement.clone(),
        });
        line.connections.push(wait.waiter);
        line.seconds = line.seconds.max(session.waited_seconds());
    }
    let mut under = |holder, depth| {
        let found = lines.remove(&holder).unwrap_or_default().into_values();
        let mut found: Vec<_> = found.map(|line| Waiter { depth, ..line }).collect();
        found.sort_by_key(|line| line.behind + line.connections.len() as u64);
        found
    };
    let (mut tree, mut pending) = (Vec::new(), under(root, 1));
    while let Some(mut line) = pending.pop().filter(|_| tree.len() < MAX_TREE_LINES) {
        line.connections
            .sort_by_key(|id| (Reverse(observation.sessions[id].waited_seconds()), *id));
        pending.extend(under(line.connections[0], line.depth + 1));
        tree.push(line);
    }
    tree
}
