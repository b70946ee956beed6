//! Sends a case's requests and judges the answers.
//!
//! The model runs ahead of the answers, so requests stream. The runner waits only where the next
//! request depends on one: after a write that may be refused, and for cursors and deliveries.
//! Appends that may be refused go out together if each is to another log.

mod expect;
mod experiments;
mod kill;
mod leaks;
mod paging;
mod plan;
mod polling;
mod race;
mod screening;
mod unsettled;

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};
use std::mem::Discriminant;
use std::time::{Duration, Instant};

use expect::{Expectation, Judged};
pub(super) use experiments::kept_across_open;
use leaks::Owners;
use tenter_engine::subject::Lost;
use tenter_engine::text::excerpt;
use tenter_engine::{Error, Trial};

use super::model::Model;
use super::step::Content;
use super::{Capability, Clue, Finding, Reply, Request, Step, StoreSuite, limits};
use crate::suites::store::{Requirement, Requirements, Stop};

/// Bounds the memory that unread answers take.
const MAX_IN_FLIGHT: usize = 512;
/// What is in flight cannot be called back, so it should take a slow store no longer than this.
const TIME_IN_FLIGHT: Duration = Duration::from_millis(250);
/// In a case with more bytes than this, each answer is read before the next request is sent.
const HEAVY_BYTES: u64 = 1 << 20;

type Answer = Result<Reply, Error>;

/// What a worker learns of its store.
pub struct Memory {
    /// How many requests may be in flight.
    window: usize,
    /// The kinds of read whose wrong answer did not come right by itself.
    awaited_in_vain: Vec<Discriminant<Request>>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { window: 8, awaited_in_vain: Vec::new() }
    }
}

struct Runner<'a, 'b, 's> {
    trial: &'a mut Trial<'b, StoreSuite>,
    model: Model,
    owners: Owners<'s>,
    /// One for each request in flight, and when the first of them was sent.
    pending: VecDeque<Expectation>,
    pending_since: Instant,
    /// Whether each answer is read before the next request is sent.
    is_in_step: bool,
    /// The logs to which an append is in flight that may be refused.
    in_doubt: Vec<(String, String)>,
    /// Whether anything was written since the last `settle`.
    is_unsettled: bool,
    /// In a store with `settle` or `paging`, the tenants that have written to each execution id.
    writers: BTreeMap<String, BTreeSet<String>>,
    pagings: BTreeMap<String, paging::Paging>,
    used_subscriptions: HashSet<String>,
}

pub(super) fn run(steps: &[Step], trial: &mut Trial<'_, StoreSuite>) -> Result<(), Stop> {
    let terms = *trial.terms();
    let Some(sent) = terms.applied::<Vec<Step>>(steps) else { return run_as_sent(steps, trial) };
    let mut ending = run_as_sent(&sent, trial);
    // Blame works on the steps, so the clue must name the tenant as they do.
    if let Err(Stop::Violation(finding)) = &mut ending
        && let Some(clue) = &mut finding.clue
    {
        let mut tenants = steps.iter().flat_map(Step::parts).filter_map(Step::place);
        if let Some((name, _)) = tenants.find(|(name, _)| terms.tenant(name) == clue.tenant) {
            name.clone_into(&mut clue.tenant);
        }
    }
    ending
}

fn run_as_sent(steps: &[Step], trial: &mut Trial<'_, StoreSuite>) -> Result<(), Stop> {
    // A call in this process has no round trip to save, and answers that pile up slow the allocator.
    let is_in_step = !trial.is_on_a_process() || limits::appended(steps) > HEAVY_BYTES;
    let mut runner = Runner {
        model: Model::new(*trial.terms()),
        trial,
        owners: Owners::of(steps),
        pending: VecDeque::new(),
        pending_since: Instant::now(),
        is_in_step,
        in_doubt: Vec::new(),
        is_unsettled: false,
        writers: BTreeMap::new(),
        pagings: BTreeMap::new(),
        used_subscriptions: HashSet::new(),
    };
    for (index, step) in steps.iter().enumerate() {
        runner.trial.step = index;
        let appends = matches!(step, Step::Append { .. } | Step::AppendBatch { .. });
        runner.resolve_doubts(step.place().filter(|_| appends))?;
        runner.look_before_settling(steps)?;
        if !(runner.trial.capabilities().covers(step.needs()) && runner.perform(step)?) {
            runner.trial.skip();
        }
    }
    runner.catch_up().map(drop)
}

