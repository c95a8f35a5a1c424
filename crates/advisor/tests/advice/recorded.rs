//! The advice for whole workloads, from the evidence that MySQL and MariaDB gave on them.

use std::fmt::Write;
use std::fs::{self, File};
use std::io::BufReader;
use std::path::Path;

use flate2::read::GzDecoder;
use slowlens_advisor::{Advice, Evidence, Inquiry, Unanswered};

fn replay(file: &Path) -> Advice {
    let json = BufReader::new(GzDecoder::new(File::open(file).unwrap()));
    let evidence: Evidence = serde_json::from_reader(json).unwrap();
    let queries = evidence.queries.clone();
    slowlens_advisor::advise(&mut Inquiry::new(evidence, None), &queries, None, &|_| {})
}

/// The decisions, without the sentences and the figures.
fn decisions(advice: &Advice) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    for index in &advice.indexes {
        writeln!(text, "{}", index.ddl)?;
    }
    for drop in &advice.drops {
        writeln!(text, "{}", drop.ddl)?;
    }
    for query in &advice.queries {
        let kinds: Vec<_> = query.findings.iter().map(|finding| finding.kind).collect();
        writeln!(text, "\n{}\n  {:?} {kinds:?}", query.fingerprint, query.outcome)?;
        for rewrite in &query.rewrites {
            writeln!(text, "  as {}", rewrite.sql)?;
            for need in &rewrite.needs {
                writeln!(text, "  with {}", need.ddl)?;
            }
        }
    }
    Ok(text)
}

#[test]
fn each_recorded_workload_gets_its_advice() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/evidence");
    let mut replayed = 0;
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_name().unwrap().to_string_lossy();
        let Some(name) = name.strip_suffix(".json.gz") else { continue };
        let advice = replay(&file);
        let unasked = Unanswered::NotRecorded.to_string();
        let mut notes = advice.queries.iter().filter_map(|query| query.note.as_ref());
        assert!(!notes.any(|note| note.contains(&unasked)), "record {name} again");
        for id in advice.indexes.iter().flat_map(|index| &index.classes) {
            let query = advice.queries.iter().find(|query| query.id == *id).unwrap();
            assert!(!query.findings.is_empty(), "no reason for the index of {}", query.fingerprint);
        }
        insta::assert_snapshot!(name, decisions(&advice).unwrap());
        replayed += 1;
    }
    assert!(replayed > 0);
}
