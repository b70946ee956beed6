//! Polling a subscription until everything that is due has arrived.

use std::time::{Duration, Instant};

use super::Runner;
use super::expect::{brief, shown_answer};
use crate::suites::store::Requirement::{self, SubscribeComplete, SubscribeIsolated};
use crate::suites::store::model::{Subscription, is_as_sent};
use crate::suites::store::{Clue, Event, Finding, Reply, Request, Requirements, Stop};

/// How long a subscriber may wait for an event, as the protocol states it.
const DELIVERY_PATIENCE: Duration = Duration::from_secs(5);
/// Once an event is proven lost, no further one is given up on sooner than this.
const HURRIED_DELIVERY: Duration = Duration::from_millis(10);
/// One poll's wait stays well inside any timeout for its reply.
const MAX_WAIT: Duration = Duration::from_millis(100);
/// A subject that counts polls rather than time gets these without a pause.
const QUICK_POLLS: u32 = 20;

impl Runner<'_, '_, '_> {
    pub(super) fn poll(&mut self, name: &str) -> Result<bool, Stop> {
        let Some(mut subscription) = self.model.subscriptions.remove(name) else {
            return Ok(false);
        };
        let (mut waiting_since, mut idle_polls) = (None, 0);
        loop {
            let (at_least, patience) = (
                subscription.due.iter().filter(|(_, must)| *must).count(),
                self.delivery_patience(),
            );
            let wait_ms =
                if at_least == 0 { 0 } else { MAX_WAIT.min(patience / 4).as_millis() as u64 };
            let request = Request::Poll { subscription: name.to_owned(), at_least, wait_ms };
            let events = match self.ask(request, &subscription.tenant, waiting_since.is_some())?.1 {
                Ok(Reply::Events { events }) => events,
                answer => {
                    return Err(self
                        .wrong_delivery(
                            &subscription,
                            SubscribeComplete,
                            false,
                            shown_answer(&answer),
                        )
                        .into());
                }
            };
            self.deliver(&mut subscription, &events)?;
            let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
            if !events.is_empty() {
                self.trial.waited(waited);
                (waiting_since, idle_polls) = (Some(Instant::now()), 0);
            }
            if subscription.due.iter().all(|(_, must)| !must) {
                self.model.subscriptions.insert(name.to_owned(), subscription);
                return Ok(true);
            }
            idle_polls += 1;
            if idle_polls > QUICK_POLLS && waited > patience {
                return Err(Finding {
                    timed: true,
                    ..self.wrong_delivery(
                        &subscription,
                        SubscribeComplete,
                        false,
                        "nothing more".into(),
                    )
                }
                .into());
            } else if idle_polls > QUICK_POLLS {
                std::thread::sleep((waited / 4).min(MAX_WAIT));
            }
        }
    }

    fn delivery_patience(&self) -> Duration {
        let full = self.trial.timeout().unwrap_or(Duration::MAX).min(DELIVERY_PATIENCE);
        self.trial.patience(full, HURRIED_DELIVERY)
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
        let due = brief(
            subscription.due.iter().filter(|(_, must)| *must).map(|(event, _)| event.as_ref()),
        );
        Finding {
            clue: Some(Box::new(clue)),
            ..Finding::new(requirement, self.trial.step, due, got)
        }
    }
}
