//! Join equalities, and what follows from them: `a = b AND b = 5` gives `a = 5`.

use super::predicate::is_converted;
use super::{ColumnRef, Condition, Conditions, JoinValue, QueryModel, Seek, SeekKind};
use crate::catalog::{Column, ColumnKind, quote};

/// Lets a column be looked up by a source. Gives whether the two belong to different nodes.
pub(super) fn link(model: &mut QueryModel, place: ColumnRef, source: JoinValue) -> bool {
    if source.needs >> place.node & 1 == 1 {
        return false;
    }
    let is_usable = !converts(model, place, source);
    let node = &mut model.nodes[place.node];
    let Some(read) = &mut node.read else {
        node.sources.push(source);
        return true;
    };
    let Some(column) = place.column else { return false };
    let is_usable = is_usable && read.table.columns[column].kind != ColumnKind::Unindexable;
    let seek = is_usable.then_some(Seek::new(column, SeekKind::Equal));
    let same = |link: &&mut Condition| link.joins == Some(column) && link.seek == seek;
    match read.conditions.iter_mut().find(same) {
        Some(link) if link.sources.contains(&source) => {}
        Some(link) => link.sources.push(source),
        None => {
            let (joins, sources) = (Some(column), vec![source]);
            let added = read.add(Condition { seek, joins, sources, ..Condition::default() });
            read.links = read.links.and(added.unwrap_or_default());
        }
    }
    true
}

/// Whether the server would convert a column to compare it with the source.
pub(super) fn converts(model: &QueryModel, place: ColumnRef, source: JoinValue) -> bool {
    let other = source.column.and_then(|other| model.definition(other));
    model.definition(place).zip(other).is_some_and(|(own, other)| is_converted(own, other))
}

/// Follows chains of equalities, and carries constants along them.
pub(super) fn spread(model: &mut QueryModel) {
    // Each round doubles the length of the chains that are known.
    for _ in 0..3 {
        for (place, from) in column_links(model) {
            let further = links_of(model, from).flat_map(|link| link.sources.clone());
            for source in further.collect::<Vec<_>>() {
                link(model, place, source);
            }
        }
    }
    // The second round finds the links back to the column that the constant came from.
    for _ in 0..2 {
        for (place, from) in column_links(model) {
            carry(model, place, from);
        }
    }
}

fn carry(model: &mut QueryModel, to: ColumnRef, from: ColumnRef) -> Option<()> {
    let source = model.nodes[from.node].read.as_ref()?;
    let fixing = source.seeks(source.filter).filter(|(_, seek)| Some(seek.column) == from.column);
    let value = fixing.into_iter().find_map(|(at, _)| source.conditions[at].value.clone())?;
    let is_string = |place| model.definition(place).map(Column::is_string);
    if is_string(to) != is_string(from) {
        return None;
    }
    let (read, column) = (model.nodes[to.node].read.as_mut()?, to.column?);
    if !read.fixes(column, read.filter) {
        let sql = format!("{} = {value}", quote(&read.table.columns[column].name));
        let seek = Some(Seek::new(column, SeekKind::Equal));
        let added =
            read.add(Condition { sql, seek, value: Some(value), ..Condition::default() })?;
        read.filter = read.filter.and(added);
        read.filter_columns.insert(column);
    }
    // Both sides have the one value now, so the join removes no further row.
    let spent = read.seeks(read.links).filter(|(_, seek)| seek.column == column);
    let spent: Conditions = spent.map(|(at, _)| at).collect();
    read.links = read.links.without(spent);
    Some(())
}

/// Each column that can be looked up by another, with that other.
fn column_links(model: &QueryModel) -> Vec<(ColumnRef, ColumnRef)> {
    let mut found = Vec::new();
    for (node, read) in model.reads() {
        for (at, seek) in read.seeks(read.links) {
            let places = read.conditions[at].sources.iter().filter_map(|source| source.column);
            found.extend(places.map(|from| (ColumnRef { node, column: Some(seek.column) }, from)));
        }
    }
    found
}

fn links_of(model: &QueryModel, place: ColumnRef) -> impl Iterator<Item = &Condition> {
    let conditions = model.nodes[place.node].read.iter().flat_map(|read| &read.conditions);
    conditions.filter(move |link| {
        link.seek.is_some() && link.joins.is_some() && link.joins == place.column
    })
}
