//! From observations to blockers and loads.

use std::time::Duration;

use slowlens_activity::{
    Activity, ClientSession, MetadataLock, Observation, Overview, RowWait, Statement, Transaction,
};
use slowlens_core::{LockKind, NameDigits, UnixMicros};
use slowlens_fingerprint::Fingerprinter;

const METADATA: &str = "Waiting for table metadata lock";

fn idle(seconds: u64, rows_changed: u64) -> ClientSession {
    let transaction =
        Transaction { seconds, rows_changed, rows_locked: rows_changed, ..Transaction::default() };
    let database = Some("shop".into());
    ClientSession { seconds, database, transaction: Some(transaction), ..ClientSession::default() }
}

fn running(sql: &str, seconds: u64, state: &str) -> ClientSession {
    let statement = Statement::new(sql, false, &mut Fingerprinter::new(NameDigits::Keep));
    ClientSession {
        statement: Some(statement),
        state: state.into(),
        transaction: None,
        ..idle(seconds, 0)
    }
}

fn row_waiter(seconds: u64) -> ClientSession {
    let transaction =
        Transaction { seconds, waited_seconds: Some(seconds), ..Transaction::default() };
    ClientSession {
        transaction: Some(transaction),
        ..running("UPDATE wallet SET a = 1", seconds, "")
    }
}

fn observation(
    sessions: impl IntoIterator<Item = (u64, ClientSession)>,
    waits: &[(u64, u64)],
) -> Observation {
    let wait = |&(waiter, holder)| RowWait {
        waiter,
        holder,
        table: Some("shop.wallet".into()),
        is_likely: false,
    };
    let (sessions, row_waits) = (sessions.into_iter().collect(), waits.iter().map(wait).collect());
    Observation { sessions, row_waits, ..Observation::at(UnixMicros(0)) }
}

/// A second apart.
fn overview(observations: &[&Observation]) -> Overview {
    let mut activity = Activity::default();
    for (observation, second) in observations.iter().zip(1000..) {
        let time = UnixMicros::from_seconds(second);
        activity.add(&Observation { time, ..(*observation).clone() }, Duration::from_secs(1));
    }
    activity.overview(Duration::MAX)
}

/// The connection, the sessions behind it, and whether it is a guess.
fn roots(seen: &Observation) -> Vec<(u64, u64, bool)> {
    let blockers = overview(&[seen, seen]).jams.into_iter().map(|jam| jam.root.blocker);
    blockers.map(|it| (it.connection, it.waiting, it.likely)).collect()
}

fn metadata_queue() -> Observation {
    let readers =
        (10..13).map(|id| (id, running("SELECT a FROM wallet WHERE id = 1", 4, METADATA)));
    let alter = running("ALTER TABLE wallet ADD b INT", 5, METADATA);
    observation([(1, idle(9, 0)), (2, idle(1, 0)), (3, alter)].into_iter().chain(readers), &[])
}

#[test]
fn a_chain_has_one_root_with_all_behind_it() {
    let sessions = [
        (1, idle(9, 1)),
        (2, row_waiter(5)),
        (3, row_waiter(4)),
        (4, row_waiter(3)),
        (5, idle(99, 1)),
    ];
    let seen = observation(sessions, &[(2, 1), (3, 2), (4, 3)]);
    assert_eq!(roots(&seen), [(1, 3, false)]);
    let tree = overview(&[&seen]).jams.remove(0).root.tree;
    assert_eq!(
        Vec::from_iter(tree.iter().map(|it| (it.depth, it.behind))),
        [(1, 2), (2, 1), (3, 0)]
    );
}

#[test]
fn a_deadlock_has_no_root() {
    assert_eq!(
        roots(&observation([(1, row_waiter(1)), (2, row_waiter(1))], &[(1, 2), (2, 1)])),
        []
    );
}

#[test]
fn a_lock_that_changes_hands_has_no_blocker() {
    let [first, second] =
        [1, 2].map(|id| observation([(id, idle(0, 1)), (9, row_waiter(3))], &[(9, id)]));
    let found = overview(&[&first, &second, &first]);
    assert_eq!((found.jams.len(), found.holders, found.all.waiting.round()), (0, 2, 1.0));
}

#[test]
fn readers_wait_for_the_alter_that_waits_for_the_holder() {
    let lock = |connection, mode: &str, is_granted| MetadataLock {
        connection,
        scope: "TABLE".into(),
        name: "shop.wallet".into(),
        mode: mode.into(),
        is_granted,
    };
    let mut locks = vec![
        lock(1, "SHARED_READ", true),
        lock(3, "SHARED_UPGRADABLE", true),
        lock(3, "EXCLUSIVE", false),
    ];
    locks.extend((10..13).map(|id| lock(id, "SHARED_READ", false)));
    let seen = Observation { metadata_locks: locks, ..metadata_queue() };
    assert_eq!(roots(&seen), [(1, 4, false)]);
    let root = overview(&[&seen]).jams.remove(0).root;
    assert_eq!(
        (root.blocker.kind, &*root.blocker.tables[0]),
        (LockKind::MetadataLock, "shop.wallet")
    );
    assert_eq!(Vec::from_iter(root.tree.iter().map(|it| it.connections.len())), [1, 3]);
}

#[test]
fn a_hidden_holder_is_among_the_transactions_older_than_the_wait() {
    assert_eq!(roots(&metadata_queue()), [(1, 4, true)]);
}

#[test]
fn a_pile_up_that_ended_keeps_its_worst_moment() {
    let worst =
        observation([(1, idle(9, 1)), (2, row_waiter(5)), (3, row_waiter(4))], &[(2, 1), (3, 1)]);
    let later = observation([(1, idle(9, 1)), (2, row_waiter(5))], &[(2, 1)]);
    let found = overview(&[&worst, &later, &observation([], &[])]);
    let jam = &found.jams[0];
    assert_eq!((jam.has_ended, jam.root.blocker.waiting), (true, 2));
    assert_eq!((jam.pile_up.start.seconds(), jam.pile_up.end.seconds()), (995, 1001));
    assert_eq!(found.all.over_time, [2.0, 1.0, 0.0]);
}

#[test]
fn only_the_open_transaction_counts_as_what_a_session_ran() {
    let history = ["SELECT 1", "COMMIT", "BEGIN", "UPDATE a SET b = 1", "ROLLBACK TO s"];
    let session = ClientSession { history: history.map(String::from).into(), ..idle(5, 1) };
    assert_eq!(session.ran(), ["UPDATE a SET b = 1", "ROLLBACK TO s"]);
}
