//! What surrounds every page, and where its links lead.

use askama::Template;
use slowlens_core::{Annotation, Choices, Selection, UnixMicros};

use crate::conditions::ActiveFilter;
use crate::{AdviceStatus, COMPARE_PARAMETERS, Error, Parameters, filters};

/// These lay out the ranking, and mean nothing to the other pages.
const OF_RANKING: [&str; 5] = ["group-by", "order-by", "limit", "offset", "search"];

#[derive(Clone, Default)]
pub struct Frame {
    /// Names the input.
    pub title: String,
    /// The filters that all figures are under.
    pub conditions: Vec<ActiveFilter>,
    pub refusals: Vec<FieldError>,
    pub marks: Vec<Annotation>,
    pub advice: AdviceStatus,
    /// When the advice was made, if that was not just now.
    pub advice_time: Option<UnixMicros>,
    pub is_redacted: bool,
    /// `None` in the offline file.
    pub served: Option<ServedState>,
}

/// What was typed into a field, and cannot be used.
#[derive(Clone)]
pub struct FieldError {
    pub name: String,
    pub value: String,
    pub cause: String,
}

#[derive(Clone)]
pub struct ServedState {
    pub parameters: Parameters,
    /// The view of an address that has none.
    pub defaults: Selection,
    pub choices: Choices,
    /// Of the figures and the advice. The page asks for it again if either may change by itself.
    pub version: String,
    pub is_following: bool,
    /// Whether reviews and annotations end with the server.
    pub is_temporary: bool,
    pub tabs: Vec<Tab>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Overview,
    Advice,
    Compare,
    Now,
    Query,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    name: &'a str,
    tabs: Vec<(&'static str, String, bool)>,
    /// Set if the page keeps itself current.
    version: Option<&'a str>,
    is_following: bool,
    /// What the controls need not put in an address, as a query.
    defaults: String,
    content: &'a str,
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage<'a> {
    status: &'a str,
    cause: &'a str,
    hint: Option<&'a str>,
    asks_token: bool,
}

impl Frame {
    pub fn new(title: String, selection: &Selection, is_redacted: bool) -> Self {
        let conditions = ActiveFilter::all(selection, is_redacted);
        Self { title, conditions, is_redacted, ..Self::default() }
    }

    /// The whole document around the content of a served page.
    pub fn page(&self, name: &str, tab: Option<Tab>, content: &str) -> Result<String, Error> {
        let tabs = self.served.iter().flat_map(|served| &served.tabs);
        let is_now = tab == Some(Tab::Now);
        let is_following = self.served.as_ref().is_some_and(|served| served.is_following);
        let is_live = is_following || self.advice == AdviceStatus::Pending;
        let version = self.served.as_ref().and_then(|served| is_live.then_some(&*served.version));
        Page {
            name,
            tabs: tabs.map(|&own| (own.name(), self.href(own), Some(own) == tab)).collect(),
            // No version of the figures is this one, so the Now page is always asked for again.
            version: if is_now { Some("now") } else { version },
            is_following: is_following || is_now,
            defaults: filters::defaults(self).href(""),
            content,
        }
        .render()
    }

    pub(crate) fn parameters(&self) -> Option<&Parameters> {
        self.served.as_ref().map(|served| &served.parameters)
    }

    /// Those that choose the events.
    pub(crate) fn filters(&self) -> Option<Parameters> {
        Some(self.parameters()?.without(&OF_RANKING).without(&COMPARE_PARAMETERS))
    }

    pub(crate) fn href(&self, tab: Tab) -> String {
        let (path, anchor) = match tab {
            Tab::Overview => ("/", "#overview"),
            Tab::Advice => ("/advice", "#advice"),
            Tab::Compare => ("/compare", "#compare"),
            Tab::Now => ("/now", ""),
            Tab::Query => ("/query", ""),
        };
        self.filters().map_or_else(|| anchor.to_owned(), |filters| filters.href(path))
    }

    pub(crate) fn class_href(&self, id: &str) -> String {
        self.filters().map_or_else(
            || format!("#class-{id}"),
            |filters| filters.href(&format!("/classes/{id}")),
        )
    }
}

impl Tab {
    fn name(self) -> &'static str {
        match self {
            Self::Overview => "Overview",
            Self::Advice => "Advice",
            Self::Compare => "Compare",
            Self::Now => "Now",
            Self::Query => "One query",
        }
    }
}

/// A whole document.
pub fn failure(
    status: &str,
    cause: &str,
    hint: Option<&str>,
    asks_token: bool,
) -> Result<String, Error> {
    let content = FailurePage { status, cause, hint, asks_token }.render()?;
    Page {
        name: status,
        tabs: Vec::new(),
        version: None,
        is_following: false,
        defaults: String::new(),
        content: &content,
    }
    .render()
}
