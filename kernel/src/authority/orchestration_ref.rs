//! The ref under which a delegated child is recorded (ADR 0111, D3 and P3-1).

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::Serialize;
use serde_json::Value;

use super::token::grants_and_expiry;
use super::{Secret, Token};
use crate::codec::Codec;
use crate::{Identity, Principal};

const PREFIX: &str = "loom:orch:v2:";

/// Turns a delegated child's principal into a ref that holds no token, and back.
#[derive(Clone, Debug)]
pub struct OrchestrationCodec {
    secret: Secret,
    /// Derived from the secret, so that a ref's MAC is never a token's signature.
    ref_key: Secret,
}

#[derive(Serialize)]
struct Body<'a> {
    a: &'a str,
    g: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    e: Option<i64>,
}

impl OrchestrationCodec {
    /// The longest ref that is written or read.
    pub const MAX_CHARACTERS: usize = 8192;

    /// Whether a supervisor wrote the ref, under any secret and in any version.
    pub(crate) fn is_own_kind(reference: &str) -> bool {
        reference.starts_with("loom:orch:")
    }

    /// A codec for the tokens that `secret` signs.
    pub fn new(secret: Secret) -> Self {
        Self { ref_key: Secret::new(secret.sign("loom:orch:ref-key:v1")), secret }
    }
}

impl Codec for OrchestrationCodec {
    fn to_ref(&self, principal: &Principal) -> Option<String> {
        let token = Token::verify(&self.secret, principal.delegation.as_ref()?).ok()?;
        if principal.identity != holder_of(&token) {
            return None;
        }
        let body = Body { a: token.issued_to(), g: token.grants(), e: token.exp() };
        let body = URL_SAFE_NO_PAD.encode(serde_json::to_vec(&body).ok()?);
        let mac = URL_SAFE_NO_PAD.encode(self.ref_key.sign(&mac_input(&body)));
        Some(format!("{PREFIX}{body}.{mac}")).filter(|text| text.len() <= Self::MAX_CHARACTERS)
    }

    fn restore(&self, reference: &str) -> Option<Principal> {
        if reference.len() > Self::MAX_CHARACTERS {
            return None;
        }
        let (body, mac) = reference.strip_prefix(PREFIX)?.split_once('.')?;
        if !self.ref_key.signed(&mac_input(body), &URL_SAFE_NO_PAD.decode(mac).ok()?) {
            return None;
        }
        let body: Value = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(body).ok()?).ok()?;
        let (grants, exp) = grants_and_expiry(body.get("g"), body.get("e")).ok()?;
        let token = Token::sign(&self.secret, body.get("a")?.as_str()?, &grants, exp).ok()?;
        Some(Principal::from(&token))
    }
}

/// The holder of a token, acting under it.
impl From<&Token> for Principal {
    fn from(token: &Token) -> Self {
        Self { delegation: Some(token.to_value()), ..holder_of(token).into() }
    }
}

fn holder_of(token: &Token) -> Identity {
    Identity { actor: Some(token.issued_to().to_owned()), ..Identity::default() }
}

fn mac_input(body: &str) -> String {
    format!("loom:orch:ref:v1|{body}")
}
