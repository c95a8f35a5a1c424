//! The form that chooses the events of a served page.

use askama::Template;
use slowlens_core::{GroupBy, Selection};

use crate::{Error, Frame};

#[derive(Template)]
#[template(path = "filters.html")]
struct FilterForm<'a> {
    menus: Vec<Menu>,
    /// The title, the name and the value.
    times: [(&'static str, &'static str, &'a str); 2],
    is_unreviewed: bool,
    /// The parameters that have no control here, so that the form keeps them.
    kept: Vec<(String, String)>,
    /// The filters among those, each with the address that drops it.
    chips: Vec<(String, String)>,
    reset_href: Option<String>,
}

pub(crate) struct Menu {
    pub title: &'static str,
    pub name: &'static str,
    /// The value, the label, and whether it is chosen.
    pub options: Vec<(String, String, bool)>,
}

/// Empty in the offline file.
pub(crate) fn form(frame: &Frame, selection: &Selection) -> Result<String, Error> {
    let Some(served) = &frame.served else { return Ok(String::new()) };
    let (filter, choices, parameters) =
        (&selection.filter, &served.choices, served.parameters.without(&["offset"]));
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
    let shown: Vec<_> = menus
        .iter()
        .map(|menu| menu.name)
        .chain(["since", "until", "unreviewed", "search", "group-by", "timezone"])
        .collect();
    let kept = parameters.without(&shown);
    let chips = kept
        .pairs()
        .iter()
        .filter(|(name, _)| ["host", "tag", "class", "match"].contains(&&**name));
    FilterForm {
        menus,
        times: [("From", "since"), ("Until", "until")]
            .map(|(title, name)| (title, name, served.parameters.get(name).unwrap_or_default())),
        is_unreviewed: filter.unreviewed,
        chips: chips
            .map(|(name, value)| (format!("{name} {value}"), parameters.without(&[name]).href("/")))
            .collect(),
        kept: kept.pairs().to_vec(),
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
