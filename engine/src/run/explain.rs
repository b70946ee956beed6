//! From the cases that violated a requirement to one failure: shrunk, shown in a new process, and
//! with all that the violations were found to need.

use std::sync::Arc;
use std::time::Instant;

use super::goal::Goal;
use super::history::History;
use super::isolate::{self, Reproduction};
use super::shrink::shrink;
use super::{Outcome, Requirements, Session, Steps, Suite, causes, story};
use crate::cause::{Cause, in_words};
use crate::report::Failure;
use crate::requirement::Requirement;
use crate::subject::Lost;

/// Several starting points guard against one that shrinks into a corner.
const STARTS: usize = 6;
/// More than fail in a run of the default budget.
const MAX_KEPT: usize = 20_000;
/// Nothing is shown in fewer requests than a write and a read.
const SHORT_ENOUGH: u64 = 2;
/// A failure with more kinds than this is as good as general.
const MAX_KINDS: usize = 12;
/// A case that keeps getting shorter is shrunk for up to this many times the suite's time.
const MAX_EXTENSIONS: u32 = 6;

/// The cases that violated one requirement.
#[derive(Clone, Default)]
pub(super) struct Occurrences<S: Suite> {
    /// By task, so that the report does not depend on the number of workers.
    cases: Vec<(u64, Arc<Steps<S>>)>,
    /// Of the first case: all that ran with it, how it went, and what its process had run before.
    whole: Arc<Steps<S>>,
    outcome: Outcome<S>,
    earlier: History<S>,
}

impl<S: Suite> Occurrences<S> {
    pub fn add(
        &mut self,
        (requirement, task): (S::Requirement, u64),
        steps: &Arc<Steps<S>>,
        outcome: &Outcome<S>,
        earlier: &History<S>,
    ) {
        let place = self.cases.partition_point(|(own, _)| *own <= task);
        if place == 0 {
            (self.outcome, self.earlier) = (outcome.clone(), earlier.clone());
            self.whole = Arc::clone(steps);
        }
        let own = outcome
            .finding_of(requirement)
            .and_then(|finding| (S::SHRINKING.own_case)(steps, finding));
        self.cases.insert(place, (task, own.map_or_else(|| Arc::clone(steps), Arc::new)));
        self.cases.truncate(MAX_KEPT);
    }

    pub fn as_first_seen(&self, requirement: S::Requirement) -> Failure {
        self.outcome.failure(requirement, &self.whole, false)
    }
}

pub(super) struct Diagnosis<'a, S: Suite> {
    pub session: &'a mut Session<S>,
    pub requirement: S::Requirement,
    pub occurrences: &'a Occurrences<S>,
    /// Makes the case of a task again.
    pub of_task: &'a dyn Fn(u64) -> Steps<S>,
    /// The causes that known failures cover.
    pub known: &'a [Cause],
    /// No stage goes on past this.
    pub limit: Option<Instant>,
}

impl<'a, S: Suite> Diagnosis<'a, S> {
    /// `None` if no steps were found that show it in a new process.
    pub fn run(mut self) -> Result<Option<Failure>, Lost> {
        let Some(shown) = self.shown()? else { return Ok(None) };
        if !shown.before.is_empty() {
            return Ok(Some(failure_of(&shown, self.requirement, &[Cause::Anything])));
        }
        let goal = self.goal(self.known);
        let own = causes::of(self.session, &shown.steps, &goal)?;
        let (mut all, mut kinds) = (own.clone(), 1);
        let mut cases = self.occurrences.cases.iter().skip(1);
        while !all.contains(&Cause::Anything) && !goal.is_out_of_time() {
            let Some((_, steps)) = cases.next() else { break };
            let avoided = [self.known, &all].concat();
            let goal = Goal { avoided: &avoided, ..goal };
            let Some(other) = self.of_another_kind(steps, &goal)? else { continue };
            let more = causes::of(self.session, &other.steps, &goal)?;
            if more == [Cause::Anything] {
                return self.told(other, &more).map(Some);
            }
            kinds += 1;
            all.extend(if kinds > MAX_KINDS { vec![Cause::Anything] } else { more });
        }
        let others = &all[own.len()..];
        let also = (!others.is_empty()).then(|| in_words(others));
        Ok(Some(Failure { also, ..self.told(shown, &all)? }))
    }

