//! The pages and the API, over HTTP.

mod support;

use std::net::TcpListener;
use std::process::Command;

use serde_json::Value;
use slowlens_core::Selection;
use slowlens_report::{Report, write_json};
use slowlens_server::{Advising, Site};
use support::{ANY_PORT, BUSY, Calls, Running, SLOW, shop, site};

#[test]
fn the_overview_ranks_by_load_and_links_to_each_class() {
    let parts = [
        "09:00:00 to 09:01:30 UTC",
        "4s",
        "75.0%",
        "Find an index for SELECT clients",
        "Load over time",
        &SLOW.path(),
        "75.0%",
    ];
    shop().get("/").shows(200, &parts).shows(200, &[&SLOW.path(), &BUSY.path(), "25.0%"]);
}

#[test]
fn parameters_order_and_limit_the_ranking_and_stay_in_its_links() {
    let shop = shop();
    shop.get("/?order-by=count").shows(200, &["<table", &BUSY.path(), &SLOW.path()]);
    let parts = [
        "/api/v1/digest?limit=1",
        "/?limit=1&#38;order-by=count",
        "1 other class",
        "1 to 1 of 2",
        "/?limit=1&#38;offset=1",
    ];
    shop.get("/?limit=1").shows(200, &parts).part("<table", "</table>").lacks(&[&BUSY.path()]);
    for second in ["/?limit=1&offset=1", "/?search=ORDERS+id", "/?search=0002"] {
        shop.get(second)
            .part("<table", "</table>")
            .shows(200, &[">2<", &BUSY.path(), "25.0%"])
            .lacks(&[&SLOW.path()]);
    }
    shop.get("/?order-by=rows_examined:max").shows(200, &[">rows_examined:max<", ">10k<"]);
}

#[test]
fn a_group_links_to_its_classes() {
    let shop = shop();
    shop.get("/?group-by=user").shows(200, &["/?group-by=class&#38;user=worker"]);
    let classes = shop.get("/?group-by=class&user=worker");
    classes.shows(200, &["\"worker\" selected", &BUSY.path()]).lacks(&[&SLOW.path()]);
}

#[test]
fn a_class_page_has_its_place_among_all_classes_and_no_rows_of_zeros() {
    let parts = ["#2", "25.0%", BUSY.sql, "--dsn", "worker", "10.0.0.7", "shop", "rows examined"];
    shop().get(&format!("{}?limit=1", BUSY.path())).text().shows(200, &parts).lacks(&["lock time"]);
}

#[test]
fn a_log_without_timings_is_shown_by_count() {
    let untimed = Running::new(site(&[Calls { millis: None, ..SLOW }]));
    untimed.get("/").shows(200, &["Calls per second", "100%"]).lacks(&["Query time", "p95"]);
    untimed.get(&SLOW.path()).text().shows(200, &[SLOW.sql]).lacks(&["Metrics", "p95"]);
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
    let digest = support::stores(&[SLOW, BUSY])[0]
        .digest(&selection(&[("limit", "1"), ("order-by", "count")]))
        .unwrap();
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
        ("diff?window=long", 400, "window cannot be `long`"),
        ("diff?at=launch", 400, "`launch` is not a time"),
        ("diff?before-since=2026-01-01", 400, "where they part"),
        ("classes/00000000000000ff", 404, "there is no class"),
        ("advice", 404, "there is no advice"),
        ("advice/refresh", 405, "method not allowed"),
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
    for path in ["/classes/00000000000000ff", "/classes/first"] {
        shop.get(path).shows(404, &["there is no class", "Go to the overview"]);
    }
}

#[test]
fn a_failed_connection_leaves_the_page_whole_and_the_dsn_hidden() {
    let database = TcpListener::bind(ANY_PORT).unwrap();
    let address = database.local_addr().unwrap().to_string();
    std::thread::spawn(move || database.incoming().for_each(drop));
    let advising = adviser(&format!("mysql://auditor:hunter2@{address}/shop"));
    let page = Running::new(Site { advising, ..site(&[SLOW]) }).get(&SLOW.path());
    page.text().shows(200, &[SLOW.sql, "The database server", "slowlens advise", "Metrics"]);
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
        let server = Running::new(Site { advising: adviser(&dsn), ..site(&[calls]) });
        // The API waits for the advice, where a page would be sent without it.
        assert_eq!(server.get("/api/v1/advice").json()["queries"][0]["costly_step"], 0);
        let page = server.get(&calls.path());
        let ddl = "ALTER TABLE `web_advice`.`clients` ADD INDEX `idx_status` (`status`)";
        page.text().shows(
            200,
            &[
                "Full scan of clients",
                "costly step",
                "type ALL",
                ddl,
                "Rows read per call",
                "estimated",
                "name varchar(20)",
            ],
        );
        server.get("/").text().shows(200, &["Add an index on clients (status)", ddl]);

        sql("DROP DATABASE web_advice");
        assert_eq!(server.get(&calls.path()).body, page.body);
        server.send("POST /api/v1/advice/refresh", &[], "").shows(204, &[]);
        assert_eq!(server.get("/api/v1/advice").json()["indexes"], serde_json::json!([]));
    }
}

