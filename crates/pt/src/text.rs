//! The text report. Every line but a sample's is a comment, so it can be read as SQL.

mod attributes;
mod profile;
mod query;
mod units;

use std::io::{self, Write};
use std::str::FromStr;

use slowlens_report::text::escape;

use crate::{PtClass, PtGrouping, Recording, Reported};

const WIDTH: usize = 74;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    Usage,
    Date,
    Hostname,
    Files,
    Header,
    Profile,
    Queries,
    /// Ours is always empty, since a prepared statement counts under its text.
    Prepared,
}

pub struct ReportOptions<'a> {
    pub recording: &'a Recording,
    pub sections: &'a [Section],
    /// The lines of the sections that tell of the run.
    pub about_run: &'a [(Section, String)],
    /// Whether there are reports for several attributes, or for another than the fingerprint.
    pub has_title: bool,
    pub shows_reviewed: bool,
    /// `\G` or nothing.
    pub terminator: &'a str,
}

impl FromStr for Section {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(match name {
            "rusage" => Self::Usage,
            "date" => Self::Date,
            "hostname" => Self::Hostname,
            "files" => Self::Files,
            "header" => Self::Header,
            "profile" => Self::Profile,
            "query_report" => Self::Queries,
            "prepared" => Self::Prepared,
            _ => {
                return Err(
                    "expected rusage, date, hostname, files, header, profile, query_report or prepared",
                );
            }
        })
    }
}

pub fn write(
    out: &mut impl Write,
    grouping: &PtGrouping,
    items: &[Reported<'_>],
    options: &ReportOptions<'_>,
) -> io::Result<()> {
    if grouping.classes.is_empty() {
        return writeln!(out, "\n# No events processed.");
    }
    let mut follows_short_section = false;
    for &section in options.sections.iter().filter(|&&section| section != Section::Prepared) {
        let is_short = !matches!(section, Section::Profile | Section::Queries);
        if section != Section::Queries && !(is_short && follows_short_section) {
            writeln!(out)?;
        }
        follows_short_section = is_short;
        match section {
            Section::Header => comments(out, &header(grouping, options.recording))?,
            Section::Profile => comments(out, &profile::lines(grouping, items))?,
            Section::Queries => query::write_all(out, grouping, items, options)?,
            _ => {
                let lines = options.about_run.iter().filter(|(of, _)| *of == section);
                comments(out, &lines.map(|(_, line)| line.clone()).collect::<Vec<_>>())?;
            }
        }
    }
    Ok(())
}

fn header(grouping: &PtGrouping, recording: &Recording) -> Vec<String> {
    let total = &grouping.total;
    let [events, classes] = [total.stats.count as f64, grouping.classes.len() as f64]
        .map(|count| units::short(count, 1000.0));
    let mut lines =
        vec![ruled(&format!("Overall: {events} total, {classes} unique, {}", rates(total)))];
    lines.extend(time_range(total));
    lines.extend(attributes::lines(total, None, recording));
    lines
}

fn comments(out: &mut impl Write, lines: &[String]) -> io::Result<()> {
    lines.iter().try_for_each(|line| writeln!(out, "# {}", escape(line).trim_end()))
}

fn ruled(title: &str) -> String {
    format!("{:_<width$}", format!("{title} "), width = WIDTH - 2)
}

fn rates(class: &PtClass) -> String {
    let span = class.clocks.map(|(first, last)| last.time.duration_since(first.time).as_secs());
    let [events, time] = [class.stats.count as f64, class.seconds()].map(|amount| {
        let rate = span.filter(|&seconds| seconds > 0).map(|seconds| amount / seconds as f64);
        units::short(rate.unwrap_or(0.0), 1000.0)
    });
    format!("{events} QPS, {time}x concurrency")
}

fn time_range(class: &PtClass) -> Option<String> {
    Some(match class.clocks? {
        (first, last) if first == last => {
            format!("Time range: all events occurred at {}", first.shown())
        }
        (first, last) => format!("Time range: {} to {}", first.shown(), last.shown_after(first)),
    })
}

/// The variance of the query time, over its mean.
fn dispersion(class: &PtClass) -> f64 {
    let figure = |name| crate::ranking::statistic(class.metric("Query_time")?, name);
    (figure("stddev").zip(figure("avg").filter(|&mean| mean > 0.0)))
        .map_or(0.0, |(deviation, mean)| deviation * deviation / mean)
}

/// Spells out what a terminal would obey, apart from line breaks and tabs.
pub(crate) fn escape_lines(sql: &str) -> String {
    let pieces = sql.replace("\r\n", "\n");
    let pieces = pieces.split_inclusive(['\n', '\t']).map(|piece| {
        let text = piece.trim_end_matches(['\n', '\t']);
        escape(text).into_owned() + &piece[text.len()..]
    });
    pieces.collect()
}
