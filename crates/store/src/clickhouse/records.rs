//! What people and the advisor have said: annotations, reviews and advice. A write replaces a whole
//! record, so repeating it changes nothing.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use slowlens_core::{Annotation, ClassId, Metric, Review, ReviewState, Stats, UnixMicros};

use super::database::Database;
use super::sql::{TRUE, among};
use super::texts::text_id;
use super::wire::Put;
use crate::advice::MAX_KEPT;
use crate::retry::random;
use crate::review::KeptReview;
use crate::sqlite::codec::{read_stats, write_stats};
use crate::{Error, KeptAdvice};

const ANNOTATION: &str = "annotation";
const REVIEW: &str = "review";
const ADVICE: &str = "advice";

/// The id, and for advice the time at which it was made.
type RecordKey = (u64, i64);

/// One that is removed keeps its number, which is never given again.
#[derive(Serialize, Deserialize)]
struct AnnotationRecord {
    number: i64,
    seconds: i64,
    text: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct ReviewRecord {
    is_ignored: bool,
    note: String,
    made_micros: i64,
    as_of_micros: Option<i64>,
    baseline_seconds: f64,
    metrics: Vec<String>,
    baseline: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct AdviceBody {
    as_of_micros: Option<i64>,
    document: String,
}

pub(super) fn version(database: &Database) -> Result<u64, Error> {
    Ok(database.select(&format!("SELECT max(version) FROM {database}.records"))?.pop().unwrap_or(0))
}

fn read<T: DeserializeOwned>(
    database: &Database,
    kind: &str,
    condition: &str,
) -> Result<Vec<(RecordKey, T)>, Error> {
    let records = database.select::<(RecordKey, String)>(&format!(
        "SELECT id, made_micros, argMax(body, version) AS latest FROM {database}.records WHERE kind = '{kind}' AND {condition}
         GROUP BY id, made_micros HAVING latest != '' ORDER BY id, made_micros"
    ))?;
    records
        .into_iter()
        .map(|(key, json)| Ok((key, serde_json::from_str(&json).map_err(|_| Error::Damaged)?)))
        .collect()
}

fn write<T: Serialize>(
    database: &Database,
    kind: &str,
    records: impl IntoIterator<Item = (RecordKey, Option<T>)>,
) -> Result<(), Error> {
    // The clocks of two hosts may differ.
    let (version, mut rows) =
        (UnixMicros::now().0.unsigned_abs().max(version(database)? + 1), Vec::new());
    for (key, body) in records {
        let json =
            body.as_ref().map(serde_json::to_string).transpose().map_err(std::io::Error::from)?;
        (kind, key, version, json.unwrap_or_default().as_str()).put(&mut rows);
    }
    database.insert("records", &rows)?;
    database.await_rows("records", &format!("version >= {version}"), (!rows.is_empty()).into())
}

pub(super) fn annotate(database: &Database, seconds: i64, text: &str) -> Result<Annotation, Error> {
    let key = (text_id(&format!("{seconds} {text}")), 0);
    loop {
        let all = read::<AnnotationRecord>(database, ANNOTATION, TRUE)?;
        let own = all
            .iter()
            .find(|(kept, body)| *kept == key && body.text.is_some())
            .map(|(_, body)| body.number);
        // Two hosts that annotate at once take the same number, and then both step aside by chance.
        let gap = match own {
            Some(id) if all.iter().filter(|(_, body)| body.number == id).count() == 1 => {
                return Ok(Annotation {
                    id,
                    time: UnixMicros::from_seconds(seconds),
                    text: text.to_owned(),
                });
            }
            Some(_) => i64::from(random() as u8 % 8),
            None => 0,
        };
        let number = all.iter().map(|(_, body)| body.number).max().unwrap_or(0) + 1 + gap;
        write(
            database,
            ANNOTATION,
            [(key, Some(AnnotationRecord { number, seconds, text: Some(text.to_owned()) }))],
        )?;
    }
}

pub(super) fn annotations(database: &Database) -> Result<Vec<Annotation>, Error> {
    let annotation = |(_, AnnotationRecord { number, seconds, text })| {
        Some(Annotation { id: number, time: UnixMicros::from_seconds(seconds), text: text? })
    };
    let mut all: Vec<_> =
        read(database, ANNOTATION, TRUE)?.into_iter().filter_map(annotation).collect();
    all.sort_by_key(|annotation| (annotation.time, annotation.id));
    Ok(all)
}

pub(super) fn remove_annotation(database: &Database, id: i64) -> Result<bool, Error> {
    let all = read::<AnnotationRecord>(database, ANNOTATION, TRUE)?;
    let Some((key, body)) =
        all.into_iter().find(|(_, body)| body.number == id && body.text.is_some())
    else {
        return Ok(false);
    };
    write(database, ANNOTATION, [(key, Some(AnnotationRecord { text: None, ..body }))])
        .map(|()| true)
}

pub(super) fn keep_review(
    database: &Database,
    class: ClassId,
    kept: &KeptReview,
) -> Result<(), Error> {
    let mut body = ReviewRecord {
        is_ignored: kept.review.state == ReviewState::Ignored,
        note: kept.review.note.clone(),
        made_micros: kept.review.made.0,
        as_of_micros: kept.as_of.map(|time| time.0),
        baseline_seconds: kept.baseline_seconds,
        metrics: kept.baseline.metrics().map(|(metric, _)| metric.name().to_owned()).collect(),
        baseline: Vec::new(),
    };
    write_stats(&mut body.baseline, &kept.baseline);
    write(database, REVIEW, [((class.0, 0), Some(body))])
}

pub(super) fn reviews(database: &Database) -> Result<BTreeMap<ClassId, KeptReview>, Error> {
    let review = |((class, _), body): (RecordKey, ReviewRecord)| {
        let (layout, mut baseline) = (
            body.metrics.iter().map(|name| Metric::named(name)).collect::<Option<Vec<_>>>()?,
            Stats::default(),
        );
        read_stats(&mut &body.baseline[..], &layout, &mut baseline)?;
        let state = if body.is_ignored { ReviewState::Ignored } else { ReviewState::Reviewed };
        let review = Review { state, note: body.note, made: UnixMicros(body.made_micros) };
        let (as_of, baseline_seconds) = (body.as_of_micros.map(UnixMicros), body.baseline_seconds);
        Some((ClassId(class), KeptReview { review, as_of, baseline, baseline_seconds }))
    };
    read(database, REVIEW, TRUE)?
        .into_iter()
        .map(review)
        .collect::<Option<_>>()
        .ok_or(Error::Damaged)
}

pub(super) fn clear_review(database: &Database, class: ClassId) -> Result<bool, Error> {
    let kept = read::<ReviewRecord>(database, REVIEW, &format!("id = {}", class.0))?;
    write(database, REVIEW, kept.iter().map(|&(key, _)| (key, None::<()>)))?;
    Ok(!kept.is_empty())
}

pub(super) fn keep_advice(database: &Database, new: &[(ClassId, KeptAdvice)]) -> Result<(), Error> {
    let body = |advice: &KeptAdvice| AdviceBody {
        as_of_micros: advice.as_of.map(|time| time.0),
        document: advice.json.clone(),
    };
    write(
        database,
        ADVICE,
        new.iter().map(|(class, advice)| ((class.0, advice.made.0), Some(body(advice)))),
    )?;
    let kept = advice(database, &new.iter().map(|&(class, _)| class).collect::<Vec<_>>())?;
    let oldest = kept
        .chunk_by(|a, b| a.0 == b.0)
        .flat_map(|of_class| &of_class[..of_class.len().saturating_sub(MAX_KEPT)]);
    write(database, ADVICE, oldest.map(|(class, advice)| ((class.0, advice.made.0), None::<()>)))
}

pub(super) fn advised_classes(database: &Database) -> Result<Vec<ClassId>, Error> {
    let select = format!("SELECT DISTINCT id FROM {database}.records WHERE kind = '{ADVICE}'");
    Ok(database.select(&select)?.into_iter().map(ClassId).collect())
}

pub(super) fn advice(
    database: &Database,
    classes: &[ClassId],
) -> Result<Vec<(ClassId, KeptAdvice)>, Error> {
    let (mut ids, mut all) = (classes.iter().map(|class| class.0).collect::<Vec<_>>(), Vec::new());
    ids.sort_unstable();
    ids.dedup();
    for ids in ids.chunks(5000) {
        for ((class, made), AdviceBody { as_of_micros, document }) in
            read(database, ADVICE, &among("id", ids))?
        {
            all.push((
                ClassId(class),
                KeptAdvice {
                    made: UnixMicros(made),
                    as_of: as_of_micros.map(UnixMicros),
                    json: document,
                },
            ));
        }
    }
    Ok(all)
}
