use super::*;
use crate::output::ddl::part_list;
use crate::{ColumnKind, Engine, Product};

const DUMP: &str =
    "-- MySQL dump 10.13\n-- Host: db    Database: shop\n-- Server version\t10.6.4-MariaDB-log
/*!40101 SET NAMES utf8 */;
DROP TABLE IF EXISTS `orders`;
CREATE TABLE `orders` (
  `id` bigint unsigned NOT NULL AUTO_INCREMENT,
  `key` varchar(200) CHARACTER SET latin1 DEFAULT 'a,b;)' COMMENT 'NOT NULL',
  `state` enum('a','b') NOT NULL,
  `note` text,
  `client` int DEFAULT NULL,
  `doc` longtext COLLATE utf8mb4_bin CHECK (json_valid(`doc`)),
  PRIMARY KEY (`id`),
  UNIQUE KEY `by``key` (`key`(10),`state` DESC) USING BTREE,
  KEY `hidden` (`state`) /*!80000 INVISIBLE */,
  KEY `computed` ((lower(`key`))),
  FULLTEXT KEY `words` (`note`),
  CONSTRAINT `to_client` FOREIGN KEY (`client`) REFERENCES `clients` (`id`),
  CONSTRAINT `positive` CHECK ((`client` > 0))
) ENGINE=InnoDB AUTO_INCREMENT=5001 DEFAULT CHARSET=utf8mb4
/*!50100 PARTITION BY HASH (`id`) PARTITIONS 4 */;
INSERT INTO `orders` VALUES (1,'CREATE TABLE x (a INT);');
USE `crm`;
CREATE TABLE IF NOT EXISTS leads (id INTEGER, mail VARCHAR(9) UNIQUE, day DATE) ENGINE=MyISAM;
ALTER TABLE leads ADD PRIMARY KEY (id), ADD KEY (day);
ALTER TABLE leads MODIFY id INT NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=8;
CREATE UNIQUE INDEX both ON crm.leads (mail, day)";

fn tables(schema: &Schema) -> Vec<Table> {
    let all = schema.databases.values().flat_map(|database| database.tables.values().flatten());
    let mut tables: Vec<_> = all.map(TableDefinition::table).collect();
    tables.sort_by_key(Table::label);
    tables
}

/// Each table as `name(columns) indexes`. No cut of the file may cause a panic.
#[track_caller]
fn check(file: &str, expected: &str) {
    let table = |table: &Table| {
        let columns: Vec<_> = table.columns.iter().map(|column| &*column.name).collect();
        format!("{}({}) {}", table.label(), columns.join(" "), indexes(table)).trim().to_owned()
    };
    for file in [file.to_owned(), file.replace('\n', "\r\n")] {
        let found = tables(&Schema::parse(file.as_bytes()).unwrap());
        assert_eq!(found.iter().map(table).collect::<Vec<_>>().join(" | "), expected, "{file}");
    }
    for at in 0..file.len() {
        let (head, tail) = file.as_bytes().split_at(at);
        drop([head, tail].map(|part| Schema::parse(part).map(|schema| tables(&schema))));
    }
}

