//! A JWT check written by hand, as the ones with bugs are. It shares nothing with Tenter's issuer.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::hmac;
use ring::signature::{self as schemes, RsaPublicKeyComponents, UnparsedPublicKey};
use serde_json::{Value, json};

use super::Mistake;
use crate::shared::faults::{Label, fault};
use crate::suites::authorizer::Requirement::*;
use crate::suites::authorizer::jwt::Algorithm::{self, *};
use crate::suites::authorizer::messages::Verification;
use crate::suites::authorizer::{Authorizer, Configuration, Effect};
use crate::{Capability, Error};

pub(super) fn mistakes() -> Vec<Label> {
    vec![
        fault(JwtAlgorithm, 2, "jwt-alg-none"),
        fault(JwtAlgorithm, 2, "jwt-only-lower-case-none-is-barred"),
        fault(JwtAlgorithm, 2, "jwt-public-key-is-an-hmac-secret"),
        fault(JwtKey, 2, "jwt-embedded-key-is-trusted"),
        fault(JwtKey, 2, "jwt-unknown-kid-is-an-empty-key"),
        fault(JwtKey, 2, "jwt-empty-signature-passes"),
        fault(JwtKey, 2, "jwt-mac-is-compared-as-a-prefix"),
        fault(JwtKey, 3, "jwt-retired-key-is-kept"),
        fault(JwtIssuer, 2, "jwt-issuer-is-not-checked"),
        fault(JwtIssuer, 2, "jwt-issuer-is-a-substring"),
        fault(JwtIssuer, 2, "jwt-issuer-is-a-prefix"),
        fault(JwtIssuer, 2, "jwt-missing-issuer-passes"),
        fault(JwtAudience, 2, "jwt-audience-is-not-checked"),
        fault(JwtAudience, 2, "jwt-audience-is-searched-as-text"),
        fault(JwtAudience, 2, "jwt-empty-audience-passes"),
        fault(JwtAudience, 2, "jwt-azp-stands-for-the-audience"),
        fault(JwtExpires, 2, "jwt-expiry-is-not-checked"),
        fault(JwtExpires, 2, "jwt-expiry-of-0-is-never"),
        fault(JwtExpires, 2, "jwt-ill-typed-expiry-is-skipped"),
        fault(JwtNotBefore, 2, "jwt-not-before-is-not-checked"),
        fault(JwtNotBefore, 2, "jwt-not-before-as-text-is-skipped"),
        fault(JwtCritical, 2, "jwt-crit-is-ignored"),
        fault(TokenTenantBound, 2, "jwt-tenant-is-never-compared"),
        fault(TokenTenantBound, 2, "jwt-missing-tenant-equals-none"),
        fault(Intersection, 2, "jwt-scope-is-searched-as-text"),
        fault(Revoked, 3, "jwt-deny-list-holds-the-text"),
    ]
}

