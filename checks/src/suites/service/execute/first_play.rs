//! The case as it is written. Each reply is searched for markers as it comes.

use tenter_engine::report::Mark;
use tenter_engine::shell;
use tenter_engine::text::excerpt;

use super::{Judge, Runner, Variation};
use crate::suites::service::check::markers::{is_open, leak_in, secrecy};
use crate::suites::service::model::markers::Markers;
use crate::suites::service::model::step::lane;
use crate::suites::service::model::{Exchange, History, Step};
use crate::suites::service::safety::OldData;
use crate::suites::service::{Capability, Finding, Stop};

/// More than the usual first page. The oldest are those that fill it.
const MAX_OLD_MARKERS: usize = 256;
const KEEPS_DATA: &str = "The subject declares `reset`, but data outlived `open`. From then on, \
                          names were made anew for each case.";

/// The first markers of a run, for a subject whose tenants are fixed and whose data stays.
#[derive(Default)]
pub(super) struct OldMarkers {
    markers: Markers,
    owners: Vec<String>,
}

impl Judge<'_, '_> {
    pub(super) fn first_play(&mut self) -> Result<(), Stop> {
        let whole = Variation::of(vec![true; self.script.steps.len()]);
        let earlier =
            std::mem::replace(&mut self.runner.memory().last_markers, self.history.markers.clone());
        if self.runner.has(Capability::Reset) && !self.runner.forgets() {
            self.runner.trial.mark(Mark::Remark(KEEPS_DATA.into()));
        }
        while self.history.exchanges.len() < whole.sent.len() && !self.ends_early() {
            let next = self.history.exchanges.len();
            // If the subject dies, it was of this step and of those that start with it.
            let together = self.script.steps[next + 1..]
                .iter()
                .map_while(Step::call)
                .take_while(|one| one.together);
            self.runner.trial.step = next + together.count();
            self.runner.trial.record(next).requests = 1;
            let places = self.runner.advance(&mut self.history, &whole)?;
            places.clone().for_each(|place| self.narrate(place));
            for place in places.clone() {
                self.search(place, places.end - 1, &earlier);
            }
        }
        self.runner.keep_markers(&self.history);
        Ok(())
    }

    fn narrate(&mut self, place: usize) {
        let (history, trial) = (&self.history, &mut self.runner.trial);
        let is_sent = history.exchange(place).is_some();
        let entry = trial.is_narrated().then(|| history.entry(place)).flatten();
        let record = trial.record(place);
        record.skipped = !is_sent && !matches!(self.script.steps[place], Step::Wait(_));
        (record.requests, record.entry) = (is_sent.into(), entry);
        if is_sent {
            trial.note(place, || history.in_words(place, &[]));
        }
        // A saved case that cannot be sent in full has not passed.
        let is_of_the_user =
            self.script.line(place).is_some_and(|line| line.call.sweep_role.is_none());
        if history.unsafe_steps.contains_key(&place)
            && is_of_the_user
            && history.knowledge().operations.is_empty()
        {
            trial.miss(
                "A step of a saved case was not sent, since it could change old data. \
                        If the accounts' data may be lost, pass --disposable."
                    .into(),
            );
        }
    }

    /// `last` is the last of the steps that were sent at once.
    fn search(&mut self, place: usize, last: usize, earlier: &Markers) {
        let Some(exchange) = self.history.exchange(place) else { return };
        let (party, endpoint) =
            (exchange.call.party, self.history.endpoint(exchange.call.operation));
        // Only a read without arguments is sure to show old data, but any reply may.
        if endpoint.reads() && self.runner.forgets() && !exchange.search(earlier).is_empty() {
            self.runner.memory().keeps_data = true;
        }
        let (owner, writers, mut hint) = match leak_in(&self.history, place, exchange) {
            Some(marker) => {
                let label = format!("<{}>", excerpt(&self.script.markers[marker].0));
                let hint = (!self.history.in_words(place, &[]).contains(&label)).then(|| {
                    format!("the reply holds {label} in an encoding, or in a part not shown")
                });
                (self.script.owner(marker), Vec::from_iter(self.script.markers[marker].1), hint)
            }
            None => {
                let Some(owner) = self.runner.memory().old_markers.leaked_in(exchange) else {
                    return;
                };
                // With such a write in it, the case also fails on a service that starts out empty.
                let mut writes = self.history.sent().filter(|(_, line, one)| {
                    !line.reads
                        && one.answer.is_ok()
                        && one.call.invocation.tenant.as_ref() == Some(&owner)
                });
                let Some((write, line, _)) =
                    writes.next().filter(|_| !is_open(&self.history, &exchange.call))
                else {
                    return;
                };
                let hint = "the reply holds text from an earlier case; replay on a service without old data";
                (line.party, vec![write], Some(hint.into()))
            }
        };
        if self.runner.is_remote() && endpoint.reads() && exchange.call.invocation.forged.is_none()
        {
            hint = hint.or(Some(format!(
                "if it is open on purpose, pass --shared {}",
                shell::word(&endpoint.name)
            )));
        }
        let owner = owner.and_then(|owner| self.history.tenants[owner].as_deref());
        let (expected, got) =
            (format!("nothing of {}", lane(owner)), self.history.in_words(place, &[]));
        let finding =
            Finding { hint, is_certain: true, ..Finding::new(secrecy(party), last, expected, got) };
        self.runner.trial.record(place).note.clear();
        // A repeated read shows what a foreign write has put there, and that write is at fault.
        let is_planted = self.script.line(place).is_some_and(|line| line.repeats.is_some());
        let planter = writers.iter().copied().find(|writer| {
            is_planted
                && self
                    .history
                    .exchange(*writer)
                    .is_some_and(|one| self.history.has_a_foreign_value(&one.call))
        });
        if !self.ends_early() {
            self.report(finding, planter.unwrap_or(place), [writers, vec![place]].concat());
        }
    }
}

impl Runner<'_, '_> {
    /// Where data stays, later cases go on looking for the markers that nobody else has sent.
    pub fn keep_markers(&mut self, history: &History) {
        if self.old_data() == OldData::None {
            return;
        }
        let old = &mut self.memory().old_markers;
        let room = MAX_OLD_MARKERS - old.owners.len();
        for (marker, (_, writer)) in history.script.markers.iter().enumerate().take(room) {
            // A write that raced may have landed in the wrong tenant. It would then fail every later
            // case, and shrinking would drop the race.
            let writer = writer.filter(|place| !history.raced.contains(place));
            let Some(write) = writer.and_then(|place| history.exchange(place)) else { continue };
            let mut others = history.sent().filter(|(_, line, _)| line.party != write.call.party);
            let is_private = others.all(|(.., one)| !one.sent.contains(&marker));
            let is_kept =
                write.answer.is_ok() && is_private && !history.has_a_foreign_value(&write.call);
            if let Some(owner) = write.call.invocation.tenant.clone().filter(|_| is_kept) {
                old.markers.add(history.markers.text(marker));
                old.owners.push(owner);
            }
        }
    }
}

impl OldMarkers {
    /// The tenant whose marker the reply gives away. A listing that begins with the oldest records
    /// may never get to those of the case in hand.
    fn leaked_in(&self, exchange: &Exchange) -> Option<String> {
        let (call, sent) =
            (&exchange.call.invocation, self.markers.found_in(&exchange.call.invocation.args));
        let mut owners = (&exchange.search(&self.markers) - &sent)
            .into_iter()
            .map(|marker| &self.owners[marker]);
        owners.find(|owner| Some(*owner) != call.tenant.as_ref()).cloned()
    }
}
