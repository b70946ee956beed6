//! Whom an execution must run as: from how it began, and from what is wired now.

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use tenter_kernel::{Identity, Principal};

use super::World;
use crate::loom::Claims;
use crate::suites::runtime::Request;
use crate::suites::runtime::Requirement::{self, *};
use crate::suites::runtime::messages::{Base, Config, Resolver};

/// What the runtime had to remember at the start.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    Anonymous,
    Named {
        identity: Identity,
        /// The digest of the token that it carried.
        digest: Option<String>,
        /// If it is encrypted: how often its subject had been shredded before.
        key_age: Option<u32>,
    },
    /// A ref of the application's.
    Ref(String),
    /// A child or callee that the supervisor's codec restores.
    Delegate {
        claims: Claims,
        secret: String,
    },
    Legacy,
    /// It may run nothing, by this requirement.
    Damaged(Requirement),
    /// It descends from a log that follows no flow.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Standing {
    As(Acting),
    Lost(Requirement),
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Acting {
    pub identity: Identity,
    pub token: Token,
    pub extra: Map<String, Value>,
    pub is_resolved: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Token {
    #[default]
    Absent,
    /// It does not verify, and so allows nothing.
    Void,
    Genuine(Claims),
}

impl Token {
    pub fn is_carried(&self) -> bool {
        *self != Self::Absent
    }

    pub fn expiry(&self) -> Option<i64> {
        if let Self::Genuine(claims) = self { claims.exp } else { None }
    }
}

/// Why an effect may not run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bar {
    Grants,
    TenantRule,
    Token,
}

impl World {
    /// The origin of a new execution, or the requirement by which it must be refused.
    pub(super) fn origin_for(
        &self,
        principal: Option<&Principal>,
        in_metadata: bool,
    ) -> Result<Origin, Requirement> {
        let (Some(Principal { identity, delegation, .. }), config) = (principal, &self.config)
        else {
            return Ok(Origin::Anonymous);
        };
        let claims = delegation
            .as_ref()
            .and_then(|token| Claims::verified(token, &config.secret))
            .filter(|_| config.delegation);
        if let Some(claims) =
            claims.filter(|claims| *identity == holder(claims) && !claims.is_ambiguous())
        {
            return Ok(Origin::Delegate { claims, secret: config.secret.clone() });
        }
        let mut entries = config.codecs.iter().rev().flatten();
        if let Some((reference, _)) = entries
            .find(|(_, entry)| entry.identity == *identity && entry.delegation == *delegation)
        {
            return Ok(Origin::Ref(reference.clone()));
        }
        let is_named = *identity != Identity::default();
        let digest = delegation.as_ref().and_then(digest_of);
        match () {
            () if names(identity).any(|name| name.encode_utf16().count() > 256) => {
                Err(RecordMinimal)
            }
            () if delegation.is_some() && (config.resolver.is_none() || digest.is_none()) => {
                Err(UnrestorableStart)
            }
            () if is_named && config.crypto && in_metadata => Err(NoPlainIdentity),
            () if is_named && !config.crypto && (config.strict || config.compliance) => {
                Err(RecordStrict)
            }
            () if !is_named && delegation.is_none() => Ok(Origin::Anonymous),
            () => Ok(Origin::Named {
                identity: identity.clone(),
                digest,
                key_age: config.crypto.then(|| self.key_age(identity)),
            }),
        }
    }

    /// `caller` is whom a legacy log would run as.
    pub(super) fn standing(&self, origin: &Origin, caller: Option<&Principal>) -> Standing {
        let (config, resolver) = (&self.config, self.config.resolver.as_ref());
        let by_resolver = || {
            resolver
                .and_then(|resolver| resolver.for_refs.as_ref())
                .map(|principal| self.acting(principal, true))
        };
        let acting = match origin {
            Origin::Anonymous => Some(Acting::default()),
            Origin::Legacy => {
                Some(caller.map(|caller| self.acting(caller, false)).unwrap_or_default())
            }
            Origin::Damaged(requirement) => return Standing::Lost(*requirement),
            Origin::Unknown => return Standing::Unknown,
            Origin::Delegate { claims, secret }
                if config.delegation && *secret == config.secret =>
            {
                Some(Acting {
                    identity: holder(claims),
                    token: Token::Genuine(claims.clone()),
                    ..Acting::default()
                })
            }
            Origin::Delegate { .. } => by_resolver(),
            Origin::Ref(reference) => config
                .codecs
                .iter()
                .rev()
                .find_map(|codec| codec.get(reference))
                .map(|entry| self.acting(entry, false))
                .or_else(by_resolver),
            Origin::Named { identity, key_age: Some(age), .. }
                if *age != self.key_age(identity) =>
            {
                return Standing::Lost(ShreddedDenies);
            }
            Origin::Named { key_age: Some(_), .. } if !config.crypto => None,
            Origin::Named { identity, digest, .. } => match resolver {
                Some(resolver) => self.resolved(resolver, identity, digest.as_deref()),
                None => digest
                    .is_none()
                    .then(|| Acting { identity: identity.clone(), ..Acting::default() }),
            },
        };
        acting.map_or(Standing::Lost(UnresolvedDenies), Standing::As)
    }

