//! Tenter's generators under `arbitrary`: `cargo run --example arbitrary --features arbitrary`.

use arbitrary::Unstructured;
use tenter::Certify;
use tenter::generate::{AnyPrincipal, Case, EventLog, Generated};
use tenter::runtime::Reference;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let bytes: Vec<u8> = (0..2000_u32).map(|index| (index * index / 7) as u8).collect();
    let mut input = Unstructured::new(&bytes);
    let (principal, log, case): (Generated<AnyPrincipal>, Generated<EventLog>, Generated<Case>) =
        input.arbitrary()?;
    println!("{principal:?}\n{log:?}");
    Ok(case.check(&Certify::runtime(Reference::default))?)
}
