//! `--filter`: the part of Perl that filters are commonly written in.

mod parser;
mod tokens;

use std::cmp::Ordering;
use std::str::FromStr;

use regex::bytes::Regex;
use slowlens_core::Metric;
use slowlens_fingerprint::pt::QueryId;

use crate::Record;
use crate::record::Value;

#[derive(Clone, Debug)]
pub struct Filter {
    expression: Expression,
    assigned: Vec<String>,
}

#[derive(Clone, Debug)]
enum Expression {
    Constant(Value<'static>),
    Attribute(String),
    Assign(String, Option<Metric>, Box<Self>),
    Call(Function, Box<Self>),
    Matches(Box<Self>, Regex),
    Binary(Box<Self>, Operator, Box<Self>),
}

#[derive(Clone, Copy, Debug)]
enum Function {
    Not,
    Defined,
    Length,
    Lower,
    Upper,
    Checksum,
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    And,
    Or,
    Numbers(fn(Ordering) -> bool),
    Texts(fn(Ordering) -> bool),
    Arithmetic(fn(f64, f64) -> f64),
    Join,
}

impl FromStr for Filter {
    /// Names what is not understood.
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        parser::parse(&tokens::read(code)?)
    }
}

impl Filter {
    /// The attributes that it sets.
    pub fn assigned(&self) -> &[String] {
        &self.assigned
    }

    pub fn keeps(&self, record: &mut Record<'_>) -> bool {
        self.expression.value(record).is_true()
    }
}

fn truth(is_true: bool) -> Value<'static> {
    if is_true { Value::Number(1.0) } else { text(Vec::new()) }
}

fn text(bytes: Vec<u8>) -> Value<'static> {
    Value::Text(bytes.into())
}

impl Expression {
    fn value(&self, record: &mut Record<'_>) -> Value<'static> {
        match self {
            Self::Constant(value) => value.clone(),
            Self::Attribute(name) => record.get(name).into_owned(),
            Self::Assign(name, metric, expression) => {
                let value = expression.value(record);
                record.set(name, *metric, &value);
                value
            }
            Self::Call(function, argument) => function.of(&argument.value(record)),
            Self::Matches(subject, pattern) => {
                truth(pattern.is_match(&subject.value(record).text()))
            }
            Self::Binary(left, operator, right) => {
                operator.of(left.value(record), || right.value(record))
            }
        }
    }
}

impl Function {
    fn of(self, value: &Value<'_>) -> Value<'static> {
        match self {
            Self::Not => truth(!value.is_true()),
            Self::Defined => truth(*value != Value::Undefined),
            Self::Length if *value == Value::Undefined => Value::Undefined,
            Self::Length => Value::Number(value.text().len() as f64),
            Self::Lower => text(value.text().to_ascii_lowercase()),
            Self::Upper => text(value.text().to_ascii_uppercase()),
            Self::Checksum => text(QueryId::of(&value.text()).to_string().into_bytes()),
        }
    }
}

impl Operator {
    fn of(self, left: Value<'static>, right: impl FnOnce() -> Value<'static>) -> Value<'static> {
        match self {
            Self::And if left.is_true() => right(),
            Self::Or if !left.is_true() => right(),
            Self::And | Self::Or => left,
            Self::Numbers(holds) => {
                truth(left.number().partial_cmp(&right().number()).is_some_and(holds))
            }
            Self::Texts(holds) => truth(holds(left.text().cmp(&right().text()))),
            Self::Arithmetic(compute) => Some(compute(left.number(), right().number()))
                .filter(|number| number.is_finite())
                .map_or(Value::Undefined, Value::Number),
            Self::Join => text([left.text(), right().text()].concat()),
        }
    }
}
