//! Finds the foreign step that is behind a change.

use std::collections::BTreeSet;

use super::Experiment;
use crate::suites::service::Stop;
use crate::suites::service::execute::{Judge, Variation};

/// What is settled of an operation that a full experiment has blamed for a change.
const DISTURBS: &str = "disturbs";

impl Judge<'_, '_> {
    /// The steps that could take the blame. If no foreign step wrote, that is the read itself.
    fn candidates(&self, experiment: &Experiment) -> Vec<usize> {
        let mut writes = experiment.window.suspects(&self.history);
        writes.retain(|one| experiment.suspects.contains(one));
        if writes.is_empty() { vec![experiment.window.second] } else { writes }
    }

    /// A brief experiment will do for an operation that is already known to be at fault.
    pub(super) fn known_culprit(&mut self, experiment: &Experiment) -> Option<usize> {
        self.candidates(experiment).into_iter().find(|one| self.is_settled(*one, DISTURBS))
    }

    /// Halves the foreign writes for as long as one half brings the change about, and leaves the
    /// others out of the experiment. Gives the likeliest of the rest.
    pub(super) fn culprit(&mut self, experiment: &mut Experiment) -> Result<usize, Stop> {
        if let Some(known) = self.known_culprit(experiment) {
            return Ok(known);
        }
        let mut writes = self.candidates(experiment);
        let operations = |writes: &[usize]| {
            let lines = writes.iter().filter_map(|one| self.script.line(*one));
            BTreeSet::from_iter(lines.map(|line| line.operation)).len()
        };
        if operations(&writes) > 1 {
            // A write comes with those that it needs, so the ones that need fewest are tried first.
            writes.sort_by_cached_key(|write| self.script.closure([*write]).len());
            while let Some(half) = self.guilty_half(experiment, &writes)? {
                writes = half;
            }
        }
        self.settle(writes[0], DISTURBS);
        Ok(writes[0])
    }

    fn guilty_half(
        &mut self,
        experiment: &mut Experiment,
        writes: &[usize],
    ) -> Result<Option<Vec<usize>>, Stop> {
        if writes.len() < 2 {
            return Ok(None);
        }
        for half in writes.chunks(writes.len().div_ceil(2)) {
            let mut kept = Vec::from_iter(self.script.closure(half.iter().copied()));
            kept.retain(|one| experiment.suspects.contains(one));
            let sent = self.mask(experiment, &kept);
            if !self.recurring(experiment, &Variation::of(sent.clone()))?.is_empty() {
                experiment.steps.retain(|place| sent[*place]);
                return Ok(Some(half.to_vec()));
            }
        }
        Ok(None)
    }
}
