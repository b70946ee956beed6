//! Which further requirements a wrong verdict violates, found by experiment.

use tenter_engine::Rerun;
use tenter_engine::subject::Lost;

use super::{AuthorizerSuite, Configuration, Step};
use crate::suites::authorizer::Requirement::{AllowsGranted, DenyRules, Fresh};
use crate::suites::authorizer::{Finding, Requirements};

pub(super) fn blame(
    steps: &[Step],
    finding: &Finding,
    rerun: &mut Rerun<'_, AuthorizerSuite>,
) -> Result<Requirements, Lost> {
    let mut is_cured = |changed: Vec<Step>| Ok(changed != steps && rerun(&changed)? == Some(false));
    let is_stale =
        matches!(steps.last(), Some(Step::Authorize { .. } | Step::AuthorizeLifecycle(_)))
            && is_cured(without_history(steps))?;
    let without_rules = |step: &Step| match step {
        Step::Configure(configuration) => {
            Step::Configure(Configuration { rules: Vec::new(), ..configuration.clone() })
        }
        other => other.clone(),
    };
    let rule_reaches_too_far = !is_stale
        && finding.violated.has(AllowsGranted)
        && is_cured(steps.iter().map(without_rules).collect())?;
    Ok(finding.violated.with(Fresh, is_stale).with(DenyRules, rule_reaches_too_far))
}

/// The last question, asked of a subject that has known only the present configuration.
fn without_history(steps: &[Step]) -> Vec<Step> {
    let present = steps.iter().rfind(|step| matches!(step, Step::Configure(_)));
    let tokens = steps.iter().filter(|step| step.definition().is_some());
    present.into_iter().chain(tokens).chain(steps.last()).cloned().collect()
}
