//! `view-undisturbed`: a read and its repetition, with only other parties' steps between them.

use std::cell::LazyCell;
use std::time::Duration;

use serde_json::Value;

use super::identities::without_public_profiles;
use crate::suites::service::model::messages::Answer;
use crate::suites::service::model::view::{Comparison, Paths};
use crate::suites::service::model::{History, Origin};

#[derive(Clone, Debug)]
pub struct Window {
    /// The place of the operation.
    pub operation: usize,
    pub first: usize,
    pub second: usize,
    /// The other parties' steps between them.
    pub foreign: Vec<usize>,
    pub length: Duration,
    /// Where the two answers differ.
    pub changes: Paths,
    pub hides_existence: bool,
}

impl Window {
    /// From the last time that the same read was made.
    pub fn ending_at(history: &History, second: usize, hides_existence: bool) -> Option<Self> {
        let script = &history.script;
        let line =
            script.line(second).filter(|line| line.party.is_some() && !line.has_a_unique_name)?;
        let original = line.repeats?;
        let is_the_same = |place: &usize| {
            *place == original
                || script.line(*place).is_some_and(|other| other.repeats == line.repeats)
        };
        let first = (original..second).rev().find(is_the_same)?;
        let (before, after) = (history.exchange(first)?, history.exchange(second)?);
        let between = (first + 1..second).filter(|place| history.exchange(*place).is_some());
        let (own, foreign): (Vec<_>, Vec<_>) =
            between.partition(|one| script.party(*one) == line.party);
        let has_written =
            own.iter().any(|place| script.line(*place).is_some_and(|line| !line.reads));
        // A shared listing changes with everybody's records. The owner's own record must not.
        let is_of_its_own =
            after.call.sent.iter().any(|one| matches!(one.origin, Origin::Reply { .. }))
                && !history.has_a_foreign_value(&after.call);
        if has_written
            || foreign.is_empty()
            || history.endpoint(line.operation).is_shared && !is_of_its_own
        {
            return None;
        }
        let (operation, length) = (line.operation, after.answered_at - before.answered_at);
        let changes = Paths::new();
        let window = Self { operation, first, second, foreign, length, changes, hides_existence };
        Some(Self { changes: window.differences(history)?, ..window })
    }

    /// Between the first answer and each later one. `None` if the read was not sent.
    pub fn differences(&self, history: &History) -> Option<Paths> {
        let comparison = self.comparison(history);
        let (before, after) = (history.exchange(self.first)?, history.exchange(self.second)?);
        let later = [&after.answer].into_iter().chain(&history.repeats);
        let private = |answer: &Answer| {
            let pruned = |reply: &Value| without_public_profiles(history, &before.call, reply);
            answer.as_ref().map(pruned).map_err(Clone::clone)
        };
        let private_before = LazyCell::new(|| private(&before.answer));
        let of = |answer: &Answer| match comparison.differences(&before.answer, answer) {
            changes if changes.is_empty() || history.terms.remote.is_none() => changes,
            _ => comparison.differences(&private_before, &private(answer)),
        };
        Some(later.flat_map(of).collect())
    }

    pub fn comparison<'a>(&self, history: &'a History) -> Comparison<'a> {
        let (operation, markers) = (history.endpoint(self.operation), &history.markers);
        Comparison { operation, markers, hides_existence: self.hides_existence }
    }

    /// The foreign writes that may be behind a change, with the likeliest first.
    pub fn suspects(&self, history: &History) -> Vec<usize> {
        let (script, mut all) = (&history.script, self.foreign.clone());
        all.retain(|place| {
            history.has_succeeded(*place) && script.line(*place).is_some_and(|one| !one.reads)
        });
        let seen = script.closure([self.first]);
        let shown = [self.first, self.second].map(|place| history.exchange(place));
        let shown = shown.iter().flatten().flat_map(|one| &one.shown);
        let shown: Vec<_> = shown.filter_map(|marker| script.markers[*marker].1).collect();
        all.sort_by_cached_key(|place| {
            let needed = script.depends_on(*place);
            let shares =
                |steps: &dyn Fn(&usize) -> bool| needed.iter().filter(|one| steps(one)).max();
            let own = shares(&|one| seen.contains(one) || shown.contains(one));
            std::cmp::Reverse((shown.contains(place), own.copied()))
        });
        all
    }
}
