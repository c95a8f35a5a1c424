//! Sends the rows of a stamp, whose commit may follow only once the server shows them all.

use super::claim::Claim;
use super::database::DayRows;
use crate::Error;

#[derive(Default)]
pub(super) struct StampedRows {
    waiting: DayRows,
    /// Of the latest stamp, whether they wait or are sent.
    tally: Option<SentRows>,
}

struct SentRows {
    stamp: u64,
    rows: u64,
    least_key: i64,
    greatest_key: i64,
}

impl StampedRows {
    /// The place for one more row. `key` is its value in a column by which the server finds rows quickly.
    pub(super) fn add(&mut self, claim: &Claim, day: i32, key: i64) -> &mut Vec<u8> {
        let stamp = claim.stamp();
        self.tally.take_if(|tally| tally.stamp != stamp);
        let tally = self.tally.get_or_insert(SentRows {
            stamp,
            rows: 0,
            least_key: key,
            greatest_key: key,
        });
        tally.rows += 1;
        tally.least_key = tally.least_key.min(key);
        tally.greatest_key = tally.greatest_key.max(key);
        self.waiting.of_day(day)
    }

    pub(super) fn bytes(&self) -> usize {
        self.waiting.bytes()
    }

    pub(super) fn flush(&mut self, claim: &Claim, table: &str, key: &str) -> Result<(), Error> {
        let (Some(SentRows { stamp, rows, least_key, greatest_key }), 1..) =
            (&self.tally, self.bytes())
        else {
            return Ok(());
        };
        claim.database.insert_days(table, &mut self.waiting)?;
        let condition = format!(
            "source = {} AND stamp = {stamp} AND {key} >= {least_key} AND {key} <= {greatest_key}",
            claim.source
        );
        claim.database.await_rows(table, &condition, *rows)
    }
}
