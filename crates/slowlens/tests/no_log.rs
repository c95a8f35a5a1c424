//! `--from`, on live servers.

mod common;

use common::server::Server;
use common::{digest, run, slowlens, succeed};
use serde_json::{Value, json};

fn lookups(name: &str, count: usize) -> String {
    format!("USE {name}; {}", "SELECT id FROM t WHERE k IN (7, 8);".repeat(count))
}

/// The lookups must have the class that a log would give them.
fn lookup_class(found: &Value) -> &Value {
    let is_lookup = |class: &&Value| class["fingerprint"] == "select id from t where k in (?+)";
    found["classes"]
        .as_array()
        .unwrap()
        .iter()
        .find(is_lookup)
        .unwrap_or_else(|| panic!("{found:#}"))
}

fn advised_columns(arguments: &[&str]) -> Value {
    let advice: Value =
        serde_json::from_str(&succeed(&[&["advise", "--format", "json"], arguments].concat(), ""))
            .unwrap();
    advice["indexes"][0]["columns"].clone()
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn performance_schema_gives_totals_and_no_percentiles() {
    const NAME: &str = "from_totals";
    for server in Server::each_with_table(NAME) {
        server.sql("UPDATE performance_schema.setup_consumers SET enabled = 'YES' WHERE name LIKE 'events_statements%'");
        server.sql(&lookups(NAME, 5));
        server.sql(&format!(
            "USE {NAME}; SELECT id FROM t WHERE id = LENGTH('{}')",
            "x".repeat(2000)
        ));
        let arguments = ["--dsn", &server.dsn, "--from", "performance-schema", "--database", NAME];
        let found = digest(&arguments, "");
        let class = lookup_class(&found);
        let time = &class["metrics"]["query_time"];
        assert_eq!(
            (&class["count"], &class["metrics"]["rows_examined"]["sum"]),
            (&json!(5), &json!(50_000))
        );
        assert!(
            time["min"].as_f64() <= time["mean"].as_f64()
                && time["mean"].as_f64() <= time["max"].as_f64()
        );
        assert!(
            time["min"].is_f64()
                && time.get("p95").is_none()
                && time.get("stddev").is_none()
                && class.get("timeline").is_none()
        );

        let long = &digest(&[&arguments[..], &["--match", "length"]].concat(), "")["classes"][0];
        assert_eq!(
            (&long["fingerprint"], &long["sample"]["truncated"]),
            (&json!("select id from t where id = length(?)"), &json!(true))
        );
        assert_eq!(advised_columns(&arguments), json!(["k"]));

        // The probes of that advice are no part of the workload, and a table may have any name.
        server.sql(&format!(
            "USE {NAME}; CREATE TABLE slowlens_jobs (a INT); SELECT a FROM slowlens_jobs"
        ));
        let found = digest(
            &[&arguments[..], &["--match", "^(select|explain|start|rollback)"]].concat(),
            "",
        );
        let classes = found["classes"].as_array().unwrap().iter();
        let mut texts: Vec<_> =
            classes.map(|class| class["fingerprint"].as_str().unwrap()).collect();
        texts.retain(|text| !text.starts_with("select id from t") && *text != "select database()");
        assert_eq!(texts, ["select a from slowlens_jobs"]);
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn an_interval_leaves_out_what_ran_before() {
    const NAME: &str = "from_interval";
    for server in Server::each_with_table(NAME) {
        server.sql(&(lookups(NAME, 3) + "SELECT MAX(k) FROM t"));
        let arguments = [
            "--dsn",
            &server.dsn,
            "--from",
            "performance-schema",
            "--for",
            "2s",
            "--database",
            NAME,
        ];
        let found = std::thread::scope(|scope| {
            let watching = scope.spawn(|| digest(&arguments, ""));
            while !watching.is_finished() {
                server.sql(&lookups(NAME, 1));
            }
            watching.join().unwrap()
        });
        let class = lookup_class(&found);
        assert_eq!(class["metrics"]["rows_sent"]["mean"].as_f64().map(f64::round), Some(2.0));
        assert!(
            class["metrics"]["query_time"].get("max").is_none()
                && !found.to_string().contains("max(k)")
        );
    }
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn the_slow_log_table_gives_events_in_utc_and_names_a_missing_grant() {
    const NAME: &str = "from_table";
    for server in Server::each_with_table(NAME) {
        let zone = server.sql("SELECT @@global.time_zone");
        server.sql("SET GLOBAL time_zone = '+05:30', GLOBAL log_output = 'TABLE', GLOBAL slow_query_log = ON");
        let before: f64 = server.sql("SELECT UNIX_TIMESTAMP()").trim().parse().unwrap();
        server.sql(&format!("SET long_query_time = 0; {} DO 1", lookups(NAME, 4)));
        let arguments = ["--dsn", &server.dsn, "--from", "slow-log-table", "--database", NAME];
        let found = digest(&arguments, "");
        let totals =
            digest(&["--dsn", &server.dsn, "--from", "performance-schema", "--database", NAME], "");
        server.sql(&format!(
            "SET GLOBAL slow_query_log = OFF, GLOBAL log_output = 'FILE', GLOBAL time_zone = '{}'",
            zone.trim()
        ));

        let class = lookup_class(&found);
        assert_eq!(
            (&class["users"], &class["metrics"]["rows_examined"]["p95"]),
            (&json!({"root": 4}), &json!(10_000))
        );
        let first_seen = class["first_seen"].as_str().unwrap().replace('Z', "");
        let seconds =
            server.sql(&format!("SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', '{first_seen}')"));
        assert!((seconds.trim().parse::<f64>().unwrap() - before).abs() < 600.0, "{first_seen}");
        assert_eq!(advised_columns(&arguments), json!(["k"]));

        // Nothing waited for a lock, whatever the older servers count under this setting.
        let is_old = server.sql("SELECT VERSION() RLIKE '^5|MariaDB'") == "1\n";
        assert_eq!(lookup_class(&totals)["metrics"].get("lock_time").is_none(), is_old);
        assert_eq!(totals["notices"].to_string().contains("no_lock_times"), is_old);

        server.sql(&format!("CREATE USER IF NOT EXISTS {NAME}@'127.0.0.1'"));
        let ran = run(
            &mut slowlens(&[
                "--dsn",
                &server.dsn.replace("root", NAME),
                "--from",
                "slow-log-table",
            ]),
            "",
        );
        assert!(
            ran.code == 1 && ran.stderr.contains("GRANT SELECT ON mysql.slow_log"),
            "{}",
            ran.stderr
        );
    }
}
