//! Several processes append at the same sequences.
//!
//! Each is sent a burst of appends. Whoever falls behind meets only conflicts, which are quick, and
//! so catches up. If the winner changes within a burst, one process has passed another, and both
//! were at work on the same sequences at once. Only that counts as having raced.

use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use tenter_engine::Error;
use tenter_engine::subject::Link;

use super::Runner;
use super::expect::shown_answer;
use crate::suites::store::Requirement::OneWinner;
use crate::suites::store::sent::Sent;
use crate::suites::store::step::Content;
use crate::suites::store::{Event, Finding, Request, Stop, StoreSuite};

/// Short bursts suit a store whose loser sleeps on a lock, and long ones a busy machine.
const BURSTS: [u64; 4] = [2, 4, 3, 24];
/// After this many changes of the lead, a gap between check and write would have shown.
const ENOUGH_OVERTAKINGS: u64 = 12;
/// Racers that have not met by then are given up on, and are no witness.
const MAX_TIME: Duration = Duration::from_secs(4);
const MAX_ROUNDS: u64 = 20_000;
/// Tenter keeps off the cores for a moment, so that each racer can have one.
const HEAD_START: Duration = Duration::from_micros(400);

struct Race<'a> {
    step: usize,
    tenant: &'a str,
    execution: &'a str,
    racers: Vec<Box<dyn Link<StoreSuite>>>,
}

impl Runner<'_, '_, '_> {
    pub(super) fn race(
        &mut self,
        tenant: &str,
        execution: &str,
        processes: usize,
        rounds: u64,
    ) -> Result<bool, Stop> {
        self.catch_up()?;
        let first = self.model.log(tenant, execution).next();
        let mut race = Race { step: self.trial.step, tenant, execution, racers: Vec::new() };
        if self.model.may_refuse(&race.append(0, first)) {
            return Ok(false);
        }
        for _ in 0..processes {
            race.racers.push(self.trial.attach()?);
        }
        self.trial.record(race.step).requests += rounds * processes as u64;
        self.is_unsettled = true;
        self.note_a_write(&race.append(0, first));
        let (started, mut done, mut overtakings) = (Instant::now(), 0, 0);
        for burst in BURSTS.into_iter().cycle() {
            let may_go_on = started.elapsed() < MAX_TIME && done < MAX_ROUNDS;
            if done >= rounds && (overtakings >= ENOUGH_OVERTAKINGS || !may_go_on) {
                break;
            }
            self.trial.check_the_time()?;
            overtakings += self.burst(&mut race, first + done..first + done + burst)?;
            done += burst;
        }
        if overtakings >= ENOUGH_OVERTAKINGS {
            self.model.confirm_later(tenant, execution, OneWinner.into());
        }
        Ok(true)
    }

    /// Returns how often the lead changed.
    fn burst(&mut self, race: &mut Race<'_>, sequences: Range<u64>) -> Result<u64, Stop> {
        for racer in 0..race.racers.len() {
            for sequence in sequences.clone() {
                let request = race.append(racer, sequence);
                race.racers[racer].send(&request);
            }
        }
        race.racers.iter_mut().for_each(|link| link.flush());
        std::thread::sleep(HEAD_START);
        let mut winners = Vec::new();
        for sequence in sequences {
            let winner = self.winner(race, sequence)?;
            let event = Sent::Alone(race.event(winner, sequence));
            self.model.add(race.tenant, race.execution, &[event], false);
            winners.push(winner);
        }
        Ok(winners.windows(2).filter(|pair| pair[0] != pair[1]).count() as u64)
    }

    fn winner(&mut self, race: &mut Race<'_>, sequence: u64) -> Result<usize, Stop> {
        let mut winners = Vec::new();
        for racer in 0..race.racers.len() {
            let request = race.append(racer, sequence);
            let received = race.racers[racer].receive(&request, self.trial.timeout());
            let answer = self.trial.accept(race.step, received)?;
            match self.screened(race.step, &request, Some(race.tenant), answer)? {
                Ok(_) => winners.push(racer),
                Err(Error::Conflict(_)) => {}
                answer => return Err(race.wrong("ok or conflict", shown_answer(&answer))),
            }
        }
        match winners[..] {
            [winner] => Ok(winner),
            _ => Err(race.wrong(&format!("one winner at #{sequence}"), winners.len().to_string())),
        }
    }
}

impl Race<'_> {
    fn event(&self, racer: usize, sequence: u64) -> Arc<Event> {
        Content::of(json!([self.step, racer])).at(self.execution, sequence).into()
    }

    fn append(&self, racer: usize, sequence: u64) -> Request {
        let (tenant, execution) = (self.tenant.to_owned(), self.execution.to_owned());
        Request::Append { tenant, execution, event: self.event(racer, sequence) }
    }

    fn wrong(&self, expected: &str, got: String) -> Stop {
        Finding::new(OneWinner, self.step, expected, got).into()
    }
}
