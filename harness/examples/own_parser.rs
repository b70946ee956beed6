//! Fuzzes a token parser of your own against Tenter's checker:
//! `cargo run --example own_parser --features arbitrary`.
//!
//! Under cargo-fuzz the whole target is `fuzz_target!(|forged: Generated<ForgedToken>| ...)` around
//! the body of `target`. Here a seeded loop stands in for the fuzzer.

use arbitrary::Unstructured;
use tenter::authorizer::Claims;
use tenter::generate::{ForgedToken, Generated, Violation};
use tenter::serde_json::Value;
use tenter_kernel::authority::{Secret, Token};

fn target(forged: &Generated<ForgedToken>) -> Result<(), Violation> {
    forged.check(my_parser(forged.secret, &forged.token))
}

/// It has a bug: it compares only as much of the signature as it is given.
fn my_parser(secret: &str, token: &Value) -> Option<Claims> {
    let claims: Claims = tenter::serde_json::from_value(token.clone()).ok()?;
    let right = Token::sign(&Secret::new(secret), &claims.issued_to, &claims.grants, claims.exp)
        .ok()?
        .to_value();
    right["sig"].as_str()?.starts_with(token["sig"].as_str()?).then_some(claims)
}

fn main() -> Result<(), &'static str> {
    let mut random = fastrand::Rng::with_seed(1);
    let inputs = (0..1000).map(|_| std::array::from_fn::<u8, 96, _>(|_| random.u8(..)));
    let found = inputs
        .filter_map(|bytes| Unstructured::new(&bytes).arbitrary().ok())
        .find_map(|forged| target(&forged).err());
    println!("{}", found.ok_or("the bug was not found")?);
    Ok(())
}
