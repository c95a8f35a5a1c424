//! The page with a box for a statement, and the advice on what was pasted there.

use askama::Template;
use slowlens_advisor::Advice;

use crate::Error;
use crate::sql::Code;

#[derive(Template)]
#[template(path = "query.html")]
struct QueryPage;

#[derive(Template)]
#[template(path = "answer.html")]
struct Answer<'a> {
    advice: &'a Advice,
}

/// The content of the page.
pub fn query() -> Result<String, Error> {
    QueryPage.render()
}

/// What goes below the box.
pub fn answer(advice: &Advice) -> Result<String, Error> {
    Answer { advice }.render()
}