    /// Whether the resolver would then answer with another token than the recorded one. The
    /// records let a runtime believe it, so only one that declares `digests` is tried on that.
    pub(super) fn swaps_a_token(&self, request: &Request) -> bool {
        let differs = |config: &Config, identity: &Identity, digest: Option<String>| {
            let offered = config.resolver.as_ref().and_then(|one| offered_to(one, identity));
            digest.is_some() && offered.is_some_and(|token| digest_of(token) != digest)
        };
        let Request::Configure(configure) = request else {
            return request.caller().is_some_and(|Principal { identity, delegation, .. }| {
                differs(&self.config, identity, delegation.as_ref().and_then(digest_of))
            });
        };
        self.executions.values().any(|execution| {
            matches!(&execution.origin, Origin::Named { identity, digest, .. }
                if differs(&configure.config, identity, digest.clone()))
        })
    }

    fn resolved(
        &self,
        resolver: &Resolver,
        identity: &Identity,
        digest: Option<&str>,
    ) -> Option<Acting> {
        let offered = offered_to(resolver, identity);
        let delegation = match digest {
            Some(digest) => {
                Some(offered.filter(|token| digest_of(token).as_deref() == Some(digest))?.clone())
            }
            None => None,
        };
        resolver
            .identity
            .then(|| self.acting(&Principal { delegation, ..identity.clone().into() }, true))
    }

    fn acting(&self, principal: &Principal, is_resolved: bool) -> Acting {
        let judged = |token| match Claims::verified(token, &self.config.secret) {
            Some(claims) if !claims.is_ambiguous() => Token::Genuine(claims),
            _ => Token::Void,
        };
        Acting {
            identity: principal.identity.clone(),
            token: principal.delegation.as_ref().map_or(Token::Absent, judged),
            extra: principal.extra.clone(),
            is_resolved,
        }
    }

    pub(super) fn key_age(&self, identity: &Identity) -> u32 {
        self.shreds.get(&(identity.tenant.clone(), identity.actor.clone())).copied().unwrap_or(0)
    }

    /// What stands in the way of an effect. The token is named only if nothing else does.
    pub(super) fn bar(&self, acting: &Acting, workflow: &str, tool: &str) -> Option<Bar> {
        let (config, is_table) = (&self.config, self.config.authorizer == Base::Table);
        let rules = || config.rules.iter().filter(|rule| rule.tool_id == tool);
        let covers = |claims: &Claims| {
            let is_live = claims.exp.is_none_or(|exp| self.now < exp);
            is_live
                && acting.identity.actor.as_ref() == Some(&claims.issued_to)
                && claims.grants.iter().any(|grant| grant == tool || grant == "*")
        };
        let is_granted =
            config.grants.get(workflow).into_iter().flatten().any(|grant| grant == tool);
        let token_allows = match &acting.token {
            Token::Absent => true,
            Token::Void => false,
            Token::Genuine(claims) => covers(claims),
        };
        if is_table && (!is_granted || rules().any(|rule| rule.tenant.is_none())) {
            Some(Bar::Grants)
        } else if is_table && rules().any(|rule| rule.tenant == acting.identity.tenant) {
            Some(Bar::TenantRule)
        } else {
            (config.delegation && !token_allows).then_some(Bar::Token)
        }
    }
}

fn offered_to<'a>(resolver: &'a Resolver, identity: &Identity) -> Option<&'a Value> {
    let actor = identity.actor.as_deref()?;
    resolver.tokens.iter().find(|token| token["issuedTo"] == actor)
}

pub(super) fn holder(claims: &Claims) -> Identity {
    Identity { actor: Some(claims.issued_to.clone()), ..Identity::default() }
}

pub(super) fn names(identity: &Identity) -> impl Iterator<Item = &String> {
    [&identity.tenant, &identity.actor, &identity.on_behalf_of].into_iter().flatten()
}

fn digest_of(token: &Value) -> Option<String> {
    token["sig"].as_str().map(|signature| hex::encode(Sha256::digest(signature)))
}
