//! What a new user runs first: `doctor`, completions and the manual.

mod common;

use common::server::Server;
use common::{json, succeed};

#[test]
fn completions_and_manual_pages_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(succeed(&["completions", shell], "").contains("fold-numbers"), "{shell}");
    }
    assert!(succeed(&["man"], "").contains("slowlens\\-doctor(1)"));
    assert!(succeed(&["man", "diff"], "").contains("fail\\-on"));
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn doctor_prints_the_grants_that_are_missing_and_runs_none() {
    for server in Server::each_with_table("checked_up") {
        server.sql("DROP USER IF EXISTS checker@'127.0.0.1'; CREATE USER checker@'127.0.0.1' IDENTIFIED BY 'hunter2'");
        let dsn = server.dsn.replace("root", "checker:hunter2");
        let grants = || {
            let checkup = json(&["doctor", "--dsn", &dsn]);
            let checks = checkup["checks"].as_array().unwrap();
            assert!(checks.iter().any(|check| check["name"] == "log_slow_admin_statements"));
            let statements =
                checks.iter().flat_map(|check| check["statements"].as_array().unwrap());
            let statements = statements.map(|sql| sql.as_str().unwrap().to_owned());
            statements.filter(|sql| sql.starts_with("GRANT")).collect::<Vec<_>>()
        };
        let missing = grants();
        assert_eq!((missing.len(), &missing), (3, &grants()));
        assert!(!succeed(&["doctor", "--dsn", &dsn], "").contains("hunter2"));
        server.sql(&missing.join(";"));
        assert_eq!(grants(), [""; 0]);

        let said = || succeed(&["doctor", "--dsn", &dsn], "");
        assert!(said().contains("no grant to write"), "{}", said());
        server.sql("GRANT CREATE, INDEX ON checked_up.* TO checker@'127.0.0.1'; GRANT FILE ON *.* TO checker@'127.0.0.1'");
        assert!(said().contains("with CREATE, FILE, INDEX."), "{}", said());
    }
}

#[test]
fn short_help_has_the_common_flags_and_long_help_the_rest() {
    for command in ["digest", "advise", "serve", "diff", "ingest", "activity"] {
        let [short, long] = ["-h", "--help"].map(|flag| succeed(&[command, flag], ""));
        assert!(!short.contains("--fold-numbers") && short.lines().count() <= 50, "{short}");
        assert!(long.contains("--fold-numbers"), "{long}");
    }
    assert!(succeed(&["man"], "").contains("fold\\-numbers"));
}

#[test]
fn help_offers_only_the_formats_that_a_command_takes() {
    for (command, offered, refused) in [
        ("digest", "markdown", "sarif"),
        ("diff", "csv", "rails"),
        ("activity", "json", "csv"),
        ("doctor", "json", "html"),
    ] {
        let help = succeed(&[command, "--help"], "");
        assert!(help.contains(offered) && !help.contains(refused), "{help}");
    }
    assert!(succeed(&["advise", "-h"], "").contains("sarif"));
}
