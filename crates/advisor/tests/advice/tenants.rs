//! A class that runs in databases whose tables differ.

use slowlens_advisor::{Advice, IndexAdvice, Outcome, QuerySample, QuerySamples};

use crate::{advise, query};

const PLAIN: &str = "a INT, b INT, c INT";
const INDEXED: &str = "a INT, b INT, c INT, KEY (a)";
const WIDER: &str = "note TEXT, a INT, b INT, c INT";
const BY_A: &str = "SELECT * FROM inv WHERE a = 1";

/// The databases are `t0`, `t1` and so on. The first has the slowest sample, and only three have any.
fn advice(sql: &str, tables: &[&str]) -> Advice {
    let names: Vec<_> = (0..tables.len()).map(|at| format!("t{at}")).collect();
    let mut class = query(sql, Some(50_000.0), Some(3.0));
    let samples = |name: &String| QuerySamples {
        slowest: QuerySample { database: Some(name.clone()), ..class.sample.clone() },
        typical: Vec::new(),
    };
    class.by_database = names.iter().take(3).map(samples).collect();
    class.sample = class.by_database[0].slowest.clone();
    class.databases = names.iter().map(|name| (name.clone(), 25)).collect();
    let create = |(name, rest)| format!("USE {name}; CREATE TABLE inv (id INT KEY, {rest});");
    advise(&names.iter().zip(tables).map(create).collect::<String>(), &[class])
}

fn altered(sql: &str, tables: &[&str]) -> Vec<String> {
    let databases = |index: IndexAdvice| match &index.databases[..] {
        [] => index.database,
        several => several.join("+"),
    };
    let mut altered: Vec<_> = advice(sql, tables).indexes.into_iter().map(databases).collect();
    altered.sort();
    altered
}

#[test]
fn each_that_lacks_the_index_gets_it_once() {
    for sql in [BY_A, "SELECT * FROM inv WHERE a = ?"] {
        assert_eq!(altered(sql, &[PLAIN; 4]), ["t0+t1+t2+t3"]);
        assert_eq!(altered(sql, &[INDEXED, PLAIN, INDEXED, PLAIN]), ["t1+t3"]);
        assert_eq!(altered(sql, &[PLAIN, PLAIN, WIDER, WIDER]), ["t0+t1", "t2+t3"]);
        assert_eq!(altered(sql, &[WIDER, PLAIN, PLAIN, PLAIN]), ["t0", "t1+t2+t3"]);
        assert_eq!(altered(sql, &[INDEXED; 4]), [""; 0]);
    }
}

#[test]
fn those_that_another_index_serves_as_well_get_none() {
    let sql = "SELECT * FROM inv WHERE a = 1 AND b = 2";
    for key in ["a, b", "b, a"] {
        let served = &*format!("{PLAIN}, KEY ({key})");
        assert_eq!(altered(sql, &[served, PLAIN, served, served]), ["t1"]);
        assert_eq!(altered(sql, &[PLAIN, served, served, served]), ["t0"]);
    }
}

#[test]
fn an_index_is_dropped_only_where_its_successor_is_added() {
    let sql = "SELECT * FROM inv WHERE a = 1 AND b = 2 ORDER BY id LIMIT 10";
    let advice = advice(sql, &[&format!("{PLAIN}, KEY (a, b, c)"), INDEXED]);
    let ([index], [drop]) = (&advice.indexes[..], &advice.drops[..]) else { panic!("{advice:#?}") };
    assert_eq!(drop.database, "t1");
    assert!(index.database == "t1" || index.databases.contains(&drop.database), "{index:#?}");
}

#[test]
fn the_words_are_true_of_the_database_that_they_name() {
    let class = advice(BY_A, &[INDEXED, PLAIN]).queries.remove(0);
    assert!(class.findings[0].message.starts_with("No index of t1.inv fits"), "{class:#?}");
    assert!(class.note.unwrap().contains("In t1 its tables have other columns or indexes"));
}

#[test]
fn one_that_cannot_be_analysed_is_never_called_fine() {
    let class = advice(BY_A, &["b INT", INDEXED]).queries.remove(0);
    assert_eq!(class.outcome, Outcome::NotAnalysed);
    let note = advice(BY_A, &[INDEXED, "b INT"]).queries.remove(0).note.unwrap();
    assert!(note.contains("It was not analysed in t1: "), "{note}");
}
