//! Sends a case's requests and judges the answers. It waits only for a token that a step needs,
//! and for a configuration that may be refused.

use std::collections::VecDeque;

use serde_json::Value;
use tenter_engine::text::{excerpt, show};
use tenter_engine::{Error, Trial};

use super::check::effects::{self, Asked};
use super::check::tokens::{Origin, Presented, Tokens};
use super::check::{Verdict, lifecycle, refs};
use super::{
    AuthorizerSuite, Caller, Claims, Configuration, Effect, Principal, Reply, Request, Step,
};
use crate::json::PLAIN_BYTES;
use crate::names;
use crate::suites::authorizer::Requirement::*;
use crate::suites::authorizer::{Capabilities, Capability, Finding, Requirements, Stop};

struct Runner<'a, 'b, 's> {
    trial: &'a mut Trial<'b, AuthorizerSuite>,
    /// As of the last answer.
    configuration: Option<&'s Configuration>,
    /// The one before that, which a stale verdict would follow.
    replaced: Option<&'s Configuration>,
    /// As of the last request.
    secret: Option<&'s str>,
    tokens: Tokens,
    /// The steps in flight, each with the token that it presents.
    pending: VecDeque<(&'s Step, Option<Presented>)>,
}

pub(super) fn run(steps: &[Step], trial: &mut Trial<'_, AuthorizerSuite>) -> Result<(), Stop> {
    let tokens = Tokens::new(trial.capabilities().has(Capability::LoomWire));
    let mut runner = Runner {
        trial,
        configuration: None,
        secret: None,
        tokens,
        pending: VecDeque::new(),
        replaced: None,
    };
    for (index, step) in steps.iter().enumerate() {
        runner.trial.step = index;
        if !(runner.trial.capabilities().covers(step.needs())
            && step.is_sendable()
            && runner.perform(step)?)
        {
            runner.trial.skip();
        }
    }
    while runner.settle_one()? {}
    Ok(())
}

impl<'s> Runner<'_, '_, 's> {
    /// Returns false if nothing could be sent.
    fn perform(&mut self, step: &'s Step) -> Result<bool, Stop> {
        if let Step::Configure(configuration) = step {
            self.send(step, Request::Configure(configuration.clone()), None);
            self.secret = Some(&configuration.secret);
            if is_unusual(step, self.trial.capabilities()) {
                while self.settle_one()? {}
                self.secret = self.configuration.map(|configuration| configuration.secret.as_str());
            }
            return Ok(true);
        }
        let Some(secret) = self.secret else { return Ok(false) };
        let mut token = None;
        if let Some(used) = step.token_use() {
            while used.labels().any(|label| !self.tokens.known.contains_key(label))
                && self.settle_one()?
            {}
            token = self.tokens.present(used, secret);
            if token.is_none() {
                return Ok(false);
            }
        }
        let value = token.as_ref().map(|token| token.value.clone());
        let principal_of =
            |caller: &Caller| Principal { delegation: value.clone(), ..caller.identity().into() };
        let request = match step.clone() {
            Step::Sign { label, secret, claims } => {
                self.tokens.known.insert(
                    label,
                    Presented::new(claims.token(&secret), Origin::Signed, &secret, &claims, true),
                );
                return Ok(true);
            }
            Step::Configure(configuration) => Request::Configure(configuration),
            Step::Mint { secret, claims, .. } => Request::Mint { secret, claims },
            Step::Attenuate { claims, .. } => {
                Request::Attenuate { token: value.unwrap_or_default(), claims }
            }
            Step::Authorize { workflow_id, tool_id, resource, principal, now } => {
                Request::Authorize(Effect {
                    workflow_id,
                    tool_id,
                    resource,
                    principal: principal.as_ref().map(principal_of),
                    now,
                })
            }
            Step::ToRef { principal } => Request::ToRef { principal: principal_of(&principal) },
            Step::FromRef { reference, .. } => Request::FromRef { reference },
            Step::AuthorizeLifecycle(request) => Request::AuthorizeLifecycle(request),
        };
        self.send(step, request, token);
        Ok(true)
    }

    fn send(&mut self, step: &'s Step, request: Request, token: Option<Presented>) {
        self.trial.send(request);
        self.pending.push_back((step, token));
    }

