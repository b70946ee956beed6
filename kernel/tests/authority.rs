//! What the suites cannot see from outside: Debug output, limits, and the canonical spelling.

use serde_json::json;
use tenter_kernel::Principal;
use tenter_kernel::authority::{OrchestrationCodec, Secret, Token, TokenError};
use tenter_kernel::runtime::Codec;

const SECRET: &str = "shared-delegation-secret";
const SIGNATURE: &str = "5e372cf203ba372955dfc516ecc51ed5db96ac6269a6d2d0bdc4252b2339d2c9";

#[test]
fn neither_the_secret_nor_a_signature_shows_in_debug_output() {
    let secret = Secret::new(SECRET);
    let token = Token::sign(&secret, "callee-flow", &["deploy"], Some(2000)).unwrap();
    assert_eq!(token.to_value()["sig"], SIGNATURE);
    let shown = format!(
        "{secret:?} {token:?} {:?} {:?}",
        Principal::from(&token),
        OrchestrationCodec::new(secret.clone())
    );
    assert!(
        shown.contains("callee-flow")
            && !shown.contains(SECRET)
            && !shown.contains(&SIGNATURE[..8])
            && !shown.contains("94, 55"),
        "{shown}"
    );
}

#[test]
fn only_the_canonical_signature_verifies() {
    let verify = |sig: &str| {
        Token::verify(
            &Secret::new(SECRET),
            &json!({ "issuedTo": "callee-flow", "grants": ["deploy"], "exp": 2000.0, "sig": sig }),
        )
    };
    assert!(verify(SIGNATURE).is_ok());
    assert_eq!(verify(&SIGNATURE.to_uppercase()), Err(TokenError::BadSignature));
}

#[test]
fn a_token_or_a_ref_past_its_limit_is_refused() {
    let secret = Secret::new(SECRET);
    let sign = |grants: Vec<String>| Token::sign(&secret, "a", &grants, None).map(drop);
    assert_eq!(sign(vec!["g".into(); Token::MAX_GRANTS]), Ok(()));
    assert_eq!(sign(vec!["g".into(); Token::MAX_GRANTS + 1]), Err(TokenError::TooLarge));
    assert_eq!(sign(vec!["g".repeat(Token::MAX_BYTES - 1)]), Ok(()));
    assert_eq!(sign(vec!["g".repeat(Token::MAX_BYTES)]), Err(TokenError::TooLarge));
    assert_eq!(
        OrchestrationCodec::new(secret).restore(&format!("loom:orch:v2:{}.A", "A".repeat(1 << 24))),
        None
    );
}

#[test]
fn a_token_is_attenuated_only_under_its_own_secret() {
    let token = Token::sign(&Secret::new(SECRET), "a", &["*"], None).unwrap();
    assert_eq!(
        token.attenuate(&Secret::new("another"), "b", &["pay"], None),
        Err(TokenError::BadSignature)
    );
}
