//! Runs written cases as they are: no profile, no generation, no shrinking.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use super::workers::{self, Casualty};
use super::{Checked, Finding, Outcome, Session, Setting, is_interrupted};
use crate::case::{Case, Written};
use crate::lock;
use crate::report::{Ending, Failure, Replayed, Tally};
use crate::requirement::Requirements;
use crate::subject::{Hello, Lost, Source};

#[derive(Default)]
pub(crate) struct Replay {
    pub hello: Hello,
    pub tally: Tally,
    pub cases: Vec<Replayed>,
    pub failures: Vec<Failure>,
    pub error: Option<String>,
}

/// Replays those of the cases that belong to suite `S`.
pub(super) fn replay<S: Checked>(
    source: Source<S>,
    setting: Setting,
    written: &[Written],
) -> Replay {
    let cases: Arc<Vec<_>> = Arc::new(
        written
            .iter()
            .filter_map(|one| Some((one.name.clone(), S::case_of(&one.case)?.clone())))
            .collect(),
    );
    let shared = Arc::new(Mutex::new(Replay::default()));
    let (own_cases, own) = (Arc::clone(&cases), Arc::clone(&shared));
    let ended =
        workers::run(usize::from(!cases.is_empty()), setting.timeout, &|| (), move |post| {
            let run = Session::start(source.clone(), setting, Arc::clone(&post.heartbeat))
                .and_then(|mut session| {
                    lock(&own).hello = session.hello.clone();
                    for (task, (name, case)) in
                        own_cases.iter().enumerate().take_while(|_| !is_interrupted())
                    {
                        post.task.store(task as u64, Ordering::Relaxed);
                        replay_one(&mut session, name, case, &own)?;
                    }
                    Ok(())
                });
            match run {
                Err(Lost::NotServed(cause)) => {
                    own_cases.iter().for_each(|(name, _)| lock(&own).skip(name, cause.clone()))
                }
                Ok(()) | Err(Lost::Interrupted) => {}
                Err(lost) => lock(&own).error = Some(lost.to_string()),
            }
        });
    let mut replay = std::mem::take(&mut *lock(&shared));
    match ended {
        Ok(()) => {}
        Err(Casualty::Panicked) => replay.error = Some(Casualty::PANICKED.into()),
        Err(Casualty::Stuck(task)) => {
            let (name, case) = &cases[task as usize];
            replay.fail::<S>(name, &case.steps, &Outcome::stuck::<S>(&case.steps));
        }
    }
    replay
}

fn replay_one<S: Checked>(
    session: &mut Session<S>,
    name: &str,
    case: &Case<S::Step>,
    replay: &Mutex<Replay>,
) -> Result<(), Lost> {
    if let Some(index) =
        case.steps.iter().position(|step| !session.capabilities.covers(S::needs(step)))
    {
        lock(replay)
            .skip(name, format!("step {} needs a capability that the subject lacks", index + 1));
        return Ok(());
    }
    if let Some(unsupported) =
        case.checks.iter().find(|requirement| !requirement.is_supported_by(session.capabilities))
    {
        lock(replay).skip(name, format!("{} needs {}", unsupported.id(), unsupported.needs()));
        return Ok(());
    }
    let outcome = session.narrate(&case.steps)?;
    lock(replay).tally.add(&outcome);
    if outcome.finding.is_some() {
        lock(replay).fail::<S>(name, &case.steps, &outcome);
        return Ok(());
    }
    let variants =
        if case.violated.is_none() { S::variants(&case.steps, &outcome) } else { Vec::new() };
    for steps in variants {
        let outcome = session.narrate(&steps)?;
        lock(replay).tally.add(&outcome);
        if outcome.finding.is_some() {
            lock(replay).fail::<S>(name, &steps, &outcome);
            return Ok(());
        }
    }
    match idle_reason::<S>(case, &outcome) {
        Some(reason) => lock(replay).skip(name, reason),
        None => lock(replay).cases.push(Replayed {
            name: name.into(),
            result: Ending::Passed,
            detail: String::new(),
        }),
    }
    Ok(())
}

/// A case never passes by checking nothing.
fn idle_reason<S: Checked>(case: &Case<S::Step>, outcome: &Outcome) -> Option<String> {
    let witnessed = outcome.witnessed();
    if outcome.refused == 0 && outcome.steps.last().is_some_and(|last| last.skipped) {
        return Some("its last step could not be sent".into());
    }
    if outcome.refused > 0 && case.checks.is_empty() {
        return None;
    }
    if let Some(unseen) = case.checks.iter().find(|requirement| !witnessed.has(**requirement)) {
        return (outcome.refused == 0)
            .then(|| format!("no step could have broken {}", unseen.id()));
    }
    let trivial = Requirements::from(S::NO_CRASH);
    let is_idle =
        case.checks.is_empty() && case.violated.is_none() && witnessed.union(trivial) == trivial;
    is_idle.then(|| "no step could have broken any requirement".into())
}

impl Replay {
    fn skip(&mut self, name: &str, detail: String) {
        self.tally.skipped += 1;
        self.cases.push(Replayed { name: name.into(), result: Ending::Skipped, detail });
    }

    fn fail<S: Checked>(&mut self, name: &str, steps: &[S::Step], outcome: &Outcome) {
        let violated: Vec<_> =
            outcome.finding.iter().flat_map(|finding| finding.violated.iter()).collect();
        let failure = |requirement| Failure {
            origin: Some(name.into()),
            ..Failure::new::<S>(requirement, steps, outcome, true)
        };
        self.failures.extend(violated.iter().copied().map(failure));
        let detail =
            violated.iter().map(|requirement| requirement.id()).collect::<Vec<_>>().join(", ");
        self.cases.push(Replayed { name: name.into(), result: Ending::Failed, detail });
    }
}

impl Outcome {
    /// What is known of a case in which a call never returned.
    pub(super) fn stuck<S: Checked>(steps: &[S::Step]) -> Self {
        let finding = Finding::new(
            S::NO_CRASH,
            steps.len().saturating_sub(1),
            "an answer",
            "one of these calls did not return",
        );
        Self { finding: Some(finding), ..Self::default() }
    }
}
