//! Replays a window with and without its foreign steps, and with pauses in their place.

use std::collections::BTreeSet;
use std::time::Duration;

use crate::suites::service::Stop;
use crate::suites::service::check::views::Window;
use crate::suites::service::execute::{Judge, Pause, Variation};
use crate::suites::service::model::Outgoing;
use crate::suites::service::model::view::{KIND_OF_ANSWER, Paths};
use crate::suites::service::safety::OldData;

/// Longer than a tick of a clock that counts seconds.
const PAUSE: Duration = Duration::from_millis(1100);
/// Of the foreign writes that are each tried alone, before all of them are.
const MAX_SUSPECTS: usize = 3;
/// A late effect that falls on either side of a read by chance passes these once in 43,000 times.
const HITS_IN_DOUBT: usize = 9;
/// Harm to a queued write is a race, and need not come about each time.
const MISSES_IN_DOUBT: usize = 2;

/// Noise with few values can look steady for a while. These make that too unlikely to matter.
struct SampleSize {
    replays: usize,
    repeats: usize,
    pauses: usize,
}

const FULL: SampleSize = SampleSize { replays: 5, repeats: 12, pauses: 3 };
const OVER_A_NETWORK: SampleSize = SampleSize { replays: 3, repeats: 4, pauses: 2 };

/// One experiment on a window.
pub(super) struct Experiment {
    pub window: Window,
    /// The steps that take part at all, and the foreign ones among them that are tested.
    pub steps: BTreeSet<usize>,
    pub suspects: Vec<usize>,
    /// Where the read changed with no foreign step in the window.
    pub moved_alone: Paths,
    /// What the safety rules read as the viewer, before a foreign step. A service may note that.
    own_reads: Vec<Outgoing>,
}

impl Judge<'_, '_> {
    /// Over a network, the likeliest writes alone. Then all tenants' steps, and then all steps.
    pub(super) fn experiments(&self, window: &Window) -> Vec<Experiment> {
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
    pub(super) fn comes_with_the_suspects(
        &mut self,
        experiment: &mut Experiment,
    ) -> Result<bool, Stop> {
        let SampleSize { replays, repeats, .. } = self.sample_size();
        let with = Variation::of(self.mask(experiment, &experiment.suspects));
        let without = Variation { repeats, ..Variation::of(self.mask(experiment, &[])) };
        for round in 0..if self.known_culprit(experiment).is_some() { 1 } else { replays } {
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
    pub(super) fn outlasts_pauses(&mut self, experiment: &mut Experiment) -> Result<bool, Stop> {
        let Window { operation, ref changes, .. } = experiment.window;
        let steady = &self.runner.memory().steady;
        let steady =
            changes.iter().filter(|path| steady.contains(&(operation, (*path).clone()))).count();
        let pauses = if steady == changes.len() { 0 } else { self.sample_size().pauses };
        let may_be_brief = steady > 0 || !self.runner.trial.is_narrated();
        if may_be_brief && self.known_culprit(experiment).is_some() {
            return Ok(true);
        }
        let place = experiment.suspects.first().copied().unwrap_or(experiment.window.second);
        let (wait, reads) = (experiment.window.length.max(PAUSE), experiment.own_reads.clone());
        let paused = Variation {
            pause: Some(Pause { place, wait, reads }),
            ..Variation::of(self.mask(experiment, &[]))
        };
        for _ in 0..pauses {
            let Some(moved) = self.control(experiment, &paused)? else { return Ok(false) };
            self.learn(&mut experiment.window, moved);
            if experiment.window.changes.is_empty() {
                return Ok(false);
            }
        }
        if !self.is_no_late_effect(experiment, &paused)? {
            return Ok(false);
        }
        let steady = experiment.window.changes.iter().map(|path| (operation, path.clone()));
        self.runner.memory().steady.extend(steady);
        Ok(true)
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
        let (mut hits, mut misses) = (0, 0);
        while hits < HITS_IN_DOUBT {
            let again = self.recurring(experiment, &with)?;
            if again.is_empty() {
                misses += 1;
            } else {
                (hits, experiment.window.changes) = (hits + 1, again);
            }
            if misses > MISSES_IN_DOUBT
                || self.control(experiment, paused)?.is_none()
                || experiment.window.changes.is_empty()
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The part of the change that a replay shows again.
    pub(super) fn recurring(
        &mut self,
        experiment: &Experiment,
        variation: &Variation,
    ) -> Result<Paths, Stop> {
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

    /// The steps up to the second read, with only the `kept` of the foreign ones. The viewer's reads
    /// that depend on those are left out in any case, so that the variations differ in nothing else.
    pub(super) fn mask(
        &self,
        Experiment { window, steps, .. }: &Experiment,
        kept: &[usize],
    ) -> Vec<bool> {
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
}
