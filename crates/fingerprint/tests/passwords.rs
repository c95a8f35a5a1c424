use slowlens_fingerprint::{Fingerprinter, NameDigits, mask_passwords};

fn mask(sql: &str) -> String {
    String::from_utf8_lossy(&mask_passwords(sql.as_bytes())).into_owned()
}

#[test]
fn only_the_password_is_replaced() {
    for template in [
        "CREATE USER 'app'@'%' IDENTIFIED BY PW, b IDENTIFIED WITH caching_sha2_password BY PW PASSWORD EXPIRE",
        "ALTER USER app IDENTIFIED BY PW REPLACE PW RETAIN CURRENT PASSWORD",
        "CREATE USER app IDENTIFIED WITH 'mysql_native_password' AS PW",
        "CREATE OR REPLACE USER app IDENTIFIED VIA ed25519 USING PASSWORD(PW) OR pam USING PW",
        "GRANT ALL ON shop.* TO 'app'@'%' IDENTIFIED /* x */ BY PASSWORD PW WITH GRANT OPTION",
        "/*!50001 CREATE USER app IDENTIFIED BY PW */",
        "SET PASSWORD = PW",
        "set password for 'app'@'%' = password(PW)",
        "SET PASSWORD FOR app = PW REPLACE PW",
        "CHANGE MASTER TO MASTER_HOST='db', MASTER_PASSWORD=PW, MASTER_PORT=3306",
        "CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD = PW",
        "START REPLICA USER='repl' PASSWORD=PW",
        "CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (USER 'u', PASSWORD PW)",
        "CLONE INSTANCE FROM u@h:3306 IDENTIFIED BY PW",
        "UPDATE users SET `password` = MD5(CONCAT(salt, PW)), name = 'x' WHERE id = 1234",
        "SELECT id FROM users WHERE login = 'x' AND u.user_password = PW",
        "INSERT INTO users (name, password_hash, note) VALUES ('a', PW, 'b'), (f('c', 'd'), SHA1(PW), 'e')",
        "SELECT AES_DECRYPT(card, PW) FROM cards WHERE id = 'a'",
        "SET GLOBAL wsrep_sst_auth = PW",
        "SELECT 1 FROM u WHERE password = BINARY PW OR PW = u.password OR \"password\" = PW OR a = 'b'",
        "UPDATE u SET password = CASE id WHEN 1 THEN PW END, a = 'b'",
        "INSERT INTO u (a, password) SELECT 'a', PW FROM t WHERE b = 'c'",
        "DO NAME_CONST('p_password', _utf8 PW), NAME_CONST('p_name', 'a')",
        "SELECT 1 FROM u WHERE MD5(CONCAT(PW, salt)) = u.password AND a = 'b' ORDER BY password",
        "SELECT 1 FROM u WHERE password COLLATE utf8mb4_bin = PW OR password NOT LIKE PW",
        "SELECT 1 FROM u WHERE CAST(password AS BINARY) = PW OR SHA2(password, 256) IN (PW, PW)",
        "SELECT 1 FROM u WHERE (id, password) = (7, PW) AND (a, b) = ('c', 'd')",
        "UPDATE u SET doc = JSON_SET(doc, '$.a', 'b', '$.db.password', PW) WHERE doc->>'$.pwd' = PW",
        "DO JSON_OBJECT('user', 'a', 'password', PW)",
        "INSERT INTO \"u\" (\"name\", \"password\") VALUES ('a', PW)",
        "SELECT 1 FROM \"u\" WHERE \"u\".\"password\" = PW",
        "BEGIN; INSERT INTO u (a, password) VALUES ('a', PW); INSERT INTO v (a, b) VALUES ('a', 'b')",
        "USE shop; SET PASSWORD = PW REPLACE PW",
        "CALL mysql.rds_set_external_master(PW, 3, PW, PW)",
    ] {
        for password in ["'hunter2'", "\"hun'ter2\"", r"'hun\'ter''2'"] {
            assert_eq!(
                mask(&template.replace("PW", password)),
                template.replace("PW", "'<secret>'")
            );
        }
    }
}

#[test]
fn passwords_in_broken_or_quoted_sql_reach_neither_sample_nor_fingerprint() {
    for sql in [
        "CREATE USER app IDENTIFIED BY hunter2",
        "CREATE USER app IDENTIFIED BY `hunter2`",
        "CREATE USER app IDENTIFED BY 'hunter2'",
        "CREATE USER app IDENTIFIED BY 'it's hunter2'",
        "CREATE USER 'app@'%' IDENTIFIED BY 'hunter2'",
        "CREATE USER app IDENTIFIED BY 'hunter2",
        r"CREATE USER a IDENTIFIED BY 'x\', b IDENTIFIED BY 'hunter2'",
        "CHANGE MASTER TO MASTER_PASSWORD=hunter2",
        "PREPARE s FROM 'CREATE USER app IDENTIFIED BY ''hunter2'''",
        "EXECUTE IMMEDIATE \"SET PASSWORD FOR 'a' = PASSWORD('hunter2')\"",
        "CREATE TABLE t (a INT) ENGINE=FEDERATED CONNECTION='mysql://u:hunter2@db/shop/t'",
        "CREATE TABLE t (a INT) ENGINE=SPIDER COMMENT='user \"u\", password \"hunter2\"'",
        "SELECT 1 FROM \"u\" WHERE \"password\" = \"hunter2\"",
        "SELECT 1 -- IDENTIFIED BY 'hunter2'",
        "UPDATE t SET doc = '{\"password\": \"hunter2\"}'",
    ] {
        assert!(!mask(sql).contains("hunter"), "{}", mask(sql));
        let mut fingerprinter = Fingerprinter::new(NameDigits::Keep);
        let fingerprint = String::from_utf8_lossy(fingerprinter.fingerprint(sql.as_bytes()).text);
        assert!(!fingerprint.contains("hunter"), "{fingerprint}");
    }
}

#[test]
fn other_statements_stay_as_they_are() {
    for sql in [
        "SELECT password FROM users WHERE name = 'password' AND has_password = 1 ORDER BY 'x'",
        "UPDATE users SET password_changed_at = '2026-01-01' WHERE url = 'https://example.com:80/@a'",
        "ALTER USER app IDENTIFIED BY RANDOM PASSWORD",
        "SELECT 'identified by a witness' /*controller:passwords,action:new*/",
        "UPDATE users SET password = ?, name = 'x'",
    ] {
        assert_eq!(mask(sql), sql);
    }
}
