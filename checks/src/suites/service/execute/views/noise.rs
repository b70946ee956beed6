//! Remembers where the answers of an operation change by themselves.

use tenter_engine::report::Mark;

use crate::suites::service::check::views::Window;
use crate::suites::service::execute::Judge;
use crate::suites::service::model::view::{KIND_OF_ANSWER, Paths, TEXTS};

/// A subject can make up new paths for ever.
const MAX_NOISY_PATHS: usize = 1000;

impl Judge<'_, '_> {
    /// An answer that shows other records each time says nothing about the fields of a record.
    pub(super) fn learn(&mut self, window: &mut Window, moved: Paths) {
        if moved.contains(TEXTS) || moved.contains(KIND_OF_ANSWER) {
            return window.changes.retain(|path| !moved.contains(path));
        }
        let noise = self.runner.memory().noise.entry(window.operation).or_default();
        let room = MAX_NOISY_PATHS.saturating_sub(noise.len());
        noise.extend(moved.into_iter().take(room));
        self.drop_known_noise(window);
    }

    pub(super) fn drop_known_noise(&mut self, window: &mut Window) {
        let Some(noise) = self.runner.memory().noise.get(&window.operation) else { return };
        let noisy: Vec<_> = window.changes.extract_if(.., |path| noise.contains(path)).collect();
        noisy
            .into_iter()
            .for_each(|path| self.runner.trial.mark(Mark::Noise(window.operation, path)));
    }
}
