//! Finds out why a read changed: through another tenant's steps, or by itself.

use std::collections::BTreeSet;
use std::time::Duration;

use tenter_engine::report::Mark;

use super::{Judge, Pause, Variation};
use crate::suites::service::check::views::Window;
use crate::suites::service::model::view::{KIND_OF_ANSWER, Paths, TEXTS};
use crate::suites::service::model::{AnswerKind, Outgoing};
use crate::suites::service::safety::OldData;
use crate::suites::service::{Capability, Finding, Requirement, Stop};

/// Longer than a tick of a clock that counts seconds.
const PAUSE: Duration = Duration::from_millis(1100);
/// A subject can make up new paths for ever.
const MAX_NOISY_PATHS: usize = 1000;
/// Of the foreign writes that are each tried alone, before all of them are.
const MAX_SUSPECTS: usize = 3;
/// A late effect that falls on either side of a read by chance passes these once in 65,000 times.
const ROUNDS_IN_DOUBT: usize = 8;
/// What is settled of an operation that was seen to change a view alone.
const DISTURBS: &str = "disturbs";

/// Noise with few values can look steady for a while. These make that too unlikely to matter.
struct SampleSize {
    replays: usize,
    repeats: usize,
    pauses: usize,
}

const FULL: SampleSize = SampleSize { replays: 5, repeats: 12, pauses: 3 };
const OVER_A_NETWORK: SampleSize = SampleSize { replays: 3, repeats: 4, pauses: 2 };

/// One experiment on a window.
struct Experiment {
    window: Window,
    /// The steps that take part at all, and the foreign ones among them that are tested.
    steps: BTreeSet<usize>,
    suspects: Vec<usize>,
    /// Where the read changed with no foreign step in the window.
    moved_alone: Paths,
    /// What the safety rules read as the viewer, before a foreign step. A service may note that.
    own_reads: Vec<Outgoing>,
}

impl Judge<'_, '_> {
    /// Gives the windows that changed, and counts the others as witnesses.
    pub(super) fn screen_views(&mut self) -> Result<Vec<Window>, Stop> {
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

    pub(super) fn confirm_views(&mut self, windows: Vec<Window>) -> Result<(), Stop> {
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
            if self.comes_with_the_suspects(&mut experiment)?
                && self.outlasts_pauses(&mut experiment)?
            {
                let culprit = self.culprit(&mut experiment)?;
                self.report_a_change(&experiment, culprit, violated);
                return Ok(true);
            }
            // What moves by itself in one experiment would do so in the next.
            unexplained.retain(|path| !experiment.moved_alone.contains(path));
        }
        Ok(false)
    }

    /// Over a network, the likeliest writes alone. Then all tenants' steps, and then all steps.
    fn experiments(&self, window: &Window) -> Vec<Experiment> {
        let of = |steps: BTreeSet<usize>, test: &dyn Fn(&usize) -> bool| {
            let suspects =
                window.foreign.iter().copied().filter(|one| steps.contains(one) && test(one));
            let (window, suspects) = (window.clone(), suspects.collect());
            Experiment { window, suspects, steps, moved_alone: Paths::new(), own_reads: Vec::new() }
        };
        let is_remote = self.runner.is_remote();
        let most = if is_remote && window.foreign.len() > 2 { MAX_SUSPECTS } else { 0 };
        let shown = self.history.exchange(window.first).into_iter().flat_map(|one| &one.shown);
        let shown: Vec<_> =
            shown.filter_map(|marker| self.script.markers[*marker].1).take(MAX_SUSPECTS).collect();
        let alone = window.suspects(&self.history).into_iter().take(most).map(|suspect| {
            of(
                self.script.closure([window.second, suspect].into_iter().chain(shown.clone())),
                &|_| true,
            )
        });
        let is_needed = |place: &usize| {
            !is_remote
                || window.foreign.contains(place)
                || self.script.line(*place).is_some_and(|one| !one.reads)
        };
        let whole =
            self.script.closure((0..window.second).filter(is_needed).chain([window.second]));
        let (named, all) =
            (of(whole.clone(), &|one| self.script.party(*one).is_some()), of(whole, &|_| true));
        let all = Some(all).filter(|all| all.suspects != named.suspects);
        alone.chain([named]).chain(all).filter(|one| !one.suspects.is_empty()).collect()
    }

