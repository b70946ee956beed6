//! The seam between the engine and a suite.

use std::fmt::Debug;
use std::time::Duration;

use serde_json::{Map, Value};

use super::{Capabilities, Finding, Outcome, Requirements, Stop, Trial};
use crate::case::{Case, Vocabulary};
use crate::draw::Draw;
use crate::report::{Coverage, Entry};
use crate::requirement::Requirement;
use crate::subject::{Lost, Protocol};

/// What a suite brings: its generator, its checker, and what it knows of its own failures.
///
/// A step is not a request. [`Suite::run`] makes the requests, so a step may name a value that an
/// earlier reply gave, be several requests at once, or be skipped.
pub trait Suite:
    Protocol + Vocabulary<Requirement: Requirement<Capability = <Self as Protocol>::Capability>>
{
    /// What a finding carries for [`Suite::blame`] and [`Suite::follow_ups`].
    type Clue: Clone + Debug + Send;
    /// What a run notes of each step, for [`Suite::blame`] and [`Suite::variants`].
    type Trace: Clone + Debug + Default + Send;
    /// What a worker keeps from case to case, through restarts of its subject, and on into
    /// shrinking.
    type Memory: Default + Send;

    /// What a death or a hang violates.
    const NO_CRASH: Self::Requirement;
    /// With their versions, and the default first.
    const PROFILES: &[&str];
    const DEFAULT_CASES: u64;
    const QUICK_CASES: u64 = Self::DEFAULT_CASES / 10;
    /// How many of the first generated cases come from [`Suite::probe`].
    const PROBES: u64 = 0;
    /// How many random cases follow each of those.
    const CASES_BETWEEN_PROBES: u64 = 0;
    /// In a suite that has [`Suite::variants`], how many generated cases run before them.
    const CASES_BEFORE_VARIANTS: Option<u64> = None;
    /// How many generated cases make one run, by [`Suite::side_by_side`].
    const CASES_AT_ONCE: u64 = 1;
    /// For each of shrinking, isolating, and looking for further causes.
    const TIME_TO_EXPLAIN: Duration = Duration::from_secs(10);
    /// The members of a step that hold names, each with the stem of its simplest names.
    const NAME_FIELDS: &[(&str, &str)] = &[];
    /// For each of those stems, the names that a report gives in place of its simplest ones.
    const CAST: &[(&str, &[&str])] = &[];
    /// The members that shrinking leaves in, since a story is hard to follow without them.
    const TELLING_FIELDS: &[&str] = &[];
    /// The members of a step where any JSON may stand in for any other.
    const FREE_FIELDS: &[&str] = &[];
    /// The values of `kind` for which [`Suite::vectors`] reads a file.
    const VECTOR_KINDS: &[&str] = &[];
    /// If false, `open` goes to each process once, and cases share what the subject holds.
    const OPENS_EACH_CASE: bool = true;
    /// If false, an `internal` error is an answer like any other.
    const INTERNAL_IS_A_CRASH: bool = true;

    fn generate(draw: &mut Draw<'_, '_>, shape: &Shape<Self>) -> Vec<Self::Step>;

    /// One of a list of cases that try much in few steps, the likeliest first. A random case takes
    /// the place of one that the subject has no use for.
    fn probe(
        _place: usize,
        _draw: &mut Draw<'_, '_>,
        _shape: &Shape<Self>,
    ) -> Option<Vec<Self::Step>> {
        None
    }

    /// Generated cases as one, which shares what is slow among them.
    fn side_by_side(mut cases: Vec<Vec<Self::Step>>) -> Vec<Self::Step> {
        cases.pop().unwrap_or_default()
    }

    /// Of cases that ran side by side, the one that has the finding.
    fn own_case(_steps: &[Self::Step], _finding: &Finding<Self>) -> Option<Vec<Self::Step>> {
        None
    }

    /// Sends the steps and judges the answers, until the first violation.
    fn run(steps: &[Self::Step], trial: &mut Trial<'_, Self>) -> Result<(), Stop<Self>>;

    fn describe(step: &Self::Step) -> Entry;

    /// The capabilities without which a step is never sent.
    fn needs(_step: &Self::Step) -> Capabilities<Self> {
        Default::default()
    }

    /// The first step that names an undefined label, or that the protocol forbids.
    fn validate(_steps: &[Self::Step]) -> Result<(), (usize, String)> {
        Ok(())
    }

    /// Whether a pass under the profile needs the requirement to be held.
    fn requires(
        profile: &str,
        requirement: Self::Requirement,
        _capabilities: Capabilities<Self>,
    ) -> bool {
        requirement.is_in(profile)
    }

    /// The members that this suite adds to `open`.
    fn opening(_memory: &Self::Memory) -> Map<String, Value> {
        Map::new()
    }

    /// Runs the cases that find out what [`Suite::generate`] needs to know, and adds that to the
    /// terms. It happens once in a run.
    fn survey(_shape: &mut Shape<Self>, _run: &mut Probe<'_, Self>) -> Result<(), Lost> {
        Ok(())
    }

    /// The empty matrix that the cases fill in with [`Trial::mark`].
    fn coverage(_shape: &Shape<Self>) -> Option<Coverage> {
        None
    }

    /// Whether two workers could disturb each other, so that there must be only one.
    fn runs_alone(_shape: &Shape<Self>) -> bool {
        false
    }

    /// Each vector's id and case.
    fn vectors(_kind: &str, _text: &str) -> Result<Vec<(String, Case<Self>)>, String> {
        Ok(Vec::new())
    }

    /// Finds out which requirements a finding violates, by running the case without suspect steps.
    fn blame(
        _steps: &[Self::Step],
        finding: &Finding<Self>,
        _outcome: &Outcome<Self>,
        _rerun: &mut Rerun<'_, Self>,
    ) -> Result<Requirements<Self>, Lost> {
        Ok(finding.violated)
    }

    /// Cases that do the same in fewer requests, which no removal or rewrite of values would reach.
    fn simpler(_steps: &[Self::Step]) -> Vec<Vec<Self::Step>> {
        Vec::new()
    }

    /// A few of the steps that are likely to fail by themselves. They are tried before all else,
    /// since a short case is quick to run.
    fn cores(_steps: &[Self::Step]) -> Vec<Vec<Self::Step>> {
        Vec::new()
    }

    /// More cases to run after a failure, whose first symptom may have hidden others.
    fn follow_ups(_steps: &[Self::Step], _finding: &Finding<Self>) -> Vec<Vec<Self::Step>> {
        Vec::new()
    }

    /// Whether the step starts requests at one moment, so that timing decides what it shows.
    fn is_a_race(_step: &Self::Step) -> bool {
        false
    }

    /// More cases to run for a scenario that passed.
    fn variants(_steps: &[Self::Step], _outcome: &Outcome<Self>) -> Vec<Vec<Self::Step>> {
        Vec::new()
    }

    /// Labels for what is unusual about a step, beyond its names, its values and the capabilities
    /// that it needs. Failures that need different ones are of different kinds.
    fn labels(_step: &Self::Step) -> Vec<String> {
        Vec::new()
    }

    /// Those of the labels of a shrunk case's steps that its failure is put down to.
    fn telling_labels(steps: &[Self::Step]) -> Vec<String> {
        steps.iter().flat_map(Self::labels).collect()
    }

    /// Whether the subject still shows, after [`Trial::reopen`], something that it was given
    /// before: what that is. Such an adapter makes every verdict void.
    fn kept_across_open(_trial: &mut Trial<'_, Self>) -> Result<Option<String>, Stop<Self>> {
        Ok(None)
    }

    /// What a shrunk case suggests about the faulty line, the likeliest first.
    fn guesses(_steps: &[Self::Step]) -> Vec<Guess<Self>> {
        Vec::new()
    }
}

/// A hint, and what it predicts. It is shown only if both predictions come true.
pub struct Guess<S: Suite> {
    pub hint: String,
    /// Another case of the kind that it describes.
    pub fails: Vec<S::Step>,
    /// The case without what it blames.
    pub passes: Vec<S::Step>,
}

/// Runs steps, and says whether they still fail; `None` if the last one was skipped.
pub type Rerun<'a, S> = dyn FnMut(&[<S as Vocabulary>::Step]) -> Result<Option<bool>, Lost> + 'a;

/// Runs steps.
pub type Probe<'a, S> = dyn FnMut(&[<S as Vocabulary>::Step]) -> Result<Outcome<S>, Lost> + 'a;

/// All that a generated case depends on, besides its bytes.
#[derive(Clone)]
pub struct Shape<S: Suite> {
    pub capabilities: Capabilities<S>,
    pub terms: S::Terms,
    /// Multiplies the number of operations. It is 1 outside benchmarks.
    pub stretch: u64,
}
