//! The text report.

mod common;

use common::{log_of, run, slowlens, succeed};
use unicode_width::UnicodeWidthStr;

const VERBOSE: &str = "fixtures/slow/mariadb-slow-full-restart.log";

#[test]
fn the_report_of_a_verbose_log() {
    let report = succeed(&[VERBOSE, "--limit", "4"], "");
    insta::assert_snapshot!(report);
}

#[test]
fn the_report_by_user_shows_the_figure_that_it_is_ordered_by() {
    let report = succeed(&[VERBOSE, "--group-by", "user", "--order-by", "rows_examined:max"], "");
    insta::assert_snapshot!(report);
}

#[test]
fn no_line_is_wider_than_the_terminal() {
    let wide = log_of(&[&format!("SELECT '{}' FROM {}", "東京".repeat(300), "商品".repeat(50))]);
    for columns in [30, 40, 60, 80, 100, 200] {
        let ran = run(
            slowlens(&[VERBOSE, "-", "--limit", "all"]).env("COLUMNS", columns.to_string()),
            &wide,
        );
        let widest = ran.stdout.lines().map(UnicodeWidthStr::width).max().unwrap();
        assert!(
            (columns - 2..=columns).contains(&widest),
            "{widest} in {columns}:\n{}",
            ran.stdout
        );
    }
}

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let has_colour = |variables: &[(&str, &str)]| {
        run(slowlens(&[VERBOSE]).envs(variables.iter().copied()), "").stdout.contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn text_from_a_log_cannot_steer_the_terminal() {
    let hostile = "\x1b]0;x\x07\u{9b}2J\u{202e}";
    let log = log_of(&[&format!("SELECT '{hostile}' FROM `{hostile}`")])
        .replace("app[", &format!("{hostile}["));
    for arguments in [&[][..], &["--group-by", "user"], &["--format", "json"]] {
        let report = succeed(arguments, &log);
        assert!(!report.contains(|letter: char| letter.is_control() && letter != '\n'), "{report}");
    }
    assert!(succeed(&[], &log).contains(r"SELECT '\x1b]0;x\x07\x9b2J\u{202e}'"));
}
