//! Every input in `fixtures/` that has known figures.

mod common;

use std::fs;
use std::path::{Path, PathBuf};

use common::{digest, root, succeed};
use serde_json::{Value, json};

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

/// Each input's path, with what is expected of it.
fn cases() -> Vec<(String, Value)> {
    let with_expected = |input: PathBuf| {
        let expected = fs::read(input.with_extension("expect.json")).ok()?;
        Some((input.to_str().unwrap().to_owned(), serde_json::from_slice(&expected).unwrap()))
    };
    let cases: Vec<_> =
        files(&root().join("fixtures")).into_iter().filter_map(with_expected).collect();
    assert!(cases.len() > 10);
    cases
}

fn with_arguments<'a>(expected: &'a Value, more: &[&'a str]) -> Vec<&'a str> {
    let own = expected["args"]
        .as_array()
        .into_iter()
        .flatten()
        .map(|argument| argument.as_str().unwrap());
    own.chain(more.iter().copied()).collect()
}

fn check(input: &str, found: &Value, expected: &Value) {
    let classes = found["classes"].as_array().unwrap();
    let counts_with = |text: &str| -> Vec<&Value> {
        let matching =
            classes.iter().filter(|class| class["sample"]["sql"].as_str().unwrap().contains(text));
        matching.map(|class| &class["count"]).collect()
    };
    for (key, wanted) in expected.as_object().unwrap() {
        match key.as_str() {
            "about" | "args" => {}
            "class_counts" => {
                let mut counts = counts_with("");
                counts.sort_by_key(|count| std::cmp::Reverse(count.as_u64()));
                assert_eq!(&json!(counts), wanted, "{input}");
            }
            "sums" => {
                for (metric, sum) in wanted.as_object().unwrap() {
                    let got = found["summary"]["metrics"][metric]["sum"].as_f64().unwrap();
                    assert!(
                        (got - sum.as_f64().unwrap()).abs() < 2e-6,
                        "{input}: {metric} is {got}"
                    );
                }
            }
            "counts_by_sample" => {
                for (text, count) in wanted.as_object().unwrap() {
                    assert_eq!(counts_with(text), [count], "{input}: {text}");
                }
            }
            "sample_contains" => {
                for text in wanted.as_array().unwrap() {
                    assert!(!counts_with(text.as_str().unwrap()).is_empty(), "{input}: {text}");
                }
            }
            "notice" => assert!(
                found["notices"].as_array().unwrap().iter().any(|notice| &notice["kind"] == wanted),
                "{input}"
            ),
            _ => assert_eq!(&found["summary"][key], wanted, "{input}: {key}"),
        }
    }
}

#[test]
fn a_file_a_pipe_and_a_store_all_give_the_known_figures() {
    for (input, expected) in cases() {
        let from_file = digest(&with_arguments(&expected, &[&input]), "");
        check(&input, &from_file, &expected);
        assert_eq!(
            digest(&with_arguments(&expected, &[]), fs::read(&input).unwrap()),
            from_file,
            "{input}"
        );

        let folder = tempfile::tempdir().unwrap();
        let store = folder.path().join("store.db").to_str().unwrap().to_owned();
        succeed(
            &[vec!["ingest"], with_arguments(&expected, &[&input, "--store", &store])].concat(),
            "",
        );
        assert_eq!(digest(&["--store", &store], ""), from_file, "{input}");
    }
}

/// The published schema allows new fields, for the sake of programs that validate with an old copy.
/// Here they are forbidden, so that none goes undocumented.
fn forbid_unknown_fields(schema: &mut Value) {
    let Some(object) = schema.as_object_mut() else { return };
    object
        .iter_mut()
        .filter(|(key, _)| *key != "figures")
        .for_each(|(_, inner)| forbid_unknown_fields(inner));
    if object.contains_key("properties") {
        object.insert("unevaluatedProperties".to_owned(), json!(false));
    }
}

#[test]
fn the_json_follows_its_schema() {
    let mut schema =
        serde_json::from_slice(&fs::read(root().join("docs/digest.schema.json")).unwrap()).unwrap();
    forbid_unknown_fields(&mut schema);
    let validator = jsonschema::validator_for(&schema).unwrap();
    let mut digests: Vec<_> = cases()
        .iter()
        .map(|(input, expected)| digest(&with_arguments(expected, &[input, "--limit", "3"]), ""))
        .collect();
    digests.push(digest(&["fixtures/demo/slow.log", "--group-by", "table"], ""));
    let folder = common::Folder::new();
    digests.push(digest(&["--store", &common::fixture_store(&folder)], ""));
    digests.push(digest(&[], ""));
    digests.push(digest(&[], "# Query_time: 1\nSELECT 1;\n# Query_time: x\nSELECT 2;\n"));
    for digest in &mut digests {
        validator.validate(digest).unwrap();
        digest["summary"]["surprise"] = json!(1);
        assert!(!validator.is_valid(digest));
    }
}
