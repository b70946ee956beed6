//! Sends the steps of a case, or of a variation on it, to the subject.

use std::time::Instant;

use serde_json::Value;
use tenter_engine::Trial;
use tenter_engine::report::Mark;

use super::cast::Cast;
use super::play::{Exchange, Play, Taken, Variation};
use super::script::{Line, Script};
use super::witnesses::Witnesses;
use crate::suites::service::messages::{Answer, Forgery, Invocation, Reply, Request, Response};
use crate::suites::service::terms::Terms;
use crate::suites::service::{Capability, Finding, ServiceSuite, Stop, yields};

pub(super) struct Stage<'a, 't> {
    pub trial: &'a mut Trial<'t, ServiceSuite>,
    pub script: &'a Script<'a>,
    pub terms: &'a Terms,
}

/// A step that is ready to be sent.
struct Cue<'a> {
    place: usize,
    line: &'a Line<'a>,
    invocation: Invocation,
    taken: Vec<Taken>,
}

impl<'a> Stage<'a, '_> {
    /// The case as it is written. It ends at a reply that gives a marker away, with that leak.
    pub fn first_play(&mut self) -> Result<(Play, Option<Finding>), Stop> {
        let whole = Variation::of(vec![true; self.script.lines.len()]);
        let mut play = Play::new(Cast::new(self.script, self.terms, self.forgets()));
        let earlier =
            std::mem::replace(&mut self.trial.memory().last_markers, play.cast.markers.clone());
        let mut witnesses = Witnesses::new(self.script, earlier);
        while play.exchanges.len() < whole.sent.len() {
            let first = play.exchanges.len();
            let cues = self.next_cues(&mut play, &whole);
            self.trial.step = play.exchanges.len() - 1;
            for place in first..play.exchanges.len() {
                let is_sent = cues.iter().any(|cue| cue.place == place);
                let record = self.trial.record(place);
                (record.skipped, record.requests) = (!is_sent, is_sent.into());
            }
            self.perform(&mut play, cues)?;
            for place in (first..play.exchanges.len()).filter(|one| play.exchange(*one).is_none()) {
                let record = self.trial.record(place);
                (record.skipped, record.requests) = (true, 0);
            }
            if let Some(leak) = witnesses.observe(self, &play, first) {
                return Ok((play, Some(leak)));
            }
        }
        witnesses.keep_markers(self, &play);
        Ok((play, None))
    }

    /// Some of the steps, from an empty space or with new names.
    pub fn replay(&mut self, variation: &Variation) -> Result<Play, Stop> {
        self.trial.reopen()?;
        let mut play = Play::new(Cast::new(self.script, self.terms, self.forgets()));
        while play.exchanges.len() < variation.sent.len() {
            let first = play.exchanges.len();
            let cues = self.next_cues(&mut play, variation);
            if play.exchanges.len() == variation.sent.len() {
                self.trial.pause(variation.pause)?;
            }
            // Leaving out another's read must not change when the caller's own writes are settled.
            if self.script.line(first).is_some_and(|line| line.operation.reads) {
                self.settle(&mut play)?;
            }
            self.perform(&mut play, cues)?;
        }
        let last = variation.sent.len().saturating_sub(1);
        if let Some(args) = play.exchange(last).map(|last| last.invocation.args.clone()) {
            for _ in 0..variation.repeats {
                let answer = self.ask(&mut play, last, args.clone())?;
                play.repeats.extend(answer);
            }
        }
        Ok(play)
    }

    /// Calls a step's operation once more, with these arguments.
    pub fn ask(
        &mut self,
        play: &mut Play,
        place: usize,
        args: Value,
    ) -> Result<Option<Answer>, Stop> {
        let Some(cue) = self.cue(play, place, (args, Vec::new())) else { return Ok(None) };
        Ok(self.send(play, &[cue])?.pop().flatten().map(|response| response.answer))
    }

    /// A read that is no step of the case.
    pub fn ask_aside(&mut self, invocation: Invocation) -> Result<Option<Answer>, Stop> {
        let response = self.exchange(vec![invocation])?.pop().flatten();
        Ok(response.map(|response| response.answer))
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.trial.capabilities().has(capability)
    }

    /// Whether `open` empties the space.
    pub fn forgets(&mut self) -> bool {
        self.has(Capability::Reset) && !self.trial.memory().keeps_data
    }

    /// The next step, and those that start with it. They get their places in the play.
    fn next_cues(&self, play: &mut Play, variation: &Variation) -> Vec<Cue<'a>> {
        let (first, mut cues) = (play.exchanges.len(), Vec::new());
        for place in first..variation.sent.len() {
            if place > first && !self.joins(place, &cues) {
                break;
            }
            let arguments =
                variation.sent[place].then(|| play.arguments(self.script, place, variation));
            cues.extend(arguments.flatten().and_then(|arguments| self.cue(play, place, arguments)));
            play.exchanges.push(None);
        }
        cues
    }

    /// No two calls that start together have the same tenant, and none needs another's answer.
    fn joins(&self, place: usize, cues: &[Cue<'_>]) -> bool {
        self.script.line(place).is_some_and(|line| {
            line.call.together
                && line.repeats.is_none()
                && self.has(Capability::Concurrent)
                && cues
                    .iter()
                    .all(|cue| cue.line.party != line.party && !line.sources.contains(&cue.place))
        })
    }

    fn cue(
        &self,
        play: &Play,
        place: usize,
        (args, taken): (Value, Vec<Taken>),
    ) -> Option<Cue<'a>> {
        let line = self.script.line(place)?;
        let tenant = match line.party {
            Some(party) => Some(play.cast.tenants[party].clone()?),
            None if self.has(Capability::Anonymous) => None,
            None => return None,
        };
        let forged = match &line.call.forged {
            Some(Forgery { claims, way }) => {
                let claims = play.cast.tenants[self.script.tenant(claims)?].clone()?;
                Some(Forgery { claims, way: *way })
            }
            None => None,
        };
        let invocation =
            Invocation { tenant, operation: line.operation.name.clone(), args, forged };
        Some(Cue { place, line, invocation, taken })
    }

    fn perform(&mut self, play: &mut Play, cues: Vec<Cue<'_>>) -> Result<(), Stop> {
        let responses = self.send(play, &cues)?;
        for (Cue { place, line, invocation, taken }, response) in cues.into_iter().zip(responses) {
            let Some(Response { answer, beside, yields, remark }) = response else { continue };
            remark.into_iter().for_each(|remark| self.trial.mark(Mark::Remark(remark)));
            let read = |result| yields::of(&self.terms.catalogue, line.operation, result);
            let yields = yields.or_else(|| answer.as_ref().ok().map(read)).unwrap_or_default();
            let answered_at = Instant::now();
            play.exchanges[place] =
                Some(Exchange { invocation, taken, yields, answer, beside, answered_at });
        }
        Ok(())
    }

    fn send(&mut self, play: &mut Play, cues: &[Cue<'_>]) -> Result<Vec<Option<Response>>, Stop> {
        if cues.iter().any(|cue| cue.line.operation.reads) {
            self.settle(play)?;
        }
        play.is_unsettled |= cues.iter().any(|cue| !cue.line.operation.reads);
        self.exchange(cues.iter().map(|cue| cue.invocation.clone()).collect())
    }

    /// Makes the calls at once.
    fn exchange(&mut self, calls: Vec<Invocation>) -> Result<Vec<Option<Response>>, Stop> {
        let count = calls.len();
        let requests: Vec<_> = calls.into_iter().map(Request::Call).collect();
        self.trial.send_again(match <[Request; 1]>::try_from(requests) {
            Ok([only]) => only,
            Err(requests) if requests.is_empty() => return Ok(Vec::new()),
            Err(requests) => Request::Concurrent { requests },
        });
        let mut responses = Reply::responses(self.trial.receive()?.2);
        // An error for the whole is one for each part.
        if responses.len() != count {
            responses = responses.into_iter().cycle().take(count).collect();
        }
        for response in responses.iter().flatten() {
            self.trial.halt_if_unavailable(response.answer.as_ref().err())?;
        }
        Ok(responses)
    }

    fn settle(&mut self, play: &mut Play) -> Result<(), Stop> {
        if !std::mem::take(&mut play.is_unsettled) || !self.has(Capability::Settle) {
            return Ok(());
        }
        self.trial.send_again(Request::Settle {});
        // The reads that follow are put to the test like any other, so a failure here hides nothing.
        self.trial.receive().map(drop)
    }
}
