//! Each framework's migration, run up and down in that framework.

mod common;

use std::fs;
use std::process::Command;

use common::server::{Server, output};
use common::{Folder, json, root, succeed};

const NAME: &str = "migrated";
const TABLES: &str = "
    CREATE TABLE shop_order (id INT PRIMARY KEY, status INT, placed INT, total INT, email VARCHAR(60), owner_id INT,
        KEY old (total) COMMENT 'it''s #{1} $a', KEY wide (total, placed), FOREIGN KEY (owner_id) REFERENCES t (id));
    INSERT INTO shop_order SELECT id, id % 500, id, id % 97, CONCAT('A', id), id % 3 FROM t;
    CREATE TABLE `page view` (id INT PRIMARY KEY, url TEXT, site INT, `day` INT, KEY named (site));
    INSERT INTO `page view` SELECT id, MD5(id), id % 2, id FROM t;
    ANALYZE TABLE shop_order, `page view`";
const QUERIES: &str = "
    SELECT * FROM shop_order WHERE status > 0 ORDER BY status, placed DESC LIMIT 5;
    SELECT * FROM shop_order WHERE owner_id = 1 AND placed = 4;
    SELECT * FROM shop_order WHERE LOWER(REVERSE(email)) = '7a';
    SELECT * FROM shop_order WHERE MD5(email) = 'a';
    SELECT * FROM `page view` WHERE url = 'x';
    SELECT * FROM `page view` WHERE `day` = 9;
    SELECT id FROM t WHERE k = 7";
/// Django knows `shop_order` as a model, and the other tables not at all.
const INITIAL: &str = r#"
from django.db import migrations, models
class Migration(migrations.Migration):
    fields = [(name, models.IntegerField(primary_key=name == "id")) for name in ["id", "status", "placed", "total", "email"]]
    fields += [("owner", models.ForeignKey("shop.Order", models.CASCADE))]
    operations = [migrations.SeparateDatabaseAndState([], [migrations.CreateModel("Order", fields)])]
"#;

#[test]
#[ignore = "needs live servers: run scripts/test"]
fn each_migration_builds_the_advised_indexes_and_takes_them_back() {
    for kind in ["MYSQL", "MARIADB"] {
        let server = Server::with_table(&format!("SLOWLENS_TEST_{kind}"), NAME);
        server.sql(&format!("USE {NAME}; {TABLES}"));
        let (dsn, folder) = (format!("{}/{NAME}", server.dsn), Folder::new());
        let queries = folder.write("queries.sql", QUERIES);
        let advise = ["advise", &queries, "--dsn", &dsn];
        let advice = json(&advise);
        let each = |list: &str, field: &str| {
            let items = advice[list].as_array().unwrap().iter();
            items.map(|item| format!("{};", item[field].as_str().unwrap())).collect::<String>()
        };
        let changes = each("indexes", "ddl") + &each("drops", "ddl");
        let expression = if kind == "MYSQL" { "((" } else { "" };
        for part in ["`placed` DESC", "`url`(", "DROP INDEX `old`", expression] {
            assert!(changes.contains(part), "{part}: {changes}");
        }

        fs::create_dir_all(folder.path("shop/migrations")).unwrap();
        folder.write("shop/migrations/__init__.py", "");
        folder.write("shop/__init__.py", "");
        folder.write("shop/migrations/0001_initial.py", INITIAL);
        let files = [
            ("rails", "20260101000000_tune_it.rb"),
            ("django", "shop/migrations/0002_tune.py"),
            ("laravel", "tune.php"),
        ];
        for (framework, file) in files {
            succeed(
                &[&advise[..], &["--format", framework, "-o", &folder.path(file)]].concat(),
                "",
            );
        }

        let before = indexes(&server);
        let built = files.map(|(framework, file)| {
            ["up", "down"].map(|direction| {
                let arguments = [framework, direction, &folder.path(file), &server.port, NAME];
                output(Command::new(root().join("fixtures/frameworks/migrate")).args(arguments));
                indexes(&server)
            })
        });
        server.sql(&changes);
        assert_eq!(built, [(); 3].map(|()| [indexes(&server), before.clone()]), "{kind}");
    }
}

/// Without their names, which Django has rules for.
fn indexes(server: &Server) -> Vec<String> {
    let definitions = server.sql(&format!("USE {NAME}; SHOW CREATE TABLE t; SHOW CREATE TABLE shop_order; SHOW CREATE TABLE `page view`"));
    let keys = definitions
        .split("\\n")
        .filter_map(|line| line.trim().strip_prefix("KEY `")?.split_once("` "));
    let mut keys: Vec<_> = keys.map(|(_, key)| key.trim_end_matches(',').to_owned()).collect();
    keys.sort();
    keys
}
