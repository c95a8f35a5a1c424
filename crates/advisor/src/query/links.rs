//! Join equalities, and what follows from them: `a = b AND b = 5` gives `a = 5`.

use super::shape::{Place, Shape, Source};
use super::{Condition, Conditions, Seek, Test};
use crate::output::ddl::quote;
use crate::{Column, ColumnKind};

/// Lets a column be looked up by a source. Gives whether the two belong to different nodes.
pub(super) fn link(shape: &mut Shape, place: Place, source: Source) -> bool {
    if source.needs >> place.node & 1 == 1 {
        return false;
    }
    let other = source.place.and_then(|place| column_at(shape, place)).cloned();
    let node = &mut shape.nodes[place.node];
    let Some(access) = &mut node.access else {
        node.sources.push(source);
        return true;
    };
    let Some(column) = place.column else { return false };
    let obstacle = mismatch(&access.table.columns[column], other.as_ref());
    let seek = obstacle.is_none().then_some(Seek { column, test: Test::Equal, start_chars: 0 });
    let same = |link: &&mut Condition| link.joins == Some(column) && link.seek == seek;
    match access.conditions.iter_mut().find(same) {
        Some(link) if link.sources.contains(&source) => {}
        Some(link) => link.sources.push(source),
        None => {
            let (joins, sources) = (Some(column), vec![source]);
            let added =
                access.add(Condition { seek, obstacle, joins, sources, ..Condition::default() });
            access.links = access.links.and(added.unwrap_or_default());
        }
    }
    true
}

/// Follows chains of equalities, and carries constants along them.
pub(super) fn spread(shape: &mut Shape) {
    // Each round doubles the length of the chains that are known.
    for _ in 0..3 {
        for (place, from) in column_links(shape) {
            let further = links_of(shape, from).flat_map(|link| link.sources.clone());
            for source in further.collect::<Vec<_>>() {
                link(shape, place, source);
            }
        }
    }
    // The second round finds the links back to the column that the constant came from.
    for _ in 0..2 {
        for (place, from) in column_links(shape) {
            carry(shape, place, from);
        }
    }
}

fn carry(shape: &mut Shape, to: Place, from: Place) -> Option<()> {
    let source = shape.nodes[from.node].access.as_ref()?;
    let fixing = source.seeks(source.filter).filter(|(_, seek)| Some(seek.column) == from.column);
    let value = fixing.into_iter().find_map(|(at, _)| source.conditions[at].value.clone())?;
    let is_string = |place| column_at(shape, place).map(is_string);
    if is_string(to) != is_string(from) {
        return None;
    }
    let (access, column) = (shape.nodes[to.node].access.as_mut()?, to.column?);
    if !access.fixes(column, access.filter) {
        let sql = format!("{} = {value}", quote(&access.table.columns[column].name));
        let seek = Some(Seek { column, test: Test::Equal, start_chars: 0 });
        let added =
            access.add(Condition { sql, seek, value: Some(value), ..Condition::default() })?;
        access.filter = access.filter.and(added);
        access.filter_columns.insert(column);
    }
    // Both sides have the one value now, so the join removes no further row.
    let spent = access.seeks(access.links).filter(|(_, seek)| seek.column == column);
    let spent: Conditions = spent.map(|(at, _)| at).collect();
    access.links = access.links.without(spent);
    Some(())
}

/// Each column that can be looked up by another, with that other.
fn column_links(shape: &Shape) -> Vec<(Place, Place)> {
    let mut found = Vec::new();
    for (node, access) in shape.accesses() {
        for (at, seek) in access.seeks(access.links) {
            let places = access.conditions[at].sources.iter().filter_map(|source| source.place);
            found.extend(places.map(|from| (Place { node, column: Some(seek.column) }, from)));
        }
    }
    found
}

fn links_of(shape: &Shape, place: Place) -> impl Iterator<Item = &Condition> {
    let conditions = shape.nodes[place.node].access.iter().flat_map(|access| &access.conditions);
    conditions.filter(move |link| {
        link.seek.is_some() && link.joins.is_some() && link.joins == place.column
    })
}

fn column_at(shape: &Shape, place: Place) -> Option<&Column> {
    shape.nodes[place.node].access.as_ref()?.table.columns.get(place.column?)
}

fn is_string(column: &Column) -> bool {
    matches!(column.kind, ColumnKind::String { .. })
}

/// Why an index on `own` cannot be searched for values of `other`: the server would convert `own`.
fn mismatch(own: &Column, other: Option<&Column>) -> Option<String> {
    if own.kind == ColumnKind::Unindexable {
        return Some(format!("{} is of a type that cannot be indexed", own.name));
    }
    let other = other.filter(|_| is_string(own))?;
    if !is_string(other) && other.kind != ColumnKind::Enum {
        return Some(format!(
            "the string column {} is joined to a column of type {}",
            own.name, other.data_type
        ));
    }
    let charset = |column: &Column| Some(column.collation.as_ref()?.split('_').next()?.to_owned());
    let (narrow, wide) = (charset(own)?, charset(other)?);
    (narrow != wide && narrow != "utf8mb4" && wide.starts_with("utf8"))
        .then(|| format!("the {narrow} column {} is joined to a {wide} one", own.name))
}
