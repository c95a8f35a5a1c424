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
