//! Sends steps to the subject, each through the safety rules.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tenter_engine::report::Mark;
use tenter_engine::{Lost, Trial, is_interrupted};

use super::Memory;
use crate::suites::service::check::markers::leak_in;
use crate::suites::service::model::history::Substitutes;
use crate::suites::service::model::messages::{Reply, Request, Response};
use crate::suites::service::model::{
    AnswerKind, Exchange, History, Origin, Outgoing, Part, Script, Step, Terms, Unsafe,
};
use crate::suites::service::safety::{self, Decision, OldData};
use crate::suites::service::{Capability, ServiceSuite, Stop};

/// In milliseconds, for an owner's read that misses what the owner has just made.
const WAITS_FOR_A_COMMIT: [u64; 3] = [15, 60, 200];
/// Once this many such waits were in vain, the service is taken to commit before it answers.
const MAX_FAILED_WAITS: u32 = 2;
/// A write has few values, and each needs at most three reads.
const MAX_PROBES: usize = 24;
const NOT_RACED: &str = "Some writes were not raced, since a service that mixes up two calls could \
                         then change an old record or leave a new one. --disposable allows it.";

pub struct Runner<'a, 't> {
    pub trial: &'a mut Trial<'t, ServiceSuite>,
    pub terms: Terms,
    /// Whether it goes on past the time limit and Ctrl-C.
    pub is_cleaning_up: bool,
}

/// How a replay differs from the case.
#[derive(Default)]
pub struct Variation {
    /// For each step up to the last one of the replay, whether to send it.
    pub sent: Vec<bool>,
    pub pause: Option<Pause>,
    /// How many more times the last step is sent.
    pub repeats: usize,
    pub substitutes: Option<Substitutes>,
}

/// A wait in a replay. It may stand in for steps that are left out, with the reads that they cause.
pub struct Pause {
    /// The place of the step that it comes before.
    pub place: usize,
    pub wait: Duration,
    pub reads: Vec<Outgoing>,
}

impl Variation {
    pub fn of(sent: Vec<bool>) -> Self {
        Self { sent, ..Self::default() }
    }

    /// Only these steps, and what they depend on.
    pub fn only(script: &Script, places: impl IntoIterator<Item = usize>) -> Self {
        let kept = script.closure(places);
        Self::of(script.select(kept.last().copied().unwrap_or(0), |place, _| kept.contains(&place)))
    }
}

impl<'a, 't> Runner<'a, 't> {
    pub fn new(trial: &'a mut Trial<'t, ServiceSuite>) -> Self {
        Self { terms: trial.terms().clone(), trial, is_cleaning_up: false }
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.trial.capabilities().has(capability)
    }

    pub fn memory(&mut self) -> &mut Memory {
        self.trial.memory()
    }

    /// Whether calls go over a network, where each one counts.
    pub fn is_remote(&self) -> bool {
        self.terms.remote.is_some()
    }

    /// Whether `open` empties the space.
    pub fn forgets(&mut self) -> bool {
        self.has(Capability::Reset) && !self.memory().keeps_data
    }

    pub fn old_data(&mut self) -> OldData {
        match self.terms.tenants.is_some() && !self.forgets() {
            true if self.trial.is_disposable() => OldData::Disposable,
            true => OldData::Kept,
            false => OldData::None,
        }
    }

    pub fn begin(&mut self, script: Arc<Script>) -> History {
        let forgets = self.forgets();
        History::new(&self.terms, script, forgets)
    }

    /// Some of the steps, from an empty space or with new names. What they made is deleted.
    pub fn replay(&mut self, script: &Arc<Script>, variation: &Variation) -> Result<History, Stop> {
        self.replay_and(script, variation, |_, _| Ok(())).map(|(history, ())| history)
    }

    /// Like [`Runner::replay`], with something to do while the records are there.
    pub fn replay_and<T>(
        &mut self,
        script: &Arc<Script>,
        variation: &Variation,
        then: impl FnOnce(&mut Self, &mut History) -> Result<T, Stop>,
    ) -> Result<(History, T), Stop> {
        self.trial.reopen()?;
        let mut history = self.begin(Arc::clone(script));
        let played = self.play(&mut history, variation).and_then(|()| then(self, &mut history));
        let result = self.and_clean_up(&mut history, played)?;
        Ok((history, result))
    }

    fn play(&mut self, history: &mut History, variation: &Variation) -> Result<(), Stop> {
        while history.exchanges.len() < variation.sent.len() {
            // Leaving out another's read must not change when the caller's own writes are settled.
            if history.script.line(history.exchanges.len()).is_some_and(|line| line.reads) {
                self.settle(history)?;
            }
            self.advance(history, variation)?;
        }
        let last = history.exchanges.last().and_then(Option::as_ref).map(|one| one.call.clone());
        for call in last.iter().cycle().take(variation.repeats) {
            let answer = self.send(history, call.clone())?.map(|exchange| exchange.answer);
            history.repeats.extend(answer);
        }
        Ok(())
    }