    /// The change comes with the suspects each time, and never without the foreign steps.
    fn comes_with_the_suspects(&mut self, experiment: &mut Experiment) -> Result<bool, Stop> {
        let SampleSize { replays, repeats, .. } = self.sample_size();
        let with = Variation::of(self.mask(experiment, &experiment.suspects));
        let without = Variation { repeats, ..Variation::of(self.mask(experiment, &[])) };
        let is_proven = self.runner.memory().proven.has(Requirement::ViewUndisturbed);
        for round in 0..if is_proven { 1 } else { replays } {
            if experiment.window.changes.is_empty() {
                return Ok(false);
            }
            let again = self.replay_with_undo(experiment, &with, round == 0)?;
            experiment.window.changes.retain(|path| again.contains(path));
            if round == 0 && !experiment.window.changes.is_empty() {
                self.learn_alone(experiment)?;
            }
            if experiment.window.changes.is_empty() || self.control(experiment, &without)?.is_none()
            {
                return Ok(false);
            }
        }
        Ok(!experiment.window.changes.is_empty())
    }

    /// A number that goes on growing when the foreign records are deleted is a clock, and no count.
    fn replay_with_undo(
        &mut self,
        Experiment { window, own_reads, .. }: &mut Experiment,
        with: &Variation,
        undoes: bool,
    ) -> Result<Paths, Stop> {
        let undoes = undoes && self.runner.old_data() != OldData::None;
        let (replay, undone) = self.runner.replay_and(&self.script, with, |runner, history| {
            let read =
                history.exchange(window.second).filter(|_| undoes).map(|one| one.call.clone());
            if read.is_some() {
                runner.clean_up(history, window.first)?;
            }
            Ok(runner.send_extra(history, read)?.map(|exchange| exchange.answer.clone()))
        })?;
        let again = window.differences(&replay).unwrap_or_default();
        let Some((first, second)) =
            replay.exchange(window.first).zip(replay.exchange(window.second))
        else {
            return Ok(again);
        };
        let between = replay.extra_calls.iter().filter(|one| {
            one.call.party == first.call.party
                && (first.answered_at..second.answered_at).contains(&one.answered_at)
        });
        *own_reads = between.map(|one| one.call.clone()).collect();
        if let Some(third) = &undone {
            let comparison = window.comparison(&replay);
            let grows = |path: &&String| {
                comparison.only_grows(path, [&first.answer, &second.answer, third])
            };
            let clocks =
                again.iter().filter(|path| path.starts_with('$')).filter(grows).cloned().collect();
            self.learn(window, clocks);
        }
        Ok(again)
    }

    /// Time alone does not bring the change about.
    fn outlasts_pauses(&mut self, experiment: &mut Experiment) -> Result<bool, Stop> {
        let (operation, is_narrated) =
            (experiment.window.operation, self.runner.trial.is_narrated());
        let memory = self.runner.memory();
        let is_steady = experiment
            .window
            .changes
            .iter()
            .any(|path| memory.steady.contains(&(operation, path.clone())));
        if is_steady || memory.proven.has(Requirement::ViewUndisturbed) && !is_narrated {
            return Ok(true);
        }
        let place = experiment.suspects.first().copied().unwrap_or(experiment.window.second);
        let (wait, reads) = (experiment.window.length.max(PAUSE), experiment.own_reads.clone());
        let paused = Variation {
            pause: Some(Pause { place, wait, reads }),
            ..Variation::of(self.mask(experiment, &[]))
        };
        for _ in 0..self.sample_size().pauses {
            if !self.outlasts(experiment, &paused)? {
                return Ok(false);
            }
        }
        if !self.is_no_late_effect(experiment, &paused)? {
            return Ok(false);
        }
        let memory = self.runner.memory();
        memory
            .steady
            .extend(experiment.window.changes.iter().map(|path| (operation, path.clone())));
        memory.proven = memory.proven.with(Requirement::ViewUndisturbed, true);
        Ok(true)
    }

    fn outlasts(&mut self, experiment: &mut Experiment, paused: &Variation) -> Result<bool, Stop> {
        let Some(moved) = self.control(experiment, paused)? else { return Ok(false) };
        self.learn(&mut experiment.window, moved);
        Ok(!experiment.window.changes.is_empty())
    }