#[test]
fn reviews_and_annotations_are_written_and_show() {
    let (shop, review) = (shop(), format!("/api/v1{}/review", SLOW.path()));
    let version = || shop.get("/api/v1/status").json()["version"].clone();
    let first = version();
    shop.send(&format!("PUT {review}"), &[], r#"{"state": "ignored", "note": "<mark>"}"#)
        .shows(204, &[]);
    assert_ne!(version(), first);
    shop.get(&SLOW.path()).shows(200, &["Ignored on", "&#60;mark&#62;"]).lacks(&["<mark"]);
    shop.get("/?unreviewed=true").lacks(&[&SLOW.path()]);
    shop.send(&format!("DELETE {review}"), &[], "").shows(204, &[]);
    shop.send(&format!("DELETE {review}"), &[], "").shows(404, &["no review"]);
    for body in [r#"{"state": "fine"}"#, "{}", "{"] {
        shop.send(&format!("PUT {review}"), &[], body).shows(400, &["cause"]);
    }

    shop.send(
        "POST /api/v1/annotations",
        &[],
        r#"{"text": "<mark>", "at": "2026-01-15 09:00:25"}"#,
    )
    .shows(201, &["09:00:25Z"]);
    for path in ["/", "/compare"] {
        shop.get(path).shows(200, &["&#60;mark&#62;"]).lacks(&["<mark"]);
    }
    for query in [
        "",
        "at=%3Cmark%3E",
        "before-until=2026-01-15T09:00:25Z",
        "before-since=2026-01-01&since=2026-01-15T09:00:25Z",
    ] {
        assert_eq!(
            shop.get(&format!("/api/v1/diff?{query}")).json()["after"]["count"],
            7,
            "{query}"
        );
    }
    shop.get("/compare?at=2030-01-01").shows(200, &["Nothing to compare", "no events"]);
    shop.send("DELETE /api/v1/annotations/1", &[], "").shows(204, &[]);
    shop.get("/compare").shows(200, &["since the middle"]);
}

#[test]
fn the_api_is_as_its_description_says() {
    let schema =
        slowlens_advisor::Schema::parse(b"CREATE TABLE clients (id int PRIMARY KEY, status int)")
            .unwrap();
    let server = Running::new(Site {
        advising: Some(Advising::new(slowlens_mysql::Adviser::Dump(schema.into()), || None)),
        ..site(&[SLOW, BUSY])
    });
    let document = server.get("/api/v1/openapi.json").json();
    let paths = document["paths"].as_object().unwrap();
    let routed =
        include_str!("../src/routes.rs").split('"').filter(|text| text.starts_with("/api/"));
    assert_eq!(routed.filter(|path| !paths.contains_key(*path)).collect::<Vec<_>>(), [""; 0]);
    // That one needs a database, and is held to its schema where there is one.
    let offline = paths.iter().filter(|(path, _)| *path != "/api/v1/activity");
    for (path, read) in offline.filter_map(|(path, methods)| Some((path, methods.get("get")?))) {
        let mut schema = read["responses"]["200"]["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        let reply = server.get(&path.replace("{id}", "0000000000000001"));
        jsonschema::validate(&schema, &reply.shows(200, &[]).json()).unwrap();
    }
    let selection = &document["components"]["parameters"]["selection"]["schema"]["properties"];
    for name in selection.as_object().unwrap().keys() {
        server.get(&format!("/api/v1/digest?{name}=1")).lacks(&["there is no option"]);
    }
}

fn adviser(url: &str) -> Option<std::sync::Arc<Advising>> {
    let dsn = Box::new(url.parse().unwrap());
    let adviser = slowlens_mysql::Adviser::Server(dsn, Default::default());
    Some(Advising::new(adviser.clone(), move || Some(adviser.clone())))
}
