//! Whatever a rule writes returns what its original does, on random small tables that are rich in
//! NULLs, duplicates, ties and values that only a collation tells apart.
//!
//! A template stands for every choice among its `{a|b}`. Many of them are traps, on which a rule must
//! not fire, or must fire in another way.

use slowlens_advisor::{DumpSource, Inquiry, Query, Schema, all_rewrites};

use crate::sandbox::{Sandbox, all_sandboxes};

const SEEDS: std::ops::Range<u32> = 0..8;

const TABLES: &str = "
    CREATE TABLE people (id INT PRIMARY KEY, org INT, name VARCHAR(9) COLLATE utf8mb4_general_ci,
        tag VARCHAR(9) COLLATE utf8mb4_bin, UNIQUE KEY (tag));
    CREATE TABLE tickets (id INT PRIMARY KEY, owner INT, author INT NOT NULL, due INT,
        opened INT NOT NULL, state ENUM('open', 'done', 'late') NOT NULL,
        title VARCHAR(9) COLLATE utf8mb4_general_ci, mark INT, KEY (owner), KEY (opened));
    CREATE TABLE replies (id INT PRIMARY KEY, ticket INT, author INT, minutes INT,
        word VARCHAR(9) COLLATE utf8mb4_bin, KEY (ticket));
    CREATE TABLE views (ticket INT NOT NULL, person INT)";

fn rows(seed: u32) -> String {
    let draw =
        |column: &str, values: u32| format!("CRC32(CONCAT({seed}, '{column}', n * n)) % {values}");
    let nullable = |column, values| format!("NULLIF({}, 0)", draw(column, values));
    let word = |column| format!("ELT({}, 'a', 'A', 'b', '1', '01')", draw(column, 6));
    let fill = |table, rows: u32, columns: &[String]| {
        let columns = columns.join(", ");
        format!(
            "DELETE FROM {table}; INSERT IGNORE INTO {table} SELECT {columns} FROM numbers WHERE n <= {rows};"
        )
    };
    let id = || "n".to_owned();
    let state = format!("1 + {}", draw("state", 3));
    let ticket = [nullable("owner", 4), draw("author", 5), nullable("due", 3), draw("opened", 4)];
    [
        fill("people", 7, &[id(), nullable("org", 3), word("name"), word("tag")]),
        fill("tickets", 14, &[&[id()], &ticket[..], &[state, word("title"), "0".into()]].concat()),
        fill(
            "replies",
            5 * (seed % 4),
            &[id(), nullable("ticket", 9), nullable("by", 5), nullable("minutes", 4), word("word")],
        ),
        fill("views", 12, &[draw("seen", 9), nullable("person", 3)]),
    ]
    .concat()
}

