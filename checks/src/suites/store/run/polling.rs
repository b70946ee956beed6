//! Polling a subscription until everything that is due has arrived.

use super::Runner;
use super::expect::{brief, shown_answer};
use crate::shared::delivery::Delivery;
use crate::suites::store::Requirement::{self, SubscribeComplete, SubscribeIsolated};
use crate::suites::store::model::{Subscription, is_as_sent};
use crate::suites::store::{Clue, Event, Finding, Reply, Request, Requirements, Stop};

impl Runner<'_, '_, '_> {
    pub(super) fn poll(&mut self, name: &str) -> Result<bool, Stop> {
        let Some(mut subscription) = self.model.subscriptions.remove(name) else {
            return Ok(false);
        };
        let (mut delivery, mut is_repeat) = (Delivery::default(), false);
        loop {
            let at_least = subscription.due.iter().filter(|(_, must)| *must).count();
            let longest = Delivery::longest_poll(self.trial).as_millis() as u64;
            let wait_ms = if at_least == 0 { 0 } else { longest };
            let request = Request::Poll { subscription: name.to_owned(), at_least, wait_ms };
            let lacks = |runner: &Self, subscription: &Subscription, got| {
                runner.wrong_delivery(subscription, SubscribeComplete, false, got)
            };
            let events = match self.ask(request, &subscription.tenant, is_repeat)?.1 {
                Ok(Reply::Events { events }) => events,
                answer => return Err(lacks(self, &subscription, shown_answer(&answer)).into()),
            };
            self.deliver(&mut subscription, &events)?;
            // The first answer also waits for the requests that were sent ahead of it.
            if !std::mem::replace(&mut is_repeat, true) {
                delivery = Delivery::default();
            }
            if !events.is_empty() {
                delivery.came(self.trial);
            }
            if subscription.due.iter().all(|(_, must)| !must) {
                self.model.subscriptions.insert(name.to_owned(), subscription);
                return Ok(true);
            }
            if !delivery.may_still_come(self.trial) {
                let lost = lacks(self, &subscription, "nothing more".into());
                return Err(Finding { timed: true, ..lost }.into());
            }
        }
    }

    /// Each event must be the next that is due, but for those that need not come at all.
    fn deliver(
        &mut self,
        subscription: &mut Subscription,
        events: &[Event],
    ) -> Result<(), Finding> {
        for event in events {
            let reachable = subscription
                .due
                .iter()
                .position(|(_, must)| *must)
                .map_or(usize::MAX, |first| first + 1);
            let Some(place) =
                subscription.due.iter().take(reachable).position(|(due, _)| is_as_sent(due, event))
            else {
                let requirement = if self.model.is_foreign(&subscription.tenant, event) {
                    SubscribeIsolated
                } else {
                    SubscribeComplete
                };
                let surplus = !subscription.due.iter().any(|(due, _)| is_as_sent(due, event));
                return Err(self.wrong_delivery(
                    subscription,
                    requirement,
                    surplus,
                    brief([event].into_iter()),
                ));
            };
            subscription.due.drain(..=place);
        }
        // A leak of an earlier append would have come before these.
        if !events.is_empty() {
            let others_wrote =
                self.model.others_wrote_since(&subscription.tenant, subscription.since);
            self.trial.witness(
                Requirements::from(SubscribeComplete).with(SubscribeIsolated, others_wrote),
            );
            subscription.since = self.model.now();
        }
        Ok(())
    }

    fn wrong_delivery(
        &self,
        subscription: &Subscription,
        requirement: Requirement,
        surplus: bool,
        got: String,
    ) -> Finding {
        let clue = Clue {
            tenant: subscription.tenant.clone(),
            execution: Some(subscription.execution.clone()),
            surplus,
        };
        let due =
            brief(subscription.due.iter().filter(|(_, must)| *must).map(|(event, _)| &**event));
        Finding {
            clue: Some(Box::new(clue)),
            ..Finding::new(requirement, self.trial.step, due, got)
        }
    }
}
