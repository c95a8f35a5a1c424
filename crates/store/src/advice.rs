//! Keeps the latest plan and advice of each class, so that they can be shown with no server.

use rusqlite::{OptionalExtension, params};
use slowlens_core::{ClassId, UnixMicros};

use crate::transaction::Transaction;
use crate::{Error, Store};

/// To the store, advice is a JSON document that it does not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptAdvice {
    pub class: ClassId,
    pub made: UnixMicros,
    pub json: String,
}

impl Store {
    pub fn keep_advice(&mut self, advice: &[KeptAdvice]) -> Result<(), Error> {
        let transaction = Transaction::begin(&mut self.connection)?;
        for KeptAdvice { class, made, json } in advice {
            transaction.execute(
                "REPLACE INTO advice VALUES (?, ?, ?)",
                params![class.0.cast_signed(), made.0, json],
            )?;
        }
        Ok(transaction.commit()?)
    }

    pub fn advice(&self, class: ClassId) -> Result<Option<KeptAdvice>, Error> {
        let read = |row: &rusqlite::Row<'_>| {
            Ok(KeptAdvice { class, made: UnixMicros(row.get(0)?), json: row.get(1)? })
        };
        let sql = "SELECT made_micros, document FROM advice WHERE class = ?";
        Ok(self.connection.query_row(sql, [class.0.cast_signed()], read).optional()?)
    }
}
