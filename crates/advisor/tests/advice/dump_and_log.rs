//! Which logged databases a dump stands for, and whose row counts are believed.

use slowlens_advisor::{Advice, Query};

use crate::{advise, query};

const USERS: &str = "CREATE TABLE users (id INT PRIMARY KEY, team INT, mail VARCHAR(50));";

/// A scan of `users` for a column, in these databases.
fn scan(column: &str, databases: &[&str]) -> Query {
    let mut query =
        query(&format!("SELECT * FROM users WHERE {column} = '5'"), Some(9e4), Some(3.0));
    query.sample.database = databases.first().map(|&name| name.into());
    query.databases = databases.iter().map(|&name| (name.into(), 50)).collect();
    query
}

fn altered(advice: &Advice) -> Vec<String> {
    let each = advice.indexes.iter().map(|index| match &index.databases[..] {
        [] => format!("{}.{}", index.database, index.table),
        all => format!("{}.{}", all.join("+"), index.table),
    });
    each.collect()
}

#[test]
fn a_dump_is_not_taken_for_a_second_application() {
    let queries = [scan("mail", &["billing"]), scan("team", &["shop"])];
    let advice = advise(&format!("USE shop; {USERS}"), &queries);
    assert_eq!(altered(&advice), ["shop.users"]);
    let note = advice.queries[0].note.as_ref().unwrap();
    assert!(note.contains("users is of another database than billing"), "{note}");
    assert!(!advice.notes.concat().contains("stand for"));

    let spelled = query("SELECT * FROM mysql.users WHERE team = 5", Some(9e4), Some(3.0));
    assert!(!advise(USERS, &[spelled]).queries[0].analysed);
}

#[test]
fn a_dump_of_another_name_stands_for_the_database_that_it_fits_and_its_tenants() {
    let mut other = scan("mail", &["billing"]);
    other.sample.sql = "SELECT * FROM invoices".into();
    let queries = [scan("mail", &["billing"]), other, scan("team", &["a", "b"])];
    for heading in ["", "USE staging;"] {
        let advice = advise(&format!("{heading} {USERS}"), &queries);
        assert_eq!(altered(&advice), ["a+b.users"]);
        assert!(advice.notes.concat().contains("taken to stand for a and b."), "{advice:?}");
    }
}

#[test]
fn a_log_that_names_no_database_needs_a_dump_with_one_such_table() {
    let queries = [scan("team", &[])];
    let one = format!("USE a; {USERS} USE b; CREATE TABLE other (id INT);");
    assert_eq!(altered(&advise(&one, &queries)), ["a.users"]);
    let advice = advise(&format!("{one} {USERS}"), &queries);
    assert!(advice.queries[0].note.as_ref().unwrap().contains("users in several"));
}

#[test]
fn the_logged_rows_outweigh_the_next_id() {
    let dump = |users: u64, teams: u64| {
        format!(
            "CREATE TABLE users (id INT PRIMARY KEY, team INT, mail VARCHAR(50)) AUTO_INCREMENT={users};
             CREATE TABLE teams (id INT PRIMARY KEY, name VARCHAR(50)) AUTO_INCREMENT={teams};"
        )
    };
    let alone = "SELECT * FROM users WHERE mail = 'a'";
    let joined = "SELECT * FROM users u JOIN teams t ON t.id = u.team WHERE u.mail = 'a'";
    for (sql, users, teams, examined) in [
        (alone, 12, 1, 90_000),
        (alone, 900, 1, 3000),
        (alone, 2_000_000_000, 1, 90_000),
        (joined, 12, 5, 90_000),
        (joined, 12, 3000, 90_000),
        (joined, 2_000_000_000, 3000, 90_000),
    ] {
        let advice = advise(&dump(users, teams), &[query(sql, Some(examined as f64), Some(1.0))]);
        let [index] = &advice.indexes[..] else { panic!("{users}, {teams}: {advice:#?}") };
        assert_eq!(index.columns[0], "mail", "{users}, {teams}");
        let before = index.rows_before.unwrap_or(examined);
        assert!((examined / 2..examined * 2).contains(&before), "{users}, {teams}: {index:#?}");
    }
}
