//! A failure names its cause and its fix, and costs as little advice as it can.

use slowlens_mysql::Error;
use tokio::net::TcpListener;

use crate::sandbox::{advise, all_sandboxes, assert_note, sandboxes};

const SCHEMA: &str = "
    CREATE TABLE open (id INT PRIMARY KEY, a INT);
    INSERT INTO open SELECT n, n FROM numbers;
    CREATE VIEW shown AS SELECT * FROM open;
    ANALYZE TABLE open";

async fn connection_error(url: &str) -> Error {
    let error = slowlens_mysql::advise(&url.parse().unwrap(), &[]).await.unwrap_err();
    assert!(!format!("{error} {error:?} {}", error.hint().unwrap()).contains("hunter2"));
    error
}

#[tokio::test]
async fn a_silent_port_times_out_and_a_closed_one_is_refused() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("mysql://ro:hunter2@{}", listener.local_addr().unwrap());
    assert!(matches!(connection_error(&url).await, Error::Timeout { .. }));
    drop(listener);
    assert!(matches!(connection_error(&url).await, Error::Unreachable { .. }));
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn select_is_the_only_privilege_needed() {
    for mut db in all_sandboxes("grants", SCHEMA).await {
        db.run(
            "DROP USER IF EXISTS advisor_ro@'127.0.0.1';
             CREATE USER advisor_ro@'127.0.0.1' IDENTIFIED BY 'p@ss/';
             GRANT SELECT ON open TO advisor_ro@'127.0.0.1';
             GRANT SELECT ON shown TO advisor_ro@'127.0.0.1'",
        )
        .await;
        let queries =
            ["SELECT * FROM numbers", "SELECT * FROM shown", "DELETE FROM open WHERE a = 1"];
        let url = db.url.replace("root@", "advisor_ro:p%40ss%2F@");
        let advice = advise(&url, queries.map(|sql| db.query(sql)).to_vec()).await;
        assert_note(&advice.queries[0], "GRANT SELECT ON `advisor_grants`.* TO `advisor_ro`@");
        assert_note(&advice.queries[1], "GRANT SHOW VIEW");
        assert_eq!(advice.indexes[0].columns, ["a"]);

        let wrong = db.url.replace("root@", "advisor_ro:hunter2@");
        assert!(matches!(connection_error(&wrong).await, Error::AccessDenied { .. }));
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_sample_runs_in_its_own_database_or_that_of_the_url() {
    for db in sandboxes("databases", SCHEMA).await {
        let in_database = |database: Option<&str>| {
            let mut query = db.query("SELECT * FROM open WHERE a = 1");
            query.sample.database = database.map(Into::into);
            query
        };
        let queries = [Some("mysql"), Some("gone`; --"), None].map(in_database).to_vec();
        let advice = advise(&format!("{}/{}", db.url, db.name), queries).await;
        assert_note(&advice.queries[0], "'mysql.open' doesn't exist");
        assert_note(&advice.queries[1], "or is closed to this account, so advisor_databases");
        assert_eq!(advice.indexes[0].classes.len(), 2);

        let advice = advise(&db.url, [Some(&*db.name), None].map(in_database).to_vec()).await;
        assert_note(&advice.queries[1], "No database selected (error 1046); end the URL of --dsn");
        let unknown = connection_error(&format!("{}/advisor_gone", db.url)).await;
        assert!(matches!(unknown, Error::UnknownDatabase { .. }));
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_lost_connection_is_opened_again() {
    for mut db in sandboxes("lost", SCHEMA).await {
        // The lock holds the advisor still for long enough to be found.
        db.run("LOCK TABLES numbers WRITE").await;
        let queries = ["SELECT * FROM numbers", "SELECT * FROM open WHERE a = 1"];
        let (url, queries) = (db.url.clone(), queries.map(|sql| db.query(sql)).to_vec());
        let advice = tokio::spawn(async move { advise(&url, queries).await });
        let waiting = "SELECT COALESCE(MAX(id), 0) FROM information_schema.processlist
                       WHERE db = DATABASE() AND state LIKE 'Waiting for table%'";
        let mut id = 0;
        while id == 0 && !advice.is_finished() {
            id = db.number(waiting).await;
        }
        db.run(&format!("KILL {id}")).await;
        let advice = advice.await.unwrap();
        assert_note(&advice.queries[0], "connection was lost");
        assert_eq!(advice.indexes[0].columns, ["a"]);
    }
}
