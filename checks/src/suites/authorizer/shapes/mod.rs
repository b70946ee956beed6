//! Small authorizers of other shapes than the kernel's. Each is sound but for the one mistake that
//! is switched on.

#[cfg(feature = "jwt")]
mod jwt;
mod macaroon;
mod policy;
mod tickets;

pub use tickets::IGNORES_THE_TENANT;

use super::subject::target;
use crate::shared::faults::{Fault, Faulty, Label};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Kind {
    /// A JWT check
    #[cfg(feature = "jwt")]
    Jwt,
    /// A JWT check whose issuer has claim names of its own
    #[cfg(feature = "jwt")]
    TemplatedJwt,
    /// A policy with tenants
    Policy,
    /// Tokens that a server exchanges
    Exchange,
    /// Tokens that their holders attenuate
    Macaroon,
}

#[derive(Clone, Copy)]
pub struct Mistake(pub &'static str);

impl Mistake {
    fn is(self, name: &str) -> bool {
        self.0 == name
    }
}

impl Kind {
    pub fn sound(self) -> Faulty {
        self.with(Mistake(""))
    }

    pub fn with(self, mistake: Mistake) -> Faulty {
        match self {
            #[cfg(feature = "jwt")]
            Self::Jwt => target(move || jwt::Verifier::new(jwt::Claims::Usual, mistake)),
            #[cfg(feature = "jwt")]
            Self::TemplatedJwt => {
                target(move || jwt::Verifier::new(jwt::Claims::Templated, mistake))
            }
            Self::Policy => target(move || policy::Policy::new(mistake)),
            Self::Exchange => target(move || tickets::Tickets::new(mistake)),
            Self::Macaroon => target(move || macaroon::Macaroons::new(mistake)),
        }
    }

    fn mistakes(self) -> Vec<Label> {
        match self {
            #[cfg(feature = "jwt")]
            Self::Jwt => jwt::mistakes(),
            #[cfg(feature = "jwt")]
            Self::TemplatedJwt => jwt::mistakes_with_a_template(),
            Self::Policy => policy::mistakes(),
            Self::Exchange => tickets::mistakes(),
            Self::Macaroon => macaroon::mistakes(),
        }
    }
}

pub(super) fn faults() -> impl Iterator<Item = Fault> {
    let of_kind = |kind: &'static Kind| {
        kind.mistakes().into_iter().map(|label| label.of(kind.with(Mistake(label.name))))
    };
    <Kind as clap::ValueEnum>::value_variants().iter().flat_map(of_kind)
}
