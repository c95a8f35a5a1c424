//! Takes literals, comments, users and client addresses out of a report. It comes last, since
//! advice needs the real values.

use slowlens_advisor::Advice;
use slowlens_core::GroupBy;
use slowlens_fingerprint::pt::QueryId;
use slowlens_fingerprint::{batched, redact, redact_fingerprint};

use crate::label::label;
use crate::{DiffReport, FiguresView, PatternEvidence, Report, SampleView};

const LEFT_OUT: &str = "The details are left out by --redact.";

impl Report {
    pub fn redact(&mut self) {
        for class in self.classes.iter_mut().chain(&mut self.heaviest) {
            if self.group_by == GroupBy::Class {
                let known = std::mem::take(&mut class.fingerprint);
                class.fingerprint = fingerprint(&known, class.statement());
                class.label = label(&class.fingerprint);
                let is_named = |table: &String| {
                    class
                        .fingerprint
                        .contains(&table.rsplit('.').next().unwrap_or(table).to_lowercase())
                };
                class.tables.retain(|table| class.fingerprint == known || is_named(table));
            }
            class.sample.iter_mut().chain(&mut class.example).for_each(SampleView::redact);
            class.samples = Default::default();
            class.figures.redact();
            // That tool's fingerprint can keep part of a value, which its hash would let anyone confirm.
            let id = |sample: &SampleView| QueryId::of_statement(sample.sql.as_bytes()).to_string();
            class.pt_query_id = class.pt_query_id.take().and(class.statement().map(id));
        }
        let others = self.other.iter_mut().map(|other| &mut other.figures);
        others.chain([&mut self.summary.figures]).for_each(FiguresView::redact);
        for pattern in &mut self.patterns {
            let listed =
                self.classes.iter().chain(&self.heaviest).find(|class| class.id == pattern.id);
            pattern.fingerprint = listed
                .map_or_else(|| redact(&pattern.fingerprint), |class| class.fingerprint.clone());
            pattern.label = label(&pattern.fingerprint);
            if let Some(queue) = &mut pattern.queue {
                let private = queue.message();
                // A fingerprint that had to be cut may have had a value in the place of a table.
                let is_named =
                    |name: &str| name.split('.').all(|part| pattern.fingerprint.contains(part));
                queue
                    .tables
                    .iter_mut()
                    .filter(|name| !is_named(name))
                    .for_each(|name| *name = "?".into());
                if let Some(locker) = &mut queue.behind {
                    let listed = self
                        .classes
                        .iter()
                        .chain(&self.heaviest)
                        .find(|class| class.id == locker.id);
                    locker.fingerprint = listed.map_or_else(
                        || redact(&locker.fingerprint),
                        |class| class.fingerprint.clone(),
                    );
                }
                pattern.message = pattern.message.replace(&private, &queue.message());
            }
            if let PatternEvidence::NPlusOne { batched: text, .. } = &mut pattern.evidence {
                *text = batched(&pattern.fingerprint).unwrap_or_default();
            }
        }
        self.redact_pile_ups();
        self.advice.iter_mut().for_each(redact_advice);
    }
}

impl DiffReport {
    pub fn redact(&mut self) {
        for class in &mut self.classes {
            if self.group_by == GroupBy::Class {
                class.fingerprint = fingerprint(&class.fingerprint, class.statement());
                class.label = label(&class.fingerprint);
            }
            class.sample.iter_mut().chain(&mut class.example).for_each(SampleView::redact);
        }
    }
}

impl SampleView {
    pub fn redact(&mut self) {
        (self.sql, self.user, self.host) = (redact(&self.sql), None, None);
    }
}

impl FiguresView {
    fn redact(&mut self) {
        self.users.0.clear();
        self.hosts.0.clear();
    }
}

fn fingerprint(fingerprint: &str, sample: Option<&SampleView>) -> String {
    redact_fingerprint(
        fingerprint,
        sample.filter(|sample| !sample.truncated).map(|sample| &*sample.sql),
    )
}

/// The advisor's own sentences quote no value. A server's may.
fn redact_advice(advice: &mut Advice) {
    advice.conceal();
    for query in &mut advice.queries {
        query.fingerprint = redact_fingerprint(
            &query.fingerprint,
            (!query.sample.truncated).then_some(&query.sample.sql),
        );
        let conditions = query.findings.iter_mut().flat_map(|finding| &mut finding.sql);
        let rewrites = query.rewrites.iter_mut().map(|rewrite| &mut rewrite.sql);
        for sql in conditions.chain(rewrites).chain([&mut query.sample.sql]) {
            *sql = redact(sql);
        }
    }
    for class in advice.verdicts.iter_mut().flat_map(|verdict| &mut verdict.classes) {
        class.label = redact(&class.label);
    }
    for withdrawn in &mut advice.withdrawn {
        (withdrawn.sql, withdrawn.reason) = (redact(&withdrawn.sql), LEFT_OUT.to_owned());
    }
}