    /// Judges the oldest answer. Returns false if none is in flight.
    fn settle_one(&mut self) -> Result<bool, Stop> {
        let Some((step, token)) = self.pending.pop_front() else { return Ok(false) };
        let (index, _, answer) = self.trial.receive()?;
        let got = |answer: &Result<Reply, Error>| {
            answer.as_ref().map_or_else(|error| excerpt(&error.to_string()), show)
        };
        if let Err(error) = &answer
            && self.may_refuse(step, token.as_ref(), error)
        {
            self.trial.refused(index, error);
            return Ok(true);
        }
        match self.judge(step, token.as_ref(), &answer) {
            Ok(witnesses) => {
                self.trial.witness(witnesses);
                if !matches!(step, Step::Configure(_)) {
                    self.trial.note(index, || got(&answer));
                }
                Ok(true)
            }
            Err((violated, expected)) => {
                Err(Finding::new(violated, index, expected, got(&answer)).into())
            }
        }
    }

    /// For a token that is not genuine, a refusal is a denial, and is judged as one.
    fn may_refuse(&self, step: &Step, token: Option<&Presented>, error: &Error) -> bool {
        let secret = self.configuration.map_or("", |configuration| &configuration.secret);
        let is_refusal = matches!(error, Error::Refused(_))
            || matches!((error, step), (Error::Denied(_), Step::Configure(_) | Step::Mint { .. }));
        let capabilities = self.trial.capabilities();
        let has_unusual = |claims: &Claims| {
            !names::is_plain(&claims.issued_to) || has_unusual_grants(&claims.grants, capabilities)
        };
        let claims_in_ref = || {
            if let Step::FromRef { reference, .. } = step {
                Claims::of_ref(reference, secret)
            } else {
                None
            }
        };
        is_refusal
            && match token {
                Some(token) if token.genuine(secret).is_none() => false,
                Some(token)
                    if has_unusual(&token.stated)
                        || token
                            .sources
                            .iter()
                            .flat_map(|source| &source.links)
                            .any(|link| has_unusual_grants(link, capabilities)) =>
                {
                    true
                }
                _ => {
                    is_unusual(step, capabilities)
                        || claims_in_ref().is_some_and(|claims| has_unusual(&claims))
                }
            }
    }

    fn judge(
        &mut self,
        step: &'s Step,
        token: Option<&Presented>,
        answer: &Result<Reply, Error>,
    ) -> Result<Requirements, (Requirements, String)> {
        if let (Step::Configure(configuration), Ok(_)) = (step, answer) {
            self.replaced = self.configuration.replace(configuration);
            return Ok(Requirements::NONE);
        }
        let unanswered =
            || (AllowsGranted.into(), "an answer, since every name is plain".to_owned());
        let configuration = self.configuration.ok_or_else(unanswered)?;
        let secret = configuration.secret.as_str();
        let is_forged = token.is_some_and(|token| token.genuine(secret).is_none())
            || matches!(step, Step::FromRef { .. });
        let reply = match answer {
            Ok(reply) => Some(reply),
            Err(Error::Denied(_)) => None,
            Err(Error::Refused(_)) if is_forged => None,
            Err(_) => return Err(unanswered()),
        };
        match (step, reply) {
            (Step::Mint { label, secret, claims }, Some(Reply::Token { token })) => self.define(
                label,
                Presented::new(token.clone(), Origin::Minted, secret, claims, self.tokens.is_loom),
                secret,
            ),
            (Step::Attenuate { label, claims, .. }, reply) => {
                self.judge_attenuation(label, claims, token.ok_or_else(unanswered)?, reply, secret)
            }
            (Step::Authorize { workflow_id, tool_id, resource, principal, now }, reply) => {
                let identity = principal.as_ref().map(Caller::identity);
                let asked = Asked {
                    workflow_id,
                    tool_id,
                    resource: resource.as_deref(),
                    identity: identity.as_ref(),
                    now: *now,
                };
                self.judge_verdict(configuration, reply, |under| {
                    effects::verdict(under, &asked, token)
                })
            }
            (Step::AuthorizeLifecycle(request), reply) => {
                self.judge_verdict(configuration, reply, |under| {
                    lifecycle::verdict(under.access.as_ref(), request)
                })
            }
            (Step::ToRef { principal }, reply) => {
                let got = if let Some(Reply::Ref { reference }) = reply {
                    reference.as_deref()
                } else {
                    None
                };
                refs::judge_ref(secret, &principal.identity(), token, got)
            }
            (Step::FromRef { reference, original }, reply) => {
                let got = if let Some(Reply::Principal { principal }) = reply {
                    principal
                } else {
                    &Value::Null
                };
                refs::judge_restore(secret, reference, original.as_deref(), got)
            }
            _ => Err(unanswered()),
        }
    }

