//! A check's findings in SARIF 2.1.0, which code hosts show beside the lines of a pull request.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use slowlens_advisor::FindingKind;

use crate::check::{Check, NewFinding};
use crate::text::one_line;
use crate::{Report, write_json};

const NOT_IN_PATHS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const MAX_SQL_BYTES: usize = 1000;

/// GitHub drops a result with no place, so one whose query has no tags is put at the start of `input`.
pub fn write_sarif(
    out: &mut impl Write,
    report: &Report,
    check: &Check,
    input: &str,
) -> io::Result<()> {
    let is_found = |kind: &FindingKind| check.new.iter().any(|new| new.finding.kind == *kind);
    let rule = |kind: FindingKind| json!({"id": kind.name(), "shortDescription": {"text": format!("Slow query: {kind}")}});
    let rules: Vec<_> = FindingKind::ALL.into_iter().filter(is_found).map(rule).collect();
    let level = if check.kinds.is_empty() { "warning" } else { "error" };
    let results: Vec<_> = check.new.iter().map(|new| result(report, new, level, input)).collect();
    let notices = report
        .notices
        .iter()
        .map(|notice| json!({"level": "warning", "message": {"text": notice.message}}));
    let is_whole = report.advice.as_ref().is_some_and(|advice| advice.failure().is_none());
    let run = json!({
        "tool": {"driver": {"name": "slowlens", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
        "invocations": [{"executionSuccessful": is_whole, "toolExecutionNotifications": notices.collect::<Vec<_>>()}],
        "results": results,
    });
    write_json(
        out,
        &json!({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}),
    )
}

fn result(report: &Report, new: &NewFinding, level: &str, input: &str) -> Value {
    let sql = report.query_of(new).map(|query| one_line(&query.sample.sql)).unwrap_or_default();
    let (words, statements) = report.cures(new);
    let mut lines = vec![new.sentence(), sql[..sql.floor_char_boundary(MAX_SQL_BYTES)].to_owned()];
    lines.extend(
        words.into_iter().chain(statements.iter().map(|sql| format!("{};", one_line(sql)))),
    );
    // Square brackets would make a link of text from a log.
    let text = lines.join("\n").replace('[', "\\[").replace(']', "\\]");
    let (file, line) = new.location.as_ref().map_or((input, None), |it| (&it.file, it.line));
    let identity = format!("{}:{}", new.class, new.finding.table.as_deref().unwrap_or_default());
    json!({
        "ruleId": new.finding.kind.name(),
        "level": level,
        "message": {"text": text},
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": utf8_percent_encode(file, NOT_IN_PATHS).to_string()},
            "region": {"startLine": line.unwrap_or(1)},
        }}],
        "partialFingerprints": {"slowlensClass/v1": identity},
    })
}
