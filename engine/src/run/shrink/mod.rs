//! Makes a failing case as small as it will go, under the same requirement.

mod names;
#[cfg(test)]
mod tests;
mod values;

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

pub use names::{collect as names_in, rename_all as rename};
use serde::Deserialize;
use serde_json::{Value, json};

use super::goal::Goal;
use super::{Outcome, Session, Suite, causes};
use crate::case::Vocabulary;
use crate::subject::Lost;

/// Pairs cost the square of the length, so they wait until single steps have done their part.
const MAX_STEPS_FOR_PAIRS: usize = 14;
/// Room for the single appends that pass a limit of 100 or 128, and that would do as one batch.
const MAX_STEPS_TO_RESTRUCTURE: usize = 140;

type Shrunk<S> = (Vec<<S as Vocabulary>::Step>, Outcome<S>);

/// The best case found by the deadline, with a last run of it; `None` if it does not fail again.
pub(super) fn shrink<S: Suite>(
    session: &mut Session<S>,
    steps: Vec<S::Step>,
    goal: &Goal<'_, S>,
) -> Result<Option<Shrunk<S>>, Lost> {
    let requirement = goal.requirement;
    let Some(outcome) = session.reproduce(&steps, requirement, Session::examine)? else {
        return Ok(None);
    };
    // With a prelude each run takes a new process, so a second pass would cost too much.
    let defers_blame = (S::SHRINKING.defers_blame)(&steps)
        && session.prelude.is_none()
        && requirement != S::NO_CRASH
        && !outcome.is_late();
    let (best, outcome) = match defers_blame {
        true => by_symptom(session, (steps, outcome), *goal)?,
        false => smallest(session, (steps, outcome), *goal)?,
    };
    let last = session.reproduce(&best, requirement, Session::narrate)?;
    // A hurried wait may have shrunk its way to a case that is merely slow.
    Ok(last.or((!outcome.is_late()).then_some(outcome)).map(|outcome| (best, outcome)))
}

/// Presumes that the same symptom has the same cause. Half the time is kept for shrinking with
/// blame, in case the result breaks another requirement or is unfinished.
fn by_symptom<S: Suite>(
    session: &mut Session<S>,
    start: Shrunk<S>,
    mut goal: Goal<'_, S>,
) -> Result<Shrunk<S>, Lost> {
    let (half, (_, first)) = (goal.in_half_the_time(), &start);
    session.presumed = Some((first.symptom, first.violated()));
    let shrunk = smallest(session, start.clone(), half);
    session.presumed = None;
    let ((best, _), is_unfinished) = (shrunk?, half.is_out_of_time());
    let Some(outcome) = goal.met_by(session, &best)? else { return smallest(session, start, goal) };
    if best.len() < start.0.len() {
        goal.extend();
    }
    if is_unfinished { smallest(session, (best, outcome), goal) } else { Ok((best, outcome)) }
}

fn smallest<S: Suite>(
    session: &mut Session<S>,
    (best, outcome): Shrunk<S>,
    goal: Goal<'_, S>,
) -> Result<Shrunk<S>, Lost> {
    let (tried, passed, hasher) = Default::default();
    let mut shrinker = Shrinker { session, goal, best, outcome, tried, passed, hasher };
    if !(S::SHRINKING.is_final)(&shrinker.best) {
        shrinker.run()?;
    }
    Ok((shrinker.best, shrinker.outcome))
}

struct Shrinker<'a, S: Suite> {
    session: &'a mut Session<S>,
    goal: Goal<'a, S>,
    best: Vec<S::Step>,
    outcome: Outcome<S>,
    /// Values are rewritten in both directions, so this is also what ends the search.
    tried: HashSet<u64>,
    /// Short cases that did not fail. Each round comes upon many of them again.
    passed: HashSet<u64>,
    hasher: RandomState,
}