/// By rule. Each template must give a rewrite for one of its choices at least.
const TEMPLATES: &[&str] = &[
    // free_columns
    "SELECT id FROM tickets WHERE {owner + 1|2 * owner|owner / 2|IFNULL(owner, 0)|COALESCE(owner, 2)} {= 2|< 2|IN (0, 1)}",
    "SELECT id FROM people WHERE {LOWER(name)|LOWER(tag)|LEFT(tag, 1)|IFNULL(tag, 'a')} {= 'a'|IN ('0', 'A')}",
    // remove_hint
    "SELECT id FROM tickets {FORCE|IGNORE} INDEX (owner){| }WHERE opened = 1",
    // not_in_to_not_exists
    "SELECT id FROM tickets WHERE {id|owner|author} NOT IN (SELECT {id|ticket} FROM replies
        {|WHERE ticket IS NOT NULL|WHERE ticket > 1 OR minutes = 1|WHERE ticket <=> NULL})",
    "SELECT id FROM tickets WHERE NOT (tickets.id IN (SELECT tickets.author FROM tickets WHERE due = 1))",
    "SELECT t.id FROM tickets t LEFT JOIN people p ON p.id = t.owner + 5
        WHERE {p|t}.id NOT IN (SELECT r.id FROM views v {LEFT|} JOIN replies r ON r.id = v.person)",
    "DELETE FROM tickets WHERE id NOT IN (SELECT ticket FROM views WHERE person = 1)",
    // count_to_exists
    "SELECT COUNT({*|id|due|DISTINCT opened}) {> 0|= 0|>= 1|> 1|> 0 + 3}{| AS found} FROM tickets WHERE owner = 2",
    "SELECT CASE WHEN COUNT(t.id) > 0 THEN 'y' ELSE {'n'|MAX(due)} END FROM tickets t WHERE opened = 3{| GROUP BY due}",
    "SELECT id FROM tickets t WHERE {|1 + |0 < }(SELECT COUNT({*|minutes}) FROM replies WHERE ticket = t.id){ <> 0| < 1|}",
    "SELECT id, (SELECT COUNT(*) FROM replies WHERE ticket = t.id) > 0{| answered} FROM tickets t",
    // unwrap_count
    "SELECT COUNT(*){| AS n} FROM (SELECT {|DISTINCT} {t.*|t.id, r.author|t.owner} FROM tickets t
        {LEFT|} JOIN replies r ON r.ticket = t.id WHERE t.opened > 0) x",
    "SELECT COUNT(*) FROM (SELECT t.id, COUNT(r.id) AS n FROM tickets t LEFT JOIN replies r ON r.ticket = t.id
        {GROUP BY 1|GROUP BY t.id, r.author|GROUP BY t.id HAVING n > 0|GROUP BY t.id ORDER BY 1 LIMIT 3|}) x",
    // remove_left_join
    "SELECT {COUNT(*)|COUNT(DISTINCT t.id)|t.id|DISTINCT t.owner|*|MAX(t.due), SUM(t.due)} FROM tickets t LEFT JOIN
        {people p ON p.id = t.owner|people p ON p.org = t.owner|people p ON p.tag = t.title
        |people p ON p.tag = t.owner|people p ON p.id = t.owner OR p.id = t.due} WHERE t.opened > 0",
    "SELECT t.id{|, q.name} FROM tickets t LEFT JOIN people p ON p.id = t.owner LEFT JOIN people q ON q.id = p.org
        LEFT JOIN (SELECT ticket, COUNT(*) AS n FROM replies GROUP BY ticket{|, author}) x ON x.ticket = t.id",
    // remove_distinct
    "SELECT DISTINCT {t.id, p.name|t.*|p.id|t.owner, p.tag} FROM tickets t {LEFT|} JOIN people p ON {p.id|p.org} = t.owner",
    "SELECT {t.id|COUNT(DISTINCT t.id)|COUNT(DISTINCT p.id)} FROM tickets t, people p WHERE {p.id|p.org} = t.author{| GROUP BY t.id}",
    // latest_by_window
    "SELECT id FROM (SELECT id, {RANK|ROW_NUMBER}() OVER (PARTITION BY {owner|author, title} ORDER BY
        {id DESC|opened DESC, id|due, id DESC}) AS place FROM tickets{| WHERE mark = 0 AND opened < 3}) x WHERE place {= 1|= 2}",
    "WITH ranked AS (SELECT t.*, DENSE_RANK() OVER (PARTITION BY t.owner ORDER BY t.{due|opened} {DESC|ASC}) rk FROM tickets t)
        SELECT a.* FROM ranked a {|JOIN ranked b ON b.id = a.author} WHERE a.rk = 1 AND a.author > 0",
    // latest_by_self_join
    "SELECT * FROM tickets t WHERE t.{due|opened} = (SELECT {MAX|MIN}(u.due) FROM tickets u WHERE u.owner = t.owner
        {|AND u.author > 1|AND u.id <> t.id}){| AND t.owner > 1| AND t.author < 3}",
    "SELECT t.id FROM tickets t LEFT JOIN tickets u ON u.{author = t.author|owner = t.owner} AND
        {u.opened > t.opened|t.opened > u.opened|t.due < u.due|u.opened >= t.opened}{| AND u.due = 1}
        WHERE u.{id|title} IS NULL{| AND t.due = 1}",
    "SELECT id FROM tickets t WHERE NOT EXISTS (SELECT 1 FROM tickets u WHERE u.author = t.author AND u.{id > t.id|due > t.due})",
    // in_to_join
    "SELECT * FROM people WHERE {id|org} IN (SELECT owner FROM tickets WHERE due = 1 UNION{| ALL} SELECT author FROM replies)",
    "SELECT id FROM people WHERE {name|tag} IN (SELECT {title FROM tickets GROUP BY title|word FROM replies GROUP BY word
        |opened FROM tickets GROUP BY 1})",
    "SELECT t.id FROM tickets t WHERE t.id IN (SELECT MAX(id) FROM tickets GROUP BY owner{| HAVING COUNT(*) > 3}) AND due = 1",
    "UPDATE tickets SET {mark = mark + 1|due = 7, mark = due} WHERE {id|owner} IN (SELECT ticket FROM replies WHERE minutes > 1){| ORDER BY id LIMIT 1}",
    "DELETE FROM tickets WHERE EXISTS (SELECT 1 FROM replies r WHERE r.ticket = tickets.id{| AND r.minutes > 1| AND r.author = tickets.author})",
    // derived_to_subquery
    "SELECT t.id, {x.n|COALESCE(x.n, 0)|x.n + x.m AS sum, x.ticket} FROM tickets t {LEFT|} JOIN
        (SELECT ticket, {SUM(minutes)|COUNT(*)} AS n, MAX(author) AS m FROM replies {|WHERE author > 1} GROUP BY ticket{|, word}) x
        ON x.ticket = t.id{| WHERE t.due = 1}",
    // page_first
    "SELECT {*|t.title, p.name} FROM tickets t {LEFT|} JOIN people p ON {p.id|p.org} = t.owner{| WHERE p.org = 1 OR t.due = 1}
        ORDER BY t.opened DESC, t.id, p.id LIMIT 100, 3",
    "SELECT * FROM numbers WHERE n % 7 > 1 ORDER BY n % 5 DESC, n LIMIT 5 OFFSET 120",
    "SELECT t.id, COUNT(r.id) AS n, SUM(r.minutes) FROM tickets t {LEFT|} JOIN replies r ON r.ticket = t.id
        {|WHERE t.due = 1|WHERE r.minutes > 1|WHERE r.id IS NULL} GROUP BY t.id ORDER BY {t.opened DESC|n|MAX(r.author)}, t.id LIMIT {3|2, 3}",
    // join_to_exists, keep_exists
    "SELECT DISTINCT {t.*|t.owner, t.id, r.author} FROM tickets t {LEFT|} JOIN replies r ON r.ticket = t.id
        {|WHERE r.minutes > 1} ORDER BY t.id{| LIMIT 30}",
    // or_to_union
    "SELECT {id, state, opened|opened, state|DISTINCT state, opened|*} FROM tickets WHERE (owner = 1 OR due = 1 OR author = 2) AND mark = 0
        {|ORDER BY opened DESC, state LIMIT 50|ORDER BY state, opened, id LIMIT 2, 3|ORDER BY opened, id DESC LIMIT 4}",
    "SELECT {t.id, p.id|t.id|COUNT(*), SUM(t.due)} FROM tickets t {LEFT|} JOIN people p ON {p.id|p.org} = t.owner
        WHERE p.name = 'a' OR t.due = 2",
    "SELECT id AS opened, opened AS id FROM tickets WHERE owner = 1 OR id IN (SELECT ticket FROM views) ORDER BY id, opened LIMIT 4",
    "SELECT ticket FROM views WHERE ticket = 3 OR person = 1",
    "{UPDATE tickets SET mark = mark + 1|DELETE FROM tickets} WHERE owner = 1 OR id IN (SELECT ticket FROM replies)",
    // limit_into_union
    "SELECT {id|owner AS id}, {due|opened} AS d FROM tickets UNION{| ALL} SELECT {id|author}, minutes FROM replies ORDER BY {d DESC|2}, id LIMIT {3|2, 2}",
    "(SELECT title, id FROM tickets) UNION ALL (SELECT {name, id FROM people|word, id FROM replies|state, id FROM tickets}) ORDER BY title, id LIMIT 3",
    "SELECT * FROM (SELECT * FROM views WHERE person = 1 UNION ALL SELECT * FROM views) x {|WHERE person = 2} ORDER BY x.ticket, person LIMIT 4",
];

