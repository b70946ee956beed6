//! One run through a case's steps, or through some of them: what was sent, and what came back.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::cast::Cast;
use super::script::{Party, Script};
use crate::suites::service::argument::{Hole, Source, as_text};
use crate::suites::service::messages::{Answer, AnswerKind, Invocation};
use crate::suites::service::yields::Yield;

pub(super) struct Play {
    pub cast: Cast,
    /// For each step so far. `None` if it was not sent.
    pub exchanges: Vec<Option<Exchange>>,
    /// Further answers to the last step.
    pub repeats: Vec<Answer>,
    /// Whether there was a write since the last `settle`.
    pub is_unsettled: bool,
}

pub(super) struct Exchange {
    pub invocation: Invocation,
    /// The values in its arguments that came from earlier steps.
    pub taken: Vec<Taken>,
    pub answer: Answer,
    /// The members of the reply that stood beside `result`.
    pub beside: Value,
    pub yields: Vec<Yield>,
    pub answered_at: Instant,
}

#[derive(Clone)]
pub(super) struct Taken {
    pub source: Source,
    /// The place of the step that gave it.
    pub from: usize,
    pub given: Yield,
}

/// How a replay differs from the case.
#[derive(Default)]
pub(super) struct Variation {
    /// For each step up to the last one of the replay, whether to send it.
    pub sent: Vec<bool>,
    /// Comes before the last step.
    pub pause: Duration,
    /// How many more times the last step is sent.
    pub repeats: usize,
    /// Values that one party sends in place of those that other steps gave.
    pub stand_ins: Option<(Party, Vec<Taken>)>,
}

impl Variation {
    pub fn of(sent: Vec<bool>) -> Self {
        Self { sent, ..Self::default() }
    }

    fn stand_in(&self, party: Party, source: &Source) -> Option<Taken> {
        let (_, stand_ins) = self.stand_ins.as_ref().filter(|(own, _)| *own == party)?;
        stand_ins.iter().find(|taken| taken.source == *source).cloned()
    }
}

impl Play {
    pub fn new(cast: Cast) -> Self {
        Self { cast, exchanges: Vec::new(), repeats: Vec::new(), is_unsettled: false }
    }

    pub fn exchange(&self, place: usize) -> Option<&Exchange> {
        self.exchanges.get(place)?.as_ref()
    }

    /// Those that were sent, with their places.
    pub fn sent(&self) -> impl Iterator<Item = (usize, &Exchange)> + Clone {
        self.exchanges.iter().enumerate().filter_map(|(place, one)| Some((place, one.as_ref()?)))
    }

    pub fn kind_at(&self, place: usize) -> Option<AnswerKind> {
        self.exchange(place).map(|exchange| AnswerKind::of(&exchange.answer))
    }

    /// A step's arguments, if it has all that they need and they fit the schema.
    pub fn arguments(
        &self,
        script: &Script<'_>,
        place: usize,
        variation: &Variation,
    ) -> Option<(Value, Vec<Taken>)> {
        let line = script.line(place)?;
        if let Some(first) = line.repeats {
            return self
                .exchange(first)
                .map(|first| (first.invocation.args.clone(), first.taken.clone()));
        }
        let mut taken = Vec::new();
        let args = line.call.args.filled(&mut |hole| {
            let Hole::From(source) = hole else { return self.cast.fill(script, hole) };
            taken.push(
                variation.stand_in(line.party, source).or_else(|| self.given(script, source))?,
            );
            taken.last().map(|taken| taken.given.value.clone())
        })?;
        line.operation.schema.admits(&args).then_some((args, taken))
    }

    fn given(&self, script: &Script<'_>, source: &Source) -> Option<Taken> {
        let from = *script.labels.get(source.step.as_str())?;
        let yields = self.exchange(from)?.yields.iter().filter(|one| one.kind == source.kind);
        let given = yields.clone().nth(source.index.checked_rem(yields.count())?)?.clone();
        Some(Taken { source: source.clone(), from, given })
    }

    /// The steps of a party that were given this value, as any kind and in any type.
    pub fn givers<'a>(
        &'a self,
        script: &'a Script<'_>,
        party: Party,
        value: &Value,
    ) -> impl Iterator<Item = usize> + 'a {
        let text = as_text(value);
        let has_it = move |exchange: &Exchange| {
            // A reply that only repeats an argument gives nothing.
            exchange.yields.iter().any(|one| as_text(&one.value) == text)
                && exchange.taken.iter().all(|taken| as_text(&taken.given.value) != text)
        };
        let is_own = move |place| script.line(place).is_some_and(|line| line.party == party);
        self.sent()
            .filter(move |(place, one)| is_own(*place) && has_it(one))
            .map(|(place, _)| place)
    }
}
