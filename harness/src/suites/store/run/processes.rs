//! The steps that need processes: kills and races.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tenter_engine::Error;

use super::Runner;
use super::expect::{difference, shown_answer};
use crate::suites::store::Requirement::{Durable, OneWinner};
use crate::suites::store::step::Content;
use crate::suites::store::{Event, Finding, Reply, Request, Step, Stop};

/// A server goes on with a commit after its client is killed. The protocol allows it this long.
const TIME_TO_LAND: Duration = Duration::from_millis(250);

/// How many appends each racer is sent before all are waited for.
const BURST: u64 = 3;

impl Runner<'_, '_> {
    pub(super) fn kill(
        &mut self,
        during: Option<&Step>,
        after_microseconds: u64,
    ) -> Result<bool, Stop> {
        self.settle()?;
        let write = during.and_then(|step| self.model.request_for(step));
        write.iter().for_each(|request| self.trial.send(request.clone()));
        let answer = self.trial.kill(Duration::from_micros(after_microseconds))?;
        self.pagings.clear();
        match (&write, answer) {
            (Some(write), Some(answer)) => drop(self.conclude(
                self.trial.step,
                write,
                &self.model.expect(write),
                answer,
                true,
            )?),
            (Some(write), None) => self.resolve_interrupted(write)?,
            (None, _) => {}
        }
        self.model.restart();
        Ok(true)
    }

    /// A write without an answer may be whole or absent. A read says which.
    fn resolve_interrupted(&mut self, write: &Request) -> Result<(), Stop> {
        let mut is_whole = self.has_landed(write)?;
        if !is_whole {
            std::thread::sleep(TIME_TO_LAND);
            is_whole = self.has_landed(write)?;
        }
        if is_whole {
            self.model.apply(write);
        }
        self.trial.witness(Durable.into());
        Ok(())
    }

    fn has_landed(&mut self, write: &Request) -> Result<bool, Stop> {
        let Some((tenant, Some(execution))) = write.place() else { return Ok(false) };
        let before = self.model.log(tenant, execution).events.clone();
        let after = [before.clone(), self.model.added_by(write)].concat();
        let read =
            Request::Read { tenant: tenant.to_owned(), execution: execution.to_owned(), from: 0 };
        let may_refuse = self.model.may_refuse(&read);
        let got = match self.trial.call(read)? {
            Ok(Reply::Events { events }) => {
                match (difference(&before, &events), difference(&after, &events)) {
                    (Some((_, got)), Some(_)) => got,
                    (_, from_whole) => return Ok(from_whole.is_none()),
                }
            }
            Err(Error::Refused(_)) if may_refuse => return Err(Stop::Refused),
            answer => shown_answer(&answer),
        };
        let expected =
            format!("{} events, or {} with the interrupted write", before.len(), after.len());
        Err(Finding::new(Durable, self.trial.step, expected, got).into())
    }

    /// The processes set out together on each burst, so one that a busy machine holds back never
    /// stays behind. Within a burst a conflict is quicker than a write, and they meet again.
    pub(super) fn race(
        &mut self,
        tenant: &str,
        execution: &str,
        processes: usize,
        rounds: u64,
    ) -> Result<bool, Stop> {
        self.settle()?;
        let (step, first) = (self.trial.step, self.model.log(tenant, execution).next());
        let event = |racer: usize, sequence| -> Arc<Event> {
            Content::of(json!([step, racer])).at(execution, sequence).into()
        };
        let append = |racer, sequence| Request::Append {
            tenant: tenant.to_owned(),
            execution: execution.to_owned(),
            event: event(racer, sequence),
        };
        if self.model.may_refuse(&append(0, first)) {
            return Ok(false);
        }
        let mut racers =
            (0..processes).map(|_| self.trial.attach()).collect::<Result<Vec<_>, _>>()?;
        self.trial.record(step).requests += rounds * processes as u64;
        for sequence in first..first + rounds {
            if (sequence - first).is_multiple_of(BURST) {
                let burst = sequence..(sequence + BURST).min(first + rounds);
                for (racer, link) in racers.iter_mut().enumerate() {
                    burst.clone().for_each(|sequence| link.send(&append(racer, sequence)));
                }
                racers.iter_mut().for_each(|link| link.flush());
            }
            let mut winners = Vec::new();
            for (racer, link) in racers.iter_mut().enumerate() {
                let received = link.receive(&append(racer, sequence), self.trial.timeout());
                match self.trial.accept(step, received)? {
                    Ok(_) => winners.push(event(racer, sequence)),
                    Err(Error::Conflict(_)) => {}
                    answer => {
                        return Err(Finding::new(
                            OneWinner,
                            step,
                            "ok or conflict",
                            shown_answer(&answer),
                        )
                        .into());
                    }
                }
            }
            if winners.len() != 1 {
                return Err(Finding::new(
                    OneWinner,
                    step,
                    format!("one winner at #{sequence}"),
                    winners.len().to_string(),
                )
                .into());
            }
            self.model.add(tenant, execution, &winners, false);
        }
        self.model.confirm_later(tenant, execution, OneWinner.into());
        Ok(true)
    }
}
