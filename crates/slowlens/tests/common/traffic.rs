//! Slow logs with chance in them, in MySQL's form.

use std::fmt::Write;

/// 2026-01-15 09:00 UTC.
pub const START_SECONDS: u64 = 1_768_467_600;

#[derive(Clone)]
pub struct Query {
    /// `{}` becomes a number.
    pub sql: String,
    pub per_second: f64,
    pub median_millis: f64,
    pub rows_examined: u64,
}

pub fn query(sql: &str, per_second: f64, median_millis: f64) -> Query {
    Query { sql: sql.to_owned(), per_second, median_millis, rows_examined: 1 }
}

/// Classes of falling frequency, which together send about `per_second`.
pub fn shop(classes: u32, per_second: f64) -> Vec<Query> {
    let all: f64 = (1..=classes).map(|rank| 1.0 / f64::from(rank)).sum();
    let letters = |rank: u32| {
        rank.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect::<String>()
    };
    let class = |rank| {
        query(
            &format!("SELECT a FROM t_{} WHERE k > {{}}", letters(rank)),
            per_second / all / f64::from(rank),
            f64::from(1 + rank % 9),
        )
    };
    (1..=classes).map(class).collect()
}

/// The entries of a stretch of seconds after [`START_SECONDS`]. One in a hundred stalls.
pub fn entries(queries: &[Query], seconds: std::ops::Range<u64>, seed: u64) -> Vec<String> {
    let mut state = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1;
    let mut unit = || {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        ((state >> 11) as f64 + 0.5) / (1_u64 << 53) as f64
    };
    let per_second: f64 = queries.iter().map(|query| query.per_second).sum();
    let (mut entries, mut now) = (Vec::new(), seconds.start as f64 - unit().ln() / per_second);
    while now < seconds.end as f64 {
        let mut pick = unit() * per_second;
        let query = queries.iter().find(|query| {
            pick -= query.per_second;
            pick < 0.0
        });
        let query = query.unwrap_or(&queries[0]);
        let normal = (-2.0 * unit().ln()).sqrt() * (std::f64::consts::TAU * unit()).cos();
        let stall = if unit() < 0.01 { 5.0 / (unit() + 0.001) } else { 1.0 };
        let (time, client) =
            (query.median_millis / 1000.0 * (0.7 * normal).exp() * stall, (unit() * 1000.0) as u32);
        let mut entry = format!(
            "# User@Host: user{0}[user{0}] @  [10.0.0.{1}]  Id: {2:5}\n",
            client % 3,
            client % 7,
            client + 1
        );
        writeln!(
            entry,
            "# Query_time: {time:.6}  Lock_time: 0.000002 Rows_sent: 1  Rows_examined: {}",
            query.rows_examined
        )
        .unwrap();
        let used = if entries.is_empty() { "use shop;\n" } else { "" };
        writeln!(
            entry,
            "{used}SET timestamp={};\n{};",
            START_SECONDS + now as u64,
            query.sql.replace("{}", &client.to_string())
        )
        .unwrap();
        entries.push(entry);
        now -= unit().ln() / per_second;
    }
    entries
}

pub fn log(queries: &[Query], seconds: std::ops::Range<u64>, seed: u64) -> String {
    entries(queries, seconds, seed).concat()
}