    /// A queue may show the viewer's own write before the first read in one replay, and after it
    /// in the next. That ends if the viewer waits before it reads. So does a foreign step's harm
    /// to a write that is still queued, and only more rounds tell the two apart.
    fn is_no_late_effect(
        &mut self,
        experiment: &mut Experiment,
        paused: &Variation,
    ) -> Result<bool, Stop> {
        let Window { first, length, .. } = experiment.window;
        let with = Variation::of(self.mask(experiment, &experiment.suspects));
        let pause = Some(Pause { place: first, wait: PAUSE.max(2 * length), reads: Vec::new() });
        let rested =
            self.recurring(experiment, &Variation { pause, ..Variation::of(with.sent.clone()) })?;
        if !rested.is_empty() {
            experiment.window.changes = rested;
            return Ok(true);
        }
        for _ in 0..ROUNDS_IN_DOUBT {
            experiment.window.changes = self.recurring(experiment, &with)?;
            if experiment.window.changes.is_empty() || !self.outlasts(experiment, paused)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The part of the change that a replay shows again.
    fn recurring(&mut self, experiment: &Experiment, variation: &Variation) -> Result<Paths, Stop> {
        let replay = self.runner.replay(&self.script, variation)?;
        Ok(&experiment.window.differences(&replay).unwrap_or_default() & &experiment.window.changes)
    }

    /// Where the read moves in a replay that has no cause for it. That part of the change is
    /// explained. `None` if the replay shows nothing either way.
    fn control(
        &mut self,
        experiment: &mut Experiment,
        variation: &Variation,
    ) -> Result<Option<Paths>, Stop> {
        let (replay, window) =
            (self.runner.replay(&self.script, variation)?, &mut experiment.window);
        let moved = window.differences(&replay).filter(|moved| !moved.contains(KIND_OF_ANSWER));
        window.changes.retain(|path| moved.as_ref().is_some_and(|moved| !moved.contains(path)));
        experiment.moved_alone.extend(moved.iter().flatten().cloned());
        Ok(moved)
    }

    /// Noise is learned for good only where no other tenant can be behind it.
    fn learn_alone(&mut self, experiment: &mut Experiment) -> Result<(), Stop> {
        let Experiment { window, steps, .. } = experiment;
        let viewer = self.script.party(window.second);
        let own = self
            .script
            .select(window.second, |place, line| line.party == viewer && steps.contains(&place));
        let alone = Variation { repeats: self.sample_size().repeats, ..Variation::of(own) };
        let moved =
            window.differences(&self.runner.replay(&self.script, &alone)?).unwrap_or_default();
        self.learn(window, moved);
        Ok(())
    }

    /// An answer that shows other records each time says nothing about the fields of a record.
    fn learn(&mut self, window: &mut Window, moved: Paths) {
        if moved.contains(TEXTS) || moved.contains(KIND_OF_ANSWER) {
            return window.changes.retain(|path| !moved.contains(path));
        }
        let noise = self.runner.memory().noise.entry(window.operation).or_default();
        let room = MAX_NOISY_PATHS.saturating_sub(noise.len());
        noise.extend(moved.into_iter().take(room));
        self.drop_known_noise(window);
    }

    fn drop_known_noise(&mut self, window: &mut Window) {
        let Some(noise) = self.runner.memory().noise.get(&window.operation) else { return };
        let noisy: Vec<_> = window.changes.extract_if(.., |path| noise.contains(path)).collect();
        noisy
            .into_iter()
            .for_each(|path| self.runner.trial.mark(Mark::Noise(window.operation, path)));
    }

    /// The steps up to the second read, with only the `kept` of the foreign ones. The viewer's reads
    /// that depend on those are left out in any case, so that the variations differ in nothing else.
    fn mask(&self, Experiment { window, steps, .. }: &Experiment, kept: &[usize]) -> Vec<bool> {
        let mut dependent = window.foreign.clone();
        for place in window.first + 1..window.second {
            let mut sources = self.script.line(place).into_iter().flat_map(|line| &line.sources);
            if sources.any(|source| dependent.contains(source)) {
                dependent.push(place);
            }
        }
        let is_sent =
            |place| kept.contains(&place) || steps.contains(&place) && !dependent.contains(&place);
        self.script.select(window.second, |place, _| is_sent(place))
    }

    fn sample_size(&self) -> SampleSize {
        if self.runner.is_remote() { OVER_A_NETWORK } else { FULL }
    }

    /// Halves the foreign writes for as long as one half brings the change about, and leaves the
    /// others out of the experiment. Gives the likeliest of the rest.
    fn culprit(&mut self, experiment: &mut Experiment) -> Result<Option<usize>, Stop> {
        let mut writes = experiment.window.suspects(&self.history);
        writes.retain(|one| experiment.suspects.contains(one));
        if let Some(known) = writes.iter().find(|one| self.is_settled(**one, DISTURBS)) {
            return Ok(Some(*known));
        }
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
        if let Some(first) = writes.first() {
            self.settle(*first, DISTURBS);
        }
        Ok(writes.first().copied())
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

    fn report_a_change(
        &mut self,
        Experiment { window, steps, .. }: &Experiment,
        culprit: Option<usize>,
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
        self.report(finding, culprit.unwrap_or(window.second), Vec::from_iter(steps.clone()));
    }
}
