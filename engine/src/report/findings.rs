//! Failures that look like one bug are shown as one. It changes no verdict and no saved case.

use serde::Deserialize;

use super::{Failure, Report};
use crate::cause::Cause;

impl Report {
    /// The failures of each bug, with the one that shows it best first. New bugs come before known.
    pub(super) fn findings(&self) -> Vec<Vec<&Failure>> {
        let mut findings: Vec<Vec<&Failure>> = Vec::new();
        let mut ordered: Vec<_> = self.failures.iter().collect();
        ordered.sort_by_key(|one| (self.mask_of(one).is_some(), !one.reproduced, one.steps));
        for failure in ordered {
            let is_kin = |finding: &Vec<&Failure>| {
                finding.iter().any(|other| self.are_one_bug(failure, other))
            };
            let place = findings.iter().position(is_kin).unwrap_or(findings.len());
            let kin: Vec<_> =
                findings.extract_if(.., |finding| is_kin(finding)).flatten().collect();
            findings.insert(place, [kin, vec![failure]].concat());
        }
        findings
    }

    fn are_one_bug(&self, one: &Failure, other: &Failure) -> bool {
        let is_comparable = one.case["suite"] == other.case["suite"]
            && one.origin == other.origin
            && one.requirement != other.requirement
            && self.mask_of(one) == self.mask_of(other);
        is_comparable
            && (one.origin.is_some()
                || one.with.contains(&other.requirement)
                || other.with.contains(&one.requirement)
                || one.first_cause().zip(other.first_cause()).is_some_and(|(a, b)| a.is_like(&b)))
    }
}

impl Failure {
    /// What its own case needs. Later causes may be those of other cases.
    fn first_cause(&self) -> Option<Cause> {
        Cause::deserialize(&self.case["causes"][0]).ok()
    }
}
