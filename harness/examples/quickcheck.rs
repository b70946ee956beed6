//! Tenter's generators under quickcheck: `cargo run --example quickcheck --features quickcheck`.

use tenter::generate::{Generated, GenuineRef};
use tenter_kernel::authority::{OrchestrationCodec, Secret};
use tenter_kernel::runtime::Codec;

fn a_ref_survives_the_round_trip(genuine: Generated<GenuineRef>) -> bool {
    let codec = OrchestrationCodec::new(Secret::new(genuine.secret));
    let principal = codec.restore(&genuine.reference);
    principal.and_then(|principal| codec.to_ref(&principal)).as_ref() == Some(&genuine.reference)
}

fn main() {
    quickcheck::quickcheck(a_ref_survives_the_round_trip as fn(_) -> _);
}
