//! Signed, attenuable delegation tokens (ADR 0024, K12.4 and A2).

use std::collections::HashSet;
use std::fmt;

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::Secret;
use crate::MAX_SAFE_INTEGER;

/// A token whose signature is known to be good: the only ways to get one sign or verify.
#[derive(Clone, PartialEq, Eq)]
pub struct Token {
    issued_to: String,
    /// In the order in which they are signed.
    grants: Vec<String>,
    exp: Option<i64>,
    signature: [u8; 32],
}

/// Why a token was not signed or not accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// A member is missing or has the wrong type.
    #[error("the token is malformed")]
    Malformed,
    /// The signed text has no escaping, so another token would have the same signature.
    #[error(
        "a holder may not hold a line feed, and a grant may not be empty or hold a comma or line feed"
    )]
    Ambiguous,
    /// It is past [`Token::MAX_GRANTS`] or [`Token::MAX_BYTES`].
    #[error("the token is too large")]
    TooLarge,
    /// This secret did not sign it.
    #[error("the token's signature is wrong")]
    BadSignature,
}

impl Token {
    /// The most grants in one token.
    pub const MAX_GRANTS: usize = 4096;
    /// The most bytes in the holder and the grants together.
    pub const MAX_BYTES: usize = 256 * 1024;

    /// Signs a new token.
    pub fn sign(
        secret: &Secret,
        issued_to: &str,
        grants: &[impl AsRef<str>],
        exp: Option<i64>,
    ) -> Result<Self, TokenError> {
        let mut token = Self::unsigned(issued_to, grants, exp)?;
        token.signature = secret.sign(&token.signed_text());
        Ok(token)
    }

    /// Parses and verifies untrusted JSON. Expiry and holder are the authorizer's to judge.
    pub fn verify(secret: &Secret, value: &Value) -> Result<Self, TokenError> {
        let text = |key| value.get(key).and_then(Value::as_str).ok_or(TokenError::Malformed);
        let (grants, exp) = grants_and_expiry(value.get("grants"), value.get("exp"))?;
        let mut token = Self::unsigned(text("issuedTo")?, &grants, exp)?;
        let signature = text("sig")?;
        let canonical = hex::decode_to_slice(signature, &mut token.signature).is_ok()
            && !signature.bytes().any(|byte| byte.is_ascii_uppercase());
        if canonical && secret.signed(&token.signed_text(), &token.signature) {
            Ok(token)
        } else {
            Err(TokenError::BadSignature)
        }
    }

    /// Signs a narrower token: the asked grants that this one holds, and the earlier expiry.
    pub fn attenuate(
        &self,
        secret: &Secret,
        issued_to: &str,
        grants: &[impl AsRef<str>],
        exp: Option<i64>,
    ) -> Result<Self, TokenError> {
        if !secret.signed(&self.signed_text(), &self.signature) {
            return Err(TokenError::BadSignature);
        }
        let held: HashSet<&str> = self.grants.iter().map(String::as_str).collect();
        let asked = grants.iter().map(AsRef::as_ref);
        let kept: Vec<&str> =
            asked.filter(|grant| held.contains("*") || held.contains(grant)).collect();
        Self::sign(secret, issued_to, &kept, self.exp.into_iter().chain(exp).min())
    }

    /// The only actor who may use the token.
    pub fn issued_to(&self) -> &str {
        &self.issued_to
    }

    /// The grants, sorted by UTF-16 code unit.
    pub fn grants(&self) -> &[String] {
        &self.grants
    }

    /// The first instant at which the token is dead, in epoch milliseconds.
    pub fn exp(&self) -> Option<i64> {
        self.exp
    }

    /// The form that travels at `principal.delegation`.
    pub fn to_value(&self) -> Value {
        let mut members = Map::new();
        members.insert("grants".into(), self.grants.clone().into());
        members.insert("issuedTo".into(), self.issued_to.clone().into());
        members.insert("sig".into(), hex::encode(self.signature).into());
        members.extend(self.exp.map(|exp| ("exp".into(), exp.into())));
        members.into()
    }

    /// What a log may keep of a token: it identifies the token and cannot be used as one.
    pub(crate) fn digest_of(value: &Value) -> Option<String> {
        Some(hex::encode(Sha256::digest(value.get("sig")?.as_str()?)))
    }

    fn unsigned(
        issued_to: &str,
        grants: &[impl AsRef<str>],
        exp: Option<i64>,
    ) -> Result<Self, TokenError> {
        let asked = || grants.iter().map(AsRef::as_ref);
        if grants.len() > Self::MAX_GRANTS
            || issued_to.len() + asked().map(str::len).sum::<usize>() > Self::MAX_BYTES
        {
            return Err(TokenError::TooLarge);
        }
        if issued_to.contains('\n')
            || asked().any(|grant| grant.is_empty() || grant.contains([',', '\n']))
        {
            return Err(TokenError::Ambiguous);
        }
        if exp.is_some_and(|exp| !(-MAX_SAFE_INTEGER..=MAX_SAFE_INTEGER).contains(&exp)) {
            return Err(TokenError::Malformed);
        }
        let mut grants: Vec<String> = asked().map(str::to_owned).collect();
        grants.sort_by(|left, right| left.encode_utf16().cmp(right.encode_utf16()));
        Ok(Self { issued_to: issued_to.to_owned(), grants, exp, signature: [0; 32] })
    }

    fn signed_text(&self) -> String {
        let (holder, grants) = (&self.issued_to, self.grants.join(","));
        match self.exp {
            Some(exp) => format!("{holder}\n{grants}\nexp={exp}"),
            None => format!("{holder}\n{grants}"),
        }
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Token")
            .field("issued_to", &self.issued_to)
            .field("grants", &self.grants)
            .field("exp", &self.exp)
            .finish_non_exhaustive()
    }
}

/// The two members that tokens and refs share: a list of strings, and an optional integer.
pub(super) fn grants_and_expiry<'a>(
    grants: Option<&'a Value>,
    exp: Option<&Value>,
) -> Result<(Vec<&'a str>, Option<i64>), TokenError> {
    let grants =
        grants.and_then(Value::as_array).and_then(|list| list.iter().map(Value::as_str).collect());
    let exp = exp.map(|exp| whole(exp).ok_or(TokenError::Malformed)).transpose()?;
    Ok((grants.ok_or(TokenError::Malformed)?, exp))
}

/// JSON has one kind of number, so `2000.0` is 2000. One too large to be exact is refused later.
fn whole(number: &Value) -> Option<i64> {
    number.as_f64().filter(|number| number.fract() == 0.0).map(|number| number as i64)
}
