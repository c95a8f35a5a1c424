//! Transactions from `SHOW ENGINE INNODB STATUS`, for when very many of them wait.
//!
//! MariaDB and MySQL 5.7 fill `INNODB_TRX` by pairing each waiter with every lock ahead of it, and let
//! no one lock a row meanwhile: for seconds, if 2,000 wait for one row. The status takes one pass, but
//! names no holder, and past 1 MB leaves out the newest transactions.

use std::collections::BTreeSet;

use slowlens_activity::{Observation, Transaction};

/// `waits` is the server's count of those that wait.
pub(super) fn add_transactions(seen: &mut Observation, status: &str, waits: usize) {
    let (mut classes, mut unlisted) = (BTreeSet::new(), waits);
    for (connection, transaction) in
        status.split("\n---TRANSACTION ").skip(1).filter_map(transaction)
    {
        let Some(session) = seen.sessions.get_mut(&connection) else { continue };
        if transaction.waited_seconds.is_some() {
            classes.extend(session.statement.as_ref().map(|statement| statement.class));
            unlisted = unlisted.saturating_sub(1);
        }
        session.transaction = Some(transaction);
    }
    let others = seen.sessions.values_mut().filter(|it| it.transaction.is_none());
    let alike =
        others.filter(|it| it.statement.as_ref().is_some_and(|it| classes.contains(&it.class)));
    for session in alike.take(unlisted) {
        let seconds = session.seconds;
        session.transaction =
            Some(Transaction { seconds, waited_seconds: Some(seconds), ..Transaction::default() });
    }
}

/// With its connection.
fn transaction(text: &str) -> Option<(u64, Transaction)> {
    // The statement follows, and could hold any words.
    let (head, rest) = text.split_once(" thread id ")?;
    let number =
        |text: &str| text.split(|it: char| !it.is_ascii_digit()).find_map(|it| it.parse().ok());
    let after = |text: &str, words: &str| number(text.split_once(words)?.1);
    let seconds = after(head, ", ACTIVE")?;
    let rows_locked =
        head.split_once(" row lock(s)").and_then(|(start, _)| number(start.rsplit(' ').next()?));
    let waited = rest.rsplit_once("TRX HAS BEEN WAITING ").and_then(|(_, time)| {
        let (count, unit) = time.split_once(' ')?;
        Some(number(count)? / if unit.starts_with("us") { 1_000_000 } else { 1 })
    });
    let transaction = Transaction {
        id: head.split(',').next()?.to_owned(),
        seconds,
        rows_changed: after(head, "undo log entries").unwrap_or(0),
        rows_locked: rows_locked.unwrap_or(0),
        waited_seconds: head
            .contains("\nLOCK WAIT")
            .then(|| waited.unwrap_or(seconds).min(seconds)),
        is_rolling_back: head.contains("\nROLLING BACK"),
    };
    Some((number(rest)?, transaction))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_waiter_and_a_holder_are_read() {
        let waiter = "77, ACTIVE 9 sec starting index read\nmysql tables in use 1, locked 1\n\
            LOCK WAIT 2 lock struct(s), heap size 1128, 1 row lock(s)\nMariaDB thread id 12, OS thread handle 1\n\
            UPDATE t SET a = 'undo log entries 5'\n------- TRX HAS BEEN WAITING 4000123 us FOR THIS LOCK TO BE GRANTED:";
        let expected = Transaction {
            id: "77".into(),
            seconds: 9,
            rows_locked: 1,
            waited_seconds: Some(4),
            ..Default::default()
        };
        assert_eq!(transaction(waiter), Some((12, expected)));
        let holder = "70, ACTIVE 41 sec\n3 lock struct(s), heap size 1128, 200 row lock(s), undo log entries 100\nMySQL thread id 5, OS";
        let expected = Transaction {
            id: "70".into(),
            seconds: 41,
            rows_locked: 200,
            rows_changed: 100,
            ..Default::default()
        };
        assert_eq!(transaction(holder), Some((5, expected)));
        assert_eq!(
            transaction("(0x7f), not started\n0 lock struct(s), heap size 1128, 0 row lock(s)"),
            None
        );
    }
}
