//! The findings that `advise --fail-on` stops a pull request for, each at its place in the code.

use serde::Serialize;
use slowlens_advisor::{Advice, Finding, FindingKind, QueryAdvice};
use slowlens_core::{Notice, ReviewState};
use slowlens_fingerprint::Tags;

use crate::{Class, Report, units};

/// Those that a notice names.
const MAX_UNCHECKED: usize = 5;

/// The tags in which sqlcommenter, Rails and their like name a file, the surest first.
const FILE_TAGS: [&str; 7] =
    ["file", "source_location", "code.filepath", "filename", "line", "source", "caller"];

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    /// Empty if any kind counts.
    pub kinds: Vec<FindingKind>,
    pub new: Vec<NewFinding>,
    /// Those of the kinds that the baseline has too, or whose class is ignored.
    pub accepted: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct NewFinding {
    pub class: String,
    #[serde(flatten)]
    pub finding: Finding,
    /// The baseline has the query, without this finding.
    pub is_regression: bool,
    #[serde(flatten)]
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Location {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
}

impl Check {
    /// `root` is the folder that the files of the tags are given from.
    pub fn new(
        report: &Report,
        kinds: &[FindingKind],
        baseline: Option<&Advice>,
        root: &str,
    ) -> Self {
        let mut check = Self { kinds: kinds.to_vec(), new: Vec::new(), accepted: 0 };
        for class in &report.classes {
            let Some(query) = report.advice_on(class) else { continue };
            let earlier = baseline.and_then(|it| it.queries.iter().find(|it| it.id == query.id));
            let is_ignored =
                class.review.as_ref().is_some_and(|it| it.state == ReviewState::Ignored);
            let counts =
                |it: &&Finding| kinds.is_empty() || kinds.iter().any(|&kind| covers(kind, it.kind));
            for finding in query.findings.iter().filter(counts) {
                if is_ignored || earlier.is_some_and(|earlier| accepts(earlier, finding)) {
                    check.accepted += 1;
                    continue;
                }
                check.new.push(NewFinding {
                    class: query.id.clone(),
                    finding: finding.clone(),
                    is_regression: earlier.is_some_and(|it| it.analysed),
                    location: Location::of(&Tags::of(query.sample.sql.as_bytes()), root),
                });
            }
        }
        check
    }

    /// Like `2 new findings (full scan); 5 accepted`.
    pub fn summary(&self) -> String {
        let kinds: Vec<_> = self.kinds.iter().map(FindingKind::to_string).collect();
        let kinds =
            if kinds.is_empty() { String::new() } else { format!(" ({})", kinds.join(", ")) };
        let new = match self.new.len() {
            0 => "No new finding".to_owned(),
            count => units::counted(count as u64, "new finding", "new findings"),
        };
        let accepted =
            if self.accepted > 0 { format!("; {} accepted", self.accepted) } else { String::new() };
        format!("{new}{kinds}{accepted}")
    }

    /// What a check that passes has not shown.
    pub fn notices(report: &Report) -> Vec<Notice> {
        let Some(advice) = &report.advice else { return Vec::new() };
        let mut notices = Vec::new();
        if advice.queries.is_empty() {
            notices
                .push(Notice::new("cannot_trip", "--fail-on cannot trip: the input has no query"));
        } else if !advice.queries.iter().any(QueryAdvice::reads_large_table) {
            let message = "--fail-on cannot trip: no table that these queries read is known to be large. \
                Add --schema with the file that `slowlens snapshot` makes of production";
            notices.push(Notice::new("cannot_trip", message));
        }
        // A framework also asks about the server and its catalog, which is no query of the application's.
        let is_own = |table: &String| !table.to_lowercase().starts_with("information_schema.");
        let is_unchecked = |class: &&Class| {
            ["select", "update", "delete", "with", "("]
                .iter()
                .any(|verb| class.fingerprint.starts_with(verb))
                && class.tables.iter().any(is_own)
        };
        let notes = report.classes.iter().filter(is_unchecked).filter_map(|class| {
            let query = report.advice_on(class).filter(|query| !query.analysed)?;
            Some(format!("{} was not checked. {}", class.label, query.note.as_deref()?))
        });
        let mut notes: Vec<_> = notes.collect();
        if let Some(more @ 1..) = notes.len().checked_sub(MAX_UNCHECKED) {
            notes.truncate(MAX_UNCHECKED);
            notes.push(format!("nor were {more} more; --format json has each one's reason"));
        }
        notices.extend(notes.into_iter().map(|note| Notice::new("unchecked", note)));
        notices
    }
}

impl NewFinding {
    pub fn sentence(&self) -> String {
        let before =
            if self.is_regression { " In the baseline, this query did not have that." } else { "" };
        format!("{}{before}", self.finding.message)
    }
}

impl Report {
    /// What to do about a finding: sentences, and statements.
    pub fn cures(&self, new: &NewFinding) -> (Vec<String>, Vec<String>) {
        let (mut words, mut statements) = (Vec::from_iter(new.finding.remedy.clone()), Vec::new());
        let Some(advice) = &self.advice else { return (words, statements) };
        let indexes = advice.indexes.iter().filter(|index| index.classes.contains(&new.class));
        statements.extend(indexes.map(|index| index.ddl.clone()));
        for query in advice.queries.iter().filter(|query| query.id == new.class) {
            for rewrite in &query.rewrites {
                words.push(format!("Rewrite it: {}", rewrite.reason));
                statements.push(rewrite.sql.clone());
                statements.extend(rewrite.needs.iter().map(|need| need.ddl.clone()));
            }
            words.extend(query.note.clone());
        }
        (words, statements)
    }

    pub fn query_of(&self, new: &NewFinding) -> Option<&QueryAdvice> {
        self.advice.as_ref()?.queries.iter().find(|query| query.id == new.class)
    }
}

/// Reading a whole index is reading every row too, and a small change turns the one into the other.
fn covers(asked: FindingKind, found: FindingKind) -> bool {
    asked == found || (asked, found) == (FindingKind::FullScan, FindingKind::FullIndexScan)
}

/// An earlier release's findings name no table.
fn accepts(earlier: &QueryAdvice, finding: &Finding) -> bool {
    earlier.findings.iter().any(|known| {
        (covers(known.kind, finding.kind) || covers(finding.kind, known.kind))
            && (known.table.is_none() || known.table == finding.table)
    })
}

impl Location {
    /// From the likes of `file='shop/views.py:12'`, `file='a.py',line='12'` and `line:/app/a.rb:12:in 'b'`.
    fn of(tags: &Tags, root: &str) -> Option<Self> {
        let mut values = FILE_TAGS.iter().filter_map(|name| tags.get(name));
        let mut parts = values.find(|value| value.contains('.'))?.split(':');
        let path = parts.next()?.replace('\\', "/");
        let file = path.strip_prefix(root).filter(|rest| rest.starts_with('/')).unwrap_or(&path);
        let tagged = ["line", "lineno", "code.lineno"].iter().filter_map(|name| tags.get(name));
        let line =
            parts.take(1).chain(tagged).find_map(|text| text.parse().ok().filter(|&line| line > 0));
        Some(Self { file: file.trim_start_matches("./").trim_start_matches('/').to_owned(), line })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_librarys_tags_give_a_file_and_a_line() {
        let place = |comment: &str| {
            let tags = Tags::of(format!("SELECT 1 /*{comment}*/").as_bytes());
            Location::of(&tags, "/srv/shop").map(|it| it.to_string())
        };
        assert_eq!(place("file='%2Fsrv%2Fshop%2Fviews.py%3A12%3A7'").unwrap(), "views.py:12");
        assert_eq!(place("file='a/b.py',line='3'").unwrap(), "a/b.py:3");
        assert_eq!(
            place("application:shop,line:/app/models/a.rb:9:in `b'").unwrap(),
            "app/models/a.rb:9"
        );
        assert_eq!(place("source_location='app/a.rb%3A4%3Ain'").unwrap(), "app/a.rb:4");
        assert_eq!(place("controller='orders',line='3'"), None);
    }
}
