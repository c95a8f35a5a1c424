//! What a digest says beside its figures: patterns and notices.

use foldhash::HashSet;
use slowlens_fingerprint::{NameDigits, fold_digits};

use super::cap::MAX_GROUPS;
use super::{Aggregator, MAX_VERDICTS};
use crate::{
    ClassId, GroupBy, Metric, Notice, Pattern, PatternKind, Queued, Stats, Summary, TableLocker,
};

const MAX_PATTERNS: usize = 50;
/// Folding is worth a hint if it would spare this many classes, and a fifth of all.
const MIN_SPARED_CLASSES: usize = 10;

impl Aggregator {
    pub(super) fn patterns(&self, total: &Stats) -> Vec<Pattern> {
        let mut patterns = Vec::new();
        if self.selection.group_by != GroupBy::Class {
            return patterns;
        }
        for (key, group) in &self.groups {
            let (Some(class), stats) = (key.class, &group.profile.stats) else { continue };
            patterns.extend(PatternKind::of(&group.fingerprint, stats).map(|kind| Pattern {
                class,
                fingerprint: String::from_utf8_lossy(&group.fingerprint).into_owned(),
                load: stats.share_of(total),
                kind,
                queued: match kind {
                    PatternKind::Runs(_) => None,
                    _ => Queued::of(&group.fingerprint, stats),
                },
            }));
        }
        patterns.sort_by(|a, b| b.load.total_cmp(&a.load).then(a.class.cmp(&b.class)));
        patterns.truncate(MAX_PATTERNS);
        for queued in patterns.iter_mut().filter_map(|pattern| pattern.queued.as_mut()) {
            queued.behind = self.locker_before(queued);
        }
        patterns
    }

    /// Of several, the slowest was the first in the queue.
    fn locker_before(&self, queued: &Queued) -> Option<TableLocker> {
        let lockers = self.groups.iter().filter(|(_, group)| {
            let stats = &group.profile.stats;
            TableLocker::is_in(stats) && queued.is_behind(&group.fingerprint, stats)
        });
        let (key, group) = lockers.max_by_key(|&(key, group)| {
            (group.profile.stats.get(Metric::QUERY_TIME).and_then(Summary::max), key)
        })?;
        let fingerprint = String::from_utf8_lossy(&group.fingerprint).into_owned();
        Some(TableLocker { class: key.class?, fingerprint })
    }

    pub(super) fn notices(&self) -> Vec<Notice> {
        let mut notices = Vec::new();
        if self.folded.is_some() || self.verdicts.len() >= MAX_VERDICTS {
            let events = self.folded.as_ref().map_or(0, |folded| folded.profile.stats.count);
            let message = format!(
                "there are more classes than fit in memory (at most {MAX_GROUPS}), so the number of classes is a \
                 lower bound and {events} events of the lightest are counted only as other classes; totals are \
                 exact. If names differ only in digits, try --fold-numbers"
            );
            notices.push(Notice::new("class_cap", message));
        }
        if self.names.database.overflowed()
            || self.names.user.overflowed()
            || self.names.host.overflowed()
            || self.labels.overflowed()
        {
            let message = "there are too many databases, users, hosts or tags to list; the latest are counted as (further names)";
            notices.push(Notice::new("name_cap", message));
        }
        if self.undated > 0 {
            notices.push(Notice::undated(self.undated));
        }
        notices.extend(self.sampling.notice());
        notices.extend(self.similar_classes());
        if let GroupBy::Tag(name) = &self.selection.group_by
            && !self.groups.is_empty()
            && self.kept_back.is_none()
            && self.groups.keys().all(|key| key.name.is_none())
        {
            notices.push(Notice::new(
                "no_tag",
                format!("no statement has a comment with the tag `{name}`"),
            ));
        }
        notices
    }

    fn similar_classes(&self) -> Option<Notice> {
        let selection = &self.selection;
        if selection.group_by != GroupBy::Class
            || selection.digits == NameDigits::Fold
            || self.folded.is_some()
        {
            return None;
        }
        let mut folded = Vec::new();
        let ids = self.groups.values().map(|group| {
            fold_digits(&group.fingerprint, &mut folded);
            ClassId::of(&folded)
        });
        let (all, distinct) = match &self.ranking {
            Some(ranking) => (ranking.rows as usize, ranking.folded_classes as usize),
            None => (self.groups.len(), ids.collect::<HashSet<_>>().len()),
        };
        let message = format!(
            "many classes differ only in the digits of their names; --fold-numbers makes {distinct} of these {all}"
        );
        (all - distinct >= MIN_SPARED_CLASSES.max(all / 5))
            .then(|| Notice::new("similar_classes", message))
    }
}