fn indexes(table: &Table) -> String {
    let index = |index: &crate::Index| {
        let parts = index.parts.as_ref().map_or("-".to_owned(), |parts| part_list(table, parts));
        format!("{}{} {parts}", index.name, if index.unique { "!" } else { "" })
    };
    table.indexes.iter().map(index).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_dump_gives_columns_keys_and_sizes() {
    let schema = Schema::parse(DUMP.as_bytes()).unwrap();
    assert_eq!(
        schema.server.clone().map(|server| (server.product, server.version)),
        Some((Product::MariaDb, "10.6.4".into()))
    );
    let [leads, orders] = &tables(&schema)[..] else { panic!("{schema:#?}") };
    assert_eq!(
        (orders.label(), orders.rows, leads.label(), leads.rows),
        ("shop.orders".into(), Some(5000), "crm.leads".into(), Some(7))
    );
    assert_eq!(
        indexes(orders),
        "PRIMARY! (id); by`key! (key(10), state DESC); hidden -; computed -; words -; to_client (client)"
    );
    assert_eq!(indexes(leads), "mail! (mail); PRIMARY! (id); day (day); both! (mail, day)");
    assert_eq!((leads.engine, &orders.foreign_keys[0].columns[..]), (Engine::MyIsam, &[4][..]));

    let kinds: Vec<_> =
        orders.columns.iter().map(|column| (column.kind, column.nullable)).collect();
    let string = |max_bytes, bytes_per_char, blob| {
        (ColumnKind::String { max_bytes, bytes_per_char, blob }, true)
    };
    let expected = [
        (ColumnKind::Integer, false),
        string(200, 1, false),
        (ColumnKind::Enum, false),
        string(65_535, 4, true),
    ];
    assert_eq!(
        (&kinds[..4], kinds[5].0, orders.columns[0].unsigned),
        (&expected[..], ColumnKind::Unindexable, true)
    );
}

#[test]
fn a_dump_cut_anywhere_is_read_as_far_as_it_goes() {
    let counts = (0..DUMP.len()).map(|length| {
        Schema::parse(&DUMP.as_bytes()[..length]).map_or(0, |schema| tables(&schema).len())
    });
    assert!(counts.is_sorted());
    assert_eq!(Schema::parse(b"SELECT 1").unwrap_err(), NoTables::NoneCreated);
    let emptied = b"CREATE TABLE t (a INT); DROP TABLE t";
    assert_eq!(Schema::parse(emptied).unwrap_err(), NoTables::AllDropped);
}

const T: &str = "CREATE TABLE t (a INT, b INT, KEY k (a, b));\n";

#[test]
fn later_statements_count() {
    for (later, expected) in [
        (
            "ALTER TABLE t ADD c INT AFTER a, ADD INDEX (c), ADD (d INT)",
            "t(a c b d) k (a, b); c (c)",
        ),
        ("ALTER TABLE t ADD INDEX k (b), DROP INDEX k", "t(a b) k (b)"),
        ("ALTER TABLE t DROP COLUMN a", "t(b) k (b)"),
        ("ALTER TABLE t CHANGE b c INT FIRST, RENAME COLUMN a TO d", "t(c d) k (d, c)"),
        ("ALTER TABLE t ALTER INDEX k INVISIBLE", "t(a b) k -"),
        (
            "ALTER TABLE t ALTER KEY k IGNORED; ALTER TABLE t ALTER KEY k NOT IGNORED",
            "t(a b) k (a, b)",
        ),
        ("DROP INDEX IF EXISTS k ON t; CREATE INDEX hash USING BTREE ON t (b)", "t(a b) hash (b)"),
        ("CREATE INDEX IF NOT EXISTS k ON t (b)", "t(a b) k (a, b)"),
        ("CREATE OR REPLACE INDEX k ON t (b)", "t(a b) k (b)"),
        ("CREATE TABLE IF NOT EXISTS t (z INT)", "t(a b) k (a, b)"),
        ("CREATE TEMPORARY TABLE u (z INT); DROP TEMPORARY TABLE t", "t(a b) k (a, b)"),
        ("CREATE TABLE u LIKE t; DROP TABLE IF EXISTS x, t", "u(a b) k (a, b)"),
        ("CREATE TABLE n (z INT); RENAME TABLE t TO d.old, n TO t", "d.old(a b) k (a, b) | t(z)"),
        ("ALTER TABLE t RENAME TO u, RENAME KEY k TO l", "u(a b) l (a, b)"),
        ("USE d; CREATE TABLE u (z INT); DROP DATABASE d", "t(a b) k (a, b)"),
        ("/*!40000 ALTER TABLE t DISABLE KEYS */; /*!50001 DROP INDEX k ON t*/;", "t(a b)"),
    ] {
        check(&format!("{T}{later}"), expected);
    }
}

#[test]
fn the_bodies_of_routines_do_not() {
    let body = "BEGIN DECLARE x INT; IF x THEN BEGIN DROP INDEX k ON t; END; END IF;
        SELECT begin, CASE WHEN x THEN 1 END FROM t; CREATE TABLE u (z INT); DROP TABLE t; END";
    for routine in [
        format!("DELIMITER ;;\nCREATE DEFINER=`a`@`%` PROCEDURE p() {body} ;;\nDELIMITER ;"),
        format!(
            "delimiter $$\nDROP FUNCTION IF EXISTS f$$\nCREATE FUNCTION f() {body}$$\ndelimiter ;"
        ),
        format!("DELIMITER //\n/*!50106 CREATE*/ /*!50106 EVENT e DO {body} */ //\nDELIMITER ;"),
        format!("CREATE PROCEDURE p() {body};"),
        "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO DROP TABLE t;".into(),
        "INSERT INTO t VALUES ('\nDROP TABLE t;\n');".into(),
    ] {
        check(&format!("{T}{routine}\nCREATE TABLE event (z INT);"), "event(z) | t(a b) k (a, b)");
    }
}

#[test]
fn pasted_output_of_the_client_is_read() {
    let create = |name: &str| {
        format!(
            "CREATE TABLE `{name}` (\n  `a` int COMMENT 'x | y',\n  KEY `k` (`a`)\n) ENGINE=InnoDB"
        )
    };
    let forms: [&dyn Fn(&str) -> String; 5] = [
        &|name| format!("{}\n\n", create(name)),
        &|name| {
            let rule = "+-------+------+";
            format!(
                "{rule}\n| Table | Create Table |\n{rule}\n| {name}     | {} |\n{rule}\n",
                create(name)
            )
        },
        &|name| {
            format!(
                "MariaDB [(none)]> show create table x;\nERROR 1146 (42S02): Table 'x' doesn't exist\n\
                 mysql> SHOW CREATE TABLE {name}\\G\n*************************** 1. row ***************************\n       \
                 Table: {name}\nCreate Table: {}\n1 row in set (0.00 sec)\n\n",
                create(name)
            )
        },
        &|name| format!("Table\tCreate Table\n{name}\t{}\n", create(name).replace('\n', r"\n")),
        &|name| format!("{name}\t{}\n", create(name)),
    ];
    for form in forms {
        let file = format!("mysql> use shop\nDatabase changed\n{}{}", form("t"), form("u"));
        check(&file, "shop.t(a) k (a) | shop.u(a) k (a)");
    }
}
