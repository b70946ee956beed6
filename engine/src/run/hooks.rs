//! How a suite differs from the plainest one, by the part of the engine that asks.

#![allow(clippy::type_complexity, reason = "the signature of each hook is its documentation")]

use std::time::Duration;

use serde_json::{Map, Value};

use super::{Finding, Outcome, Shape, Steps, Stop, Suite, Trial};
use crate::case::{Case, Vocabulary};
use crate::draw::Draw;
use crate::report::Coverage;

type Step<S> = <S as Vocabulary>::Step;
type Cases<S> = Vec<Steps<S>>;

/// Which cases a run has, and in what order.
pub struct Schedule<S: Suite> {
    pub default_cases: u64,
    pub quick_cases: u64,
    pub survey: Option<Survey<S>>,
    pub vectors: Option<Vectors<S>>,
    pub probes: Option<Probes<S>>,
    pub variants: Option<Variants<S>>,
    pub batches: Option<Batches<S>>,
    /// More cases to run after a failure, whose first symptom may have hidden others.
    pub follow_ups: fn(&[Step<S>], &Finding<S>) -> Cases<S>,
}

/// For a subject that has to be got to know before any case can be made. It happens once in a run.
pub struct Survey<S: Suite> {
    /// What a run would try, from the terms alone.
    pub outline: fn(&Shape<S>) -> Coverage,
    /// What it adds to the terms reaches every worker. A time limit leaves it half the time.
    pub run: fn(&mut Trial<'_, S>) -> Result<Plan<S>, Stop<S>>,
}

/// What a survey leads to.
pub struct Plan<S: Suite> {
    /// They come before the generated ones, at every budget.
    pub cases: Cases<S>,
    /// The empty matrix that the cases fill in with [`Trial::mark`].
    pub coverage: Coverage,
}

/// Files of known answers.
pub struct Vectors<S: Suite> {
    /// The values of `kind` that it reads.
    pub kinds: &'static [&'static str],
    /// Takes a kind and a text, and gives each vector's id and case.
    pub read: fn(&str, &str) -> Result<Vec<Named<S>>, String>,
}

type Named<S> = (String, Case<S>);

/// A list of cases that try much in few steps, the likeliest first. They are the first generated.
pub struct Probes<S: Suite> {
    pub count: u64,
    /// How many random cases follow each.
    pub between: u64,
    /// A random case takes the place of one that the subject has no use for.
    pub make: fn(usize, &mut Draw<'_, '_>, &Shape<S>) -> Option<Steps<S>>,
}

/// More cases to run for a scenario that passed.
pub struct Variants<S: Suite> {
    /// How many generated cases run before them.
    pub after: u64,
    pub make: fn(&[Step<S>], &Outcome<S>) -> Cases<S>,
}

/// Generated cases that run as one, which shares what is slow among them.
pub struct Batches<S: Suite> {
    pub size: u64,
    pub join: fn(Cases<S>) -> Steps<S>,
}

impl<S: Suite> Schedule<S> {
    /// Random cases, and nothing else.
    pub const fn of(default_cases: u64) -> Self {
        Self {
            default_cases,
            quick_cases: default_cases / 10,
            survey: None,
            vectors: None,
            probes: None,
            variants: None,
            batches: None,
            follow_ups: |_, _| Vec::new(),
        }
    }

    pub(super) fn variants_of(&self, steps: &[Step<S>], outcome: &Outcome<S>) -> Cases<S> {
        self.variants.as_ref().map_or(Vec::new(), |variants| (variants.make)(steps, outcome))
    }

    pub(super) fn cases_at_once(&self) -> u64 {
        self.batches.as_ref().map_or(1, |batches| batches.size)
    }
}

