//! From sequence 0 back to a principal, failing closed (ADR 0111, D2 and D4).

use serde_json::Value;

use super::flow::kind;
use super::log::Log;
use super::{Record, Runtime, keys};
use crate::authority::{Denial, OrchestrationCodec, Token};
use crate::{Event, Principal};

/// Whom a log says that its execution runs as.
pub(super) enum Recorded {
    /// A restored principal, or nobody.
    Principal(Option<Principal>),
    /// The log is older than principal records.
    Legacy,
    /// Nobody can say, so no effect may run.
    Lost(Denial),
}

/// The record as it is stored. A fork's forker outranks the copied starter (ADR 0111, D7).
pub(super) fn stored_record(first: &Event) -> Option<&Value> {
    first
        .metadata
        .get("forkedBy")
        .filter(|record| record.is_object())
        .or(first.payload.get("principal"))
}

impl Runtime {
    pub(super) fn rehydrate(&self, log: &Log<'_>) -> Recorded {
        let (first, execution) = (&log.first, log.key.execution);
        let malformed = Recorded::Lost(Denial("the principal record is malformed"));
        if first.sequence != 0 || first.event_type != kind::STARTED || !first.payload.is_object() {
            return malformed;
        }
        // A tombstone's subject is opaque, so any may be this principal's.
        if log.count(kind::SHREDDED) > 0 {
            return Recorded::Lost(Denial("principalShredded"));
        }
        let Some(mut stored) = stored_record(first).cloned() else {
            return if first.metadata.contains_key("schema") {
                malformed
            } else {
                Recorded::Legacy
            };
        };
        self.unseal(&mut stored);
        if is_shredded(&stored) {
            return Recorded::Lost(Denial("principalShredded"));
        }
        let Some(record) = Record::parse(&stored) else { return malformed };
        if record.is_anonymous() {
            return Recorded::Principal(None);
        }
        match self.resolve(&record, execution) {
            Some(principal) => match principal.marker() {
                Some(marker) => Recorded::Lost(Denial(marker)),
                None => Recorded::Principal(Some(principal)),
            },
            None if record.delegation.is_some() => Recorded::Lost(Denial("delegationUnresolved")),
            None => Recorded::Lost(Denial("principalUnresolved")),
        }
    }

    /// A codec wrote the ref, so its answer beats the resolver's (ADR 0111, P1).
    pub(super) fn resolve(&self, record: &Record, execution: &str) -> Option<Principal> {
        let by_codec =
            |reference| self.options.codecs.iter().rev().find_map(|codec| codec.restore(reference));
        let principal = record.reference.as_deref().and_then(by_codec).or_else(|| {
            match &self.options.resolver {
                // Whatever a resolver made of a delegate's ref, it would not be that delegation.
                _ if record.reference.as_deref().is_some_and(OrchestrationCodec::is_own_kind) => {
                    None
                }
                Some(resolver) => resolver.resolve(record, execution),
                None if record.reference.is_some() => None,
                None => record.identity.clone().map(Principal::from),
            }
        })?;
        let restored = principal.delegation.as_ref().and_then(Token::digest_of);
        record
            .delegation
            .as_ref()
            .is_none_or(|recorded| restored.as_ref() == Some(&recorded.id))
            .then_some(principal)
    }

    pub(super) fn unseal(&self, record: &mut Value) {
        if let Some(keys) = &self.options.keys {
            keys::unseal(keys.as_ref(), record);
        }
    }
}

fn is_shredded(record: &Value) -> bool {
    let members = record
        .get("identity")
        .and_then(Value::as_object)
        .into_iter()
        .flat_map(|members| members.values());
    members
        .chain(record.get("identity"))
        .chain([record])
        .any(|value| value.get("$shredded").is_some())
}
