//! Ranks the groups and makes the digest.

use std::collections::{BTreeMap, BTreeSet};

use slowlens_fingerprint::{NameDigits, TableName, fold_digits, tables};
use smallvec::SmallVec;

use super::{Aggregator, GroupKey, Ranking};
use crate::profile::Profile;
use crate::{
    ClassId, Digest, Figures, GroupBy, Mix, Notice, Order, Other, RankedRow, Sample, Stats,
    UnknownMetric,
};

/// A class lists its tables in this many of its databases: a server can have one per customer.
const MAX_TABLE_DATABASES: usize = 16;

struct UnrankedRow<'a> {
    rank: usize,
    id: ClassId,
    name: &'a [u8],
    profile: &'a Profile,
    mix: Option<Mix>,
    /// Only a table has several.
    groups: SmallVec<[GroupKey; 1]>,
}

/// By name, each with its groups.
type TableSums = BTreeMap<String, (Profile, Mix, SmallVec<[GroupKey; 1]>)>;

struct Listing<'a> {
    listed: Vec<UnrankedRow<'a>>,
    rest: Vec<UnrankedRow<'a>>,
    matches: usize,
}

impl Aggregator {
    /// `notices` are those of the inputs.
    pub fn finish(mut self, mut notices: Vec<Notice>) -> Result<Digest, UnknownMetric> {
        self.make_all_groups();
        self.collect_shards();
        let folded = self.folded.as_ref().map(|folded| &folded.profile);
        let unnamed = || folded.into_iter().chain(&self.kept_back);
        let total = self.merged(self.groups.values().map(|group| &group.profile).chain(unnamed()));
        let order = self.effective_order(&total.stats)?;

        let tables = (self.selection.group_by == GroupBy::Table).then(|| self.table_sums());
        let candidates = tables.as_ref().map_or_else(|| self.candidates(), table_candidates);
        let Listing { listed, rest, matches } = match &self.ranking {
            Some(ranking) => choose_as(candidates, ranking),
            None => self.choose(candidates, &order, &total.stats),
        };
        let rows =
            self.ranking.as_ref().map_or((listed.len() + rest.len()) as u64, |given| given.rows);
        let other = (!rest.is_empty() || unnamed().next().is_some()).then(|| Other {
            rows: rows.saturating_sub(listed.len() as u64),
            figures: self.figures(&self.merged(self.profiles_of(&rest).chain(unnamed()))),
        });

        notices.extend(self.notices());
        Ok(Digest {
            total: self.figures(&total),
            classes: match self.selection.group_by {
                GroupBy::Class => rows,
                _ => self.counted_classes.unwrap_or_else(|| {
                    self.verdicts.values().filter(|&&passed| passed).count() as u64
                }),
            },
            rows: listed.iter().map(|candidate| self.row(candidate)).collect(),
            heaviest: self.heaviest(listed.into_iter().chain(rest)),
            matches,
            other,
            axis: self.axis,
            patterns: self.patterns(&total.stats),
            group_by: self.selection.group_by.clone(),
            order,
            notices: Notice::grouped(notices),
        })
    }