    /// Sends the next step, and those that start with it. Gives their places.
    pub fn advance(
        &mut self,
        history: &mut History,
        variation: &Variation,
    ) -> Result<Range<usize>, Stop> {
        let (first, mut calls) = (history.exchanges.len(), Vec::new());
        if let Step::Wait(milliseconds) = history.script.steps[first] {
            self.trial.pause(Duration::from_millis(milliseconds.into()))?;
        }
        for place in first..variation.sent.len() {
            if place > first && !self.joins(history, place, &calls) {
                break;
            }
            let call = variation.sent[place].then(|| self.ready(history, place, variation));
            let call = call.flatten();
            if let Some(call) = &call
                && !self.may_race(history, call, &calls)?
            {
                break;
            }
            history.exchanges.push(None);
            let Some(call) = call else { continue };
            match self.objection(history, &call)? {
                Some(why) => drop(history.unsafe_steps.insert(place, why)),
                None => calls.push((place, call)),
            }
        }
        let places = first..history.exchanges.len();
        if let Some(pause) = variation.pause.as_ref().filter(|one| places.contains(&one.place)) {
            self.trial.pause(pause.wait)?;
            for read in &pause.reads {
                self.send_extra(history, Some(read.clone()))?;
            }
        }
        let (places, calls): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
        let exchanges = match <[Outgoing; 1]>::try_from(calls) {
            Ok([only]) => vec![self.send_step(history, places[0], only)?],
            Err(calls) => {
                history.raced.extend(&places);
                self.send_all(history, calls)?
            }
        };
        for (place, exchange) in places.into_iter().zip(exchanges) {
            exchange.into_iter().for_each(|exchange| history.record(place, exchange));
        }
        Ok(first..history.exchanges.len())
    }

