//! A migration for Django 3.2 and later. Django names models where the advice names tables, so a
//! model is told by the name that Django gives its table, or else one stands in for it.

use slowlens_advisor::{Advice, IndexDefinition, IndexPart, quote};
use slowlens_core::ClassId;

use super::frameworks::{Change, MigrationFile, Step, comments};

/// Of an index in a model's `Meta`.
const MAX_NAME_CHARS: usize = 30;
const STAND_IN: &str = r#"
def add_index(table, columns, index):
    """For a table whose model is not known here. It leaves the models as they are."""
    fields = [(column, models.Field()) for column in columns]
    stand_in = migrations.CreateModel("IndexedTable", fields, {"db_table": table})
    return migrations.SeparateDatabaseAndState([
        migrations.SeparateDatabaseAndState(state_operations=[stand_in]),
        migrations.AddIndex("IndexedTable", index),
    ])

"#;

pub(super) fn migration(
    heading: &[String],
    steps: &[Step<'_>],
    file: &MigrationFile,
    advice: &Advice,
) -> String {
    let given = file.previous.as_ref().map(|(app, _)| &**app);
    let app = given.or_else(|| steps.iter().find_map(|step| app_of(step.table, advice)));
    let (mut operations, mut has_stand_in) = (String::new(), false);
    for step in steps {
        let mut notes = step.comments.clone();
        let operation = match &step.change {
            Change::Add(name, definition) => {
                match (arguments(definition), model(step.table, app)) {
                    (Some(arguments), Some(model)) => {
                        let index = format!(
                            "models.Index({arguments}, name={})",
                            string(&unique_name(model, name))
                        );
                        notes.push("Put this index in the model's Meta.indexes too, or makemigrations will remove it.".into());
                        call(
                            "migrations.AddIndex",
                            &[format!("model_name={}", string(model)), format!("index={index}")],
                        )
                    }
                    (Some(arguments), None) => {
                        has_stand_in = true;
                        let columns = list(definition.parts.iter().map(|part| part.column.clone()));
                        call(
                            "add_index",
                            &[
                                string(step.table),
                                columns,
                                format!("models.Index({arguments}, name={})", string(name)),
                            ],
                        )
                    }
                    (None, _) => {
                        run_sql(&step.add_sql(name, definition), Some(&drop_sql(step, name)))
                    }
                }
            }
            Change::Drop(name, definition) => {
                notes.push(
                    "If a model declares this index, take it out there in place of this step."
                        .into(),
                );
                run_sql(&drop_sql(step, name), Some(&step.add_sql(name, definition)))
            }
            Change::Sql(up, down) => run_sql(up, down.as_deref()),
        };
        operations += &(comments("        #", &notes) + &operation);
    }
    let dependencies = match &file.previous {
        Some((app, name)) => format!("    dependencies = [({}, {})]", string(app), string(name)),
        None => format!(
            "    # Name the app's latest migration here, like (\"{}\", \"0001_initial\").\n    dependencies = []",
            app.unwrap_or("APP")
        ),
    };
    format!(
        "{}\nfrom django.db import migrations, models\n\n{}\nclass Migration(migrations.Migration):\n\
         {dependencies}\n\n    # MySQL cannot roll an ALTER back.\n    atomic = False\n\n    operations = [\n{operations}    ]\n",
        comments("#", heading),
        if has_stand_in { STAND_IN } else { "" }
    )
}

/// Only where Django wrote the queries: it names each column with its table, and never uses `*` for them.
fn app_of<'a>(table: &'a str, advice: &Advice) -> Option<&'a str> {
    let (app, _) = table.split_once('_')?;
    let (column, all) = (format!("{}.`", quote(table)), format!("{}.*", quote(table)));
    let samples = || advice.queries.iter().map(|query| &query.sample.sql);
    let is_django =
        samples().any(|sql| sql.contains(&column)) && !samples().any(|sql| sql.contains(&all));
    (is_django && app.chars().all(char::is_alphanumeric)).then_some(app)
}

/// A further `_` marks the table of a many-to-many field, which has no model in a migration.
fn model<'a>(table: &'a str, app: Option<&str>) -> Option<&'a str> {
    table.strip_prefix(app?)?.strip_prefix('_').filter(|model| !model.contains('_'))
}

/// No two models may have an index of one name.
fn unique_name(model: &str, name: &str) -> String {
    let whole = format!("{model}_{}", name.strip_prefix("idx_").unwrap_or(name));
    let start: String = whole.chars().take(MAX_NAME_CHARS - 5).collect();
    if start == whole {
        whole + "_idx"
    } else {
        format!("{start}_{:04x}", ClassId::of(whole.as_bytes()).0 as u16)
    }
}

/// `None` for a prefix, a comment, or an expression that is more than a function of a column.
fn arguments(definition: &IndexDefinition) -> Option<String> {
    let parts = &definition.parts;
    if !definition.comment.is_empty() || parts.iter().any(|part| part.prefix.is_some()) {
        return None;
    }
    if parts.iter().all(|part| part.expression.is_none()) {
        let field =
            |part: &IndexPart| format!("{}{}", if part.descending { "-" } else { "" }, part.column);
        return Some(format!("fields={}", list(parts.iter().map(field))));
    }
    let expression = |part: &IndexPart| {
        let mut held = format!("models.F({})", string(&part.column));
        if let Some(sql) = &part.expression {
            let function = sql.strip_suffix(&format!("({})", quote(&part.column)))?;
            function.chars().all(char::is_alphabetic).then_some(())?;
            held = format!("models.Func({held}, function={})", string(function));
        }
        Some(if part.descending { held + ".desc()" } else { held })
    };
    Some(parts.iter().map(expression).collect::<Option<Vec<_>>>()?.join(", "))
}

fn drop_sql(step: &Step<'_>, name: &str) -> String {
    format!("DROP INDEX {} ON {}", quote(name), quote(step.table))
}

fn run_sql(up: &str, down: Option<&str>) -> String {
    let down = down.map_or_else(|| "migrations.RunSQL.noop".to_owned(), string);
    call("migrations.RunSQL", &[string(up), format!("reverse_sql={down}")])
}

fn call(function: &str, arguments: &[String]) -> String {
    let arguments: String =
        arguments.iter().map(|argument| format!("            {argument},\n")).collect();
    format!("        {function}(\n{arguments}        ),\n")
}

fn list(names: impl Iterator<Item = String>) -> String {
    format!("[{}]", names.map(|name| string(&name)).collect::<Vec<_>>().join(", "))
}

/// Python reads a string of JSON alike.
fn string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
