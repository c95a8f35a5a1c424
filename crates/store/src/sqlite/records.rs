//! What people and the advisor have said: annotations, reviews and advice.

use std::collections::BTreeMap;

use rusqlite::{Connection, params};
use slowlens_core::{Annotation, ClassId, Review, ReviewState, Stats, UnixMicros};

use super::catalog::FileLayouts;
use super::codec::{read_stats, seal, unseal, write_stats};
use crate::advice::MAX_KEPT;
use crate::review::KeptReview;
use crate::{Error, KeptAdvice};

pub(super) fn annotate(
    connection: &Connection,
    seconds: i64,
    text: &str,
) -> Result<Annotation, Error> {
    // With its own id, one that is there already uses up no number.
    let sql = "INSERT INTO annotations
               VALUES ((SELECT id FROM annotations WHERE time_seconds = ?1 AND text = ?2), ?1, ?2)
               ON CONFLICT DO UPDATE SET text = text RETURNING *";
    Ok(connection.query_row(sql, params![seconds, text], annotation)?)
}

pub(super) fn annotations(connection: &Connection) -> Result<Vec<Annotation>, Error> {
    let mut select =
        connection.prepare_cached("SELECT * FROM annotations ORDER BY time_seconds, id")?;
    Ok(select.query_map([], annotation)?.collect::<Result<_, _>>()?)
}

fn annotation(row: &rusqlite::Row<'_>) -> rusqlite::Result<Annotation> {
    Ok(Annotation {
        id: row.get(0)?,
        time: UnixMicros::from_seconds(row.get(1)?),
        text: row.get(2)?,
    })
}

pub(super) fn keep_review(
    connection: &Connection,
    class: ClassId,
    kept: &KeptReview,
) -> Result<(), Error> {
    let KeptReview { review: Review { state, note, made }, as_of, baseline, baseline_seconds } =
        kept;
    let metrics = baseline.metrics().map(|(metric, _)| metric);
    let layout = FileLayouts::load(connection)?.id(connection, metrics)?;
    let mut bytes = Vec::new();
    write_stats(&mut bytes, baseline);
    seal(&mut bytes);
    let (is_ignored, as_of) = (*state == ReviewState::Ignored, as_of.map(|time| time.0));
    connection.execute(
        "REPLACE INTO reviews VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        params![
            class.0.cast_signed(),
            is_ignored,
            note,
            made.0,
            as_of,
            baseline_seconds,
            layout,
            bytes
        ],
    )?;
    Ok(())
}

pub(super) fn reviews(connection: &Connection) -> Result<BTreeMap<ClassId, KeptReview>, Error> {
    let layouts = FileLayouts::load(connection)?;
    let mut select = connection.prepare_cached("SELECT * FROM reviews")?;
    let reviews = select.query_and_then([], |row| {
        let (class, is_ignored, note, made, as_of, baseline_seconds, layout, bytes): (
            i64,
            bool,
            _,
            _,
            Option<_>,
            _,
            _,
            Vec<u8>,
        ) = row.try_into()?;
        let (layout, mut baseline) = (layouts.get(layout).ok_or(Error::Damaged)?, Stats::default());
        read_stats(&mut unseal(&bytes)?, layout, &mut baseline).ok_or(Error::Damaged)?;
        let state = if is_ignored { ReviewState::Ignored } else { ReviewState::Reviewed };
        let review = Review { state, note, made: UnixMicros(made) };
        Ok((
            ClassId(class.cast_unsigned()),
            KeptReview { review, as_of: as_of.map(UnixMicros), baseline, baseline_seconds },
        ))
    });
    reviews?.collect()
}

pub(super) fn keep_advice(
    connection: &Connection,
    advice: &[(ClassId, KeptAdvice)],
) -> Result<(), Error> {
    for (class, KeptAdvice { made, as_of, json }) in advice {
        let (class, as_of) = (class.0.cast_signed(), as_of.map(|time| time.0));
        connection.execute(
            "REPLACE INTO advice VALUES (?, ?, ?, ?)",
            params![class, made.0, as_of, json],
        )?;
        connection.execute(
            "DELETE FROM advice WHERE class_id = ?1 AND made_micros <=
             (SELECT made_micros FROM advice WHERE class_id = ?1 ORDER BY made_micros DESC LIMIT 1 OFFSET ?2)",
            [class, MAX_KEPT as i64],
        )?;
    }
    Ok(())
}

pub(super) fn advised_classes(connection: &Connection) -> Result<Vec<ClassId>, Error> {
    let mut select = connection.prepare_cached("SELECT DISTINCT class_id FROM advice")?;
    let ids = select.query_map([], |row| row.get(0).map(|id: i64| ClassId(id.cast_unsigned())))?;
    Ok(ids.collect::<Result<_, _>>()?)
}

pub(super) fn advice(
    connection: &Connection,
    classes: &[ClassId],
) -> Result<Vec<(ClassId, KeptAdvice)>, Error> {
    let sql = "SELECT made_micros, as_of_micros, document FROM advice WHERE class_id = ? ORDER BY made_micros";
    let (mut select, mut all) = (connection.prepare_cached(sql)?, Vec::new());
    for &class in classes {
        for row in select.query_map([class.0.cast_signed()], |row| row.try_into())? {
            let (made, as_of, json): (_, Option<_>, _) = row?;
            all.push((
                class,
                KeptAdvice { made: UnixMicros(made), as_of: as_of.map(UnixMicros), json },
            ));
        }
    }
    Ok(all)
}
