//! Known failures: what each still violates, and which kinds of failure it covers.

use std::collections::BTreeMap;

use super::replay::replay;
use super::{Options, Suite, causes};
use crate::case::Case;
use crate::cause::{Cause, in_words};
use crate::report::{Failure, KnownFailure};
use crate::requirement::Requirement;
use crate::subject::Source;

#[derive(Default)]
pub(super) struct Waivers<S: Suite> {
    pub entries: Vec<KnownFailure>,
    /// One for each masked requirement.
    pub failures: Vec<Failure>,
    causes: BTreeMap<&'static str, Vec<Cause>>,
    suite: std::marker::PhantomData<S>,
}

impl<S: Suite> Waivers<S> {
    /// Replays each known failure. It covers something only while it still fails.
    pub fn of(source: &Source<S>, options: &Options) -> Self {
        let mut waivers = Self::default();
        for (written, reason) in &options.known_failures {
            let Some(case) = written.of::<S>() else { continue };
            let replayed = replay(source.clone(), options.setting, std::slice::from_ref(written));
            // An adapter that cannot run says nothing about the entry. The search reports why.
            if replayed.cases.is_empty() {
                continue;
            }
            let mut entry = KnownFailure {
                case: written.name.clone(),
                reason: reason.clone(),
                ..Default::default()
            };
            for failure in replayed.failures {
                waivers.add(case, Failure { case: written.to_value(), ..failure }, &mut entry);
            }
            waivers.entries.push(entry);
        }
        waivers
    }

    /// Empty if no known failure is of this requirement.
    pub fn causes(&self, requirement: S::Requirement) -> &[Cause] {
        self.causes.get(requirement.id()).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, case: &Case<S>, failure: Failure, entry: &mut KnownFailure) {
        let is_as_saved =
            |violated: &S::Requirement| case.violated.is_none_or(|saved| saved == *violated);
        let Some(requirement) = Requirement::named(&failure.requirement).filter(is_as_saved) else {
            return;
        };
        let causes = match case.causes.as_slice() {
            [] => causes::presumed::<S>(&case.steps, requirement),
            saved => saved.to_vec(),
        };
        entry.masks.push(failure.requirement.clone());
        entry.needs = (!causes.contains(&Cause::Anything)).then(|| in_words(&causes));
        if self.causes(requirement).is_empty() {
            self.failures.push(failure);
        }
        self.causes.entry(requirement.id()).or_default().extend(causes);
    }
}
