//! Who holds the row locks that transactions wait for.
//!
//! The server lists each waiter once for every lock ahead of it, so 2,000 waiters for one row make
//! two million pairs. Neither way of asking here reads them all.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use slowlens_activity::RowWait;
use slowlens_advisor::{Product, Server};

use crate::StatementError;
use crate::session::{Rows, Session};

const PAIRS: &str = "SELECT REQUESTING_ENGINE_TRANSACTION_ID AS waiter, BLOCKING_ENGINE_TRANSACTION_ID AS holder, \
    BLOCKING_ENGINE_LOCK_ID AS lock_id FROM performance_schema.data_lock_waits";
/// These are only the locks that wait, and those that they wait for.
const LOCKS: &str = "SELECT lock_id, lock_trx_id, lock_mode, lock_table, lock_space, lock_page, lock_rec \
    FROM information_schema.INNODB_LOCKS";
const MAX_PAIRS: usize = 5000;
/// Of each kind, in one observation.
const MAX_FURTHER_QUESTIONS: usize = 4;
/// To name the table, the server goes through all the locks of the waiter.
const MAX_LOCKS_SEARCHED: u64 = 10_000;

pub(super) struct RowWaits {
    pub has_data_locks: bool,
    /// By the lock that is held. MySQL 8 and later name it only in a table that is costly to read.
    tables: HashMap<String, String>,
}

/// By InnoDB's id. MariaDB gives the id 0 to all that have changed nothing yet.
pub(super) struct Transactions<'a>(BTreeMap<&'a str, Vec<Open<'a>>>);

#[derive(Clone, Copy)]
struct Open<'a> {
    connection: u64,
    requested_lock: Option<&'a str>,
    waited_seconds: u64,
    rows_locked: u64,
}

impl<'a> Transactions<'a> {
    pub(super) fn new(rows: &'a Rows) -> Self {
        let mut all = BTreeMap::<_, Vec<_>>::new();
        for row in rows.records() {
            let number = |name| row.number(name).unwrap_or(0);
            all.entry(row.text("trx_id").unwrap_or_default()).or_default().push(Open {
                connection: number("trx_mysql_thread_id"),
                requested_lock: row.text("trx_requested_lock_id"),
                waited_seconds: number("waited_seconds"),
                rows_locked: number("trx_rows_locked"),
            });
        }
        Self(all)
    }

    fn of(&self, id: &str) -> &[Open<'a>] {
        self.0.get(id).map_or(&[], Vec::as_slice)
    }

    fn waiting(&self) -> impl Iterator<Item = (&'a str, Open<'a>)> {
        let all = self.0.iter().flat_map(|(id, all)| all.iter().map(|open| (*id, *open)));
        all.filter(|(_, open)| open.requested_lock.is_some())
    }

    fn is_requested(&self, id: &str, lock: &str) -> bool {
        self.of(id).iter().any(|open| open.requested_lock == Some(lock))
    }

    fn waits(&self, waiter: u64, holder: &str, table: Option<String>) -> Vec<RowWait> {
        let all = self.of(holder);
        let holders: Vec<_> =
            all.iter().filter(|it| all.len() == 1 || it.rows_locked > 0).collect();
        let holders: Vec<_> = holders.into_iter().filter(|it| it.connection != waiter).collect();
        let is_likely = holders.len() > 1;
        let wait = |open: &Open<'_>| RowWait {
            waiter,
            holder: open.connection,
            table: table.clone(),
            is_likely,
        };
        let not_queued = holders.into_iter().filter(|it| !is_likely || it.requested_lock.is_none());
        not_queued.map(wait).collect()
    }
}

impl RowWaits {
    pub(super) fn new(server: &Server) -> Self {
        let has_data_locks = server.product == Product::MySql && !server.version.starts_with("5.");
        Self { has_data_locks, tables: HashMap::new() }
    }

    pub(super) async fn read(
        &mut self,
        session: &mut Session,
        transactions: &Transactions<'_>,
    ) -> Result<Vec<RowWait>, StatementError> {
        if transactions.waiting().next().is_none() {
            Ok(Vec::new())
        } else if self.has_data_locks {
            self.of_pairs(session, transactions).await
        } else {
            Ok(of_locks(&session.ask(LOCKS.into()).await?, transactions))
        }
    }

