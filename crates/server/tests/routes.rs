//! The pages, the API and the guards, over HTTP.

mod support;

use std::net::TcpListener;
use std::process::Command;

use serde_json::Value;
use slowlens_core::Selection;
use slowlens_report::{Report, write_json};
use slowlens_server::{Server, Site};
use support::{ANY_PORT, Calls, Running, site};

const SLOW: Calls = Calls {
    id: 1,
    sql: "SELECT * FROM clients WHERE status = 7",
    database: "shop",
    user: "web",
    count: 3,
    millis: Some(1000),
};
const BUSY: Calls = Calls {
    id: 2,
    sql: "SELECT * FROM orders WHERE id = 7",
    user: "worker",
    count: 10,
    millis: Some(100),
    ..SLOW
};

fn shop() -> Running {
    Running::new(site(&[SLOW, BUSY]))
}

#[test]
fn the_overview_ranks_by_load_and_links_to_each_class() {
    let parts = ["09:00:00 to 09:01:30 UTC", "4s", "Load over time", &SLOW.path(), "75.0%"];
    shop().get("/").shows(200, &parts).shows(200, &[&SLOW.path(), &BUSY.path(), "25.0%"]);
}

#[test]
fn parameters_order_and_limit_the_ranking_and_stay_in_its_links() {
    let shop = shop();
    shop.get("/?order-by=count").shows(200, &[&BUSY.path(), &SLOW.path()]);
    let parts = ["/api/v1/digest?limit=1", "/?limit=1&#38;order-by=count", "1 other class"];
    shop.get("/?limit=1").shows(200, &parts).lacks(&[&BUSY.path()]);
    shop.get("/?order-by=rows_examined:max").shows(200, &[">rows_examined:max<", ">10k<"]);
}

#[test]
fn a_group_links_to_its_classes() {
    let shop = shop();
    shop.get("/?group-by=user").shows(200, &["/?group-by=class&#38;user=worker"]);
    let classes = shop.get("/?group-by=class&user=worker");
    classes.shows(200, &["Filtered by user worker", &BUSY.path()]).lacks(&[&SLOW.path()]);
}

#[test]
fn a_class_page_has_its_place_among_all_classes_and_no_rows_of_zeros() {
    let parts = ["#2", "25.0%", BUSY.sql, "--dsn", "rows examined", "shop", "worker", "10.0.0.7"];
    shop().get(&format!("{}?limit=1", BUSY.path())).shows(200, &parts).lacks(&["lock time"]);
}

#[test]
fn a_log_without_timings_is_shown_by_count() {
    let untimed = Running::new(site(&[Calls { millis: None, ..SLOW }]));
    untimed.get("/").shows(200, &["Calls per second", "100%"]).lacks(&["Query time", "p95"]);
    untimed.get(&SLOW.path()).shows(200, &[SLOW.sql]).lacks(&["Metrics", "p95"]);
}

#[test]
fn an_empty_report_says_what_to_do() {
    Running::new(site(&[])).get("/").shows(200, &["No queries", "slow_query_log"]);
    shop().get("/?user=nobody").shows(200, &["No query passes the filters"]);
}

#[test]
fn markup_in_logs_and_addresses_is_text() {
    let calls = Calls { sql: "SELECT `<mark>` FROM `<mark>`", user: "<mark>", ..SLOW };
    let server = Running::new(Site { title: "<mark>".into(), ..site(&[calls]) });
    for path in ["/", "/?group-by=user", "/?user=%3Cmark%3E", &calls.path()] {
        server.get(path).shows(200, &["&#60;mark&#62;"]).lacks(&["<mark"]);
    }
    server.get("/?limit=%3Cmark%3E").shows(400, &["&#60;mark&#62;"]).lacks(&["<mark"]);
}

#[test]
fn the_api_gives_the_report_with_parameters_over_the_defaults() {
    let selection = |options: &[(&str, &str)]| {
        let mut selection = Selection::default();
        options.iter().for_each(|(name, value)| selection.set(name, value).unwrap());
        selection
    };
    let site = site(&[SLOW, BUSY]);
    let digest = site.store.digest(&selection(&[("limit", "1"), ("order-by", "count")])).unwrap();
    let mut expected = Vec::new();
    write_json(&mut expected, &Report::new(digest)).unwrap();

    let defaults = selection(&[("limit", "1"), ("order-by", "p95")]);
    let server = Running::new(Site { selection: defaults, ..site });
    let reply = server.get("/api/v1/digest?order_by=count&format=json");
    assert!(reply.head.contains("content-type: application/json"));
    assert_eq!(reply.body, String::from_utf8(expected).unwrap());
}

