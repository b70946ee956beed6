//! Finds out why a read changed: through another tenant's steps, or by itself.

mod culprit;
mod experiment;
mod noise;

use std::time::Instant;

use experiment::Experiment;

use super::Judge;
use crate::suites::service::check::views::Window;
use crate::suites::service::model::AnswerKind;
use crate::suites::service::model::view::{KIND_OF_ANSWER, TEXTS};
use crate::suites::service::{Capability, Finding, Requirement, Stop};

impl Judge<'_, '_> {
    /// Gives the windows that changed, and counts the others as witnesses.
    pub(in super::super) fn screen_views(&mut self) -> Result<Vec<Window>, Stop> {
        let (hides, mut changed) = (self.runner.has(Capability::HidesExistence), Vec::new());
        for second in 0..self.history.exchanges.len() {
            // A foreign update shows its text to the owner, so a leaking step may violate more.
            let is_wanted = !self.ends_early() || self.is_known_at(second);
            let window = Window::ending_at(&self.history, second, hides).filter(|_| is_wanted);
            let Some(mut window) = window else { continue };
            self.drop_known_noise(&mut window);
            if self.runner.is_remote() && !window.changes.is_empty() {
                self.read_once_more(&mut window)?;
            }
            if window.changes.is_empty() {
                self.witness_a_view(&window)
            } else {
                changed.push(window)
            }
        }
        Ok(changed)
    }

    pub(in super::super) fn confirm_views(&mut self, windows: Vec<Window>) -> Result<(), Stop> {
        for mut window in windows {
            self.drop_known_noise(&mut window);
            let is_worth_it =
                !self.has_enough() || self.ends_early() && self.is_known_at(window.second);
            if is_worth_it && !self.is_disturbed(&window)? {
                self.witness_a_view(&window);
            }
        }
        Ok(())
    }

    fn witness_a_view(&mut self, window: &Window) {
        let has_answered =
            |place: &usize| self.history.kind_at(*place) != Some(AnswerKind::Internal);
        let mut named = window.foreign.iter().filter(|place| self.script.party(**place).is_some());
        if has_answered(&window.first) && has_answered(&window.second) && named.any(has_answered) {
            self.runner.trial.witness_again(Requirement::ViewUndisturbed.into());
        }
    }

    /// What moves with nothing in between is noise, and what a stranger sees too is nobody's view.
    fn read_once_more(&mut self, window: &mut Window) -> Result<(), Stop> {
        let Some(read) = self.history.exchange(window.second) else { return Ok(()) };
        let (call, second) = (read.call.clone(), read.answer.clone());
        let (may_be_public, stranger) = (call.sent.is_empty(), self.history.as_party(&call, None));
        let Some(third) = self.runner.send_extra(&mut self.history, Some(call))? else {
            return Ok(());
        };
        let third = third.answer.clone();
        let moved = window.comparison(&self.history).differences(&second, &third);
        if !moved.contains(TEXTS) && !moved.contains(KIND_OF_ANSWER) {
            self.learn(window, moved);
        }
        let stranger = stranger
            .filter(|_| may_be_public && self.history.endpoint(window.operation).may_be_public);
        let public =
            self.runner.send_extra(&mut self.history, stranger)?.map(|one| one.answer.clone());
        if let Some(public) = public.filter(Result::is_ok) {
            let beyond = window.comparison(&self.history).differences(&public, &third);
            window.changes.retain(|path| beyond.contains(path) || beyond.contains(KIND_OF_ANSWER));
        }
        Ok(())
    }

    fn is_disturbed(&mut self, window: &Window) -> Result<bool, Stop> {
        let mut unexplained = window.changes.clone();
        for mut experiment in self.experiments(window) {
            experiment.window.changes.clone_from(&unexplained);
            let callers = experiment.suspects.iter().filter_map(|place| self.script.line(*place));
            let is_forged = callers.clone().any(|line| line.call.forged.is_some());
            let is_named = callers.clone().all(|line| line.party.is_some());
            let violated =
                if is_named { Requirement::ViewUndisturbed } else { Requirement::AnonymousDenied };
            let is_wanted = |one| self.runner.trial.wants(one);
            if !(is_wanted(violated) || is_forged && is_wanted(Requirement::ForgedDenied)) {
                continue;
            }
            self.drop_known_noise(&mut experiment.window);
            let (started, is_new) = (Instant::now(), self.known_culprit(&experiment).is_none());
            if self.comes_with_the_suspects(&mut experiment)?
                && self.outlasts_pauses(&mut experiment)?
            {
                let culprit = self.culprit(&mut experiment)?;
                if is_new {
                    self.runner.trial.excuse(started.elapsed());
                }
                self.report_a_change(&experiment, culprit, violated);
                return Ok(true);
            }
            // What moves by itself in one experiment would do so in the next.
            unexplained.retain(|path| !experiment.moved_alone.contains(path));
        }
        Ok(false)
    }

    fn report_a_change(
        &mut self,
        Experiment { window, steps, .. }: &Experiment,
        culprit: usize,
        violated: Requirement,
    ) {
        let paths = window.changes.iter().filter(|path| path.starts_with('$') && *path != "$");
        let paths: Vec<_> = paths.take(4).map(String::as_str).collect();
        let keys: Vec<_> = paths.iter().flat_map(|path| path.split(['.', '['])).collect();
        let [expected, got] = self.history.change_in_words([window.first, window.second], &keys);
        let hint = (!paths.is_empty()).then(|| format!("it changed at {}", paths.join(", ")));
        // A foreign update that leaks its text is one finding, under both requirements.
        if let Some(leak) =
            self.findings.iter_mut().find(|one| one.step == window.second && one.is_certain)
        {
            leak.violated = leak.violated.with(violated, true);
            leak.clue = Some(Box::new(self.script.slice(steps.iter().copied())));
            return;
        }
        self.runner.trial.record(window.first).requests = 0;
        let finding = Finding { hint, ..Finding::new(violated, window.second, expected, got) };
        self.report(finding, culprit, Vec::from_iter(steps.clone()));
    }
}