    fn heaviest<'a>(&self, rows: impl Iterator<Item = UnrankedRow<'a>>) -> Vec<RankedRow> {
        if !self.selection.has_heaviest || self.selection.group_by != GroupBy::Class {
            return Vec::new();
        }
        ranked(rows, &Order::Load).take(Digest::MAX_HEAVIEST).map(|row| self.row(&row)).collect()
    }

    /// Each once, though it may count for several of the rows.
    fn profiles_of(&self, rows: &[UnrankedRow<'_>]) -> impl Iterator<Item = &Profile> + use<'_> {
        let keys: BTreeSet<_> = rows.iter().flat_map(|row| &row.groups).copied().collect();
        keys.into_iter().map(|key| &self.groups[&key].profile)
    }

    /// What a group's statements look like, whether or not that one passes the filter.
    fn statement(&self, key: GroupKey) -> Option<Sample> {
        self.groups[&key].profile.slowest.sample().or_else(|| self.examples.get(&key).cloned())
    }

    fn choose<'a>(
        &self,
        candidates: Vec<UnrankedRow<'a>>,
        order: &Order,
        total: &Stats,
    ) -> Listing<'a> {
        let is_by_class = self.selection.group_by == GroupBy::Class;
        let (mut listed, mut rest): (Vec<_>, Vec<_>) = ranked(candidates.into_iter(), order)
            .partition(|row| {
                let sample = || if is_by_class { self.statement(row.groups[0]) } else { None };
                self.selection.search.finds(row.id, row.name, sample)
            });
        let matches = listed.len();
        rest.extend(listed.drain(..self.selection.offset.min(matches)));
        let shares = listed.iter().map(|row| row.profile.stats.share_of(total));
        rest.extend(listed.split_off(self.selection.limit.rows(shares)));
        Listing { listed, rest, matches }
    }

    fn effective_order(&self, total: &Stats) -> Result<Order, UnknownMetric> {
        match &self.selection.order {
            Order::Load if total.count > 0 && total.query_nanos().is_none() => Ok(Order::Count),
            Order::Metric(name, _)
                if total.count > 0 && total.metrics().all(|(metric, _)| metric.name() != name) =>
            {
                let known: BTreeSet<_> = total
                    .metrics()
                    .map(|(metric, _)| metric)
                    .filter(|metric| !metric.is_of_pattern())
                    .collect();
                Err(UnknownMetric {
                    name: name.clone(),
                    known: known.iter().map(|metric| metric.name()).collect(),
                })
            }
            order => Ok(order.clone()),
        }
    }

    fn merged<'a>(&self, profiles: impl Iterator<Item = &'a Profile>) -> Profile {
        let mut sum = Profile::default();
        profiles.for_each(|profile| sum.merge_figures(profile, self.step_seconds()));
        sum
    }

    fn candidates(&self) -> Vec<UnrankedRow<'_>> {
        let names = match self.selection.group_by {
            GroupBy::Class | GroupBy::Table | GroupBy::Database => &self.names.database,
            GroupBy::User => &self.names.user,
            GroupBy::Host => &self.names.host,
            GroupBy::Source | GroupBy::Tag(_) => &self.labels,
        };
        let candidates = self.groups.iter().map(|(key, group)| {
            let name = match (key.class, key.name) {
                (Some(_), _) => &group.fingerprint,
                (None, Some(id)) => names.name(id).as_bytes(),
                (None, None) => RankedRow::UNNAMED.as_bytes(),
            };
            let id = key.class.unwrap_or_else(|| ClassId::of(name));
            UnrankedRow {
                rank: 0,
                id,
                name,
                profile: &group.profile,
                mix: None,
                groups: [*key].into(),
            }
        });
        candidates.collect()
    }

    /// A class counts in full for each of its tables.
    fn table_sums(&self) -> TableSums {
        let mut by_table = TableSums::new();
        for (key, group) in &self.groups {
            let database = key.name.map(|id| self.names.database.name(id));
            let sample = self.statement(*key);
            let sql = sample.as_ref().map_or(&*group.fingerprint, |sample| sample.sql.as_bytes());
            let tables = self.tables(sql);
            let first = tables.first().map(|table| qualified(table, database));
            let mut names: BTreeSet<_> =
                tables.iter().map(|table| qualified(table, database)).collect();
            if names.is_empty() {
                names.insert(RankedRow::UNNAMED.to_owned());
            }
            for name in names {
                let is_first = first.as_ref() == Some(&name);
                let (profile, mix, groups) = by_table.entry(name).or_default();
                groups.push(*key);
                mix.add(&group.fingerprint, is_first, group.profile.stats.count);
                profile.merge_figures(&group.profile, self.step_seconds());
                profile.slowest.merge(&group.profile.slowest);
                profile.partial |= self.folded.is_some();
            }
        }
        by_table
    }

    fn row(&self, candidate: &UnrankedRow<'_>) -> RankedRow {
        let name = String::from_utf8_lossy(candidate.name).into_owned();
        let figures = self.figures(candidate.profile);
        let sample = candidate.profile.slowest.sample();
        let example = match self.selection.group_by {
            GroupBy::Class => self.examples.get(&candidate.groups[0]).cloned(),
            _ => None,
        };
        let statement = sample.as_ref().or(example.as_ref());
        let tables = match self.selection.group_by {
            GroupBy::Class => class_tables(
                &self.tables(statement.map_or(&name, |sample| &sample.sql).as_bytes()),
                &figures.databases,
            ),
            GroupBy::Table if name != RankedRow::UNNAMED => vec![name.clone()],
            _ => Vec::new(),
        };
        RankedRow {
            rank: candidate.rank,
            latencies: self.selection.has_latencies.then(|| candidate.profile.latencies.clone()),
            id: candidate.id,
            name,
            figures,
            tables,
            sample,
            example,
            samples: self.groups[&candidate.groups[0]].samples(),
            mix: candidate.mix,
            review: None,
            partial: candidate.profile.partial,
        }
    }

    /// Where digits are folded, a sample's table stands for all that differ from it in digits.
    fn tables(&self, sql: &[u8]) -> Vec<TableName> {
        let (mut names, mut folded) = (tables(sql), Vec::new());
        if self.selection.digits == NameDigits::Keep {
            return names;
        }
        for part in
            names.iter_mut().flat_map(|name| name.database.iter_mut().chain([&mut name.table]))
        {
            fold_digits(part.as_bytes(), &mut folded);
            *part = String::from_utf8_lossy(&folded).into_owned();
        }
        names
    }

    fn figures(&self, profile: &Profile) -> Figures {
        Figures {
            stats: profile.stats.clone(),
            timeline: profile.timeline.clone(),
            databases: profile.clients.database.ranked(&self.names.database),
            users: profile.clients.user.ranked(&self.names.user),
            hosts: profile.clients.host.ranked(&self.names.host),
        }
    }
}