/// How a failing case is made short, and told from failures of other kinds.
pub struct Shrinking<S: Suite> {
    /// For each of shrinking, isolating, and looking for further causes.
    pub time: Duration,
    /// The members of a step that hold names, each with the stem of its simplest names.
    pub name_fields: &'static [(&'static str, &'static str)],
    /// For each of those stems, the names that a report gives in place of its simplest ones.
    pub cast: &'static [(&'static str, &'static [&'static str])],
    /// The members that shrinking leaves in, since a story is hard to follow without them.
    pub telling_fields: &'static [&'static str],
    /// The members of a step where any JSON may stand in for any other.
    pub free_fields: &'static [&'static str],
    /// Of a case that holds many, the one that has the finding.
    pub own_case: fn(&[Step<S>], &Finding<S>) -> Option<Steps<S>>,
    /// Whether a case is kept as it is, since variations of it could do harm or mean something else.
    pub is_final: fn(&[Step<S>]) -> bool,
    /// Whether the blame need be assigned only before and after shrinking. That suits steps which
    /// go the same way on each run, where [`Suite::blame`] makes many experiments.
    pub defers_blame: fn(&[Step<S>]) -> bool,
    /// Whether the subject could take these steps. A rewrite that it must refuse is not run.
    pub is_well_formed: fn(&[Step<S>], &Shape<S>) -> bool,
    /// A few of the steps that are likely to fail by themselves. They are tried before all else,
    /// since a short case is quick to run.
    pub cores: fn(&[Step<S>]) -> Cases<S>,
    /// Cases that do the same in fewer requests, which no removal or rewrite of values would reach.
    pub simpler: fn(&[Step<S>]) -> Cases<S>,
    /// Labels for what is unusual about a step, beyond its names, its values and the capabilities
    /// that it needs. Failures that need different ones are of different kinds.
    pub labels: fn(&Step<S>) -> Vec<String>,
    /// Those of the labels of a shrunk case's steps that its failure is put down to.
    pub telling_labels: fn(&[Step<S>]) -> Vec<String>,
    /// What a shrunk case suggests about the faulty line, the likeliest first.
    pub guesses: fn(&[Step<S>]) -> Vec<Guess<S>>,
}

/// A hint, and what it predicts. It is shown only if both predictions come true.
pub struct Guess<S: Suite> {
    pub hint: String,
    /// Another case of the kind that it describes.
    pub fails: Steps<S>,
    /// The case without what it blames.
    pub passes: Steps<S>,
}

impl<S: Suite> Shrinking<S> {
    /// Steps are removed and numbers lowered, and that is all.
    pub const PLAIN: Self = Self {
        time: Duration::from_secs(10),
        name_fields: &[],
        cast: &[],
        telling_fields: &[],
        free_fields: &[],
        own_case: |_, _| None,
        is_final: |_| false,
        defers_blame: |_| false,
        is_well_formed: |_, _| true,
        cores: |_| Vec::new(),
        simpler: |_| Vec::new(),
        labels: |_| Vec::new(),
        telling_labels: |steps| steps.iter().flat_map(S::SHRINKING.labels).collect(),
        guesses: |_| Vec::new(),
    };
}

/// How a subject is kept from case to case.
pub struct Sessions<S: Suite> {
    /// If false, `open` goes to each process once, and cases share what the subject holds.
    pub opens_each_case: bool,
    /// If false, an `internal` error is an answer like any other.
    pub internal_is_a_crash: bool,
    /// The members that this suite adds to `open`.
    pub opening: fn(&S::Memory) -> Map<String, Value>,
    /// Whether the subject still shows, after [`Trial::reopen`], something that it was given
    /// before: what that is. Such an adapter makes every verdict void.
    pub kept_across_open: fn(&mut Trial<'_, S>) -> Result<Option<String>, Stop<S>>,
    /// Whether two workers could disturb each other, so that there must be only one.
    pub runs_alone: fn(&Shape<S>) -> bool,
}

impl<S: Suite> Sessions<S> {
    /// Each case begins with `open`, and any number of workers may run.
    pub const PLAIN: Self = Self {
        opens_each_case: true,
        internal_is_a_crash: true,
        opening: |_| Map::new(),
        kept_across_open: |_| Ok(None),
        runs_alone: |_| false,
    };
}
