//! Who is acting.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

/// The three names of a principal. An empty string is a name, not an absence.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Identity {
    /// The organisation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// The user or service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub actor: Option<String>,
    /// Whom the actor stands in for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub on_behalf_of: Option<String>,
}

impl Identity {
    /// An actor of a tenant.
    pub fn new(tenant: impl Into<String>, actor: impl Into<String>) -> Self {
        Self { tenant: Some(tenant.into()), actor: Some(actor.into()), on_behalf_of: None }
    }
}

/// An identity, with the token that narrows what it may do.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
pub struct Principal {
    /// Tenant, actor and `onBehalfOf`.
    #[serde(flatten)]
    pub identity: Identity,
    /// A token, not yet verified. `Some(Value::Null)` is a bad token, not a missing one.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub delegation: Option<Value>,
    /// Members that only the application understands. They are never recorded.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Principal {
    /// The strongest mark by which a codec or a resolver says that it failed (ADR 0111, D4).
    pub(crate) fn marker(&self) -> Option<&'static str> {
        let markers = ["principalShredded", "delegationUnresolved", "principalUnresolved"];
        markers.into_iter().find(|marker| self.extra.contains_key(*marker))
    }
}

impl From<Identity> for Principal {
    fn from(identity: Identity) -> Self {
        Self { identity, ..Self::default() }
    }
}

/// A token is a bearer credential, so it stays out of logs.
impl fmt::Debug for Principal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Principal")
            .field("identity", &self.identity)
            .field("delegated", &self.delegation.is_some())
            .finish_non_exhaustive()
    }
}

fn present<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(input).map(Some)
}