    async fn of_pairs(
        &mut self,
        session: &mut Session,
        transactions: &Transactions<'_>,
    ) -> Result<Vec<RowWait>, StatementError> {
        let mut found = BTreeMap::new();
        let first = session.ask(format!("{PAIRS} LIMIT {MAX_PAIRS}")).await?;
        add_pairs(&mut found, &first, transactions);
        let mut latest: Vec<_> = transactions.waiting().collect();
        latest.sort_by_key(|(id, open)| (open.waited_seconds, std::cmp::Reverse(*id)));
        let further = if first.rows.len() < MAX_PAIRS { 0 } else { MAX_FURTHER_QUESTIONS };
        let mut latest = latest.into_iter().filter_map(|(id, _)| id.parse::<u64>().ok());
        for _ in 0..further {
            // The last in a queue is listed with everyone ahead of it.
            let Some(id) = latest.find(|id| !found.contains_key(&id.to_string())) else { break };
            let select = format!("{PAIRS} WHERE REQUESTING_ENGINE_TRANSACTION_ID = {id}");
            add_pairs(&mut found, &session.ask(select).await?, transactions);
        }
        let held: BTreeSet<_> = found.values().flatten().map(|(_, lock)| lock).collect();
        self.tables.retain(|lock, _| held.contains(lock));
        let (mut waits, mut questions) = (Vec::new(), 0..MAX_FURTHER_QUESTIONS);
        for (id, holders) in &found {
            let (Some(waiter), Ok(id)) = (transactions.of(id).first(), id.parse::<u64>()) else {
                continue;
            };
            for (holder, lock) in holders {
                if !self.tables.contains_key(lock)
                    && waiter.rows_locked <= MAX_LOCKS_SEARCHED
                    && questions.next().is_some()
                {
                    let select = format!(
                        "SELECT CONCAT(OBJECT_SCHEMA, '.', OBJECT_NAME) AS name FROM performance_schema.data_locks \
                         WHERE ENGINE_TRANSACTION_ID = {id} AND LOCK_STATUS = 'WAITING'"
                    );
                    let rows = session.ask(select).await?;
                    let name = rows.records().find_map(|row| row.text("name"));
                    self.tables.extend(name.map(|name| (lock.clone(), name.to_owned())));
                }
                let table = self.tables.get(lock).cloned();
                waits.extend(transactions.waits(waiter.connection, holder, table));
            }
        }
        Ok(waits)
    }
}

/// By waiter, the transactions that it waits for, each with its lock.
type Holders = BTreeMap<String, BTreeSet<(String, String)>>;

/// Where a lock is held, those who merely queue ahead are not the cause: they wait for the holder too.
fn add_pairs(found: &mut Holders, rows: &Rows, transactions: &Transactions<'_>) {
    let mut ahead = Holders::new();
    for row in rows.records() {
        let [waiter, holder, lock] = ["waiter", "holder", "lock_id"]
            .map(|name| row.text(name).unwrap_or_default().to_owned());
        ahead.entry(waiter).or_default().insert((holder, lock));
    }
    let mut queued_ahead = Vec::new();
    for (waiter, locks) in ahead {
        let (queued, held): (BTreeSet<_>, BTreeSet<_>) =
            locks.into_iter().partition(|(id, lock)| transactions.is_requested(id, lock));
        if held.is_empty() {
            found.insert(waiter, queued.into_iter().take(1).collect());
        } else {
            found.insert(waiter.clone(), held);
            queued_ahead.push((waiter, queued));
        }
    }
    for (waiter, queued) in queued_ahead {
        let held = found[&waiter].clone();
        queued.into_iter().for_each(|(id, _)| _ = found.entry(id).or_insert_with(|| held.clone()));
    }
}

/// MariaDB and MySQL 5.7: a waiter waits for the locks that are held on its row.
fn of_locks(rows: &Rows, transactions: &Transactions<'_>) -> Vec<RowWait> {
    let (mut requests, mut held) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
    for row in rows.records() {
        let [lock, id, mode] =
            ["lock_id", "lock_trx_id", "lock_mode"].map(|name| row.text(name).unwrap_or_default());
        let place =
            ["lock_table", "lock_space", "lock_page", "lock_rec"].map(|name| row.text(name));
        requests.insert(lock, (place, mode));
        // A lock's id is its transaction's and its row's, so transactions that share an id share it too.
        if transactions.of(id).iter().any(|open| open.requested_lock != Some(lock)) {
            held.entry(place).or_default().push((id, mode));
        }
    }
    let mut waits = Vec::new();
    for (_, waiter) in transactions.waiting() {
        let Some((place, wanted)) = waiter.requested_lock.and_then(|it| requests.get(it)) else {
            continue;
        };
        // Like "`shop`.`wallet` /* Partition `p1` */".
        let table = place[0].map(|name| name.split(" /*").next().unwrap_or(name).replace('`', ""));
        // A lock on the gap before a row stops only inserts.
        let holders = held.get(place).into_iter().flatten();
        for (id, _) in holders.filter(|(_, mode)| wanted.ends_with("GAP") || !mode.ends_with("GAP"))
        {
            waits.extend(transactions.waits(waiter.connection, id, table.clone()));
        }
    }
    waits
}
