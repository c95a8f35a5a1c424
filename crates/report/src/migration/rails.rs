//! A migration for ActiveRecord 6.1 and later.

use slowlens_advisor::{IndexDefinition, IndexPart, Product};

use super::frameworks::{Change, MigrationFile, Step, comments, single_quoted};

const USUAL_NAME: &str = "add_slowlens_indexes";

pub(super) fn migration(
    heading: &[String],
    steps: &[Step<'_>],
    file: &MigrationFile,
    product: Product,
) -> String {
    let mut heading = heading.to_vec();
    if file.stem.is_none() {
        heading.push(format!("Save it as db/migrate/TIMESTAMP_{USUAL_NAME}.rb."));
    }
    let up: String = steps
        .iter()
        .map(|step| comments("    #", &step.comments) + &line(step, true, product))
        .collect();
    let down: String = steps.iter().rev().map(|step| line(step, false, product)).collect();
    format!(
        "{}class {} < ActiveRecord::Migration[6.1]\n  def up\n{up}  end\n\n  def down\n{down}  end\nend\n",
        comments("#", &heading),
        class_name(file.stem.as_deref().unwrap_or_default())
    )
}

/// Rails finds the class by the name of its file.
fn class_name(stem: &str) -> String {
    let name = stem.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
    let words = if name.is_empty() { USUAL_NAME } else { name }
        .split(|letter: char| !letter.is_ascii_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(|word| word[..1].to_uppercase() + &word[1..])
        .collect()
}

fn line(step: &Step<'_>, is_up: bool, product: Product) -> String {
    let table = symbol(step.table);
    let call = match (&step.change, is_up) {
        (Change::Add(name, definition), true) | (Change::Drop(name, definition), false) => {
            format!("add_index {table}, {}", arguments(name, definition, product))
        }
        (Change::Add(name, _) | Change::Drop(name, _), _) => {
            format!("remove_index {table}, name: {}", single_quoted(name))
        }
        (Change::Sql(sql, _), true) | (Change::Sql(_, Some(sql)), false) => {
            format!("execute {}", single_quoted(sql))
        }
        (Change::Sql(_, None), false) => return String::new(),
    };
    format!("    {call}\n")
}

fn arguments(name: &str, definition: &IndexDefinition, product: Product) -> String {
    let (parts, name) = (&definition.parts, format!("name: {}", single_quoted(name)));
    let by_column = |option: &str, value: &dyn Fn(&IndexPart) -> Option<String>| {
        let pairs = parts
            .iter()
            .filter_map(|part| Some(format!("{} => {}", symbol(&part.column), value(part)?)));
        let pairs = pairs.collect::<Vec<_>>().join(", ");
        (!pairs.is_empty()).then(|| format!("{option}: {{ {pairs} }}"))
    };
    // On MariaDB, ActiveRecord 6.1 silently leaves `order:` out.
    let is_raw = |part: &IndexPart| {
        part.expression.is_some() || part.descending && product == Product::MariaDb
    };
    let mut arguments = if parts.iter().any(is_raw) {
        vec![single_quoted(&definition.sql()), name]
    } else {
        let columns: Vec<_> = parts.iter().map(|part| symbol(&part.column)).collect();
        let length = by_column("length", &|part| part.prefix.map(|chars| chars.to_string()));
        let order = by_column("order", &|part| part.descending.then(|| ":desc".to_owned()));
        [format!("[{}]", columns.join(", ")), name].into_iter().chain(length).chain(order).collect()
    };
    if !definition.comment.is_empty() {
        arguments.push(format!("comment: {}", single_quoted(&definition.comment)));
    }
    arguments.join(", ")
}

fn symbol(name: &str) -> String {
    let is_plain = name.starts_with(|letter: char| letter.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_plain { format!(":{name}") } else { format!(":{}", single_quoted(name)) }
}
