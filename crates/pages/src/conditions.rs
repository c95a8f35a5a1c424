//! The filters that a page's figures are under, in words, and the addresses that lift them.

use slowlens_core::{Filter, Moment, Selection, UnixMicros};

use crate::{Frame, Parameters};

#[derive(Clone)]
pub struct ActiveFilter {
    pub(crate) name: &'static str,
    /// `None` where it is redacted.
    pub(crate) value: Option<String>,
    /// Like `user web`.
    pub(crate) words: String,
}

pub(crate) struct Chip<'a> {
    pub words: &'a str,
    /// The same page without this filter.
    pub href: Option<String>,
}

impl ActiveFilter {
    pub(crate) fn all(selection: &Selection, is_redacted: bool) -> Vec<Self> {
        let mut selection = selection.clone();
        selection.fix_times(UnixMicros::now());
        let filter = &selection.filter;
        let condition = |(name, value): (&'static str, String)| {
            let value = (!is_redacted || !Filter::PRIVATE.contains(&name)).then_some(value);
            let words = match (name, if name == "since" { filter.since } else { filter.until }) {
                ("unreviewed", _) => name.to_owned(),
                ("since" | "until", Some(Moment::Ago(age))) if age.is_zero() => {
                    format!("{name} now")
                }
                ("since" | "until", Some(at @ Moment::Ago(_))) => format!("{name} {at} ago"),
                ("since" | "until", Some(at)) => format!("{name} {at} UTC"),
                _ => format!("{name} {}", value.as_deref().unwrap_or("(redacted)")),
            };
            Self { name, value, words }
        };
        filter.options().into_iter().map(condition).collect()
    }
}

impl Frame {
    /// The title with the filters, for an export that has no other place for them.
    pub fn heading(&self) -> String {
        let words: Vec<_> = self.conditions.iter().map(|condition| &*condition.words).collect();
        if words.is_empty() {
            self.title.clone()
        } else {
            format!("{} ({})", self.title, words.join("; "))
        }
    }

    /// For the page at `path`, of the filters that it has no control for.
    pub(crate) fn chips(&self, path: &str, controls: &[&str]) -> Vec<Chip<'_>> {
        let shown = self.conditions.iter().filter(|condition| !controls.contains(&condition.name));
        let chips = shown.map(|condition| {
            let lifted =
                self.parameters().and_then(|parameters| self.lift(condition, parameters.clone()));
            Chip {
                words: &condition.words,
                href: lifted.map(|lifted| lifted.without(&["offset"]).href(path)),
            }
        });
        chips.collect()
    }

    /// The address of `path` under no filter that a reader can lift.
    pub(crate) fn unfiltered_href(&self, path: &str) -> String {
        let defaults = self.default_conditions();
        let liftable = defaults.iter().filter(|condition| condition.value.is_some());
        let lift =
            |all: Parameters, default: &ActiveFilter| all.with(default.name, off(default.name));
        liftable.fold(Parameters::default(), lift).href(path)
    }

    /// Those that the server was started with.
    pub(crate) fn default_conditions(&self) -> Vec<ActiveFilter> {
        let of_served = self
            .served
            .as_ref()
            .map(|served| ActiveFilter::all(&served.defaults, self.is_redacted));
        of_served.unwrap_or_default()
    }

    fn lift(&self, condition: &ActiveFilter, parameters: Parameters) -> Option<Parameters> {
        let (name, value) = (condition.name, condition.value.as_ref()?);
        let lifted = match self.default_conditions().iter().any(|default| default.name == name) {
            true => parameters.with(name, off(name)),
            false => parameters.without(&[name]),
        };
        // There may be several tags.
        let alike = self.conditions.iter().filter(|other| other.name == name);
        let others = alike.filter_map(|other| other.value.as_ref()).filter(|other| *other != value);
        Some(others.fold(lifted, |lifted, other| lifted.and(name, other)))
    }
}

/// The value that overrides a default with no filter.
fn off(name: &str) -> &'static str {
    if name == "unreviewed" { "false" } else { "" }
}