    fn judge_verdict(
        &self,
        configuration: &Configuration,
        reply: Option<&Reply>,
        verdict_under: impl Fn(&Configuration) -> Verdict,
    ) -> Result<Requirements, (Requirements, String)> {
        let stale = self.replaced.map(&verdict_under);
        match (verdict_under(configuration), reply == Some(&Reply::Verdict { allowed: true })) {
            (Verdict::Either, _) => Ok(Requirements::NONE),
            (Verdict::Allow(shown), true) => {
                Ok(shown.with(Fresh, matches!(stale, Some(Verdict::Deny(_)))))
            }
            (Verdict::Deny(shown), false) => {
                Ok(shown.with(Fresh, matches!(stale, Some(Verdict::Allow(_)))))
            }
            (Verdict::Allow(violated), false) => Err((violated, "allowed".into())),
            (Verdict::Deny(violated), true) => Err((violated, "denied".into())),
        }
    }

    /// A child of a forged parent is judged when it is used, since it may be a harmless one.
    fn judge_attenuation(
        &mut self,
        label: &str,
        asked: &Claims,
        parent: &Presented,
        reply: Option<&Reply>,
        secret: &str,
    ) -> Result<Requirements, (Requirements, String)> {
        match (reply, parent.genuine(secret)) {
            (Some(Reply::Token { token }), _) => self.define(
                label,
                parent.child(token.clone(), asked, secret, self.tokens.is_loom),
                secret,
            ),
            (_, None) => Ok(Requirements::NONE
                .with(NoLaundering, parent.sources.iter().all(|source| source.secret != secret))),
            (_, Some(held)) => {
                let is_plain = names::is_plain(&asked.issued_to)
                    && !has_unusual_grants(&asked.grants, self.trial.capabilities())
                    && !parent.is_ambiguous;
                let widens = asked.grants.iter().any(|grant| !held.holds(grant))
                    || asked.exp.zip(held.claims.exp).is_some_and(|(asked, limit)| asked > limit);
                if is_plain && !widens && asked.exp.is_none() && !asked.grants.is_empty() {
                    return Err((
                        AllowsGranted.into(),
                        "a token, since the parent holds every grant".into(),
                    ));
                }
                Ok(Requirements::NONE.with(OnlyNarrows, widens))
            }
        }
    }

    fn define(
        &mut self,
        label: &str,
        token: Presented,
        secret: &str,
    ) -> Result<Requirements, (Requirements, String)> {
        let must_be_loom =
            self.tokens.is_loom && token.origin == Origin::Minted && !token.is_ambiguous;
        if must_be_loom && Claims::verified(&token.value, secret).is_none() {
            return Err((
                WireToken.into(),
                show(&Claims::of_token(&token.value).unwrap_or(token.stated).token(secret)),
            ));
        }
        self.tokens.known.insert(label.to_owned(), token);
        Ok(Requirements::NONE.with(WireToken, must_be_loom))
    }
}

fn is_unusual(step: &Step, capabilities: Capabilities) -> bool {
    let (names, grants) = (step.names(), step.grants().cloned().collect::<Vec<_>>());
    let has_odd_secret = |secret: &str| {
        secret.len() > 64
            || secret.bytes().any(|byte| !byte.is_ascii_alphanumeric() && byte != b'-')
    };
    let secret = match step {
        Step::Configure(Configuration { secret, .. }) | Step::Mint { secret, .. } => secret,
        _ => "",
    };
    let size: usize = names
        .iter()
        .copied()
        .chain(grants.iter().map(String::as_str))
        .map(|name| name.len() + 16)
        .sum();
    size >= PLAIN_BYTES
        || has_odd_secret(secret)
        || !names.into_iter().all(names::is_plain)
        || has_unusual_grants(&grants, capabilities)
}

fn has_unusual_grants(grants: &[String], capabilities: Capabilities) -> bool {
    let is_plain = |grant: &String| match grant.split_once(':') {
        Some((tool, resource)) => {
            capabilities.has(Capability::Resources)
                && names::is_plain(tool)
                && names::is_plain(resource)
        }
        None => names::is_plain(grant) || grant == "*",
    };
    !grants.iter().all(is_plain)
        || grants.iter().map(|grant| grant.len() + 4).sum::<usize>() >= PLAIN_BYTES
}
