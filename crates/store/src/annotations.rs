//! Marks in time, such as releases.

use slowlens_core::{Annotation, Moment, Selection, TimeZone, UnixMicros};

use crate::{Error, Store};

impl Store {
    /// The same text at the same second is one annotation.
    pub fn annotate(&mut self, time: UnixMicros, text: &str) -> Result<Annotation, Error> {
        self.backend.annotate(time.seconds(), text)
    }

    /// In order of time.
    pub fn annotations(&self) -> Result<Vec<Annotation>, Error> {
        self.backend.annotations()
    }

    /// The time that `at` stands for, with a name for it. `at` is an annotation's text, a time, or
    /// a part of one annotation's text. Of several annotations with one text, the latest counts.
    /// With no `at`, it is the latest annotation within the times of the selection.
    pub fn moment(
        &self,
        at: Option<&str>,
        selection: &Selection,
    ) -> Result<(UnixMicros, String), Error> {
        let all = self.annotations()?;
        let named = |annotation: &Annotation| (annotation.time, annotation.text.clone());
        let Some(at) = at else {
            let window = selection.window();
            let latest = all.iter().rfind(|mark| {
                window.iter().all(|window| window.start < mark.time && mark.time < window.end)
            });
            return latest.map(named).ok_or(Error::NoAnnotation);
        };
        if let Some(annotation) = all.iter().rfind(|annotation| annotation.text == at) {
            return Ok(named(annotation));
        }
        if let Some(moment) = Moment::parse(at) {
            let time = UnixMicros::from_seconds(self.resolve(moment, &selection.zone)?.seconds());
            return Ok((time, time.timestamp().to_string()));
        }
        let partly: Vec<_> = all
            .iter()
            .filter(|annotation| annotation.text.to_lowercase().contains(&at.to_lowercase()))
            .collect();
        match partly.last() {
            Some(last) if partly.iter().all(|other| other.text == last.text) => Ok(named(last)),
            _ => Err(Error::UnknownMoment(at.to_owned())),
        }
    }

    /// A time with no date is on the day of the newest event.
    pub fn resolve(&self, moment: Moment, zone: &TimeZone) -> Result<UnixMicros, Error> {
        let day = if moment.lacks_date() { self.newest_event()? } else { None };
        Ok(moment.resolve(zone, day.unwrap_or_else(UnixMicros::now).timestamp()))
    }

    /// False if there is no such annotation.
    pub fn remove_annotation(&mut self, id: i64) -> Result<bool, Error> {
        self.backend.remove_annotation(id)
    }
}
