//! The outcome of `advise --fail-on`.

use std::io::{self, Write};

use super::details::{INDENT, SQL_LINES};
use super::page::{BOLD, DIM, PLAIN, Screen, WARNING};
use super::{TextOptions, one_line};
use crate::{Check, Report};

pub fn write_check(
    out: &mut impl Write,
    report: &Report,
    check: &Check,
    options: TextOptions<'_>,
) -> io::Result<()> {
    let mut page = Screen::new(options.columns, options.colour);
    super::heading(&mut page, report, options.title);
    for new in &check.new {
        page.blank();
        let place = new.location.iter().map(|place| (BOLD, place.to_string()));
        page.flow(0, &place.chain([(DIM, new.class.clone())]).collect::<Vec<_>>());
        let sample = report.query_of(new).map(|query| one_line(&query.sample.sql));
        page.excerpt(INDENT, PLAIN, &sample.unwrap_or_default(), SQL_LINES);
        page.paragraph(INDENT, WARNING, &new.sentence());
        let (words, statements) = report.cures(new);
        words.iter().for_each(|words| page.paragraph(INDENT, PLAIN, words));
        statements.iter().for_each(|sql| page.statement(INDENT, &one_line(sql)));
    }
    page.blank();
    page.paragraph(0, BOLD, &format!("{}.", check.summary()));
    let notes = report.advice.iter().flat_map(|advice| &advice.notes).map(String::as_str);
    page.paragraph(0, DIM, &notes.collect::<Vec<_>>().join(" "));
    out.write_all(page.text().as_bytes())
}