#[test]
fn the_api_gives_the_cause_of_a_bad_request_as_json() {
    let shop = shop();
    for (request, status, cause) in [
        ("digest?limit=many", 400, "limit cannot be `many`"),
        ("digest?limit=%FF", 400, "limit cannot be"),
        ("digest?colour=red", 400, "no option `colour`"),
        ("digest?match=(", 400, "regular expression"),
        ("digest?order-by=joy", 400, "cannot order by `joy`"),
        ("digest?source=db9", 400, "no source `db9`"),
        ("digest?format=xml", 400, "format cannot be `xml`"),
        ("digests", 404, "nothing at /api/v1/digests"),
    ] {
        let reply = shop.get(&format!("/api/v1/{request}"));
        let body: Value = serde_json::from_str(&reply.body).unwrap();
        assert_eq!(reply.status, status, "{request}");
        assert!(body["cause"].as_str().unwrap().contains(cause), "{request}: {body}");
    }
}

#[test]
fn an_unknown_class_is_not_found() {
    let shop = shop();
    let filtered = format!("{}?user=worker", SLOW.path());
    for path in ["/classes/00000000000000ff", "/classes/first", &filtered] {
        shop.get(path).shows(404, &["there is no class", "Go to the overview"]);
    }
}

#[test]
fn only_loopback_names_are_answered() {
    let shop = shop();
    for host in ["localhost", "LOCALHOST:9", "127.0.0.1:9", "[::1]:9"] {
        shop.get_as(host, "/").shows(200, &["clients"]);
    }
    for host in ["", "example.com", "localhost.example.com", "127.0.0.1.example.com:9"] {
        shop.get_as(host, "/api/v1/digest").shows(403, &["loopback"]).lacks(&["clients"]);
    }
}

#[test]
fn every_response_has_the_content_security_policy() {
    let shop = shop();
    for path in ["/", "/missing", "/api/v1/digest", "/assets/copy.js"] {
        let head = shop.get(path).head;
        assert!(head.contains("content-security-policy: default-src 'none';"), "{path}: {head}");
        assert!(!head.contains("unsafe"), "{path}: {head}");
    }
}

#[tokio::test]
async fn binding_refuses_other_addresses_and_explains_a_busy_port() {
    let error = Server::bind("0.0.0.0:0".parse().unwrap(), site(&[])).await.err().unwrap();
    assert!(error.to_string().contains("loopback only"), "{error}");

    let taken = TcpListener::bind(ANY_PORT).unwrap();
    let address = taken.local_addr().unwrap();
    let error = Server::bind(address, site(&[])).await.err().unwrap();
    assert_eq!(error.to_string(), format!("cannot listen on {address}: the port is in use"));
    assert!(error.hint().unwrap().contains("--listen 127.0.0.1:0"));
}

#[test]
fn a_failed_connection_leaves_the_page_whole_and_the_dsn_hidden() {
    let database = TcpListener::bind(ANY_PORT).unwrap();
    let address = database.local_addr().unwrap().to_string();
    std::thread::spawn(move || database.incoming().for_each(drop));
    let adviser = adviser(&format!("mysql://auditor:hunter2@{address}/shop"));
    let page = Running::new(Site { adviser, ..site(&[SLOW]) }).get(&SLOW.path());
    page.shows(200, &[SLOW.sql, "The database server", "slowlens advise", "Metrics"]);
    page.lacks(&["auditor", "hunter2", &address]);
}

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn a_class_page_shows_advice_and_remembers_it() {
    for variable in ["SLOWLENS_TEST_MARIADB", "SLOWLENS_TEST_MYSQL"] {
        let dsn = std::env::var(variable).expect("run scripts/test");
        let port = format!("--port={}", dsn.rsplit(':').next().unwrap());
        let sql = |sql: &str| {
            let client =
                ["--no-defaults", "--host=127.0.0.1", &port, "--user=root", "--execute", sql];
            let output = Command::new("mariadb").args(client).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        };
        let rows: Vec<_> = (1..=5000).map(|id| format!("({id}, {id}, 'Client {id}')")).collect();
        sql("DROP DATABASE IF EXISTS web_advice; CREATE DATABASE web_advice;
             CREATE TABLE web_advice.clients (id int PRIMARY KEY, status int, name varchar(20))");
        for rows in rows.chunks(2500) {
            sql(&format!("INSERT INTO web_advice.clients VALUES {}", rows.join(",")));
        }
        sql("ANALYZE TABLE web_advice.clients");

        let calls = Calls { database: "web_advice", ..SLOW };
        let server = Running::new(Site { adviser: adviser(&dsn), ..site(&[calls]) });
        let page = server.get(&calls.path());
        let ddl = "ALTER TABLE `web_advice`.`clients` ADD INDEX `idx_status` (`status`)";
        page.shows(200, &["full scan", ddl, "rows read per call", ">ALL<"]);

        sql("DROP DATABASE web_advice");
        assert_eq!(server.get(&calls.path()).body, page.body);
    }
}

fn adviser(url: &str) -> Option<slowlens_mysql::Adviser> {
    Some(slowlens_mysql::Adviser::Server(Box::new(url.parse().unwrap()), Default::default()))
}
