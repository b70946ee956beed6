//! The outcome of a request, and what must be true once it is over.

use tenter_engine::text::{name_of, show};

use super::births::is_copy;
use super::execution::{Address, Status};
use super::rulings::Must;
use super::{Judged, Turn, wrong};
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::messages::{Outcome, Seen, What};
use crate::suites::runtime::{Reply, Request, Requirements};

impl Turn<'_> {
    pub(super) fn judge_outcome(&mut self, reply: &Reply) -> Judged {
        let (must, at_stake, outcome) = (self.ruling.must, self.ruling.at_stake, reply.outcome);
        let or_progress = if at_stake == Requirements::NONE { Progress.into() } else { at_stake };
        let is_declined = !matches!(outcome, Outcome::Done | Outcome::Interrupted);
        if outcome == Outcome::Interrupted && self.request.fault().is_none() {
            return wrong(
                NoCrash,
                "no interruption, since the request has no fault",
                "interrupted",
            );
        }
        if let Some(change) = reply
            .seen
            .iter()
            .find_map(change_in)
            .filter(|_| is_declined || matches!(must, Must::Deny | Must::Decline))
        {
            return wrong(or_progress, "the request is turned down, and changes nothing", change);
        }
        let may_hide = outcome == Outcome::Refused && self.world.may_refuse_a_name(self.request)
            || super::access::may_fail_to_read(self.request);
        match must {
            Must::Either => return Ok(()),
            _ if outcome == Outcome::Interrupted => return Ok(()),
            // Only a denial can be laid to the requirements on who may do what.
            Must::Accept if is_declined => {
                let violated =
                    if outcome == Outcome::Denied { at_stake } else { Requirements::NONE };
                return wrong(
                    violated.with(Progress, true).with(Recoverable, self.is_retry()),
                    "done",
                    name_of(&outcome),
                );
            }
            Must::Deny | Must::Decline if !is_declined => {
                return wrong(or_progress, "the request is turned down", "done");
            }
            Must::Deny if outcome != Outcome::Denied && !may_hide => {
                return wrong(
                    or_progress,
                    "denied, before anything is revealed",
                    name_of(&outcome),
                );
            }
            _ => {}
        }
        self.witness(at_stake);
        Ok(())
    }

    /// Whether the request reopens a failed execution.
    pub(super) fn is_retry(&self) -> bool {
        matches!(self.request, Request::Resume(resume) if resume.answer.is_none() && resume.migration.is_some())
    }

    pub(super) fn conclude(&mut self, reply: &Reply) -> Judged {
        let crashed = reply.outcome == Outcome::Interrupted
            && self.request.fault().is_some_and(|fault| fault.kind.is_crash());
        if crashed
            || reply.outcome == Outcome::Done && matches!(self.request, Request::Configure(_))
        {
            self.world.restarts += 1;
            self.world.subscriptions.clear();
        }
        let target =
            self.request.target().map(|(execution, _)| self.world.address(execution, self.request));
        target.iter().try_for_each(|target| self.check_audit(target, reply))?;
        if reply.outcome != Outcome::Done {
            return Ok(());
        }
        self.check_snapshots(reply)?;
        match (self.request, &target) {
            (Request::Configure(configure), _) => {
                (self.world.config, self.world.is_configured) = (configure.config.clone(), true)
            }
            (Request::Shred(shred), _) => {
                *self
                    .world
                    .shreds
                    .entry((shred.subject.tenant.clone(), shred.subject.actor.clone()))
                    .or_default() += 1
            }
            (Request::Plant(plant), _) => self.world.plant(plant),
            (Request::PlantSnapshot(plant), _) => {
                self.world
                    .executions
                    .get_mut(&(plant.tenant.clone(), plant.execution.clone()))
                    .into_iter()
                    .for_each(|execution| execution.is_doctored = true);
            }
            (Request::Subscribe(subscribe), Some(target)) => drop(
                self.world.subscriptions.insert(subscribe.subscription.clone(), target.clone()),
            ),
            (Request::Poll(poll), _) => self.judge_delivery(&poll.subscription, reply)?,
            (Request::Query(_), Some(target)) => self.judge_state(target, reply)?,
            (Request::Fork(fork), Some(source)) if !self.touched.is_empty() => {
                self.check_fork_point(source, fork)?
            }
            (Request::Recover(_), _) => self.touched.extend(self.world.executions.keys().cloned()),
            (Request::Dispatch(_), _) if self.ruling.must == Must::Accept => {
                self.touched.extend(target)
            }
            (Request::Start(_) | Request::Resume(_) | Request::Cancel(_) | Request::Fork(_), _)
                if self.touched.is_empty() && self.ruling.must == Must::Accept =>
            {
                return wrong(Progress, "the accepted request is written to the log", "no event");
            }
            _ => {}
        }
        self.world.executions.keys().try_for_each(|address| self.check_at_rest(address))
    }

    /// A runtime that saved none would pass every rule on what a snapshot may hold.
    fn check_snapshots(&self, reply: &Reply) -> Judged {
        let is_saved = |wait: &Seen| {
            reply.seen.iter().any(|seen| {
                matches!(seen.what, What::Snapshot { .. })
                    && (&seen.tenant, &seen.execution) == (&wait.tenant, &wait.execution)
            })
        };
        let is_checked = self.world.config.snapshots && self.request.fault().is_none();
        match reply.seen.iter().find(|seen| is_checked && begins_a_wait(seen) && !is_saved(seen)) {
            Some(wait) => wrong(
                Progress,
                format!("a snapshot of {} at its wait", show(&wait.execution)),
                "none",
            ),
            None => Ok(()),
        }
    }

    fn check_at_rest(&self, address: &Address) -> Judged {
        let Some(execution) =
            self.world.executions.get(address).filter(|execution| !execution.is_wild)
        else {
            return Ok(());
        };
        let (position, is_touched) = (&execution.position, self.touched.contains(address));
        let child = || self.world.child_of(address, position).unwrap_or_default();
        let stalled = match position.status {
            Status::Running if is_touched => "it is still running",
            Status::AtTimer(due)
                if matches!(self.request, Request::Advance(_)) && due <= self.world.now =>
            {
                "its timer is due"
            }
            Status::AwaitingChild if self.world.sources_child(address, position).is_some() => {
                return Ok(());
            }
            Status::AwaitingChild
                if is_touched && !self.world.executions.contains_key(&child()) =>
            {
                "its child was never started"
            }
            Status::AwaitingChild
                if self.world.config.delegation
                    && self.world.child_has_ended(address, position)
                    && (is_touched || self.touched.contains(&child())) =>
            {
                "its child has ended"
            }
            Status::Ended if is_touched && self.world.lacks_successor(address, execution) => {
                "its successor was never started"
            }
            _ => return Ok(()),
        };
        wrong(
            Progress,
            format!("{} goes on until it waits or ends", show(&address.1)),
            format!("it stopped at step {}, though {stalled}", position.step),
        )
    }

    fn judge_delivery(&mut self, subscription: &str, reply: &Reply) -> Judged {
        let Some(execution) = self
            .world
            .subscriptions
            .get(subscription)
            .and_then(|address| self.world.executions.get(address))
        else {
            return Ok(());
        };
        let is_own = |event: &tenter_kernel::Event| {
            execution.log.get(event.sequence as usize).is_some_and(|(own, _)| {
                own.event_type == event.event_type
                    && crate::json::same(&own.payload, &event.payload)
            })
        };
        reply.events.iter().find(|event| !is_own(event)).map_or(Ok(()), |event| {
            wrong(TenantIsolated, "only the execution's own events", show(event))
        })
    }
}

fn begins_a_wait(seen: &Seen) -> bool {
    matches!(&seen.what, What::Event { event }
        if event.event_type == "EXECUTION_SUSPENDED" && !is_copy(event))
}

/// A denial may be journaled. Nothing else may happen.
fn change_in(seen: &Seen) -> Option<String> {
    match &seen.what {
        What::Event { event } if event.event_type != "EXECUTION_DENIED" => {
            Some(format!("{} was written to {}", show(&event.event_type), show(&seen.execution)))
        }
        What::Effect { tool_id, .. } => {
            Some(format!("{} ran {}", show(&seen.execution), show(tool_id)))
        }
        _ => None,
    }
}
