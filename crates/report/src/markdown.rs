//! Markdown for tickets and pull requests. Text from logs goes through [`text`], [`cell`] or [`block`].

mod check;
mod diff;
mod digest;

pub use self::check::write_check;
pub use self::diff::write_diff;
pub use self::digest::write;
use crate::text::escape;

/// GitHub refuses a comment of more than 65,536 characters.
const MAX_SQL_BYTES: usize = 2000;

/// Text that forms no markup, link or mention.
fn text(text: &str) -> String {
    let mut safe = String::new();
    for letter in escape(text).chars() {
        match letter {
            '<' => safe += "&lt;",
            '&' => safe += "&amp;",
            // A backslash does not stop GitHub from making a mention or a link of these.
            '@' | '#' => safe += &format!("{letter}&#8203;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '>' => {
                safe.extend(['\\', letter])
            }
            _ => safe.push(letter),
        }
    }
    safe.replace("://", ":&#8203;//").replace("www.", "www&#8203;.")
}

/// Code in a table, where `|` ends the cell even inside backticks.
fn cell(code: &str) -> String {
    let (code, fence) = (escape(code).replace('|', "¦"), fence(code, 1));
    if fence.len() > 1 || code.is_empty() {
        format!("{fence} {code} {fence}")
    } else {
        format!("`{code}`")
    }
}

fn block(sql: &str) -> String {
    fenced("sql", sql)
}

fn fenced(language: &str, sql: &str) -> String {
    let end = sql.floor_char_boundary(MAX_SQL_BYTES);
    let sql = &format!("{}{}", &sql[..end], if end < sql.len() { " …" } else { "" });
    let lines: Vec<_> =
        sql.lines().map(|line| escape(&line.replace('\t', "    ")).into_owned()).collect();
    format!("{0}{language}\n{1}\n{0}\n", fence(sql, 3), lines.join("\n"))
}

/// More backticks than the code has in a row.
fn fence(code: &str, least: usize) -> String {
    "`".repeat(code.split(|letter| letter != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

/// Each title starts with `<` or `>` for the side that its column keeps to. Empty columns are left out.
fn table(titles: &[String], rows: &[Vec<String>]) -> String {
    let kept: Vec<_> =
        (0..titles.len()).filter(|&at| rows.iter().any(|row| !row[at].is_empty())).collect();
    let line = |cell: &dyn Fn(usize) -> String| {
        format!("| {} |\n", kept.iter().map(|&at| cell(at)).collect::<Vec<_>>().join(" | "))
    };
    let rule = line(&|at| if titles[at].starts_with('>') { "---:" } else { "---" }.to_owned());
    line(&|at| text(&titles[at][1..]))
        + &rule
        + &rows.iter().map(|row| line(&|at| row[at].clone())).collect::<String>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_from_logs_forms_no_markup() {
        assert_eq!(
            text("<b>[a](http://x) @all\n"),
            "&lt;b\\>\\[a\\](http:&#8203;//x) @&#8203;all\\\\n"
        );
        assert_eq!(cell("a `b` || c"), "`` a `b` ¦¦ c ``");
        assert_eq!(block("a\n```\n<b>"), "````sql\na\n```\n<b>\n````\n");
    }
}
