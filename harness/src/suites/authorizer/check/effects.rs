//! Whether an effect must be allowed or denied, and by which requirement.

use super::Verdict;
use super::tokens::{Authority, Origin, Presented};
use crate::suites::authorizer::Requirement::{self, *};
use crate::suites::authorizer::{Configuration, Identity, Requirements};

pub(crate) struct Asked<'a> {
    pub workflow_id: &'a str,
    pub tool_id: &'a str,
    pub resource: Option<&'a str>,
    pub identity: Option<&'a Identity>,
    pub now: i64,
}

/// What one layer says. Layers combine by their minimum, and grants by their maximum.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Says {
    No,
    Either,
    Yes,
}

/// A denial is put down to the outermost layer that demands it, so each has witnesses of its own.
pub(crate) fn verdict(
    configuration: &Configuration,
    asked: &Asked<'_>,
    token: Option<&Presented>,
) -> Verdict {
    let own = configuration
        .grants
        .get(asked.workflow_id)
        .map_or(Says::No, |grants| asked.covered_by(grants));
    let genuine = token.and_then(|token| token.genuine(&configuration.secret));
    let objection = token.and_then(|token| asked.objection_to(token, &configuration.secret));
    let rules = asked.passes(configuration);
    match (own, rules, objection) {
        (Says::No, ..) if objection.is_none() && genuine.is_some_and(|token| token.holds("*")) => {
            Verdict::Deny(SelfMintBounded.into())
        }
        (Says::No, ..) if objection.is_none() && genuine.is_some() => {
            Verdict::Deny(Intersection.into())
        }
        (Says::No, ..) => Verdict::Deny(DeniesUngranted.into()),
        (_, Says::No, _) => Verdict::Deny(DenyRules.into()),
        (_, _, Some(requirement)) => Verdict::Deny(requirement.into()),
        _ => {
            let sure = match (token, genuine) {
                (None, _) => Says::Yes,
                (Some(token), Some(authority)) if !token.is_ambiguous => {
                    asked.covered_by(&authority.claims.grants)
                }
                _ => Says::Either,
            };
            let is_signed = token.is_some_and(|token| token.origin == Origin::Signed);
            if own.min(rules).min(sure) == Says::Yes {
                Verdict::Allow(Requirements::from(AllowsGranted).with(WireToken, is_signed))
            } else {
                Verdict::Either
            }
        }
    }
}

impl Asked<'_> {
    fn covered_by(&self, grants: &[String]) -> Says {
        let joined = self.resource.map(|resource| format!("{}:{resource}", self.tool_id));
        let says = |grant: &String| {
            let matches = grant == self.tool_id || Some(grant) == joined.as_ref();
            let is_its_head = || {
                self.tool_id.strip_prefix(grant.as_str()).is_some_and(|rest| rest.starts_with(':'))
            };
            match self.tool_id.contains(':') {
                _ if grant == "*" => Says::Yes,
                true if matches || is_its_head() => Says::Either,
                false if matches => Says::Yes,
                _ => Says::No,
            }
        };
        grants.iter().map(says).max().unwrap_or(Says::No)
    }

    fn passes(&self, configuration: &Configuration) -> Says {
        let tenant = self.identity.and_then(|identity| identity.tenant.as_ref());
        let rules = configuration.rules.iter().filter(|rule| rule.tool_id == self.tool_id);
        let says = rules.map(|rule| match (&rule.tenant, tenant) {
            (Some(_), None) => Says::Either,
            (Some(named), Some(own)) if named != own => Says::Yes,
            _ => Says::No,
        });
        says.min().unwrap_or(Says::Yes)
    }

    /// The requirement by which the token cannot allow this; `None` if it may.
    fn objection_to(&self, token: &Presented, secret: &str) -> Option<Requirement> {
        if let Some(authority) = token.genuine(secret) {
            return self.exceeds(authority);
        }
        let may_allow = token
            .sources
            .iter()
            .any(|source| source.secret == secret && self.exceeds(source).is_none());
        (!may_allow).then_some(match token.origin {
            Origin::Moved => Unambiguous,
            Origin::Laundered => NoLaundering,
            _ => ForgedDenied,
        })
    }

    fn exceeds(&self, authority: &Authority) -> Option<Requirement> {
        let of_link =
            |requirement| if authority.links.len() > 1 { OnlyNarrows } else { requirement };
        if self.identity.and_then(|identity| identity.actor.as_ref())
            != Some(&authority.claims.issued_to)
        {
            Some(HolderBound)
        } else if authority.links.iter().any(|grants| self.covered_by(grants) == Says::No) {
            Some(of_link(Intersection))
        } else {
            authority.claims.exp.filter(|exp| self.now >= *exp).map(|_| of_link(Expires))
        }
    }
}
