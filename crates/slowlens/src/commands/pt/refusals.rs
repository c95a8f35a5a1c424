//! The flags of pt-query-digest that we lack, each with what takes its place.

use std::ffi::OsString;

use crate::failure::Failure;

const FOLLOW: &str =
    "`slowlens ingest --follow` keeps reading, under systemd or another supervisor";
const LAYOUT: &str = "`slowlens digest --format json` has every value, whole";

const REFUSED: [(&str, &str); 32] = [
    ("ask-pass", "set MYSQL_PWD, or give --defaults-file"),
    ("attribute-aliases", "Schema is always read as db, and --filter can copy any other attribute"),
    ("attribute-value-limit", "counters that wrapped are left out without a flag"),
    ("config", "put the flags on the command line"),
    ("daemonize", FOLLOW),
    ("embedded-attributes", "`slowlens digest --group-by tag:NAME` reads tags in comments"),
    ("expected-range", LAYOUT),
    ("ignore-attributes", LAYOUT),
    ("inherit-attributes", "db and ts are always inherited"),
    ("interval", "`slowlens ingest --follow --dsn URL` polls performance_schema"),
    ("iterations", FOLLOW),
    ("log", FOLLOW),
    ("max-hostname-length", LAYOUT),
    ("max-line-length", LAYOUT),
    ("output=secure-slowlog", "`slowlens digest --redact` leaves out all values"),
    ("pid", FOLLOW),
    ("preserve-embedded-numbers", "`slowlens digest` keeps the digits of names"),
    ("processlist", "`slowlens digest --from performance-schema --for 60s --dsn URL` needs no log"),
    ("read-timeout", "Ctrl-C ends a pipe and prints the report"),
    ("report-histogram", "`slowlens digest --format json` has the percentiles of every metric"),
    ("resume", "`slowlens ingest` adds only what is new in a log"),
    ("run-time", "use --since and --until, or Ctrl-C on a pipe"),
    (
        "run-time-mode",
        "`slowlens digest --store FILE --since TIME --until TIME` reports on any period",
    ),
    ("sample", "`slowlens digest --limit all --format json` has a sample of each class"),
    ("set-vars", "each connection sets its own time limits"),
    ("show-all", LAYOUT),
    ("slave-password", "no replica is connected to"),
    ("slave-user", "no replica is connected to"),
    ("timeline", "`slowlens serve` charts the classes over time"),
    ("type=rawlog", "`slowlens fingerprint -z` classes bare statements"),
    ("variations", "`--group-by arg` counts each distinct statement"),
    ("version-check", "nothing leaves the machine, so leave the flag out"),
];

pub(super) fn check(words: &[OsString]) -> Result<(), Failure> {
    let words: Vec<_> =
        words.iter().map(|word| word.to_string_lossy()).take_while(|word| word != "--").collect();
    for (at, word) in words.iter().enumerate() {
        let Some(flag) = word.strip_prefix("--") else { continue };
        let next = words.get(at + 1).map_or("", |next| next);
        let (name, value) = flag.split_once('=').unwrap_or((flag, next));
        let with_value = format!("{name}={value}");
        if let Some((refused, instead)) =
            REFUSED.iter().find(|(refused, _)| [name, &with_value].contains(refused))
        {
            return Err(Failure::usage(format!("--{refused} is not supported")).hint(Some(instead)));
        }
    }
    Ok(())
}
