//! Whether an effect may run.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Secret, Token};
use crate::Principal;

/// Decides effects.
pub trait Authorizer: Send + Sync {
    /// Allows the effect, or says why not.
    fn authorize(&self, request: &EffectRequest<'_>) -> Result<(), Denial>;
}

/// An effect that is about to run.
#[derive(Clone, Copy, Debug)]
pub struct EffectRequest<'a> {
    /// The execution that wants it.
    pub execution_id: &'a str,
    /// The flow whose grants apply.
    pub workflow_id: &'a str,
    /// The effect.
    pub tool_id: &'a str,
    /// What it acts on.
    pub resource: Option<&'a str>,
    /// Whom the execution runs as.
    pub principal: Option<&'a Principal>,
    /// Epoch milliseconds.
    pub now: i64,
}

impl EffectRequest<'_> {
    pub(crate) fn is_covered_by(&self, grants: &[String]) -> bool {
        grants.iter().any(|grant| match grant.strip_prefix(self.tool_id) {
            _ if grant == "*" => true,
            Some("") => true,
            Some(rest) => self.resource.is_some() && rest.strip_prefix(':') == self.resource,
            None => false,
        })
    }
}

/// Why an effect was denied. It goes into the log, so it names nobody.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Denial(pub &'static str);

/// Each workflow's own grants, and the rules that override them.
#[derive(Clone, Debug, Default)]
pub struct GrantTable {
    /// Workflow id to grants: `*`, `<toolId>` or `<toolId>:<resource>`.
    pub grants: BTreeMap<String, Vec<String>>,
    /// Any matching rule denies.
    pub rules: Vec<DenyRule>,
}

/// Denies an effect, to one tenant or to everybody.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct DenyRule {
    /// The effect.
    pub tool_id: String,
    /// The tenant; everybody if absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

impl Authorizer for GrantTable {
    fn authorize(&self, request: &EffectRequest<'_>) -> Result<(), Denial> {
        let tenant = request.principal.and_then(|principal| principal.identity.tenant.as_ref());
        let mut rules = self.rules.iter().filter(|rule| rule.tool_id == request.tool_id);
        if rules.any(|rule| rule.tenant.is_none() || rule.tenant.as_ref() == tenant) {
            return Err(Denial("a rule denies the effect"));
        }
        match self.grants.get(request.workflow_id) {
            Some(grants) if request.is_covered_by(grants) => Ok(()),
            _ => Err(Denial("the workflow has no grant for the effect")),
        }
    }
}

/// Allows what both a verified token and the base allow (ADR 0024, K12.4).
///
/// Whoever can verify a token can also mint one, so only the base bounds the callee. That is why
/// there is no way to build this without one.
#[derive(Clone)]
pub struct DelegationAuthorizer {
    secret: Secret,
    base: Arc<dyn Authorizer>,
}

impl DelegationAuthorizer {
    /// Enforces the tokens that `secret` signs, on top of `base`.
    pub fn new(secret: Secret, base: Arc<dyn Authorizer>) -> Self {
        Self { secret, base }
    }

    fn check_token(
        &self,
        principal: &Principal,
        request: &EffectRequest<'_>,
    ) -> Result<(), Denial> {
        if principal.marker().is_some() {
            return Err(Denial("the principal was not restored"));
        }
        let Some(value) = &principal.delegation else { return Ok(()) };
        let token =
            Token::verify(&self.secret, value).map_err(|_| Denial("the token does not verify"))?;
        if token.exp().is_some_and(|exp| request.now >= exp) {
            Err(Denial("the token has expired"))
        } else if principal.identity.actor.as_deref() != Some(token.issued_to()) {
            Err(Denial("the token was issued to somebody else"))
        } else if !request.is_covered_by(token.grants()) {
            Err(Denial("the token does not cover the effect"))
        } else {
            Ok(())
        }
    }
}

impl Authorizer for DelegationAuthorizer {
    fn authorize(&self, request: &EffectRequest<'_>) -> Result<(), Denial> {
        if let Some(principal) = request.principal {
            self.check_token(principal, request)?;
        }
        self.base.authorize(request)
    }
}
