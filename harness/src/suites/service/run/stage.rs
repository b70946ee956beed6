//! Sends the steps of a case, or of a variation on it, to the subject.

use std::time::Instant;

use serde_json::Value;
use tenter_engine::Trial;

use super::cast::Cast;
use super::play::{Exchange, Play, Taken, Variation};
use super::script::{Line, Script};
use super::witnesses::Witnesses;
use crate::suites::service::messages::{Answer, Invocation, Reply, Request};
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
            if let Some(leak) = witnesses.observe(self, &play, first) {
                return Ok((play, Some(leak)));
            }
        }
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
        if let Some(args) = play.exchange(last).map(|last| last.args.clone()) {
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
        Ok(self.send(play, &[cue])?.pop().map(|(answer, _)| answer))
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
        let invocation = Invocation { tenant, operation: line.operation.name.clone(), args };
        Some(Cue { place, line, invocation, taken })
    }

    fn perform(&mut self, play: &mut Play, cues: Vec<Cue<'_>>) -> Result<(), Stop> {
        let answers = self.send(play, &cues)?;
        for (Cue { place, line, invocation, taken }, (answer, beside)) in
            cues.into_iter().zip(answers)
        {
            let yields = answer
                .as_ref()
                .map(|result| yields::of(&self.terms.catalogue, line.operation, result));
            play.exchanges[place] = Some(Exchange {
                args: invocation.args,
                taken,
                yields: yields.unwrap_or_default(),
                answer,
                beside,
                answered_at: Instant::now(),
            });
        }
        Ok(())
    }

    fn send(&mut self, play: &mut Play, cues: &[Cue<'_>]) -> Result<Vec<(Answer, Value)>, Stop> {
        if cues.iter().any(|cue| cue.line.operation.reads) {
            self.settle(play)?;
        }
        play.is_unsettled |= cues.iter().any(|cue| !cue.line.operation.reads);
        let call = |cue: &Cue<'_>| Request::Call(cue.invocation.clone());
        self.trial.send_again(match cues {
            [] => return Ok(Vec::new()),
            [only] => call(only),
            _ => Request::Concurrent { requests: cues.iter().map(call).collect() },
        });
        let answers = Reply::answers(self.trial.receive()?.2);
        // An error for the whole is one for each part.
        let answers: Vec<_> = match answers.len() == cues.len() {
            true => answers,
            false => answers.into_iter().cycle().take(cues.len()).collect(),
        };
        for (answer, _) in &answers {
            self.trial.halt_if_unavailable(answer.as_ref().err())?;
        }
        Ok(answers)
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