fn choices(template: &str) -> Vec<String> {
    let Some((start, rest)) = template.split_once('{') else { return vec![template.into()] };
    let (options, end) = rest.split_once('}').unwrap();
    let ends = choices(end);
    options
        .split('|')
        .flat_map(|option| ends.iter().map(move |end| format!("{start}{option}{end}")))
        .collect()
}

/// From a dump, and a log that shows many rows: the tables themselves are too small to gain.
fn rewrites(db: &Sandbox, sql: &str) -> Vec<String> {
    let dump = format!(
        "-- Server version 10.11.0-MariaDB\nCREATE TABLE numbers (n INT PRIMARY KEY); {TABLES}"
    );
    let schema = Schema::parse(dump.as_bytes()).unwrap();
    let query = Query { rows_examined: Some(1e6), ..db.query(sql) };
    let (mut source, evidence) = DumpSource::open(&schema, std::slice::from_ref(&query));
    all_rewrites(&mut Inquiry::new(evidence, Some(&mut source)), &query)
}

#[tokio::test]
#[ignore = "needs live servers: run scripts/test"]
async fn every_rule_keeps_the_result() {
    let mut servers = all_sandboxes("rules", &format!("SET sql_mode = ''; {TABLES}")).await;
    let (mut cases, mut faults) = (Vec::new(), Vec::new());
    for template in TEMPLATES {
        let before = cases.len();
        let each = choices(template).into_iter().map(|sql| (rewrites(&servers[0], &sql), sql));
        cases.extend(each.filter(|(rewrites, _)| !rewrites.is_empty()));
        faults.extend((cases.len() == before).then(|| format!("no rule fires: {template}")));
    }
    for db in &mut servers {
        let has_windows = db.number("SELECT VERSION() NOT LIKE '5.7.%'").await == 1;
        let cases = cases.iter().filter(|(_, sql)| has_windows || !sql.contains(" OVER ("));
        for seed in SEEDS {
            db.run(&rows(seed)).await;
            for (rewrites, sql) in cases.clone() {
                let statements: Vec<&str> =
                    [sql].into_iter().chain(rewrites).map(String::as_str).collect();
                let results = db.results(&statements, "SELECT * FROM tickets").await;
                let wrong =
                    statements.iter().zip(&results).filter(|(_, found)| **found != results[0]);
                faults.extend(wrong.map(|(rewrite, found)| {
                    format!("{sql}\n=> {rewrite}\n{:?}\n{found:?}", results[0])
                }));
            }
            assert!(faults.is_empty(), "{}, seed {seed}:\n{}", db.url, faults.join("\n\n"));
        }
    }
}
