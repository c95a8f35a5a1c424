//! All pages in one file that needs no server and fetches nothing.

use std::io::{self, Write};

use askama::Template;
use base64::Engine;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};
use slowlens_core::{GroupBy, Selection};
use slowlens_report::{DiffReport, Report, csv};

use crate::assets::{ICON, STYLES, offline_script};
use crate::{Error, Frame};

/// So that 50 classes stay under 2 MB, and the file can be mailed.
const BYTES_PER_CLASS: usize = 38_000;
const FEWEST_CLASSES: usize = 50;
/// Statements are cut to each of these lengths in turn, until the file is small enough.
const SQL_BYTES: [usize; 4] = [20_000, 4000, 1000, 300];
const MAX_NAMES: usize = 50;

#[derive(Template)]
#[template(path = "file.html")]
struct File<'a> {
    title: &'a str,
    policy: String,
    icon: String,
    styles: &'static str,
    script: String,
    /// The name and the anchor.
    tabs: &'a [(&'static str, &'static str)],
    /// The anchor and the content.
    views: Vec<(String, String)>,
    /// The format, and the text as a JSON string.
    exports: Vec<(&'static str, String)>,
}

pub fn write_file(
    out: &mut impl Write,
    frame: &Frame,
    mut report: Report,
    selection: &Selection,
) -> io::Result<()> {
    let mut file = String::new();
    for (round, sql_bytes) in SQL_BYTES.into_iter().enumerate() {
        shorten(&mut report, sql_bytes, if round == 0 { usize::MAX } else { MAX_NAMES });
        let mut table = Vec::new();
        csv::write(&mut table, &report)?;
        let exports = vec![
            ("json", serde_json::to_string(&report)?),
            ("csv", String::from_utf8_lossy(&table).into_owned()),
        ];
        let tabs = [("Overview", "overview"), ("Advice", "advice")];
        let tabs = &tabs[..if report.group_by == GroupBy::Class { 2 } else { 1 }];
        file = views(frame, &report, selection)
            .and_then(|views| render(frame, tabs, views, exports))
            .map_err(io::Error::other)?;
        if file.len() <= BYTES_PER_CLASS * report.known().count().max(FEWEST_CLASSES) {
            break;
        }
    }
    out.write_all(file.as_bytes())
}

pub fn write_diff_file(out: &mut impl Write, frame: &Frame, diff: &DiffReport) -> io::Result<()> {
    let file = crate::compare(frame, Ok(diff))
        .and_then(|view| render(frame, &[], vec![("compare".to_owned(), view)], Vec::new()));
    out.write_all(file.map_err(io::Error::other)?.as_bytes())
}

fn views(
    frame: &Frame,
    report: &Report,
    selection: &Selection,
) -> Result<Vec<(String, String)>, Error> {
    let mut views = vec![("overview".to_owned(), crate::overview(frame, report, selection)?)];
    if report.group_by == GroupBy::Class {
        views.push(("advice".to_owned(), crate::advice(frame, report)?));
        for class in report.known() {
            views.push((
                format!("class-{}", class.id),
                crate::class(frame, report, class, &crate::Details::default())?,
            ));
        }
    }
    Ok(views)
}

fn render(
    frame: &Frame,
    tabs: &[(&'static str, &'static str)],
    views: Vec<(String, String)>,
    exports: Vec<(&'static str, String)>,
) -> Result<String, Error> {
    let hash = |text: &str| base64::engine::general_purpose::STANDARD.encode(Sha256::digest(text));
    let script = offline_script();
    // With no `<`, nothing in the data can end its element.
    let as_string =
        |text: String| serde_json::Value::from(text).to_string().replace('<', "\\u003c");
    File {
        title: &frame.title,
        policy: format!(
            "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src data:; base-uri 'none'; form-action 'none'",
            hash(&script),
            hash(STYLES.body)
        ),
        icon: format!("data:{},{}", ICON.content_type, utf8_percent_encode(ICON.body, NON_ALPHANUMERIC)),
        styles: STYLES.body,
        script,
        tabs,
        views,
        exports: exports.into_iter().map(|(format, text)| (format, as_string(text))).collect(),
    }
    .render()
}

fn shorten(report: &mut Report, sql_bytes: usize, names: usize) {
    let cut = |sql: &mut String| {
        let is_long = sql.len() > sql_bytes;
        if is_long {
            sql.truncate(sql.floor_char_boundary(sql_bytes - 4));
            sql.push_str(" ...");
        }
        is_long
    };
    for class in report.classes.iter_mut().chain(&mut report.heaviest) {
        cut(&mut class.fingerprint);
        class
            .sample
            .iter_mut()
            .chain(&mut class.example)
            .for_each(|sample| sample.truncated |= cut(&mut sample.sql));
        let figures = &mut class.figures;
        [&mut figures.databases, &mut figures.users, &mut figures.hosts]
            .into_iter()
            .for_each(|counts| counts.0.truncate(names));
    }
    for pattern in &mut report.patterns {
        cut(&mut pattern.fingerprint);
        if let Some(locker) = pattern.queue.as_mut().and_then(|queue| queue.behind.as_mut()) {
            cut(&mut locker.fingerprint);
        }
    }
    for sql in report.pile_ups.listed.iter_mut().flat_map(|pile_up| &mut pile_up.blocker.statements)
    {
        cut(sql);
    }
    for query in report.advice.iter_mut().flat_map(|advice| &mut advice.queries) {
        cut(&mut query.fingerprint);
        query.sample.truncated |= cut(&mut query.sample.sql);
    }
}
