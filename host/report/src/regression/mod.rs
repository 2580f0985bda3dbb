//! A finding's steps as code that runs without restest: a pytest file, a Hurl file, or shell commands.

mod fresh;
mod holes;
pub mod hurl;
pub mod pytest;
mod scenario;
mod script;
pub mod shell;
mod splice;

pub use scenario::{MARK, credential_notes};

use crate::model::Report;

/// How many causes have no test in the format that `--report` calls `name`.
pub fn left_out_of_tests(report: &Report, name: &str) -> usize {
    match name {
        "pytest" => scenario::tests(report, pytest::test).left_out.len(),
        "hurl" => scenario::tests(report, hurl::test).left_out.len(),
        _ => 0,
    }
}
