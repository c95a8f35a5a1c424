//! Trials against a pretended server, whose costs depend on the indexes that its copy has.

use std::collections::BTreeSet;

use slowlens_fingerprint::Escapes;

use super::*;
use crate::{
    Basis, DropAdvice, ExplainRow, IndexAdvice, IndexPart, Outcome, Query, QuerySample, ResultSum,
    Rewrite, SamplingPlan, Schema, SourceColumn, SourceRelations, SqlMode,
};

const COLUMNS: [&str; 4] = ["id", "a", "b", "c"];

/// The statements are the classes `q0`, `q1` and so on. The table `t` has the index `old`.
struct Case {
    queries: Vec<Query>,
    advice: Advice,
    /// The error with which the copy refuses to build the index `bad`.
    refusal: u16,
}

/// The rows that a statement reads with some indexes, and the one that it uses.
type Costs = fn(&str, &dyn Fn(&str) -> bool) -> (u64, &'static str);

impl Case {
    fn new(statements: &[&str]) -> Self {
        let query = |(at, sql): (usize, &&str)| Query {
            id: format!("q{at}"),
            sample: sample(sql),
            calls: 10,
            rows_examined: Some(1e5),
            rows_sent: Some(1.0),
            ..Query::default()
        };
        let queries: Vec<_> = statements.iter().enumerate().map(query).collect();
        let mut advice = advise("a INT", &queries);
        (advice.indexes, advice.drops) = (Vec::new(), Vec::new());
        for query in &mut advice.queries {
            query.alternatives.clear();
            (query.plan, query.rewrites, query.note) =
                (vec![ExplainRow::default()], Vec::new(), None);
        }
        Self { queries, advice, refusal: 0 }
    }

    fn add(mut self, name: &str, class: &str) -> Self {
        self.advice.indexes.push(index(name, class));
        self
    }

    /// For the last rewrite.
    fn need(mut self, name: &str) -> Self {
        self.advice.queries[0].rewrites.last_mut().unwrap().needs.push(index(name, "q0"));
        self
    }

    /// Of the first class.
    fn typical(mut self, statements: &[&str]) -> Self {
        self.queries[0].typical = statements.iter().map(|sql| sample(sql)).collect();
        (self.queries[0].calls, self.queries[0].rows_examined) = (1000, None);
        self
    }

    fn drop_old(mut self, replaced_by: Option<&str>) -> Self {
        let model = Self::new(&["SELECT * FROM t WHERE a = 1"]);
        let drop = advise("a INT, KEY first (a), KEY old (a)", &model.queries).drops.remove(0);
        let (ddl, replaced_by) = ("drop old".into(), replaced_by.map(Into::into));
        self.advice.drops.push(DropAdvice { ddl, replaced_by, ..drop });
        self
    }

    fn rewrite(mut self, sql: &str) -> Self {
        self.advice.queries[0].rewrites.push(Rewrite {
            sql: sql.into(),
            reason: String::new(),
            needs: Vec::new(),
            rows_before: None,
            rows_after: None,
            seconds_before: None,
            seconds_after: None,
            basis: Basis::Estimated,
        });
        self
    }

    fn scope(&self) -> TrialScope {
        let table = |name: &str| SourceTable {
            database: "shop".into(),
            name: name.into(),
            columns: COLUMNS
                .map(|name| SourceColumn { name: name.into(), ..Default::default() })
                .into(),
            key: vec![0],
            scale: Some(2.0),
            ..SourceTable::default()
        };
        let found = [("t", Ok(table("t"))), ("u", Ok(table("u"))), ("v", Err("a view"))];
        let source = SourceRelations::from(found.map(|(n, it)| (("shop".into(), n.into()), it)));
        let statements =
            TrialStatement::all(&self.advice, &self.queries, SqlMode::default(), false);
        TrialScope::new(&self.advice, &statements, &source)
    }

    /// A statement with the word `other` returns other rows, and one with `absent` fails.
    fn verify(&self, costs: Costs) -> Advice {
        let scope = self.scope();
        let mut trial = Trial::new(&self.advice, &scope, self.advice.server.clone());
        let mut built = BTreeSet::from(["old"]);
        loop {
            match trial.step() {
                TrialStep::Alter { changes, .. }
                    if matches!(changes[0], IndexChange::Add("bad", _)) =>
                {
                    trial.refused(self.refusal, "it said no");
                }
                TrialStep::Alter { changes, .. } => {
                    assert!(changes.into_iter().all(|change| match change {
                        IndexChange::Add(name, _) => built.insert(name),
                        IndexChange::Drop(name) => built.remove(name),
                        _ => false,
                    }));
                    trial.altered(500);
                }
                TrialStep::Run(TrialStatement { sql, .. }) if sql.contains("absent") => {
                    trial.ran(Err("it has no such column".into()));
                }
                TrialStep::Run(TrialStatement { sql, .. }) => {
                    let (rows_read, key) = costs(sql, &|name| built.contains(name));
                    let answer =
                        Some(ResultSum { rows: 1, checksum: sql.contains("other").into() });
                    let seconds = rows_read as f64 / 1e6;
                    trial.ran(Ok(Measurement {
                        rows_read,
                        seconds,
                        keys: vec![key.into()],
                        plan: key.into(),
                        answer,
                        ..Measurement::default()
                    }));
                }
                TrialStep::List { .. } => unreachable!("no statement has a LIMIT"),
                TrialStep::Done(advice) => return *advice,
            }
        }
    }
}

/// On the column `a`.
fn index(name: &str, class: &str) -> IndexAdvice {
    let model = Case::new(&["SELECT * FROM t WHERE a = 1"]);
    let index = advise("a INT", &model.queries).indexes.remove(0);
    IndexAdvice {
        name: name.into(),
        ddl: format!("add {name}"),
        classes: vec![class.into()],
        ..index
    }
}

fn sample(sql: &str) -> QuerySample {
    QuerySample { sql: sql.into(), database: Some("shop".into()), truncated: false }
}

fn advise(columns: &str, queries: &[Query]) -> Advice {
    let dump = format!("CREATE TABLE t (id INT PRIMARY KEY, {columns}) AUTO_INCREMENT=100000;");
    let schema = Schema::parse(dump.as_bytes()).unwrap();
    let (mut source, evidence) = crate::DumpSource::open(&schema, queries);
    crate::advise(&mut crate::Inquiry::new(evidence, Some(&mut source)), queries, None, &|_| {})
}

/// Each test of `a` uses the index `by_a`, and each of `b` the index `old`.
fn plain(sql: &str, has: &dyn Fn(&str) -> bool) -> (u64, &'static str) {
    match sql {
        _ if sql.contains("a = ") && has("by_a") => (10, "by_a"),
        _ if sql.contains("b = ") && has("old") => (20, "old"),
        _ => (9000, ""),
    }
}

/// `kept` has each piece that stands with its basis, and `withdrawn` a part of each reason.
#[track_caller]
fn check(advice: &Advice, kept: &[&str], withdrawn: &[(&str, &str)]) {
    let indexes = advice.indexes.iter().map(|index| format!("{} {}", index.ddl, index.basis));
    let drops = advice.drops.iter().map(|drop| format!("{} {}", drop.ddl, drop.basis));
    assert_eq!(indexes.chain(drops).collect::<Vec<_>>(), kept, "{:#?}", advice.withdrawn);
    assert_eq!(advice.withdrawn.len(), withdrawn.len(), "{:#?}", advice.withdrawn);
    for (found, (sql, reason)) in advice.withdrawn.iter().zip(withdrawn) {
        assert!(found.sql.contains(sql) && found.reason.contains(reason), "{found:?}");
    }
}

#[test]
fn an_index_gets_the_figures_of_the_classes_that_it_helps() {
    let statements =
        ["SELECT 1 FROM t WHERE a = 1", "SELECT 1 FROM t", "SELECT 2 FROM t WHERE a = 2"];
    let advice = Case::new(&statements).add("by_a", "q0").verify(plain);
    check(&advice, &["add by_a measured"], &[]);
    let index = &advice.indexes[0];
    assert_eq!(index.classes, ["q0", "q2"]);
    assert_eq!([index.rows_before, index.rows_after, index.size_bytes], [9000, 10, 1000].map(Some));
}

#[test]
fn a_useless_index_and_a_harmful_drop_go() {
    let case = Case::new(&["SELECT 1 FROM t WHERE a = 1", "SELECT 1 FROM t WHERE b = 1"]);
    let advice = case.add("by_a", "q0").add("by_c", "q0").drop_old(None).verify(plain);
    let withdrawn = [("by_c", "No query used it"), ("old", "made class q1 worse: 20 rows")];
    check(&advice, &["add by_a measured"], &withdrawn);
}

#[test]
fn a_drop_stands_and_falls_with_the_index_that_replaces_it() {
    let case =
        |name| Case::new(&["SELECT 1 FROM t WHERE a = 1"]).add(name, "q0").drop_old(Some(name));
    check(&case("by_a").verify(plain), &["add by_a measured", "drop old measured"], &[]);
    check(&case("by_c").verify(plain), &[], &[("by_c", "No query used"), ("old", "relied on")]);
}

#[test]
fn harm_is_blamed_on_the_index_without_which_the_query_recovers() {
    let case = Case::new(&["SELECT 1 FROM t WHERE a = 1", "SELECT 1 FROM t WHERE b = 1"]);
    // The plan names one index, and it is the other that misleads it.
    let advice = case.add("by_a", "q0").add("lure", "q0").verify(|sql, has| match sql {
        _ if sql.contains("b = ") && has("lure") => (5000, "by_a"),
        _ => plain(sql, has),
    });
    check(&advice, &["add by_a measured"], &[("lure", "made class q1 worse")]);
}

#[test]
fn of_two_indexes_that_do_the_same_one_stays_though_no_plan_names_it() {
    let case = Case::new(&["SELECT MAX(a) FROM t"]).add("one", "q0").add("two", "q0");
    let advice = case.verify(|_, has| (if has("one") || has("two") { 1 } else { 9000 }, ""));
    check(&advice, &["add one measured"], &[("two", "No query used it")]);
}

#[test]
fn a_refused_index_goes_only_if_the_fault_is_its_own() {
    let case = || Case::new(&["SELECT 1 FROM t"]).add("bad", "q0").drop_old(Some("bad"));
    let advice = Case { refusal: 1071, ..case() }.verify(plain);
    check(&advice, &[], &[("bad", "failed on the copy"), ("old", "relied on")]);
    let advice = Case { refusal: 1114, ..case() }.verify(plain);
    check(&advice, &["add bad estimated", "drop old estimated"], &[]);
    assert!(advice.notes.contains(&"Not measured, because it said no: add bad.".into()));
}

#[test]
fn what_rests_on_a_query_that_cannot_be_run_stays_estimated() {
    for (sql, cause) in [("SELECT 1 FROM v", "a view"), ("SELECT absent FROM t", "no such column")]
    {
        let case = Case::new(&[sql, "SELECT 1 FROM t"]).add("by_c", "q0").drop_old(None);
        let advice = case.verify(plain);
        check(&advice, &["add by_c estimated", "drop old estimated"], &[]);
        assert!(advice.queries[0].note.as_ref().unwrap().contains(cause));
    }
}

#[test]
fn a_rewrite_stays_only_if_it_gains_and_returns_the_same_rows() {
    let case = Case::new(&["SELECT 1 FROM t WHERE a + 0 = 1"])
        .rewrite("SELECT 1 FROM t WHERE a * 1 = 1")
        .rewrite("SELECT absent FROM t")
        .rewrite("SELECT other FROM t WHERE a = 1")
        .rewrite("SELECT 1 FROM t WHERE a = 1");
    let advice = case.add("by_a", "q0").verify(plain);
    let withdrawn = [("a * 1", "not clearly gain"), ("absent", "failed"), ("other", "other rows")];
    check(&advice, &[], &withdrawn);
    let [kept] = &advice.queries[0].rewrites[..] else { panic!("{advice:#?}") };
    assert_eq!(kept.needs[0].name, "by_a", "only the rewrite gains from it");
    assert_eq!((kept.basis, kept.rows_after), (Basis::Measured, Some(10)));
}

#[test]
fn the_fastest_rewrite_stays_with_the_needs_that_it_uses() {
    let case = || {
        let case = Case::new(&["SELECT 1 FROM t WHERE a + 0 = 1", "SELECT 1 FROM t WHERE b = 1"]);
        let case = case.rewrite("SELECT 1 FROM t WHERE c = 1").need("by_c");
        let mut case = case.rewrite("SELECT 1 FROM t WHERE a = 1").need("by_a").need("spare");
        case.advice.queries[0].alternatives = case.advice.queries[0].rewrites.split_off(1);
        case
    };
    fn costs(sql: &str, has: &dyn Fn(&str) -> bool) -> (u64, &'static str) {
        if sql.contains("c = ") && has("by_c") { (500, "by_c") } else { plain(sql, has) }
    }
    let needs = |advice: &Advice| {
        let needs = advice.queries[0].rewrites.iter().flat_map(|rewrite| &rewrite.needs);
        needs.map(|need| format!("{} {}", need.name, need.basis)).collect::<Vec<_>>()
    };
    let advice = case().verify(costs);
    check(&advice, &[], &[("c = 1", "Another rewrite was faster")]);
    assert_eq!(needs(&advice), ["by_a measured"]);

    let advice = case().verify(|sql, has| match sql {
        _ if sql.contains("b = ") && has("by_a") => (5000, "by_a"),
        _ => costs(sql, has),
    });
    check(&advice, &[], &[("add by_a", "made class q1 worse"), ("a = 1", "needs the index by_a")]);
    assert_eq!(needs(&advice), ["by_c measured"]);
}

#[test]
fn a_class_is_judged_by_all_its_samples() {
    let [rare, usual] = ["SELECT 1 FROM t WHERE a = 1", "SELECT 1 FROM t WHERE a = 2"];
    let case = || Case::new(&[rare]).typical(&[usual, usual]).add("by_a", "q0");
    let advice = case().verify(|sql, has| match (sql.ends_with('1'), has("by_a")) {
        (true, false) => (9000, ""),
        (true, true) => (10, "by_a"),
        (false, is_built) => {
            if is_built {
                (900, "by_a")
            } else {
                (20, "")
            }
        }
    });
    check(&advice, &[], &[("by_a", "made class q0 worse: 20 rows")]);
    assert_eq!(advice.queries[0].outcome, Outcome::NoCure);

    let advice = case().verify(|sql, has| match (sql.ends_with('1'), has("by_a")) {
        (_, false) => (9000, ""),
        (true, true) => (20_000, "by_a"),
        (false, true) => (10, "by_a"),
    });
    check(&advice, &["add by_a measured"], &[]);
    assert_eq!(advice.indexes[0].rows_after, Some(30));
    assert!(advice.indexes[0].reason.contains("1 of 2 samples gained"));
}

#[test]
fn an_index_that_replaces_another_falls_with_its_drop() {
    let statements = ["SELECT 1 FROM t WHERE a = 1", "SELECT 1 FROM t WHERE b = 1"];
    let mut case = Case::new(&statements).add("by_a", "q0").drop_old(Some("by_a"));
    check(&case.verify(plain), &["add by_a measured"], &[("old", "made class q1 worse")]);
    let parts = &mut case.advice.drops[0].definition.parts;
    parts[0] = IndexPart { column: "b".into(), ..parts[0].clone() };
    check(&case.verify(plain), &[], &[("by_a", "was to replace"), ("old", "made class q1 worse")]);
}

#[test]
fn a_sample_looks_for_the_logged_values_and_their_children() {
    let joined = "SELECT 1 FROM t x JOIN u ON u.id = x.b WHERE u.c IN ('k', 'l') AND x.a > 1";
    let scope = Case::new(&[joined, "SELECT 1 FROM u WHERE a = 5"]).add("by_a", "q0").scope();
    assert_eq!(scope.statements.len(), 1, "the advice does not alter u");
    let mut plan = SamplingPlan::of(&scope, Escapes::Backslash);
    assert_eq!(plan.parents_first(2), [1, 0]);
    assert_eq!((plan.values(0), plan.values(1)), (vec![], vec![(3, "'k', 'l'".into())]));
    plan.matched(1, "7,8");
    assert_eq!((plan.values(0), plan.quota(0, 1000)), (vec![(2, "7,8".into())], 250));
}
