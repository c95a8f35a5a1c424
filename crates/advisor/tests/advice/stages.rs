//! No stage imports from one that comes after it.

use std::fs;
use std::path::Path;

fn sources(path: &Path) -> Vec<(String, String)> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) if path.ends_with("tests.rs") => Vec::new(),
        Err(_) => Vec::from_iter(
            fs::read_to_string(path).ok().map(|text| (path.display().to_string(), text)),
        ),
    }
}

#[test]
fn each_stage_uses_only_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let lib = fs::read_to_string(source.join("lib.rs")).unwrap();
    let stages: Vec<_> =
        lib.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert!(stages.len() > 8, "{stages:?}");
    // The last may use them all, and so may name things as the crate exports them.
    for (at, stage) in stages.iter().enumerate().take(stages.len() - 1) {
        let files = [source.join(stage), source.join(format!("{stage}.rs"))];
        for (file, text) in files.iter().flat_map(|path| sources(path)) {
            let code = text.split("#[cfg(test)]").next().unwrap();
            for path in code.split("crate::").skip(1) {
                let used: String = path.chars().take_while(|c| c.is_alphanumeric()).collect();
                assert!(
                    stages[..=at].contains(&&*used),
                    "{file} uses crate::{}",
                    path.lines().next().unwrap()
                );
            }
        }
    }
}
