//! What people write into a store: annotations of moments, and reviews of classes.

use jiff::tz::TimeZone;
use slowlens_core::{Annotation, ClassId, Moment};
use slowlens_store::Store;

use crate::Error;

const MAX_TEXT_CHARS: usize = 2000;

/// Checked before the store is opened, so that a refused one creates none.
pub struct NewAnnotation {
    at: Moment,
    zone: TimeZone,
    text: String,
}

impl NewAnnotation {
    pub fn new(text: &str, at: &str, zone: &TimeZone) -> Result<Self, Error> {
        let (at, text) = (Moment::of_option("at", at)?, text.trim().to_owned());
        if text.is_empty() {
            return Err(Error::usage("an annotation needs a text"));
        }
        check_length("an annotation", &text).map(|()| Self { at, zone: zone.clone(), text })
    }

    pub fn add_to(&self, store: &mut Store) -> Result<Annotation, Error> {
        let time = store.resolve(self.at, &self.zone)?;
        Ok(store.annotate(time, &self.text)?)
    }
}

pub fn remove_annotation(store: &mut Store, id: i64) -> Result<(), Error> {
    store.remove_annotation(id)?.then_some(()).ok_or_else(|| Error::NotFound {
        cause: format!("there is no annotation {id}"),
        hint: "`slowlens annotate --list` shows their numbers",
    })
}

pub fn review(
    store: &mut Store,
    class: ClassId,
    is_ignored: bool,
    note: Option<&str>,
) -> Result<(), Error> {
    check_length("a note", note.unwrap_or_default())?;
    Ok(store.review(class, is_ignored, note)?)
}

fn check_length(what: &str, text: &str) -> Result<(), Error> {
    if text.chars().count() > MAX_TEXT_CHARS {
        return Err(Error::usage(format!("{what} can have {MAX_TEXT_CHARS} characters at most")));
    }
    Ok(())
}
