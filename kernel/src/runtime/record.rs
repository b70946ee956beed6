//! What a log keeps of the principal that started it (ADR 0111, D1, D3 and D4).

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Error, Runtime, keys};
use crate::authority::Token;
use crate::{Identity, Principal};

const VERSION: u64 = 1;
/// In UTF-16 code units. A longer name is refused, since a cut one would be somebody else's.
const MAX_NAME_UNITS: usize = 256;

/// A principal record. It never holds a token.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    v: u64,
    /// What a codec made of the principal. If present, nothing else is.
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The principal's names, decrypted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<Identity>,
    /// The token that the principal carried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Delegated>,
}

/// Identifies a token without being one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Delegated {
    /// The SHA-256 of the token's signature text, in hex.
    pub id: String,
    /// The token's expiry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exp: Option<i64>,
}

impl Record {
    /// `None` for another version or an ill-typed member. Null is ill-typed, not absent.
    pub(super) fn parse(value: &Value) -> Option<Self> {
        let object = |value: &Value| {
            value.as_object().is_some_and(|members| !members.values().any(Value::is_null))
        };
        let parts = ["identity", "delegation"].into_iter().filter_map(|key| value.get(key));
        let well_typed = parts.chain([value]).all(object);
        Self::deserialize(value).ok().filter(|record| well_typed && record.v == VERSION)
    }

    pub(super) fn is_anonymous(&self) -> bool {
        self.reference.is_none() && self.identity.is_none() && self.delegation.is_none()
    }
}

/// Where a record goes. Only a payload is encrypted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Payload,
    Metadata,
}

impl Runtime {
    /// The stored form of a principal, or a refusal if it could not be kept safely and restored.
    pub(super) fn record_of(
        &self,
        principal: Option<&Principal>,
        execution: &str,
        place: Place,
    ) -> Result<Value, Error> {
        let mut record = Record { v: VERSION, ..Record::default() };
        let Some(principal) = principal else { return Ok(json!(record)) };
        record.reference =
            self.options.codecs.iter().rev().find_map(|codec| codec.to_ref(principal));
        if record.reference.is_none() {
            record.identity = bounded(&principal.identity)?;
            record.delegation = principal.delegation.as_ref().map(digest).transpose()?;
        }
        if principal.delegation.is_some()
            && self.resolve(&record, execution).is_none_or(|restored| restored.delegation.is_none())
        {
            return Err(Error::Refused("no codec or resolver can restore this delegation"));
        }
        let mut stored = json!(record);
        if let Some((identity, slot)) = record.identity.as_ref().zip(stored.get_mut("identity")) {
            *slot = self.protected(identity, place)?;
        }
        Ok(stored)
    }

    fn protected(&self, identity: &Identity, place: Place) -> Result<Value, Error> {
        match &self.options.keys {
            Some(_) if place == Place::Metadata => Err(Error::Refused(
                "a forker's identity needs a codec, since metadata is not encrypted",
            )),
            Some(keys) => {
                keys::seal(keys.as_ref(), identity).ok_or(Error::Refused("the subject has no key"))
            }
            None if self.options.strict => Err(Error::Refused("no codec claims this principal")),
            None => Ok(json!(identity)),
        }
    }
}

fn bounded(identity: &Identity) -> Result<Option<Identity>, Error> {
    let names = [&identity.tenant, &identity.actor, &identity.on_behalf_of];
    if names.into_iter().flatten().any(|name| name.encode_utf16().count() > MAX_NAME_UNITS) {
        return Err(Error::Refused("a name in the principal is longer than 256 characters"));
    }
    Ok((*identity != Identity::default()).then(|| identity.clone()))
}

fn digest(token: &Value) -> Result<Delegated, Error> {
    let id = Token::digest_of(token).ok_or(Error::Refused("the delegation is not a token"))?;
    Ok(Delegated { id, exp: token.get("exp").and_then(Value::as_i64) })
}