impl<S: Suite> Shrinker<'_, S> {
    fn run(&mut self) -> Result<(), Lost> {
        self.drop_unused()?;
        for core in (S::SHRINKING.cores)(&self.best) {
            if self.attempt(core)? {
                break;
            }
        }
        loop {
            let before = self.best.clone();
            self.drop_unused()?;
            self.remove_chunks()?;
            self.remove_pairs()?;
            self.restructure()?;
            self.rewrite(|steps| {
                values::simpler(steps, S::SHRINKING.free_fields, S::SHRINKING.telling_fields)
            })?;
            self.rewrite(|steps| names::simpler(steps, S::SHRINKING.name_fields))?;
            if self.best == before || self.goal.is_out_of_time() {
                return self.drop_unused();
            }
        }
    }

    /// Drops the skipped steps, and those after the observing one.
    fn drop_unused(&mut self) -> Result<(), Lost> {
        let last = self
            .outcome
            .finding_of(self.goal.requirement)
            .map_or(usize::MAX, |finding| finding.step);
        let used = self.without(|index| index > last || self.outcome.steps[index].skipped);
        if used.len() < self.best.len() { self.adopt_if_failing(used).map(drop) } else { Ok(()) }
    }

    fn remove_chunks(&mut self) -> Result<(), Lost> {
        let mut size = self.best.len() / 2;
        while size > 0 {
            let mut start = 0;
            while start < self.best.len() && !self.goal.is_out_of_time() {
                if self.attempt(self.without(|index| (start..start + size).contains(&index)))? {
                    self.drop_unused()?;
                } else {
                    start += size;
                }
            }
            size = (size / 2).min(self.best.len().div_ceil(2));
        }
        Ok(())
    }

    fn remove_pairs(&mut self) -> Result<(), Lost> {
        let length = if self.best.len() <= MAX_STEPS_FOR_PAIRS { self.best.len() } else { 0 };
        for pair in (0..length).flat_map(|second| (0..second).map(move |first| [first, second])) {
            if self.attempt(self.without(|index| pair.contains(&index)))? {
                break;
            }
        }
        Ok(())
    }

    fn restructure(&mut self) -> Result<(), Lost> {
        if self.best.len() > MAX_STEPS_TO_RESTRUCTURE {
            return Ok(());
        }
        let mut candidates = (S::SHRINKING.simpler)(&self.best).into_iter();
        while let Some(candidate) = candidates.next() {
            if S::validate(&candidate).is_ok() && self.attempt(candidate)? {
                candidates = (S::SHRINKING.simpler)(&self.best).into_iter();
            }
        }
        Ok(())
    }

    /// Tries rewrites of the steps' JSON, and lists them afresh after each one that still fails.
    fn rewrite(&mut self, rewrites: impl Fn(&Value) -> Vec<values::Rewrite>) -> Result<(), Lost> {
        let (mut resume_at, shape) = (0, self.session.shape(1));
        let is_well_formed = |steps: &[S::Step]| (S::SHRINKING.is_well_formed)(steps, &shape);
        'listed: while !self.goal.is_out_of_time() {
            let steps = json!(self.best);
            for (position, rewrite) in rewrites(&steps).into_iter().enumerate().skip(resume_at) {
                let mut candidate = steps.clone();
                rewrite(&mut candidate);
                let Ok(candidate) = Vec::<S::Step>::deserialize(&candidate) else { continue };
                let is_new = candidate != self.best && self.tried.insert(self.digest(&candidate));
                if is_new
                    && S::validate(&candidate).is_ok()
                    && is_well_formed(&candidate) >= is_well_formed(&self.best)
                    && self.attempt(candidate)?
                {
                    // Its neighbours are the likeliest to work next.
                    resume_at = position.saturating_sub(values::REWRITES_PER_PLACE);
                    continue 'listed;
                }
                if self.goal.is_out_of_time() {
                    break;
                }
            }
            break;
        }
        Ok(())
    }

    fn digest(&self, steps: &[S::Step]) -> u64 {
        self.hasher.hash_one(serde_json::to_vec(steps).ok())
    }

    fn without(&self, dropped: impl Fn(usize) -> bool) -> Vec<S::Step> {
        self.best
            .iter()
            .enumerate()
            .filter(|(index, _)| !dropped(*index))
            .map(|(_, step)| step.clone())
            .collect()
    }

    fn attempt(&mut self, candidate: Vec<S::Step>) -> Result<bool, Lost> {
        if self.goal.is_out_of_time() { Ok(false) } else { self.adopt_if_failing(candidate) }
    }

    fn adopt_if_failing(&mut self, candidate: Vec<S::Step>) -> Result<bool, Lost> {
        if candidate.is_empty() || causes::any_in::<S>(self.goal.avoided, &candidate) {
            return Ok(false);
        }
        // One pass of a race proves nothing, and a long case is seldom met twice.
        let is_worth_keeping =
            candidate.len() <= MAX_STEPS_FOR_PAIRS && !candidate.iter().any(S::is_a_race);
        let digest = is_worth_keeping.then(|| self.digest(&candidate));
        if digest.is_some_and(|digest| self.passed.contains(&digest)) {
            return Ok(false);
        }
        let Some(outcome) = self.goal.met_by(self.session, &candidate)? else {
            self.passed.extend(digest);
            return Ok(false);
        };
        if candidate.len() < self.best.len() {
            self.goal.extend();
        }
        (self.best, self.outcome) = (candidate, outcome);
        Ok(true)
    }
}
