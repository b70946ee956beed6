//! Sends a case's requests and judges the answers.
//!
//! The model runs ahead of the answers, so requests stream. The runner waits only where the next
//! request depends on one: after a write that may be refused, and for cursors and deliveries.

mod expect;
mod paging;
mod plan;
mod polling;
mod processes;

use std::collections::{BTreeMap, HashSet, VecDeque};

use expect::{Expectation, Judged};
use tenter_engine::subject::Lost;
use tenter_engine::{Error, Trial};

use super::model::Model;
use super::step::Content;
use super::{Reply, Request, Step, StoreSuite};
use crate::suites::store::{Requirement, Requirements, Stop};

/// Bounds the memory that unread answers take.
const MAX_IN_FLIGHT: usize = 512;

struct Runner<'a, 'b> {
    trial: &'a mut Trial<'b, StoreSuite>,
    model: Model,
    /// One for each request in flight.
    pending: VecDeque<Expectation>,
    pagings: BTreeMap<String, paging::Paging>,
    used_subscriptions: HashSet<String>,
}

pub(super) fn run(steps: &[Step], trial: &mut Trial<'_, StoreSuite>) -> Result<(), Stop> {
    let mut runner = Runner {
        trial,
        model: Model::default(),
        pending: VecDeque::new(),
        pagings: BTreeMap::new(),
        used_subscriptions: HashSet::new(),
    };
    for (index, step) in steps.iter().enumerate() {
        runner.trial.step = index;
        if !(runner.trial.capabilities().covers(step.needs()) && runner.perform(step)?) {
            runner.trial.skip();
        }
    }
    runner.settle().map(drop)
}

impl Runner<'_, '_> {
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
            Step::Kill { during, after_microseconds } => {
                self.kill(during.as_deref(), *after_microseconds)
            }
            Step::Race { tenant, execution, processes, rounds } => {
                self.race(tenant, execution, *processes, *rounds)
            }
            _ => {
                let Some(request) = self.model.request_for(step) else { return Ok(false) };
                if matches!(step, Step::Append { .. } | Step::AppendBatch { .. }) {
                    let added = self.model.added_by(&request);
                    self.trial.note(self.trial.step, || {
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
            self.take_effect(self.trial.step, &request, &expectation);
        }
        self.trial.send(request);
        self.pending.push_back(expectation);
        if must_wait || self.pending.len() >= MAX_IN_FLIGHT { self.settle() } else { Ok(true) }
    }

    /// Judges everything in flight. Returns whether the last request was accepted.
    fn settle(&mut self) -> Result<bool, Stop> {
        let mut accepted = true;
        while let Some(expectation) = self.pending.pop_front() {
            let (step, request, answer) = self.trial.receive()?;
            accepted =
                self.conclude(step, &request, &expectation, answer, expectation.awaits_answer())?;
        }
        Ok(accepted)
    }

    /// Judges one answer, and brings the model up to date if it `waited` for it.
    fn conclude(
        &mut self,
        step: usize,
        request: &Request,
        expectation: &Expectation,
        answer: Result<Reply, Error>,
        waited: bool,
    ) -> Result<bool, Stop> {
        match expectation.judge(&self.model, step, request, answer)? {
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
            self.model.confirm_later(tenant, execution, Requirements::from(requirement));
        }
    }

    fn concurrent(&mut self, steps: &[Step]) -> Result<bool, Stop> {
        let requests: Vec<Request> =
            steps.iter().filter_map(|step| self.model.request_for(step)).collect();
        if requests.is_empty() {
            return Ok(false);
        }
        self.settle()?;
        let expectations: Vec<_> =
            requests.iter().map(|request| self.model.expect(request)).collect();
        let replies = match self.trial.call(Request::Concurrent { requests: requests.clone() })? {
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

fn sequences(first: u64, count: u64) -> String {
    if count == 1 { format!("#{first}") } else { format!("#{first} to #{}", first + count - 1) }
}