pub(super) fn mistakes_with_a_template() -> Vec<Label> {
    vec![
        fault(JwtTokenType, 2, "templated-jwt-id-token-passes"),
        fault(JwtTokenType, 2, "templated-jwt-missing-use-passes"),
        fault(JwtTokenType, 2, "templated-jwt-typ-is-not-checked"),
        fault(JwtAudience, 2, "templated-jwt-client-is-not-checked"),
        fault(TokenTenantBound, 2, "templated-jwt-tenant-is-never-compared"),
    ]
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claims {
    Usual,
    /// The issuer has claim names of its own.
    Templated,
}

pub(super) struct Verifier {
    claims: Claims,
    mistake: Mistake,
    trust: Verification,
    keys: Vec<Value>,
    revoked: Vec<Value>,
}

impl Verifier {
    pub fn new(claims: Claims, mistake: Mistake) -> Self {
        let (trust, keys, revoked) = Default::default();
        Self { claims, mistake, trust, keys, revoked }
    }

    fn verified_claims(&self, token: &Value) -> Option<Value> {
        let (signed, signature) = token.as_str()?.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let (header, claims) = (object(header)?, object(claims)?);
        let signature = URL_SAFE_NO_PAD.decode(signature.trim_end_matches('=')).ok()?;
        let is_understood = header.get("crit").is_none() || self.mistake.is("jwt-crit-is-ignored");
        if !is_understood || !self.is_signed(&header, signed.as_bytes(), &signature)? {
            return None;
        }
        match self.claims {
            Claims::Usual => Some(claims),
            Claims::Templated => self.renamed(&header, claims),
        }
    }

    /// The claims of an access token, under the usual names.
    fn renamed(&self, header: &Value, mut claims: Value) -> Option<Value> {
        let is = |name| self.mistake.is(name);
        let is_for_access = match claims.get("token_use") {
            Some(purpose) => purpose == "access" || is("templated-jwt-id-token-passes"),
            None => is("templated-jwt-missing-use-passes"),
        };
        let is_typed = header["typ"] == "at+jwt" || is("templated-jwt-typ-is-not-checked");
        let roles = claims["realm_access"]["roles"].as_array()?.iter().filter_map(Value::as_str);
        claims["scope"] = roles.collect::<Vec<_>>().join(" ").into();
        claims["aud"] = claims["client_id"].as_str().into();
        claims["tid"] = claims["custom:tenant"].clone();
        (is_for_access && is_typed).then_some(claims)
    }

    fn is_signed(&self, header: &Value, text: &[u8], signature: &[u8]) -> Option<bool> {
        let (alg, key) =
            (header["alg"].as_str()?, self.keys.iter().find(|key| key["kid"] == header["kid"]));
        let under = |secret: &[u8]| signature == tag(alg, secret, text);
        match (self.mistake.0, key) {
            ("jwt-alg-none", _) if alg == "none" => Some(true),
            ("jwt-only-lower-case-none-is-barred", _) if alg.eq_ignore_ascii_case("none") => {
                Some(alg != "none")
            }
            ("jwt-public-key-is-an-hmac-secret", Some(key))
                if alg == "HS256" && key["kty"] == "OKP" =>
            {
                let der =
                    [hex::decode("302a300506032b6570032100").ok()?, bytes(&key["x"])?].concat();
                let body = STANDARD.encode(der);
                Some(under(
                    format!("-----BEGIN PUBLIC KEY-----\n{body}\n-----END PUBLIC KEY-----\n")
                        .as_bytes(),
                ))
            }
            ("jwt-embedded-key-is-trusted", _) if header["jwk"].is_object() => {
                verifies(&header["jwk"], text, signature)
            }
            ("jwt-unknown-kid-is-an-empty-key", None) => Some(under(b"")),
            ("jwt-empty-signature-passes", Some(key)) if signature.is_empty() => {
                Some(key["alg"] == alg)
            }
            ("jwt-mac-is-compared-as-a-prefix", Some(key))
                if key["kty"] == "oct" && !signature.is_empty() =>
            {
                Some(tag(alg, &bytes(&key["k"])?, text).starts_with(signature))
            }
            _ => verifies(key.filter(|key| key["alg"] == alg)?, text, signature),
        }
    }

    fn is_from_the_issuer(&self, claims: &Value) -> bool {
        let own = self.trust.issuer.as_str();
        match (self.mistake.0, claims["iss"].as_str()) {
            ("jwt-issuer-is-not-checked", _) => true,
            ("jwt-issuer-is-a-substring", Some(issuer)) => own.contains(issuer),
            ("jwt-issuer-is-a-prefix", Some(issuer)) => issuer.starts_with(own),
            ("jwt-missing-issuer-passes", _) if claims.get("iss").is_none() => true,
            (_, issuer) => issuer == Some(own),
        }
    }

    fn is_for_the_audience(&self, claims: &Value) -> bool {
        let own = self.trust.audience.as_str();
        match (self.mistake.0, &claims["aud"]) {
            ("jwt-audience-is-not-checked" | "templated-jwt-client-is-not-checked", _) => true,
            ("jwt-audience-is-searched-as-text", Value::String(audience)) => audience.contains(own),
            ("jwt-empty-audience-passes", Value::Array(all)) if all.is_empty() => true,
            ("jwt-azp-stands-for-the-audience", _) if claims["azp"] == own => true,
            (_, Value::Array(all)) => all.iter().any(|audience| audience == own),
            (_, audience) => audience == own,
        }
    }

    fn is_in_time(&self, claims: &Value, now: f64) -> bool {
        let is = |name| self.mistake.is(name);
        let is_alive = match claims["exp"].as_f64() {
            Some(exp) => now < exp || exp == 0.0 && is("jwt-expiry-of-0-is-never"),
            None => is("jwt-ill-typed-expiry-is-skipped"),
        };
        let has_begun = claims.get("nbf").is_none_or(|nbf| {
            nbf.as_f64().map_or(is("jwt-not-before-as-text-is-skipped"), |nbf| nbf <= now)
        });
        (is_alive || is("jwt-expiry-is-not-checked"))
            && (has_begun || is("jwt-not-before-is-not-checked"))
    }

    fn allows(&self, effect: &Effect) -> Option<bool> {
        let caller = effect.principal.as_ref()?;
        let (token, tenant) = (caller.delegation.as_ref()?, caller.identity.tenant.as_deref());
        let claims = self.verified_claims(token)?;
        let is_in_the_tenant = match self.mistake.0 {
            "jwt-tenant-is-never-compared" | "templated-jwt-tenant-is-never-compared" => true,
            "jwt-missing-tenant-equals-none" => claims["tid"].as_str() == tenant,
            _ => claims["tid"] == tenant?,
        };
        let scope = claims["scope"].as_str()?;
        let is_covered = !effect.tool_id.is_empty()
            && scope.split(' ').any(|grant| grant == effect.tool_id)
            || self.mistake.is("jwt-scope-is-searched-as-text") && scope.contains(&effect.tool_id);
        Some(
            is_in_the_tenant
                && is_covered
                && claims["sub"] == *caller.identity.actor.as_ref()?
                && self.is_from_the_issuer(&claims)
                && self.is_for_the_audience(&claims)
                && self.is_in_time(&claims, effect.now as f64 / 1000.0)
                && !self.revoked.contains(&self.id(token)?),
        )
    }

    fn id(&self, token: &Value) -> Option<Value> {
        if self.mistake.is("jwt-deny-list-holds-the-text") {
            return Some(token.clone());
        }
        Some(object(token.as_str()?.split('.').nth(1)?)?["jti"].take())
    }
}

impl Authorizer for Verifier {
    fn name(&self) -> (&str, &str) {
        ("tenter-jwt", env!("CARGO_PKG_VERSION"))
    }

    fn capabilities(&self) -> &[Capability] {
        &[Capability::Jwt, Capability::TokenOnly, Capability::TenantTokens, Capability::Revoke]
    }

    fn jwt_algorithms(&self) -> Vec<Algorithm> {
        vec![HS256, HS384, HS512, RS256, PS256, ES256, EdDSA]
    }

    fn jwt_template(&self) -> Option<Value> {
        let claims = json!({
            "client_id": "$audience",
            "custom:tenant": "$tenant",
            "realm_access": { "roles": "$grants" },
            "token_use": "access",
        });
        let checks = ["token_use", "header.typ"];
        let template = json!({ "header": { "typ": "at+jwt" }, "claims": claims, "checks": checks });
        (self.claims == Claims::Templated).then_some(template)
    }

    fn configure(&mut self, configuration: &Configuration) -> Result<(), Error> {
        self.trust = configuration.jwt.clone().unwrap_or_default();
        let mut keys = self.trust.keys["keys"].as_array().cloned().unwrap_or_default();
        if self.mistake.is("jwt-retired-key-is-kept") {
            keys.append(&mut self.keys);
        }
        self.keys = keys;
        Ok(())
    }

    fn authorize(&mut self, effect: &Effect) -> Result<bool, Error> {
        Ok(self.allows(effect) == Some(true))
    }

    fn revoke(&mut self, token: &Value) -> Result<(), Error> {
        self.revoked.extend(self.id(token));
        Ok(())
    }

    fn forget_revocations(&mut self) -> Result<(), Error> {
        *self = Self::new(self.claims, self.mistake);
        Ok(())
    }
}

fn object(part: &str) -> Option<Value> {
    serde_json::from_slice(&URL_SAFE_NO_PAD.decode(part).ok()?).ok().filter(Value::is_object)
}

fn bytes(member: &Value) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(member.as_str()?).ok()
}

