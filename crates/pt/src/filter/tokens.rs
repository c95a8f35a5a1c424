//! Splits a filter into tokens.

use regex::bytes::{Regex, RegexBuilder};

/// They bound how deep the parser goes.
const MAX_TOKENS: usize = 2000;
const MAX_BRACKETS: usize = 100;

#[derive(Debug)]
pub(super) enum FilterToken<'a> {
    /// `$event->{name}`
    Attribute(&'a str),
    Number(f64),
    Text(String),
    Pattern(Regex),
    /// A word, an operator or a bracket.
    Mark(&'a str),
}

pub(super) fn read(code: &str) -> Result<Vec<FilterToken<'_>>, String> {
    let (mut tokens, mut rest) = (Vec::new(), code.trim().trim_end_matches(';'));
    while let Some(first) = rest.chars().next() {
        let follows_match = matches!(tokens.last(), Some(FilterToken::Mark("=~" | "!~")));
        let (token, after) = match first {
            '#' => (None, rest.split_once('\n').map_or("", |(_, after)| after)),
            _ if follows_match => pattern(rest).map(|(token, after)| (Some(token), after))?,
            _ => plain(rest, first).map(|(token, after)| (Some(token), after))?,
        };
        tokens.extend(token);
        rest = after.trim_start();
    }
    let brackets = tokens.iter().filter(|token| matches!(token, FilterToken::Mark("("))).count();
    if tokens.len() > MAX_TOKENS || brackets > MAX_BRACKETS {
        return Err("code of this length".to_owned());
    }
    Ok(tokens)
}

fn plain(code: &str, first: char) -> Result<(FilterToken<'_>, &str), String> {
    const PAIRS: [&str; 8] = ["&&", "||", "==", "!=", "<=", ">=", "=~", "!~"];
    let run = |from: usize, belongs: fn(char) -> bool| {
        code.split_at(code[from..].find(|c| !belongs(c)).map_or(code.len(), |at| from + at))
    };
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    match first {
        '$' => {
            let named = code.strip_prefix("$event->{").and_then(|rest| rest.split_once('}'));
            let named = named.map(|(name, after)| (name.trim().trim_matches(['\'', '"']), after));
            let (name, after) = named
                .filter(|(name, _)| !name.is_empty() && name.chars().all(is_word))
                .ok_or_else(|| format!("this use of `{}`", run(1, is_word).0))?;
            Ok((FilterToken::Attribute(name), after))
        }
        '0'..='9' => {
            let (digits, after) = run(0, |c| c.is_ascii_digit() || "._".contains(c));
            let number = digits.replace('_', "").parse().map_err(|_| format!("`{digits}`"))?;
            Ok((FilterToken::Number(number), after))
        }
        '\'' | '"' => {
            let (inside, after) = up_to(&code[1..], first)?;
            Ok((FilterToken::Text(unescaped(inside, first)?), after))
        }
        _ => {
            let pair = PAIRS.iter().find(|pair| code.starts_with(**pair));
            let (mark, after) = match pair {
                _ if is_word(first) => run(0, is_word),
                Some(pair) => code.split_at(pair.len()),
                None => code.split_at(first.len_utf8()),
            };
            Ok((FilterToken::Mark(mark), after))
        }
    }
}

/// What comes before and after the first `end` that has no backslash.
fn up_to(code: &str, end: char) -> Result<(&str, &str), String> {
    let mut is_escaped = false;
    let at = code.find(|letter| {
        let was_escaped = is_escaped;
        is_escaped = letter == '\\' && !was_escaped;
        letter == end && !was_escaped
    });
    let at = at.ok_or_else(|| format!("a `{end}` that is not closed"))?;
    Ok((&code[..at], &code[at + end.len_utf8()..]))
}

fn unescaped(inside: &str, quote: char) -> Result<String, String> {
    let (mut text, mut letters) = (String::new(), inside.chars().peekable());
    while let Some(letter) = letters.next() {
        let is_escape = |next: &char| letter == '\\' && (quote == '"' || "\\'".contains(*next));
        text.push(match letters.next_if(is_escape) {
            Some('n') => '\n',
            Some('t') => '\t',
            Some(other) if other.is_alphanumeric() => return Err(format!("`\\{other}`")),
            Some(other) => other,
            None if letter == '$' && quote == '"' => {
                return Err("a variable inside a string".to_owned());
            }
            None => letter,
        });
    }
    Ok(text)
}

fn pattern(code: &str) -> Result<(FilterToken<'_>, &str), String> {
    let opened = code.strip_prefix('m').or_else(|| code.starts_with('/').then_some(code));
    let open = opened.and_then(|rest| rest.chars().next()).filter(char::is_ascii_punctuation);
    let (Some(opened), Some(open)) = (opened, open) else {
        return Err("anything but /.../ or m/.../ after =~".to_owned());
    };
    let (source, after) = up_to(&opened[1..], if open == '{' { '}' } else { open })?;
    let mut dollars = source.match_indices('$').filter(|&(at, _)| !source[..at].ends_with('\\'));
    if dollars.any(|(at, _)| source[at + 1..].starts_with(|c: char| c.is_alphabetic() || c == '{'))
    {
        return Err("a variable inside a pattern".to_owned());
    }
    let (flags, after) =
        after.split_at(after.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(after.len()));
    if let Some(flag) = flags.chars().find(|&flag| !"imsxo".contains(flag)) {
        return Err(format!("the flag `{flag}` of a pattern"));
    }
    let regex = RegexBuilder::new(source)
        .unicode(false)
        .case_insensitive(flags.contains('i'))
        .multi_line(flags.contains('m'))
        .dot_matches_new_line(flags.contains('s'))
        .ignore_whitespace(flags.contains('x'))
        .build()
        .map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("the pattern /{source}/ ({cause})")
        })?;
    Ok((FilterToken::Pattern(regex), after))
}