impl Runner<'_, '_, '_> {
    /// Returns false if the step's condition does not hold, and nothing was sent.
    fn perform(&mut self, step: &Step) -> Result<bool, Stop> {
        match step {
            Step::Append { tenant, execution, event, at: None } => {
                let first = self.model.log(tenant, execution).next();
                self.trial.note(self.trial.step, || sequences(first, event.count()));
                self.append_each(tenant, (0..event.count()).map(|_| execution.clone()), event)
            }
            Step::Populate { tenant, executions } => self.append_each(
                tenant,
                (0..*executions).map(|number| format!("e{number}")),
                &Content::of(self.trial.step),
            ),
            Step::ListPage { tenant, limit, pages } => self.page(tenant, *limit, *pages),
            Step::Poll { subscription } => self.poll(subscription),
            Step::Subscribe { subscription, .. }
                if !self.used_subscriptions.insert(subscription.clone()) =>
            {
                Ok(false)
            }
            Step::Concurrent(steps) => self.concurrent(steps),
            Step::Kill { during: Some(write), midway: true, .. } => self.kill_midway(write),
            Step::Kill { during, after_microseconds, .. } => {
                let delay = Duration::from_micros(*after_microseconds);
                self.kill(during.as_deref(), delay).map(|_| true)
            }
            Step::Race { tenant, execution, processes, rounds } => {
                self.race(tenant, execution, *processes, *rounds)
            }
            _ => {
                let Some(request) = self.model.request_for(step) else { return Ok(false) };
                if matches!(step, Step::Append { .. } | Step::AppendBatch { .. }) {
                    self.trial.note(self.trial.step, || {
                        let added = self.model.added_by(&request);
                        sequences(
                            added.first().map_or(0, |event| event.sequence),
                            added.len() as u64,
                        )
                    });
                }
                self.submit(request).map(|_| true)
            }
        }
    }

    fn append_each(
        &mut self,
        tenant: &str,
        executions: impl Iterator<Item = String>,
        content: &Content,
    ) -> Result<bool, Stop> {
        for execution in executions {
            if !self.resolve_doubts(Some((tenant, Some(&execution))))? {
                break;
            }
            let event = content.at(&execution, self.model.log(tenant, &execution).next()).into();
            if !self.submit(Request::Append { tenant: tenant.to_owned(), execution, event })? {
                break;
            }
        }
        Ok(true)
    }

    /// Returns false if the request was refused, as far as is known yet.
    fn submit(&mut self, request: Request) -> Result<bool, Stop> {
        let expectation = self.model.expect(&request);
        let must_wait = expectation.awaits_answer();
        if !must_wait {
            self.resolve_doubts(None)?;
            self.take_effect(self.trial.step, &request, &expectation);
        }
        let is_deferred = must_wait && !self.is_in_step && self.defer(&request);
        self.prepare_for(&request);
        self.await_later(expectation);
        self.trial.send(request);
        // The adapter wakes and begins on the first requests while the rest are made.
        if !self.is_in_step && self.pending.len().is_power_of_two() {
            self.trial.flush();
        }
        let is_full = self.is_in_step || self.pending.len() >= self.trial.memory().window;
        if must_wait && !is_deferred || is_full { self.catch_up() } else { Ok(true) }
    }

    /// Whether it is an append, whose refusal changes nothing for one to another log.
    fn defer(&mut self, request: &Request) -> bool {
        let (Request::Append { tenant, execution, .. }
        | Request::AppendBatch { tenant, execution, .. }) = request
        else {
            return false;
        };
        self.in_doubt.push((tenant.clone(), execution.clone()));
        true
    }

    /// Waits for the appends that may be refused, unless an append to another log comes next.
    /// Returns false if the last of them was refused.
    fn resolve_doubts(&mut self, next: Option<(&str, Option<&str>)>) -> Result<bool, Stop> {
        let is_apart = |(tenant, execution): &(String, String)| {
            next.is_some_and(|next| next != (tenant, Some(execution)))
        };
        if self.in_doubt.iter().all(is_apart) { Ok(true) } else { self.catch_up() }
    }

    fn await_later(&mut self, expectation: Expectation) {
        if self.pending.is_empty() && !self.is_in_step {
            self.pending_since = Instant::now();
        }
        self.pending.push_back(expectation);
    }

    /// Sends `settle` before a read that follows a write, to a store that asks for that.
    fn prepare_for(&mut self, request: &Request) {
        if self.trial.capabilities().has(Capability::Settle) && self.is_unsettled && request.reads()
        {
            self.await_later(self.model.expect(&Request::Settle {}));
            self.trial.send_again(Request::Settle {});
            self.is_unsettled = false;
        }
        self.is_unsettled |= request.is_write();
        self.note_a_write(request);
    }

    /// Sends a request whose answer the caller judges, and waits for it.
    fn ask(
        &mut self,
        request: Request,
        tenant: &str,
        is_repeat: bool,
    ) -> Result<(Request, Answer), Stop> {
        self.prepare_for(&request);
        if is_repeat {
            self.trial.send_again(request)
        } else {
            self.trial.send(request)
        }
        self.catch_up()?;
        let (step, request, answer) = self.trial.receive()?;
        let answer = self.screened(step, &request, Some(tenant), answer)?;
        Ok((request, answer))
    }

    /// Judges everything in flight. Returns whether the last request was accepted.
    fn catch_up(&mut self) -> Result<bool, Stop> {
        let (count, mut accepted) = (self.pending.len(), true);
        self.in_doubt.clear();
        while let Some(expectation) = self.pending.pop_front() {
            let (step, request, answer) = self.trial.receive()?;
            accepted =
                self.conclude(step, &request, &expectation, answer, expectation.awaits_answer())?;
        }
        if count > 0 && !self.is_in_step {
            let each = self.pending_since.elapsed().as_nanos() / count as u128;
            let fitting = TIME_IN_FLIGHT.as_nanos() / each.max(1);
            self.trial.memory().window = fitting.clamp(2, MAX_IN_FLIGHT as u128) as usize;
        }
        Ok(accepted)
    }

    /// What every answer must pass, whatever was asked: no leak, and no crash.
    fn screened(
        &self,
        step: usize,
        request: &Request,
        tenant: Option<&str>,
        answer: Answer,
    ) -> Result<Answer, Finding> {
        let crash = answer.as_ref().err().filter(|error| matches!(error, Error::Internal(_)));
        let leak = tenant.and_then(|tenant| Some((tenant, self.owners.leak_in(&answer, tenant)?)));
        if let Some((tenant, leak)) = leak {
            let finding = leaked(step, request, tenant, leak);
            let violated = finding.violated.with(Requirement::NoCrash, crash.is_some());
            return Err(Finding { violated, ..finding });
        }
        match crash {
            Some(error) => Err(Finding::new(
                Requirement::NoCrash,
                step,
                "an answer",
                excerpt(&error.to_string()),
            )),
            None => Ok(answer.map(Reply::bare)),
        }
    }

    /// Judges one answer, and brings the model up to date if it `waited` for it.
    fn conclude(
        &mut self,
        step: usize,
        request: &Request,
        expectation: &Expectation,
        answer: Answer,
        waited: bool,
    ) -> Result<bool, Stop> {
        match self.judge(step, request, expectation, answer)? {
            Judged::Right => {
                self.trial.witness(expectation.witnesses);
                if waited {
                    self.take_effect(step, request, expectation);
                }
                Ok(true)
            }
            Judged::Refused(error) => {
                self.trial.refused(step, &error);
                let is_batch = matches!(request, Request::AppendBatch { .. });
                self.without_effect(
                    step,
                    request,
                    if is_batch { Requirement::BatchAtomic } else { Requirement::RefusalClean },
                );
                Ok(false)
            }
        }
    }

    fn judge(
        &mut self,
        step: usize,
        request: &Request,
        expectation: &Expectation,
        answer: Answer,
    ) -> Result<Judged, Finding> {
        // Such an answer holds only what its tenant sent, so a search would find no leak.
        if expectation.is_met_exactly(&answer) {
            return Ok(Judged::Right);
        }
        let tenant = request.place().map(|(tenant, _)| tenant);
        let answer = self.screened(step, request, tenant, answer)?;
        let may_be_late = expectation.may_be_stale(&answer) && self.may_ask_again(request);
        match expectation.judge(&self.model, step, request, answer) {
            Err(finding) if may_be_late => {
                Err(Finding { hint: self.ask_again(request, expectation), ..finding })
            }
            judged => judged,
        }
    }

    fn take_effect(&mut self, step: usize, request: &Request, expectation: &Expectation) {
        match expectation.conflict_rule() {
            Some(requirement) => {
                self.trial.note(step, || "taken".into());
                self.without_effect(step, request, requirement);
            }
            None => self.model.apply(request),
        }
    }

    fn without_effect(&mut self, step: usize, request: &Request, requirement: Requirement) {
        self.trial.record(step).trace = Some(requirement);
        if let Some((tenant, Some(execution))) = request.place().filter(|_| request.is_write()) {
            let shows =
                requirement != Requirement::BatchAtomic || self.model.could_land_in_part(request);
            self.model.confirm_later(
                tenant,
                execution,
                Requirements::NONE.with(requirement, shows),
            );
        }
    }

    fn concurrent(&mut self, steps: &[Step]) -> Result<bool, Stop> {
        let requests: Vec<Request> =
            steps.iter().filter_map(|step| self.model.request_for(step)).collect();
        if requests.is_empty() {
            return Ok(false);
        }
        let together = Request::Concurrent { requests: requests.clone() };
        self.prepare_for(&together);
        self.catch_up()?;
        let expectations: Vec<_> =
            requests.iter().map(|request| self.model.expect(request)).collect();
        let replies = match self.trial.call(together)? {
            Ok(Reply::Concurrent { replies }) => replies,
            Ok(_) => {
                return Err(Stop::Halt(Lost::Broken(
                    "the reply to `concurrent` has no `replies`".into(),
                )));
            }
            Err(error) => vec![Err(error); requests.len()],
        };
        for ((request, expectation), reply) in requests.iter().zip(&expectations).zip(replies) {
            let answer = self.trial.accept(self.trial.step, Ok(reply))?;
            self.conclude(self.trial.step, request, expectation, answer, true)?;
        }
        // Some of its requests did take effect, so the step as a whole is no suspect of that kind.
        self.trial.record(self.trial.step).trace = None;
        Ok(true)
    }
}

fn leaked(step: usize, request: &Request, tenant: &str, leak: String) -> Finding {
    let execution = request.place().and_then(|(_, execution)| execution).map(String::from);
    let clue = Some(Box::new(Clue { tenant: tenant.to_owned(), execution, surplus: true }));
    let violated = leaks::isolation_of(request);
    Finding { clue, ..Finding::new(violated, step, "nothing of another tenant's", leak) }
}

fn sequences(first: u64, count: u64) -> String {
    if count == 1 { format!("#{first}") } else { format!("#{first} to #{}", first + count - 1) }
}