    fn shown(&mut self) -> Result<Option<Reproduction<S>>, Lost> {
        let goal = self.goal(self.known);
        if let Some(steps) = self.shortest(&goal)?
            && let Some(shown) = isolate::confirmed(self.session, Vec::new(), steps, &goal)?
        {
            return Ok(Some(shown));
        }
        if (S::SHRINKING.is_final)(&self.occurrences.whole) {
            return Ok(None);
        }
        let earlier = self.occurrences.earlier.cases(self.of_task);
        let goal = self.goal(self.known);
        isolate::with_history(self.session, earlier, &self.occurrences.whole, &goal)
    }

    /// The shortest case that any of the starting points shrinks to, if one fails again.
    fn shortest(&mut self, goal: &Goal<'_, S>) -> Result<Option<Steps<S>>, Lost> {
        let mut best: Option<(u64, Steps<S>)> = None;
        for (_, steps) in self.occurrences.cases.iter().take(STARTS) {
            if best
                .as_ref()
                .is_some_and(|(length, _)| *length <= SHORT_ENOUGH || goal.is_out_of_time())
            {
                break;
            }
            if let Some((steps, outcome)) = shrink(self.session, steps.to_vec(), goal)? {
                let length = outcome.failure(self.requirement, &steps, false).steps;
                best = best.into_iter().chain([(length, steps)]).min_by_key(|(length, _)| *length);
            }
        }
        Ok(best.map(|(_, steps)| steps))
    }

    /// What the steps shrink to, if they still fail without the causes that the goal avoids.
    fn of_another_kind(
        &mut self,
        steps: &[S::Step],
        goal: &Goal<'_, S>,
    ) -> Result<Option<Reproduction<S>>, Lost> {
        let rest = causes::without::<S>(goal.avoided, steps);
        if rest.is_empty() || goal.met_by(self.session, &rest)?.is_none() {
            return Ok(None);
        }
        let Some((steps, _)) = shrink(self.session, rest, goal)? else { return Ok(None) };
        isolate::confirmed(self.session, Vec::new(), steps, goal)
    }

    fn goal<'b>(&self, avoided: &'b [Cause]) -> Goal<'b, S> {
        let (now, requirement) = (Instant::now(), self.requirement);
        let time = self.session.setting.time_to_explain.unwrap_or(S::SHRINKING.time);
        let longest = now + time * MAX_EXTENSIONS;
        let limit = self.limit.map_or(longest, |limit| limit.min(longest));
        Goal { requirement, deadline: limit.min(now + time), extension: time, limit, avoided }
    }

    fn told(&mut self, shown: Reproduction<S>, causes: &[Cause]) -> Result<Failure, Lost> {
        let goal = self.goal(&[]);
        let shown = story::retold(self.session, shown, &goal)?;
        let mut failure = failure_of(&shown, self.requirement, causes);
        if failure.hint.is_none() {
            failure.hint = story::hint(self.session, &shown.steps, &goal)?;
        }
        let others = self.all_broken_by(&shown)?.without(self.requirement);
        Ok(Failure { with: others.iter().map(|one| one.id().into()).collect(), ..failure })
    }

    /// What the case violates, and what the same steps do with another ending.
    fn all_broken_by(&mut self, shown: &Reproduction<S>) -> Result<Requirements<S>, Lost> {
        let mut violated = shown.outcome.violated();
        let follow_ups = shown
            .outcome
            .finding
            .iter()
            .flat_map(|one| (S::SCHEDULE.follow_ups)(&shown.steps, one));
        for steps in follow_ups {
            match self.session.examine(&steps) {
                Ok(outcome) => violated = violated.union(outcome.violated()),
                Err(lost) if lost.is_called_off() => break,
                Err(lost) => return Err(lost),
            }
        }
        Ok(violated)
    }
}

fn failure_of<S: Suite>(
    shown: &Reproduction<S>,
    requirement: S::Requirement,
    causes: &[Cause],
) -> Failure {
    let mut failure = shown.outcome.failure_after(&shown.before, requirement, &shown.steps);
    failure.case["causes"] = serde_json::json!(causes);
    failure
}
