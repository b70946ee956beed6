//! Whole cases. Their steps depend on the subject's capabilities, so they are made when they run.

use std::fmt;
use std::time::{Duration, Instant};

use arbitrary::Unstructured;

use super::{FromBytes, Violation};
use crate::Certify;
use crate::draw::Draw;
use crate::engine::{Checked, Session, Setting, Shape, Target, shrink};
use crate::report::Failure;
use crate::runtime::{Focus, RuntimeSuite, focused};
use crate::subject::{Lost, Source};

/// A framework calls `check` many times while it shrinks, so each call must be brief.
const TIME_TO_SHRINK: Duration = Duration::from_secs(1);

macro_rules! cases {
    ($($(#[$doc:meta])* $name:ident: $focus:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone)]
        pub struct $name(Vec<u8>);

        impl FromBytes for $name {
            const BYTES: usize = 1024;

            fn from_bytes(bytes: &[u8]) -> Self {
                Self(bytes.to_vec())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(formatter, "{}({})", stringify!($name), hex::encode(&self.0))
            }
        }

        impl $name {
            /// Runs the case on the subject that `subject` would certify. The error has the shrunk steps.
            pub fn check(&self, subject: &Certify) -> Result<(), Violation> {
                check(&self.0, $focus, subject)
            }
        }
    )*};
}

cases! {
    /// A case of whichever suite the subject belongs to.
    Case: None;
    /// A `runtime` case about forks, and forks of forks.
    ForkCase: Some(Focus::Forks);
    /// A `runtime` case about migrations and restores.
    MigrationCase: Some(Focus::Migrations);
    /// A `runtime` case about encrypted identities and shreds.
    ShredCase: Some(Focus::Shreds);
    /// A `runtime` case that plants logs and resumes them.
    LogCase: Some(Focus::Logs);
}

fn check(bytes: &[u8], focus: Option<Focus>, subject: &Certify) -> Result<(), Violation> {
    let setting = subject.options.setting;
    match (subject.target.clone(), focus) {
        (Target::Store(source), None) => {
            run(source, setting, bytes, crate::store::StoreSuite::generate)
        }
        (Target::Authorizer(source), None) => {
            run(source, setting, bytes, crate::authorizer::AuthorizerSuite::generate)
        }
        (Target::Runtime(source), None) => run(source, setting, bytes, RuntimeSuite::generate),
        (Target::Runtime(source), Some(focus)) => {
            run(source, setting, bytes, |draw, shape| focused(draw, shape, focus))
        }
        _ => Err(Violation("this kind of case needs a runtime as its subject".into())),
    }
}

fn run<S: Checked>(
    source: Source<S>,
    setting: Setting,
    bytes: &[u8],
    generate: impl Fn(&mut Draw<'_, '_>, Shape) -> Vec<S::Step>,
) -> Result<(), Violation> {
    let failure = Session::start(source, setting, Default::default()).and_then(|mut session| {
        let steps = generate(
            &mut Draw::new(&mut Unstructured::new(bytes)),
            Shape::of(session.capabilities),
        );
        shrunk_failure(&mut session, steps)
    });
    match failure {
        Ok(None) => Ok(()),
        Ok(Some(failure)) => {
            Err(Violation(format!("{}\n\n{}", failure.requirement, failure.to_text())))
        }
        Err(lost) => Err(Violation(lost.to_string())),
    }
}

/// Runs one case, and shrinks it if it fails.
pub(crate) fn shrunk_failure<S: Checked>(
    session: &mut Session<S>,
    steps: Vec<S::Step>,
) -> Result<Option<Failure>, Lost> {
    let outcome = session.examine(&steps)?;
    let Some(requirement) =
        outcome.finding.as_ref().and_then(|finding| finding.violated.iter().next())
    else {
        return Ok(None);
    };
    Ok(Some(match shrink(session, steps.clone(), requirement, Instant::now() + TIME_TO_SHRINK)? {
        Some((steps, outcome)) => Failure::new::<S>(requirement, &steps, &outcome, true),
        None => Failure::new::<S>(requirement, &steps, &outcome, false),
    }))
}
