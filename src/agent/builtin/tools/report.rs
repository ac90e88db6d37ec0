//! The arguments of `report_review`. Nothing in them has a default, so a slip never reads as approval.

use serde::Deserialize;

use super::{arguments, bad_arguments, decode};
use crate::domain::outcome::{Finding, Scrutiny};
use crate::domain::transcript::ToolCall;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Report {
    findings: Vec<Remark>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Remark {
    text: String,
    blocking: bool,
}

impl Report {
    pub(super) fn parse(call: &ToolCall) -> Result<Self, String> {
        let report: Self = decode(call, arguments(call)?)?;
        if report.findings.iter().any(|remark| remark.text.trim().is_empty()) {
            return Err(bad_arguments(call, "a finding's `text` is empty"));
        }
        Ok(report)
    }

    pub fn findings(self, source: Scrutiny) -> impl Iterator<Item = Finding> {
        let finding =
            move |Remark { text, blocking }| Finding { source, text: text.trim().to_owned(), blocking };
        self.findings.into_iter().map(finding)
    }
}
