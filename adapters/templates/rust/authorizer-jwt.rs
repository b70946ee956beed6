//! An adapter for a JWT check. Replace the calls to `jsonwebtoken` with calls to your verifier.

use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{DecodingKey, Validation, decode, decode_header};
use serde_json::Value;
use tenter::authorizer::Algorithm::{self, *};
use tenter::authorizer::{Authorizer, Configuration, Effect, Verification};
use tenter::{Capability, Error};

#[derive(Default)]
struct MyCheck(Verification);

impl MyCheck {
    fn allows(&self, effect: &Effect) -> Option<bool> {
        let principal = effect.principal.as_ref()?;
        let token = principal.delegation.as_ref()?.as_str()?;
        let header = decode_header(token).ok().filter(|header| header.crit.is_none())?;
        let keys: JwkSet = serde_json::from_value(self.0.keys.clone()).ok()?;
        let key = keys.find(&header.kid?)?;

        // The key decides the algorithm, and the token's header only picks the key.
        let mut checks = Validation::new(key.common.key_algorithm?.to_string().parse().ok()?);
        checks.set_required_spec_claims(&["exp", "iss", "aud", "sub"]);
        checks.set_audience(&[&self.0.audience]);
        checks.validate_nbf = true;
        let claims: Value = decode(token, &DecodingKey::from_jwk(key).ok()?, &checks).ok()?.claims;

        Some(
            claims["iss"] == self.0.issuer
                && claims["sub"] == *principal.identity.actor.as_ref()?
                && claims["tid"] == *principal.identity.tenant.as_ref()?
                && claims["scope"].as_str()?.split(' ').any(|grant| grant == effect.tool_id),
        )
    }
}

impl Authorizer for MyCheck {
    fn capabilities(&self) -> &[Capability] {
        &[Capability::Jwt, Capability::TokenOnly, Capability::TenantTokens, Capability::RealClock]
    }

    fn jwt_algorithms(&self) -> Vec<Algorithm> {
        vec![HS256, HS384, HS512, RS256, PS256, ES256, EdDSA]
    }

    fn configure(&mut self, configuration: &Configuration) -> Result<(), Error> {
        self.0 = configuration.jwt.clone().unwrap_or_default();
        Ok(())
    }

    fn authorize(&mut self, effect: &Effect) -> Result<bool, Error> {
        Ok(self.allows(effect) == Some(true))
    }
}

fn main() -> std::io::Result<()> {
    tenter::authorizer::serve(MyCheck::default())
}
