//! Joins and subqueries get the indexes that make the server read few rows.

use crate::sandbox::{self, Sandbox, assert_note, sandboxes};

const SHOP: &str = "
    CREATE TABLE clients (id INT PRIMARY KEY, city INT, code VARCHAR(9), spent INT);
    INSERT INTO clients SELECT n, n % 991, n, 0 FROM numbers;
    CREATE TABLE orders (id INT PRIMARY KEY, client INT, placed INT, note VARCHAR(9));
    INSERT INTO orders SELECT n, 1 + n * 7 % 5000, n * 37 % 10007, n FROM numbers;
    CREATE TABLE items (id INT PRIMARY KEY, order_id INT, price INT);
    INSERT INTO items SELECT n, 1 + n * 3 % 10000, n % 50 FROM numbers;
    CREATE TABLE archive (id INT);
    ANALYZE TABLE clients, orders, items";

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn each_way_to_combine_tables_gets_its_columns() {
    let both = "clients(city) orders(client)";
    let cases = [
        ("SELECT * FROM clients c JOIN orders o ON o.client = c.id WHERE city = 5", both),
        ("SELECT * FROM orders o, clients c WHERE o.client = c.id AND c.id = 8", "orders(client)"),
        ("SELECT * FROM clients c LEFT JOIN orders o ON o.client = c.id WHERE city = 5", both),
        // The filter on the right table makes the join inner, and that table can then drive.
        (
            "SELECT * FROM clients c LEFT JOIN orders o ON o.client = c.id WHERE placed < 20",
            "orders(placed)",
        ),
        ("SELECT * FROM orders WHERE client IN (SELECT id FROM clients WHERE city = 5)", both),
        (
            "SELECT * FROM clients c WHERE city = 5
             AND NOT EXISTS (SELECT 1 FROM orders WHERE client = c.id)",
            both,
        ),
        (
            "SELECT id FROM clients WHERE city = 5 UNION SELECT id FROM orders WHERE client = 5",
            both,
        ),
        (
            "WITH d AS (SELECT id, city AS town FROM clients)
             SELECT * FROM d JOIN orders ON client = d.id WHERE town = 5",
            both,
        ),
        ("UPDATE clients c JOIN orders o ON o.client = c.id SET spent = 1 WHERE city = 5", both),
        ("DELETE o FROM clients c JOIN orders o ON o.client = c.id WHERE city = 5", both),
        (
            "UPDATE clients c SET spent = (SELECT COUNT(*) FROM orders WHERE client = c.id)
             WHERE id < 20",
            "orders(client)",
        ),
        ("INSERT INTO archive SELECT id FROM orders WHERE placed < 20", "orders(placed)"),
    ];
    for db in sandboxes("joins", SHOP).await {
        for (sql, expected) in cases {
            let advice = db.advise(&[sql]).await;
            let keys =
                advice.indexes.iter().map(|i| format!("{}({})", i.table, i.columns.join(" ")));
            let mut keys: Vec<_> = keys.collect();
            keys.sort();
            assert_eq!(keys.join(" "), expected, "{}\n{:#?}", db.url, advice.queries);
        }
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_chain_of_joins_reads_about_as_many_rows_as_was_estimated() {
    let sql = "SELECT COUNT(o.note) FROM clients c JOIN orders o ON o.client = c.id
               JOIN items i ON i.order_id = o.id WHERE c.city = 5";
    for mut db in sandboxes("chain", SHOP).await {
        let advice = db.advise(&[sql]).await;
        assert!(rows_read(&mut db, sql).await > 10_000);
        assert_eq!(db.apply(&advice).await.len(), 3, "{advice:#?}");
        db.run("ANALYZE TABLE clients, orders, items").await;
        let (read, estimated) = (rows_read(&mut db, sql).await, advice.indexes[0].rows_after);
        assert!(read < 100 && (20..100).contains(&estimated.unwrap()), "{read} {estimated:?}");
        assert!(advice.indexes.iter().all(|index| index.size_bytes > Some(100_000)));
        assert_eq!(db.advise(&[sql]).await.indexes, []);
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn a_join_that_converts_its_column_gets_no_index_on_it() {
    let sql = "SELECT * FROM orders o LEFT JOIN clients c ON c.code = o.client WHERE o.id < 9";
    for db in sandboxes("converted", SHOP).await {
        let advice = db.advise(&[sql]).await;
        assert_eq!(advice.indexes, []);
        assert_note(&advice.queries[0], "the join converts code");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn logged_writes_outweigh_a_rare_read() {
    for db in sandboxes("writes", SHOP).await {
        let mut inserts = db.query("INSERT INTO items VALUES (0, 1, 1)");
        inserts.calls = 100_000;
        let read = db.query("SELECT * FROM items WHERE order_id = 7");
        let advice = crate::sandbox::advise(&db.url, vec![read, inserts]).await;
        assert_eq!(advice.indexes, []);
        assert_note(&advice.queries[0], "its space and its writes");
    }
}

async fn rows_read(db: &mut Sandbox, sql: &str) -> i64 {
    let counters = "SELECT CAST(SUM(variable_value) AS UNSIGNED) FROM %.session_status
                    WHERE variable_name LIKE 'handler_read_%'";
    let is_mariadb = db.number("SELECT VERSION() LIKE '%MariaDB%'").await == 1;
    let schema = if is_mariadb { "information_schema." } else { "performance_schema." };
    db.run(&format!("{sql}; FLUSH STATUS; {sql}")).await;
    db.number(&counters.replace("%.", schema)).await
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_ordered_index_that_a_join_passes_over_gets_a_hint_and_no_rival() {
    let schema = "
        CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(20));
        INSERT INTO people SELECT n, n FROM numbers WHERE n <= 1500;
        CREATE TABLE tickets (id INT PRIMARY KEY, reporter INT, team INT, state INT, changed INT,
                              title VARCHAR(20), KEY (reporter), KEY recent (team, state, changed));
        INSERT INTO tickets SELECT n, n, n % 20 > 0, n % 21 > 0, n * 37 % 10007, n FROM numbers;
        ANALYZE TABLE people, tickets";
    let sql = "SELECT title, name FROM tickets JOIN people ON people.id = reporter
               WHERE team = 1 AND state = 1 ORDER BY changed DESC LIMIT 10";
    for db in sandboxes("passed_over", schema).await {
        let advice = db.advise(&[sql]).await;
        let query = &advice.queries[0];
        assert!(advice.indexes.is_empty(), "{:?}", advice.indexes);
        assert_eq!(query.plan[0].table.as_deref(), Some("people"));
        assert!(query.rewrites[0].sql.contains("FORCE INDEX (`recent`)"), "{query:?}");
    }
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn an_index_is_explained_by_the_values_of_the_sample_that_is_shown() {
    let schema = "
        CREATE TABLE tickets (id INT PRIMARY KEY, team INT, changed INT, title VARCHAR(20));
        INSERT INTO tickets SELECT n, IF(n > 4000, n, 1), n * 37 % 10007, n FROM numbers;
        ANALYZE TABLE tickets";
    let sql = |team| format!("SELECT * FROM tickets WHERE team = {team} ORDER BY changed LIMIT 5");
    for db in sandboxes("shown_sample", schema).await {
        let mut query = db.query(&sql(1));
        query.typical = vec![db.query(&sql(5000)).sample];
        let reason = &sandbox::advise(&db.url, vec![query]).await.indexes[0].reason;
        assert!(reason.contains("matches 4,000 of 10,000 rows"), "{reason}");
    }
}
