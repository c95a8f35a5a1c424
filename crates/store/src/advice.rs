//! Keeps the plans and advice of each class, so that they can be shown with no server and compared.

use rusqlite::params;
use slowlens_core::{ClassId, UnixMicros};

use crate::{Error, Store};

/// Of one class. The oldest go first.
const MAX_KEPT: i64 = 100;

/// To the store, advice is a JSON document that it does not read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeptAdvice {
    pub made: UnixMicros,
    /// The newest event of the store at that time.
    pub as_of: Option<UnixMicros>,
    pub json: String,
}

impl Store {
    pub fn keep_advice(&mut self, advice: &[(ClassId, String)]) -> Result<(), Error> {
        let (made, as_of) = (UnixMicros::now().0, self.newest_event()?.map(|time| time.0));
        self.write(|transaction| {
            for (class, json) in advice {
                let class = class.0.cast_signed();
                transaction.execute("REPLACE INTO advice VALUES (?, ?, ?, ?)", params![class, made, as_of, json])?;
                transaction.execute(
                    "DELETE FROM advice WHERE class_id = ?1 AND made_micros <=
                     (SELECT made_micros FROM advice WHERE class_id = ?1 ORDER BY made_micros DESC LIMIT 1 OFFSET ?2)",
                    [class, MAX_KEPT],
                )?;
            }
            Ok(())
        })
    }

    /// The oldest first.
    pub fn advice(&self, class: ClassId) -> Result<Vec<KeptAdvice>, Error> {
        let sql = "SELECT made_micros, as_of_micros, document FROM advice WHERE class_id = ? ORDER BY made_micros";
        let read = |row: &rusqlite::Row<'_>| {
            Ok(KeptAdvice {
                made: UnixMicros(row.get(0)?),
                as_of: row.get::<_, Option<_>>(1)?.map(UnixMicros),
                json: row.get(2)?,
            })
        };
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_map([class.0.cast_signed()], read)?
            .collect::<Result<_, _>>()?)
    }
}