    /// A call that is no step. `None` if it could not be sent.
    pub fn send_extra<'h>(
        &mut self,
        history: &'h mut History,
        call: Option<Outgoing>,
    ) -> Result<Option<&'h Exchange>, Stop> {
        let is_possible = |call: &Outgoing| call.party.is_some() || self.has(Capability::Anonymous);
        let Some(call) = call.filter(is_possible) else { return Ok(None) };
        if self.objection(history, &call)?.is_some() {
            return Ok(None);
        }
        Ok(self.send(history, call)?.map(|exchange| history.record_extra(exchange)))
    }

    fn objection(
        &mut self,
        history: &mut History,
        call: &Outgoing,
    ) -> Result<Option<Unsafe>, Stop> {
        let old_data = self.old_data();
        for _ in 0..MAX_PROBES {
            let read = match safety::rule(history, call, old_data) {
                Decision::Send => return Ok(None),
                Decision::Refuse(why) => return Ok(Some(why)),
                Decision::Ask(read) => *read,
            };
            let Some(exchange) = self.send(history, read)? else { break };
            history.record_extra(exchange);
        }
        Ok(Some(Unsafe::OldRecord))
    }

    /// A race looks for a call that runs as another party, so each call must be safe as any of them.
    fn may_race(
        &mut self,
        history: &mut History,
        call: &Outgoing,
        others: &[(usize, Outgoing)],
    ) -> Result<bool, Stop> {
        for (one, other) in others.iter().flat_map(|(_, other)| [(call, other), (other, call)]) {
            let Some(mistaken) = history.as_party(one, other.party) else { continue };
            if safety::is_unfit_for_a_race(history, one, self.old_data())
                || self.objection(history, &mistaken)?.is_some()
            {
                self.trial.mark(Mark::Remark(NOT_RACED.into()));
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn ready(&self, history: &History, place: usize, variation: &Variation) -> Option<Outgoing> {
        let line = history.script.line(place)?;
        let extra =
            line.call.sweep_role.filter(|one| matches!(one.part, Part::Proof | Part::FollowUp));
        let is_needless = extra.is_some_and(|sweep_role| {
            !history.has_accepted_an_attack(sweep_role.operation, sweep_role.part == Part::Proof)
        });
        (!is_needless && (line.party.is_some() || self.has(Capability::Anonymous))).then_some(())?;
        let call = history.outgoing(place, variation.substitutes.as_ref())?;
        (extra.is_none() || !history.has_just_read(&call)).then_some(())?;
        // An adapter is promised arguments that fit. A service has to cope with any.
        let endpoint = history.endpoint(call.operation);
        (endpoint.route.is_some() || endpoint.schema.admits(&call.invocation.args)).then_some(call)
    }

    /// No two calls that start together have the same tenant, and none needs another's answer.
    fn joins(&self, history: &History, place: usize, calls: &[(usize, Outgoing)]) -> bool {
        history.script.line(place).is_some_and(|line| {
            let is_apart = |(other, call): &(usize, Outgoing)| {
                call.party != line.party && !line.sources.contains(other)
            };
            line.call.together
                && line.repeats.is_none()
                && self.has(Capability::Concurrent)
                && calls.iter().all(is_apart)
        })
    }

    fn send_step(
        &mut self,
        history: &mut History,
        place: usize,
        call: Outgoing,
    ) -> Result<Option<Exchange>, Stop> {
        let reads = history.endpoint(call.operation).reads();
        // A leak may last only until the store has settled.
        if reads && history.is_unsettled && self.has(Capability::Settle) {
            let early = self.exchange(history, vec![call.clone()])?.pop().flatten();
            if let Some(early) = early.filter(|one| leak_in(history, place, one).is_some()) {
                return Ok(Some(early));
            }
        }
        let Some(exchange) = self.send(history, call)? else { return Ok(None) };
        let is_in_a_sweep =
            history.script.line(place).is_some_and(|line| line.call.sweep_role.is_some());
        let is_sound = leak_in(history, place, &exchange).is_none();
        match exchange.kind() {
            AnswerKind::Internal if is_in_a_sweep && is_sound && (reads || !self.is_remote()) => {
                self.send(history, exchange.call)
            }
            AnswerKind::NotFound if reads && self.is_remote() => {
                self.await_a_commit(history, exchange)
            }
            _ => Ok(Some(exchange)),
        }
    }

    /// Some services answer a write before they commit it.
    fn await_a_commit(
        &mut self,
        history: &mut History,
        miss: Exchange,
    ) -> Result<Option<Exchange>, Stop> {
        let latest = history.sent().rev().find(|(_, line, _)| !line.reads).map(|(place, ..)| place);
        let is_just_made =
            miss.call.sent.iter().any(
                |sent| matches!(sent.origin, Origin::Reply { step, .. } if Some(step) == latest),
            );
        if !is_just_made
            || history.has_a_foreign_value(&miss.call)
            || self.memory().failed_waits >= MAX_FAILED_WAITS
        {
            return Ok(Some(miss));
        }
        for wait in WAITS_FOR_A_COMMIT.map(Duration::from_millis) {
            self.trial.pause(wait)?;
            if let Some(hit) =
                self.send(history, miss.call.clone())?.filter(|one| one.answer.is_ok())
            {
                self.memory().commit_time += wait;
                return Ok(Some(hit));
            }
        }
        self.memory().failed_waits += 1;
        Ok(Some(miss))
    }

    fn send(&mut self, history: &mut History, call: Outgoing) -> Result<Option<Exchange>, Stop> {
        Ok(self.send_all(history, vec![call])?.pop().flatten())
    }

    fn send_all(
        &mut self,
        history: &mut History,
        calls: Vec<Outgoing>,
    ) -> Result<Vec<Option<Exchange>>, Stop> {
        let reads = |call: &Outgoing| history.endpoint(call.operation).reads();
        let (has_a_read, has_a_write) = (calls.iter().any(reads), !calls.iter().all(reads));
        if has_a_read {
            self.settle(history)?;
        }
        history.is_unsettled |= has_a_write;
        let exchanges = self.exchange(history, calls)?;
        if has_a_write && exchanges.iter().flatten().any(|one| one.answer.is_ok()) {
            std::thread::sleep(self.memory().commit_time);
        }
        Ok(exchanges)
    }

    /// Makes the calls at once.
    fn exchange(
        &mut self,
        history: &History,
        calls: Vec<Outgoing>,
    ) -> Result<Vec<Option<Exchange>>, Stop> {
        let requests: Vec<_> =
            calls.iter().map(|call| Request::Call(call.invocation.clone())).collect();
        let request = match <[Request; 1]>::try_from(requests) {
            Ok([only]) => only,
            Err(requests) if requests.is_empty() => return Ok(Vec::new()),
            Err(requests) => Request::Concurrent { requests },
        };
        let started = Instant::now();
        let mut responses = Reply::responses(self.request(request)?);
        let took = started.elapsed();
        // An error for the whole is one for each part.
        if responses.len() != calls.len() {
            responses = responses.into_iter().cycle().take(calls.len()).collect();
        }
        let received = |(call, response): (Outgoing, Option<Response>)| {
            let Some(mut response) = response else { return Ok(None) };
            self.trial.halt_if_unavailable(response.answer.as_ref().err())?;
            response.remark.take().into_iter().for_each(|text| self.trial.mark(Mark::Remark(text)));
            Ok(Some(history.receive(call, response, took)))
        };
        calls.into_iter().zip(responses).map(received).collect()
    }

    /// Where records have to be deleted afterwards, no answer may be lost to the time limit.
    fn request(&mut self, request: Request) -> Result<Result<Reply, tenter_engine::Error>, Stop> {
        if self.old_data() == OldData::None {
            self.trial.send_again(request);
            return Ok(self.trial.receive()?.2);
        }
        if !self.is_cleaning_up {
            self.trial.check_the_time()?;
            (!is_interrupted()).then_some(()).ok_or(Stop::Halt(Lost::Interrupted))?;
        }
        self.trial.call_to_the_end(request)
    }

    fn settle(&mut self, history: &mut History) -> Result<(), Stop> {
        if std::mem::take(&mut history.is_unsettled) && self.has(Capability::Settle) {
            // The reads that follow are put to the test like any other, so a failure hides nothing.
            self.request(Request::Settle {}).map(drop)?;
        }
        Ok(())
    }
}
