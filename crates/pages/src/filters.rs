//! The form that chooses the events of a served page.

use askama::Template;
use slowlens_core::{GroupBy, Limit, Selection};

use crate::conditions::{ActiveFilter, Chip};
use crate::{COMPARE_PARAMETERS, Error, Frame, Parameters};

const ROWS: [&str; 6] = ["10", "20", "50", "100", "500", "all"];

#[derive(Template)]
#[template(path = "filters.html")]
struct FilterForm<'a> {
    menus: Vec<Menu>,
    times: [Field<'a>; 2],
    is_unreviewed: bool,
    /// A box that is not ticked sends nothing, which would leave the default on.
    is_unreviewed_by_default: bool,
    /// The parameters that have no control here, so that the form keeps them.
    kept: Vec<(String, String)>,
    chips: Vec<Chip<'a>>,
    reset_href: Option<String>,
}

pub(crate) struct Menu {
    pub title: &'static str,
    pub name: &'static str,
    /// The value, the label, and whether it is chosen.
    pub options: Vec<(String, String, bool)>,
}

/// For a time, or a length of time.
pub(crate) struct Field<'a> {
    pub title: &'static str,
    pub name: &'static str,
    pub example: &'static str,
    pub value: &'a str,
    /// Why that value was not used.
    pub refusal: Option<&'a str>,
}

impl<'a> Field<'a> {
    pub(crate) fn new(
        frame: &'a Frame,
        [title, name, example]: [&'static str; 3],
        value: Option<&'a str>,
    ) -> Self {
        let refusal = frame.refusals.iter().find(|refusal| refusal.name == name);
        let value = refusal.map(|refusal| &*refusal.value).or(value).unwrap_or_default();
        Self { title, name, example, value, refusal: refusal.map(|refusal| &*refusal.cause) }
    }
}

/// What each control has in the view of a bare address.
pub(crate) fn defaults(frame: &Frame) -> Parameters {
    let Some(served) = &frame.served else { return Parameters::default() };
    let (view, conditions) = (&served.defaults, frame.default_conditions());
    let layout = (Parameters::default().and("search", &view.search.text))
        .and("group-by", &view.group_by.to_string())
        .and("limit", &view.limit.to_string());
    let names = ["source", "database", "user", "since", "until", "unreviewed"];
    let all = names.into_iter().chain(COMPARE_PARAMETERS);
    all.fold(layout, |all, name| all.and(name, value_in(&conditions, name).unwrap_or_default()))
}

fn value_in<'a>(conditions: &'a [ActiveFilter], name: &str) -> Option<&'a str> {
    conditions.iter().find(|condition| condition.name == name)?.value.as_deref()
}

/// Empty in the offline file.
pub(crate) fn form(frame: &Frame, selection: &Selection) -> Result<String, Error> {
    let Some(served) = &frame.served else { return Ok(String::new()) };
    let (filter, choices) = (&selection.filter, &served.choices);
    let users = if frame.is_redacted { &[] } else { &filter.users[..] };
    let menus = [
        ("Source", "source", &choices.sources[..], &filter.sources[..]),
        ("Database", "database", &choices.databases, &filter.databases),
        ("User", "user", &choices.users, users),
    ];
    let menus: Vec<_> = menus
        .into_iter()
        .filter_map(|(title, name, all, chosen)| Menu::of_names(title, name, all, chosen))
        .collect();
    let controls: Vec<_> = menus
        .iter()
        .map(|menu| menu.name)
        .chain([
            "since",
            "until",
            "unreviewed",
            "search",
            "group-by",
            "limit",
            "timezone",
            "offset",
        ])
        .collect();
    FilterForm {
        menus,
        times: [["From", "since", "the start, or 2h"], ["Until", "until", "the end"]]
            .map(|words| Field::new(frame, words, value_in(&frame.conditions, words[1]))),
        is_unreviewed: filter.unreviewed,
        is_unreviewed_by_default: served.defaults.filter.unreviewed,
        chips: frame.chips("/", &controls),
        kept: served.parameters.without(&controls).pairs().to_vec(),
        reset_href: (!served.parameters.pairs().is_empty()).then(|| "/".to_owned()),
    }
    .render()
}

impl Menu {
    /// `None` if there is nothing to choose.
    fn of_names(
        title: &'static str,
        name: &'static str,
        all: &[String],
        chosen: &[String],
    ) -> Option<Self> {
        let chosen = chosen.join(",");
        let mut names: Vec<_> = all.iter().filter(|name| !name.contains(',')).cloned().collect();
        names.extend((!chosen.is_empty() && !names.contains(&chosen)).then(|| chosen.clone()));
        let options = names.iter().map(|name| (name.clone(), name.clone(), *name == chosen));
        let any = (String::new(), "All".to_owned(), chosen.is_empty());
        (names.len() > 1 || !chosen.is_empty()).then(|| Self {
            title,
            name,
            options: [any].into_iter().chain(options).collect(),
        })
    }

    pub(crate) fn of_limits(current: Limit) -> Self {
        let current = current.to_string();
        let unusual = (!ROWS.contains(&&*current)).then_some(&*current);
        let option = |rows: &str| (rows.to_owned(), rows.replace("all", "All"), rows == current);
        Self {
            title: "Rows",
            name: "limit",
            options: unusual.into_iter().chain(ROWS).map(option).collect(),
        }
    }

    pub(crate) fn of_groupings(frame: &Frame, current: &GroupBy) -> Option<Self> {
        let tags = frame.served.as_ref()?.choices.tags.iter().cloned().map(GroupBy::Tag);

        let has_sources = frame.served.as_ref()?.choices.sources.len() > 1;
        let mut all: Vec<_> = [GroupBy::Class, GroupBy::Table, GroupBy::Database]
            .into_iter()
            .chain(has_sources.then_some(GroupBy::Source))
            .collect();
        if !frame.is_redacted {
            all.extend([GroupBy::User, GroupBy::Host].into_iter().chain(tags));
        }
        all.extend((!all.contains(current)).then(|| current.clone()));
        let options = all.iter().map(|group_by| {
            (group_by.to_string(), slowlens_report::subject(group_by), group_by == current)
        });
        Some(Self { title: "Group by", name: "group-by", options: options.collect() })
    }
}
