//! Runs a case, and judges it. Markers are searched for as the replies come. Every other
//! violation is first only a suspicion, and is then put to the test by replaying variations.

mod blocking;
mod cast;
mod existence;
mod old_markers;
mod play;
mod script;
mod stage;
mod transcript;
mod views;
mod witnesses;

use std::collections::{BTreeMap, BTreeSet};

use old_markers::OldMarkers;
use play::Play;
use script::Script;
use stage::Stage;
use tenter_engine::Trial;

use super::markers::Markers;
use super::view::Paths;
use super::{Finding, Requirements, ServiceSuite, Step, Stop};

/// What a worker has learned of its subject. Numbers are the places of operations.
#[derive(Default)]
pub(crate) struct Memory {
    /// Where an operation's answers change by themselves.
    noise: BTreeMap<usize, Paths>,
    /// Where they were seen to stay as they are through long pauses.
    steady: BTreeSet<(usize, String)>,
    /// A read and a write of the same tenant that was shown to change it.
    effects: BTreeSet<(usize, Option<usize>)>,
    /// How often a read has failed for its owner.
    misses: BTreeMap<usize, u64>,
    /// Once a full experiment has shown a violation, a brief one will do for the next.
    proven: Requirements,
    /// Those of the last run, which should not outlive a reset.
    last_markers: Markers,
    old_markers: OldMarkers,
    /// Whether the subject turned out to keep data through `open`, though it declares `reset`.
    keeps_data: bool,
}

pub(super) fn run(steps: &[Step], trial: &mut Trial<'_, ServiceSuite>) -> Result<(), Stop> {
    let terms = trial.terms().clone();
    let script = Script::of(steps, &terms);
    let mut stage = Stage { trial, script: &script, terms: &terms };
    let (mut play, leak) = stage.first_play()?;
    let mut ending = match leak {
        Some(leak) => Err(widened(&mut stage, &play, leak)),
        None => judge(&mut stage, &mut play),
    };
    if let (Err(Stop::Violation(finding)), Some(remote)) = (&mut ending, &terms.remote) {
        finding.commands = remote.commands(&transcript::of(&script, &play, finding.step));
    }
    ending
}

/// A leak, with what else its step violates.
fn widened(stage: &mut Stage<'_, '_>, play: &Play, leak: Finding) -> Stop {
    match views::disturbed_at(stage, play, leak.step) {
        Ok(more) => Finding { violated: leak.violated.union(more), ..leak }.into(),
        Err(stop) => stop,
    }
}

fn judge(stage: &mut Stage<'_, '_>, play: &mut Play) -> Result<(), Stop> {
    // A crash from here on may need any of the steps.
    stage.trial.step = play.exchanges.len().saturating_sub(1);
    let doubts = existence::screen(stage, play)?;
    views::judge(stage, play)?;
    blocking::judge(stage, play)?;
    existence::judge(stage, play, doubts)
}
