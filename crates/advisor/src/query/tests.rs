use super::*;
use crate::sql::span::text;
use crate::sql::vet_sql;
use crate::{Column, ColumnKind, SqlMode, Table};

/// Every table has the integer columns `id`, `a` and `b`.
fn model(sql: &str) -> Result<QueryModel, Unreadable> {
    let column = |name: &str| Column {
        name: name.into(),
        kind: ColumnKind::Integer,
        data_type: "int".into(),
        unsigned: false,
        nullable: true,
        collation: None,
    };
    let table = |name: &str| Table {
        name: name.into(),
        columns: ["id", "a", "b"].map(column).into(),
        ..Table::default()
    };
    let statement = vet_sql(sql, SqlMode::default()).unwrap();
    let tables =
        statement.tables().into_iter().map(|name| (name.clone(), table(&name.table).into()));
    QueryModel::of(&statement, &tables.collect::<Vec<_>>())
}

/// Each table with its conditions, a link as its column and `?`, and `*` for an outer join.
#[track_caller]
fn check(sql: &str, expected: &str) {
    let model = model(sql).unwrap();
    let shown = model.reads().map(|(node, read)| {
        let conditions = read.given(Nodes::MAX).positions().map(|at| &read.conditions[at]);
        let conditions = conditions.map(|condition| match condition.joins {
            Some(column) => format!("{}?", read.table.columns[column].name),
            None => condition.sql.replace('`', ""),
        });
        let optional = if model.nodes[node].optional { "*" } else { "" };
        format!("{}{optional}({})", read.alias, conditions.collect::<Vec<_>>().join(", "))
    });
    assert_eq!(shown.collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn each_way_to_write_a_join_gives_the_same_links() {
    for from in ["t JOIN u ON t.a = u.a", "t JOIN u USING (a)", "t, u WHERE (u.a = t.a)"] {
        check(&format!("SELECT 1 FROM {from}"), "t(a?) u(a?)");
    }
    check("SELECT 1 FROM t x JOIN (u, v) ON x.a = u.a AND v.b > 1", "x(a?) u(a?) v(b > 1)");
}

#[test]
fn constants_cross_join_equalities() {
    check(
        "SELECT 1 FROM t JOIN u ON u.a = t.id JOIN v ON v.b = u.a WHERE t.id = 5",
        "t(id = 5) u(a = 5) v(b = 5)",
    );
}

#[test]
fn an_outer_join_filters_one_side_unless_nulls_are_rejected() {
    let join = "SELECT 1 FROM t LEFT JOIN u ON u.a = t.id AND t.b = 1 AND u.b = 2";
    check(&format!("{join} WHERE u.id IS NULL"), "t() u*(a?, b = 2)");
    check(&format!("{join} WHERE u.id > 3"), "t(id?, b = 1) u(a?, b = 2, id > 3)");
    check("SELECT 1 FROM t RIGHT JOIN u ON u.a = t.id", "t*(id?) u()");
}

#[test]
fn subqueries_are_linked_to_the_rows_around_them() {
    check("SELECT 1 FROM t WHERE a IN (SELECT id FROM u WHERE b = 1)", "t(a?) u(b = 1, id?)");
    check("SELECT 1 FROM t WHERE EXISTS (SELECT 1 FROM u WHERE a = t.id)", "t(id?) u(a?)");
    check("SELECT 1 FROM t WHERE NOT EXISTS (SELECT 1 FROM u WHERE a = t.id)", "t() u(a?)");
    check("SELECT (SELECT MAX(b) FROM u WHERE a = t.id) FROM t", "t() u(a?)");
    check("SELECT 1 FROM t WHERE a = (SELECT MAX(b) FROM u)", "t(a?) u()");
}

#[test]
fn conditions_reach_into_merged_tables_only() {
    check("SELECT 1 FROM (SELECT a AS x FROM t) d WHERE x = 1", "t(a = 1)");
    check("WITH c (x) AS (SELECT a FROM t) SELECT 1 FROM c WHERE c.x = 1", "t(a = 1)");
    check("SELECT 1 FROM (SELECT a FROM t LIMIT 5) d WHERE a = 1", "t()");
    check("SELECT a FROM t WHERE a = 1 UNION SELECT a FROM t WHERE b = 2", "t(a = 1) t(b = 2)");
    check(
        "WITH RECURSIVE r AS (SELECT id FROM t WHERE b = 1 UNION ALL
         SELECT t.id FROM t JOIN r ON t.a = r.id) SELECT * FROM r",
        "t(b = 1) t(a?)",
    );
}

#[test]
fn values_reach_a_probe_as_they_were_logged() {
    let filter = r#"a IN('it\'s', "1", x'0F', 0x1F, BINARY 'b', 'c' 'd', '0')"#;
    check(&format!("SELECT * FROM t WHERE {filter}"), &format!("t({filter})"));
}

#[test]
fn each_kind_of_expression_knows_its_span() {
    for condition in [
        "NOT - a = ALL (SELECT 1)",
        "CAST((a) AS DATE) /* c */ IS NOT NULL",
        "TRIM(LEADING 'x' FROM t.a) NOT LIKE 'b' 'c' ESCAPE '!'",
        "CASE WHEN a THEN 1 END BETWEEN DATE '2020-01-01' AND CURRENT_DATE - INTERVAL 1 DAY",
        "NOT EXISTS (WITH c AS (SELECT 1) SELECT * FROM c)",
        "(a, b) NOT IN ((SELECT 1, 2) UNION SELECT 3, 4)",
        "EXTRACT(YEAR FROM a) = _utf8mb4'1' COLLATE utf8mb4_bin",
        "a->>'$.b' REGEXP CONVERT(b USING utf8)",
    ] {
        let model = model(&format!("UPDATE t SET a = 1 WHERE b AND ({condition}) LIMIT 1"))
            .expect(condition);
        assert_eq!(text(&model.selects[&0].conjuncts[1].span), condition);
    }
}

#[test]
fn no_size_of_statement_overflows_the_stack_or_runs_without_end() {
    let filtered = |filter: String| model(&format!("SELECT * FROM t WHERE {filter}"));
    let sum = |terms| format!("a = 1{}", " + 1".repeat(terms));
    let deep = filtered(sum(2990)).unwrap();
    assert!(deep.alone().is_some_and(|read| read.fixes(1, read.filter)));
    assert_eq!(filtered("NOT ".repeat(2990) + "a").unwrap_err(), Unreadable::Syntax);
    for filter in [sum(200_000), "a = 1 AND ".repeat(99) + "a"] {
        assert_eq!(filtered(filter).unwrap_err(), Unreadable::TooLarge);
    }
    let doubling = (1..40).map(|n| format!(", c{n} AS (SELECT 1 FROM c{0} x, c{0} y)", n - 1));
    let sql =
        format!("WITH c0 AS (SELECT 1 FROM t){} SELECT 1 FROM c39", doubling.collect::<String>());
    assert_eq!(model(&sql).unwrap_err(), Unreadable::TooLarge);
}
