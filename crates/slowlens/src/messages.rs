//! What goes to standard error. Messages quote arguments and logs, so each is made safe here.

use std::io::{self, Write};
use std::sync::LazyLock;

use regex::Regex;
use slowlens_report::text::escape;

pub fn say(label: &str, message: &str) {
    say_line(&format!("{label}: {message}"));
}

pub fn notice(message: &str) {
    say("notice", message);
}

pub fn say_lines(text: &str) {
    text.lines().for_each(say_line);
}

fn say_line(line: &str) {
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "{}", escape(&without_passwords(line)));
}

/// A URL or a DSN ends up in a message when it is given where a file or a flag was expected.
fn without_passwords(line: &str) -> String {
    static IN_URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(://[^:/@\s\[]*:).*@").expect("the pattern is valid"));
    static IN_DSN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\bp=)(\\,|[^,])*|([?&]password=)\S*").expect("the pattern is valid")
    });
    IN_DSN.replace_all(&IN_URL.replace(line, "$1***@"), "$1$3***").into_owned()
}

/// The system's words for an error, without its number.
pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}
