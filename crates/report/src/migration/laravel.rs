//! A migration for Laravel 8.37 and later.

use slowlens_advisor::IndexDefinition;

use super::frameworks::{Change, Step, comments, single_quoted};

pub(super) fn migration(heading: &[String], steps: &[Step<'_>]) -> String {
    let up: String = steps
        .iter()
        .map(|step| comments("        //", &step.comments) + &lines(step, true))
        .collect();
    let down: String = steps.iter().rev().map(|step| lines(step, false)).collect();
    format!(
        r"<?php

{}
use Illuminate\Database\Migrations\Migration;
use Illuminate\Database\Schema\Blueprint;
use Illuminate\Support\Facades\DB;
use Illuminate\Support\Facades\Schema;

return new class extends Migration
{{
    public function up(): void
    {{
{up}    }}

    public function down(): void
    {{
{down}    }}
}};
",
        comments("//", heading)
    )
}

fn lines(step: &Step<'_>, is_up: bool) -> String {
    let raw = |sql: &str| format!("        DB::unprepared({});\n", single_quoted(sql));
    let call = match (&step.change, is_up) {
        (Change::Add(name, definition), true) | (Change::Drop(name, definition), false) => {
            if !definition.comment.is_empty() {
                return raw(&step.add_sql(name, definition));
            }
            add(name, definition)
        }
        (Change::Add(name, _) | Change::Drop(name, _), _) => {
            format!("dropIndex({})", single_quoted(name))
        }
        (Change::Sql(sql, _), true) | (Change::Sql(_, Some(sql)), false) => return raw(sql),
        (Change::Sql(_, None), false) => return String::new(),
    };
    let table = single_quoted(step.table);
    format!(
        "        Schema::table({table}, function (Blueprint $table) {{\n            $table->{call};\n        }});\n"
    )
}

fn add(name: &str, definition: &IndexDefinition) -> String {
    let (parts, name) = (&definition.parts, single_quoted(name));
    if parts
        .iter()
        .any(|part| part.descending || part.prefix.is_some() || part.expression.is_some())
    {
        return format!("rawIndex({}, {name})", single_quoted(&definition.sql()));
    }
    let columns: Vec<_> = parts.iter().map(|part| single_quoted(&part.column)).collect();
    format!("index([{}], {name})", columns.join(", "))
}
