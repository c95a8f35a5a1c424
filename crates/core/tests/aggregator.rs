use slowlens_core::{
    Aggregator, ClassId, Client, Digest, Event, Metric, Origin, Selection, Sink, UnixMicros,
};

/// SQL, database, user, start in seconds, and query time.
type Row<'a> = (&'a str, &'a str, &'a str, i64, u64);

const EVENTS: [Row<'_>; 6] = [
    ("select a from t", "shop", "app", 130, 50),
    ("select a from t", "crm", "app", 100, 50),
    ("select b from t join u", "shop", "bi", 110, 70),
    ("commit", "shop", "app", 120, 1),
    ("commit", "", "app", 140, 1),
    ("commit", "shop", "", 150, 1),
];

fn add(aggregator: &mut Aggregator, (sql, database, user, seconds, nanos): Row<'_>) {
    let [database, user] =
        [database, user].map(|name| Some(name.as_bytes()).filter(|name| !name.is_empty()));
    aggregator.event(&Event {
        class: ClassId::of(sql.as_bytes()),
        fingerprint: sql.as_bytes(),
        sql: sql.as_bytes(),
        truncated: false,
        start: Some(UnixMicros::from_seconds(seconds)),
        client: Client { database, user, ..Client::default() },
        metrics: &[(Metric::QUERY_TIME, nanos)],
        origin: Origin::default(),
    });
}

fn digest(options: &[(&str, &str)]) -> Digest {
    let mut selection = Selection::default();
    options.iter().for_each(|(name, value)| selection.set(name, value).unwrap());
    let mut aggregator = Aggregator::new(&selection);
    EVENTS.into_iter().for_each(|row| add(&mut aggregator, row));
    aggregator.finish(Vec::new()).unwrap()
}

/// `expected` lists each row as its name and count, then the count of the others.
#[track_caller]
fn check(options: &[(&str, &str)], expected: &str) {
    let digest = digest(options);
    let rows = digest.rows.iter().map(|row| format!("{}={}", row.name, row.figures.stats.count));
    let other = digest.other.iter().map(|other| format!("other={}", other.figures.stats.count));
    assert_eq!(rows.chain(other).collect::<Vec<_>>().join(", "), expected);
}

#[test]
fn order_and_limit() {
    check(&[], "select a from t=2, select b from t join u=1, commit=3");
    check(&[("order-by", "count"), ("limit", "1")], "commit=3, other=3");
    check(&[("order_by", "Query_time:max"), ("limit", "1")], "select b from t join u=1, other=5");
    check(&[("limit", "57%")], "select a from t=2, other=4");
    check(&[("limit", "58%")], "select a from t=2, select b from t join u=1, other=3");
    check(&[("limit", "0")], "other=6");
}

#[test]
fn filters() {
    check(&[("database", "crm")], "select a from t=1");
    check(&[("user", "bi,nobody"), ("database", "shop")], "select b from t join u=1");
    check(&[("match", "^COMMIT")], "commit=3");
    check(
        &[("since", "1970-01-01T00:02:00Z"), ("until", "1970-01-01T00:02:20Z")],
        "select a from t=1, commit=1",
    );
    check(&[("since", "1970-01-01 01:02:30"), ("timezone", "+01:00")], "commit=1");
    check(&[("since", "2h")], "");
}

#[test]
fn groupings() {
    check(&[("group-by", "user")], "app=4, bi=1, (none)=1");
    check(&[("group-by", "database")], "shop=4, crm=1, (none)=1");
    check(&[("group-by", "table")], "shop.t=2, shop.u=1, crm.t=1, (none)=3");
    assert_eq!(digest(&[("group-by", "user")]).classes, 3);
}

#[test]
fn the_sample_is_the_earliest_of_the_slowest() {
    let row = digest(&[]).rows.remove(0);
    assert_eq!(row.sample.unwrap().database.as_deref(), Some("crm"));
    assert_eq!(row.tables, ["crm.t", "shop.t"]);
}

#[test]
fn past_the_cap_totals_stay_exact_and_heavy_classes_stay() {
    let mut aggregator = Aggregator::new(&Selection::default());
    add(&mut aggregator, ("returns", "", "", 0, 1));
    for number in 0..120_000 {
        add(&mut aggregator, (&format!("once {number}"), "", "", number, 2));
        if number % 1000 == 0 {
            add(&mut aggregator, ("heavy", "", "", number, 1000));
        }
    }
    add(&mut aggregator, ("returns", "", "", 0, 500));
    let digest = aggregator.finish(Vec::new()).unwrap();

    let top: Vec<_> = digest.rows[..2]
        .iter()
        .map(|row| (&*row.name, row.figures.stats.count, row.partial))
        .collect();
    assert_eq!(top, [("heavy", 120, false), ("returns", 1, true)]);
    assert_eq!(
        (digest.total.stats.count, digest.total.stats.query_nanos()),
        (120_122, Some(360_501))
    );
    assert_eq!(
        digest
            .total
            .timeline
            .along(digest.axis.unwrap())
            .iter()
            .map(|point| point.count)
            .sum::<u64>(),
        120_122
    );
    assert_eq!(digest.other.unwrap().figures.stats.count, 120_122 - 121 - 18);
    assert_eq!(digest.notices[0].kind, "class_cap");
}

#[test]
fn shards_add_up_to_the_same_digest_however_late_they_are_worked_on() {
    let digest = |threads: usize| {
        let mut selection = Selection::default();
        selection.set("limit", "all").unwrap();
        let mut aggregator = Aggregator::new(&selection);
        // The steps of time grow, and the cap folds classes away, some of which come back.
        for at in 0..130_000_usize {
            let sql = format!("select {}", if at % 3 == 0 { at % 1500 } else { at % 90_001 });
            let user = ["app", "bi", ""][at % 7 % 3];
            add(&mut aggregator, (&sql, "shop", user, at as i64, at as u64 * 7919 % 10_000));
            if threads > 0 && at % 97 == 0 {
                let shard = aggregator.shard(at % threads).unwrap();
                if at % 2 == 0 {
                    shard.add_up();
                }
            }
        }
        aggregator.finish(Vec::new()).unwrap()
    };
    let alone = digest(0);
    assert_eq!(alone.total.stats.count, 130_000);
    assert!(alone.rows.iter().any(|row| row.partial));
    assert!(alone == digest(5));
}
