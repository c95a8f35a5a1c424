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
        schema.server.map(|server| (server.product, server.version)),
        Some((Product::MariaDb, "10.6.4".into()))
    );
    let [orders, leads] = &schema.tables[..] else { panic!("{:#?}", schema.tables) };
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
    let tables = (0..DUMP.len()).map(|length| {
        Schema::parse(&DUMP.as_bytes()[..length]).map_or(0, |schema| schema.tables.len())
    });
    assert!(tables.is_sorted());
    assert_eq!(Schema::parse(b"SELECT 1").unwrap_err(), NoTables);
}
