//! Tries each operation as an owner, to learn what it needs and what it gives.

use std::sync::Arc;

use arbitrary::Unstructured;
use tenter_engine::draw::{CASE_BYTES, Draw, seeded};
use tenter_engine::{Lost, Probe};

use super::generate::{self, Attempt};
use super::knowledge::{Knowledge, Known};
use super::terms::{Kind, Offer};
use super::words::names_an_ending;
use super::{ServiceSuite, Shape, Step};

/// Each pass can get one level deeper among resources that need each other.
const MAX_PASSES: u64 = 8;
/// For an operation that succeeds only without some of its optional arguments.
const TRIES_WITH_SOME: usize = 8;

pub(super) fn survey(shape: &mut Shape, run: &mut Probe<'_, ServiceSuite>) -> Result<(), Lost> {
    let catalogue = Arc::clone(&shape.terms.catalogue);
    let declared = |operation: &Offer| Known {
        gives: operation.declared_kinds().cloned().collect(),
        ..Known::default()
    };
    let operations = catalogue.operations.iter().map(declared).collect();
    let learned = Knowledge { operations, ..Knowledge::default() };
    let mut survey = Survey { shape, run, learned, tries: 0, is_cut_short: false };
    let places = 0..catalogue.operations.len();
    for pass in 0..MAX_PASSES {
        // A pass builds only on those before it, so that what needs nothing is told from the rest.
        survey.publish();
        let mut has_advanced = false;
        for place in places.clone() {
            has_advanced |=
                !survey.learned.operations[place].has_succeeded && survey.explore(place)?;
        }
        if !has_advanced && pass > 1 {
            break;
        }
    }
    survey.publish();
    for place in places.filter(|place| catalogue.operations[*place].reads) {
        survey.attempt(place, Attempt::AmidData)?;
    }
    survey.publish();
    Ok(())
}

struct Survey<'a, 'b> {
    shape: &'a mut Shape,
    run: &'a mut Probe<'b, ServiceSuite>,
    learned: Knowledge,
    tries: u64,
    /// After a hang, each further one would take as long.
    is_cut_short: bool,
}

impl Survey<'_, '_> {
    fn publish(&mut self) {
        self.shape.terms.knowledge = Arc::new(self.learned.clone());
    }

    /// Whether the operation could be made to succeed.
    fn explore(&mut self, place: usize) -> Result<bool, Lost> {
        if !self.attempt(place, Attempt::WithAll)? {
            if !self.attempt(place, Attempt::WithNone)?
                && !self.attempt(place, Attempt::WithSome)?
            {
                return Ok(false);
            }
            for _ in 0..TRIES_WITH_SOME {
                self.attempt(place, Attempt::WithSome)?;
            }
        }
        let operation = &self.shape.terms.catalogue.operations[place];
        let known = &self.shape.terms.knowledge.operations;
        let names = operation.takes.iter().filter_map(|kind| match kind {
            Kind::Name(kind) if !known.iter().any(|other| other.coins.contains(kind)) => Some(kind),
            _ => None,
        });
        if !operation.reads && !names_an_ending(&operation.name) {
            self.learned.operations[place].coins = names.cloned().collect();
        }
        Ok(true)
    }

    /// Runs one small case that ends in the operation, and says whether that succeeded.
    fn attempt(&mut self, place: usize, attempt: Attempt) -> Result<bool, Lost> {
        self.tries += 1;
        let bytes = seeded(0, self.tries, CASE_BYTES);
        let steps = generate::attempt(
            &mut Draw::new(&mut Unstructured::new(&bytes)),
            self.shape,
            place,
            attempt,
        );
        let Some(steps) = steps.filter(|_| !self.is_cut_short) else { return Ok(false) };
        let outcome = (self.run)(&steps)?;
        self.is_cut_short = outcome.is_late();
        let calls = steps.iter().filter_map(Step::call).zip(&outcome.steps);
        for (call, record) in calls {
            let Some(place) = self.shape.terms.catalogue.place_of(&call.operation) else {
                continue;
            };
            let known = &mut self.learned.operations[place];
            known.refusal = record.trace.refusal.clone().or(known.refusal.take());
            if !record.trace.has_succeeded {
                continue;
            }
            known.has_succeeded = true;
            known.is_heavy = record.trace.is_heavy;
            known.gives.extend(record.trace.gave.iter().cloned());
            known.trusted_keys.extend(call.args.keys().cloned());
            self.learned.scope_keys.extend(record.trace.scope_keys.iter().cloned());
        }
        Ok(outcome.steps.last().is_some_and(|last| last.trace.has_succeeded))
    }
}
