//! One view has one set of figures, on every page and in every export.

mod support;

use serde_json::json;
use slowlens_server::Site;
use support::{BUSY, Calls, Running, SLOW, shop, site};

fn started_with(options: &[(&str, &str)]) -> Running {
    let mut site = site(&[SLOW, BUSY]);
    options.iter().for_each(|(name, value)| site.selection.set(name, value).unwrap());
    Running::new(site)
}

#[test]
fn every_page_and_export_names_its_filters() {
    let shop = started_with(&[("database", "shop")]);
    let query = "user=worker&since=2026-01-15T09:00:10Z";
    let words = ["since 2026-01-15 09:00:10 UTC", "database shop", "user worker"];
    for path in ["/advice?", "/compare?", &format!("{}?", BUSY.path())] {
        shop.get(&format!("{path}{query}")).part("class=\"filters", "</p>").shows(200, &words);
    }
    for format in ["html", "markdown"] {
        shop.get(&format!("/api/v1/digest?format={format}&{query}")).shows(200, &words);
    }
}

#[test]
fn a_class_has_the_rank_and_the_load_of_its_row() {
    let shop = shop();
    let by_count = format!("{}?order-by=count", BUSY.path());
    shop.get("/?order-by=count").shows(200, &[&by_count]);
    shop.get(&by_count).text().shows(200, &["#1", "Ranked by count", "25.0%"]);

    shop.send(&format!("PUT /api/v1{}/review", SLOW.path()), &[], r#"{"state": "reviewed"}"#);
    let page = |calls: Calls| shop.get(&format!("{}?unreviewed=true", calls.path())).text();
    page(BUSY).shows(200, &["#1", "unreviewed ×", "Load100%"]);
    page(SLOW).shows(200, &["#1", "among all classes", "Load75.0%"]).lacks(&["unreviewed ×"]);
}

#[test]
fn what_to_do_first_is_the_same_however_the_rows_are_listed() {
    let shop = shop();
    let todos = |query: &str| {
        let markdown = shop.get(&format!("/api/v1/digest?format=markdown&{query}"));
        (
            shop.get(&format!("/?{query}")).part("What to do first", "</ol>").body,
            shop.get(&format!("/api/v1/overview?{query}")).json()["todos"].clone(),
            markdown.part("What to do", "\n\n|").body.lines().take(4).collect::<String>(),
        )
    };
    assert_eq!(todos("").1.as_array().unwrap().len(), 2);
    for query in ["order-by=count&limit=1", "search=orders"] {
        assert_eq!(todos(query), todos(""), "{query}");
    }
    let file = shop.get("/api/v1/digest?format=html&order-by=count&limit=1");
    file.shows(200, &["#class-0000000000000001", "id=\"class-0000000000000001"]);
}

#[test]
fn a_sample_is_of_the_view_or_is_called_an_example() {
    let slower = Calls { count: 1, millis: Some(9000), ..BUSY };
    let shop = Running::new(site(&[Calls { count: 60, ..BUSY }, slower]));
    shop.get(&BUSY.path()).text().shows(200, &["Slowest sample", "9s", "USE `shop`;\n", "id = 7;"]);
    let mut kinds = std::collections::BTreeSet::new();
    for minute in 1..10 {
        let query = format!("since=2026-01-15T09:0{minute}:00Z&until=2026-01-15T09:0{minute}:59Z");
        let class = &shop.get(&format!("/api/v1/digest?{query}")).json()["classes"][0];
        let page = shop.get(&format!("{}?{query}", BUSY.path())).text();
        page.lacks(&["9s ·"]);
        if let Some(time) = class["sample"]["time"].as_str() {
            assert!(time.starts_with(&format!("2026-01-15T09:0{minute}")), "{time}");
            page.shows(200, &["Slowest sample", "100ms"]);
        } else {
            assert_eq!(
                class["example"],
                json!({"sql": BUSY.sql, "database": "shop", "truncated": false})
            );
            page.shows(200, &["An example from outside this view", BUSY.sql]);
        }
        kinds.insert(class["sample"].is_null());
    }
    assert_eq!(kinds.len(), 2, "some minutes have a kept call, and some have none");
}

#[test]
fn a_class_with_no_call_in_view_has_a_page_that_says_so() {
    let page = shop().get(&format!("{}?since=2026-01-15T09:01:00Z", SLOW.path()));
    page.text()
        .shows(200, &["SELECT clients", "since 2026", "No calls in this view", "3 calls in all"]);
}

#[test]
fn a_table_leads_to_its_own_classes() {
    let join = Calls {
        id: 3,
        sql: "SELECT * FROM a JOIN b JOIN c JOIN shop.orders",
        database: "blog",
        ..SLOW
    };
    let shop =
        Running::new(site(&[SLOW, BUSY, Calls { database: "blog", count: 4, ..BUSY }, join]));
    shop.get("/?group-by=table").shows(200, &["table=shop.orders", "more than the total"]);
    let tables = shop.get("/api/v1/digest?group-by=table").json();
    for row in tables["classes"].as_array().unwrap() {
        let path = format!("/api/v1/digest?table={}", row["fingerprint"].as_str().unwrap());
        assert_eq!(shop.get(&path).json()["summary"]["metrics"], row["metrics"], "{path}");
    }
    for (table, events) in [("shop.orders", 13), ("orders", 17), (".orders", 0)] {
        assert_eq!(
            shop.get(&format!("/api/v1/digest?table={table}")).json()["summary"]["events"],
            events
        );
    }
    let none = shop.get("/api/v1/digest?group-by=table&limit=0").json();
    assert_eq!((&none["other"]["count"], &none["other"]["load"]), (&json!(20), &json!(1.0)));
}

#[test]
fn the_csv_has_the_findings_of_the_page() {
    let dump = b"CREATE TABLE clients (id int PRIMARY KEY, status int)";
    let adviser =
        slowlens_mysql::Adviser::Dump(slowlens_advisor::Schema::parse(dump).unwrap().into());
    let advising = Some(slowlens_server::Advising::new(adviser, || None));
    let shop = Running::new(Site { advising, ..site(&[SLOW]) });
    shop.get("/api/v1/digest?format=csv").shows(200, &[",full scan,"]);
    shop.get("/").shows(200, &[">full scan<"]);
}

#[test]
fn a_time_is_taken_as_it_is_typed_or_refused_beside_its_field() {
    let shop = shop();
    for since in ["09:01", "9:01+UTC", "2026-01-15+09:01+UTC", "2026-01-15+09:01+"] {
        let query = format!("since={since}&timezone=UTC");
        shop.get(&format!("/?{query}")).shows(200, &["value=\"2026-01-15 09:01:00\""]);
        assert_eq!(shop.get(&format!("/api/v1/digest?{query}")).json()["summary"]["events"], 4);
    }
    assert_eq!(shop.get("/api/v1/diff?at=09:01+UTC").json()["after"]["count"], 4);
    for (path, name, cause) in [
        ("/?since=soon", "since", "cannot be `soon`"),
        ("/?since=09:30&until=09:10", "until", "must be earlier"),
        ("/compare?at=soon", "at", "is not a time"),
        ("/compare?before-until=soon", "before-until", "cannot be `soon`"),
    ] {
        let field = shop.get(path).part(&format!("class=\"field\" data-key=\"{name}\""), "</div>");
        field.shows(200, &["aria-invalid", "Not applied", cause]);
    }
    assert_eq!(shop.get("/api/v1/digest?until=soon").json()["parameter"], "until");
}

#[test]
fn a_filter_from_the_command_line_is_shown_and_can_be_lifted() {
    let since = ("since", "2026-01-15T09:00:10Z");
    let shop = started_with(&[("user", "web"), ("match", "clients"), since]);
    shop.get("/")
        .shows(200, &["\"web\" selected", "2026-01-15 09:00:10", "/?match=\"", "match clients"]);
    let events =
        |query| shop.get(&format!("/api/v1/digest?{query}")).json()["summary"]["events"].clone();
    assert_eq!(["", "since=", "since=&user=&match="].map(events), [2, 3, 13]);
}

#[test]
fn a_log_without_timings_says_so_on_every_page() {
    let untimed = Running::new(site(&[Calls { millis: None, ..BUSY }]));
    for path in ["/", "/advice", "/compare", &BUSY.path()] {
        untimed.get(path).shows(200, &["has no timings"]);
    }
}