fn table_candidates(tables: &TableSums) -> Vec<UnrankedRow<'_>> {
    let candidates = tables.iter().map(|(name, (profile, mix, groups))| UnrankedRow {
        groups: groups.clone(),
        rank: 0,
        mix: (name != RankedRow::UNNAMED).then_some(*mix),
        id: ClassId::of(name.as_bytes()),
        name: name.as_bytes(),
        profile,
    });
    candidates.collect()
}

fn choose_as<'a>(candidates: Vec<UnrankedRow<'a>>, ranking: &Ranking) -> Listing<'a> {
    let mut rest: BTreeMap<_, _> = candidates.into_iter().map(|row| (row.id, row)).collect();
    let listed = (ranking.listed.iter())
        .filter_map(|&(rank, id)| Some(UnrankedRow { rank, ..rest.remove(&id)? }))
        .collect();
    Listing { listed, rest: rest.into_values().collect(), matches: ranking.matches }
}

fn ranked<'a, Rows: Iterator<Item = UnrankedRow<'a>>>(
    rows: Rows,
    order: &Order,
) -> impl Iterator<Item = UnrankedRow<'a>> + use<'a, Rows> {
    let mut ranked: Vec<_> = rows.map(|row| (order.key(&row.profile.stats), row)).collect();
    ranked.sort_by(|(a_key, a), (b_key, b)| {
        let weight =
            |row: &UnrankedRow<'_>| (row.profile.stats.query_nanos(), row.profile.stats.count);
        (b_key.unwrap_or(-1.0).total_cmp(&a_key.unwrap_or(-1.0)))
            .then_with(|| weight(b).cmp(&weight(a)))
            .then_with(|| a.id.cmp(&b.id))
    });
    (1..).zip(ranked).map(|(rank, (_, row))| UnrankedRow { rank, ..row })
}

fn class_tables(tables: &[TableName], databases: &[(String, u64)]) -> Vec<String> {
    let mut databases: Vec<_> =
        databases.iter().take(MAX_TABLE_DATABASES).map(|(name, _)| Some(name.as_str())).collect();
    if databases.is_empty() {
        databases.push(None);
    }
    let names = databases
        .iter()
        .flat_map(|&database| tables.iter().map(move |table| qualified(table, database)));
    let mut seen = BTreeSet::new();
    names.filter(|name| seen.insert(name.clone())).collect()
}

fn qualified(name: &TableName, current_database: Option<&str>) -> String {
    match name.database.as_deref().or(current_database) {
        Some(database) => format!("{database}.{}", name.table),
        None => name.table.clone(),
    }
}