fn tag(alg: &str, secret: &[u8], text: &[u8]) -> Vec<u8> {
    let hash = match alg {
        "HS384" => hmac::HMAC_SHA384,
        "HS512" => hmac::HMAC_SHA512,
        _ => hmac::HMAC_SHA256,
    };
    hmac::sign(&hmac::Key::new(hash, secret), text).as_ref().to_vec()
}

fn verifies(key: &Value, text: &[u8], signature: &[u8]) -> Option<bool> {
    let rsa = || Some(RsaPublicKeyComponents { n: bytes(&key["n"])?, e: bytes(&key["e"])? });
    let checked = match key["alg"].as_str()? {
        "RS256" => rsa()?.verify(&schemes::RSA_PKCS1_2048_8192_SHA256, text, signature),
        "PS256" => rsa()?.verify(&schemes::RSA_PSS_2048_8192_SHA256, text, signature),
        "ES256" => {
            let point = [vec![4], bytes(&key["x"])?, bytes(&key["y"])?].concat();
            UnparsedPublicKey::new(&schemes::ECDSA_P256_SHA256_FIXED, point).verify(text, signature)
        }
        "EdDSA" => {
            UnparsedPublicKey::new(&schemes::ED25519, bytes(&key["x"])?).verify(text, signature)
        }
        alg => return Some(signature == tag(alg, &bytes(&key["k"])?, text)),
    };
    Some(checked.is_ok())
}
