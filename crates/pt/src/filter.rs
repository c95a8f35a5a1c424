//! `--filter`: the part of Perl that filters are commonly written in.

mod parser;
mod tokens;

use std::cmp::Ordering;
use std::str::FromStr;

use regex::bytes::Regex;
use slowlens_core::Metric;
use slowlens_fingerprint::pt::QueryId;

use crate::PtEvent;
use crate::record::Attribute;

#[derive(Clone, Debug)]
pub struct PtFilter {
    expression: FilterExpression,
    assigned: Vec<String>,
}

#[derive(Clone, Debug)]
enum FilterExpression {
    Constant(Attribute<'static>),
    Attribute(String),
    Assign(String, Option<Metric>, Box<Self>),
    Call(Function, Box<Self>),
    Matches(Box<Self>, Regex),
    Binary(Box<Self>, FilterOperator, Box<Self>),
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
enum FilterOperator {
    And,
    Or,
    Numbers(fn(Ordering) -> bool),
    Texts(fn(Ordering) -> bool),
    Arithmetic(fn(f64, f64) -> f64),
    Join,
}

impl FromStr for PtFilter {
    /// Names what is not understood.
    type Err = String;

    fn from_str(code: &str) -> Result<Self, String> {
        parser::parse(&tokens::read(code)?)
    }
}

impl PtFilter {
    /// The attributes that it sets.
    pub fn assigned(&self) -> &[String] {
        &self.assigned
    }

    pub fn keeps(&self, record: &mut PtEvent<'_>) -> bool {
        self.expression.value(record).is_true()
    }
}

fn truth(is_true: bool) -> Attribute<'static> {
    if is_true { Attribute::Number(1.0) } else { text(Vec::new()) }
}

fn text(bytes: Vec<u8>) -> Attribute<'static> {
    Attribute::Text(bytes.into())
}

impl FilterExpression {
    fn value(&self, record: &mut PtEvent<'_>) -> Attribute<'static> {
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
    fn of(self, value: &Attribute<'_>) -> Attribute<'static> {
        match self {
            Self::Not => truth(!value.is_true()),
            Self::Defined => truth(*value != Attribute::Undefined),
            Self::Length if *value == Attribute::Undefined => Attribute::Undefined,
            Self::Length => Attribute::Number(value.text().len() as f64),
            Self::Lower => text(value.text().to_ascii_lowercase()),
            Self::Upper => text(value.text().to_ascii_uppercase()),
            Self::Checksum => text(QueryId::of(&value.text()).to_string().into_bytes()),
        }
    }
}

impl FilterOperator {
    fn of(
        self,
        left: Attribute<'static>,
        right: impl FnOnce() -> Attribute<'static>,
    ) -> Attribute<'static> {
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
                .map_or(Attribute::Undefined, Attribute::Number),
            Self::Join => text([left.text(), right().text()].concat()),
        }
    }
}
