//! Deletes what a run has made, children first, and counts what is left.

use super::Runner;
use crate::suites::service::Stop;
use crate::suites::service::model::{AnswerKind, Effect, History, Origin};
use crate::suites::service::plan::deletion::{self, Deletion};
use crate::suites::service::safety::OldData;

/// An operation whose records could never be deleted is given up after this many.
const MAX_FAILED_DELETES: u32 = 3;
const MAX_TRIES: usize = 4;

/// How the records of one operation went away.
#[derive(Clone, Default)]
pub(super) struct Cleanup {
    /// The operation and the key that last worked.
    way: Option<(usize, String)>,
    failures: u32,
}

impl Runner<'_, '_> {
    /// Whatever the ending, the records go first.
    pub fn and_clean_up<T>(
        &mut self,
        history: &mut History,
        ending: Result<T, Stop>,
    ) -> Result<T, Stop> {
        let cleaned = self.clean_up(history, 0);
        ending.and_then(|result| cleaned.map(|()| result))
    }

    /// Deletes what the steps from this place on have made.
    pub fn clean_up(&mut self, history: &mut History, from: usize) -> Result<(), Stop> {
        if self.old_data() == OldData::None {
            return Ok(());
        }
        let made =
            (from..history.exchanges.len()).rev().filter(|one| deletion::has_made(history, *one));
        let made: Vec<_> = made.filter(|place| !history.cleaned.contains(place)).collect();
        history.cleaned.extend(&made);
        self.is_cleaning_up = true;
        let mut ending = Ok(());
        for place in &made {
            match ending.is_ok().then(|| self.delete(history, *place)) {
                Some(Ok(true)) => drop(history.deleted.insert(*place)),
                Some(Err(stop)) => ending = Err(stop),
                _ => {}
            }
        }
        self.is_cleaning_up = false;
        for place in made {
            let is_gone = deletion::with_parents(history, place)
                .iter()
                .any(|one| history.deleted.contains(one));
            let line = history.script.line(place).filter(|_| !is_gone);
            if let Some(line) = line.filter(|_| deletion::is_a_record(history, place)) {
                self.trial.leave_behind(&history.endpoint(line.operation).name);
            }
        }
        ending
    }

    fn delete(&mut self, history: &mut History, place: usize) -> Result<bool, Stop> {
        let Some(maker) = history.script.line(place).map(|line| line.operation) else {
            return Ok(false);
        };
        if was_deleted(history, place) {
            return Ok(true);
        }
        let Cleanup { way, failures } = self.memory().cleanups.entry(maker).or_default().clone();
        let mut ways = deletion::ways(history, place);
        let is_known = |one: &Deletion| way == Some((one.call.operation, one.key.clone()));
        ways.sort_by_key(|one| !is_known(one));
        // A record beneath another may still go with that one. One at the top is always tried.
        let has_a_parent = deletion::with_parents(history, place).len() > 1;
        let is_hopeless = way.is_none() && failures >= MAX_FAILED_DELETES && has_a_parent;
        let (mut tries, mut is_absent) = (if is_hopeless { MAX_TRIES } else { 0 }, false);
        for deletion in ways {
            if tries == MAX_TRIES {
                break;
            }
            let (was_known, operation) = (is_known(&deletion), deletion.call.operation);
            match self.send_extra(history, Some(deletion.call))?.map(|exchange| exchange.kind()) {
                Some(AnswerKind::Success) => {
                    let way = Some((operation, deletion.key));
                    self.memory().cleanups.insert(maker, Cleanup { way, failures: 0 });
                    return Ok(true);
                }
                Some(kind) => {
                    is_absent |= was_known && kind == AnswerKind::NotFound;
                    tries += 1;
                }
                None => {}
            }
        }
        self.memory().cleanups.entry(maker).or_default().failures += 1;
        // What was made in a race may stand in another tenant, where its maker cannot find it.
        Ok(is_absent && !history.raced.contains(&place))
    }
}

/// Whether the last write that worked on the record was its owner's delete.
fn was_deleted(history: &History, place: usize) -> bool {
    let Some(made) = history.exchange(place) else { return false };
    let later = history.sent().rev().take_while(|(step, ..)| *step > place);
    let mut writes = later.filter(|(_, line, one)| {
        one.answer.is_ok() && !line.reads && line.party == made.call.party
    });
    let last = writes.find(|(.., one)| {
        one.call.sent.iter().any(|sent| match sent.origin {
            Origin::Reply { step, .. } => step == place,
            _ => history.has_introduced(place, &sent.value),
        })
    });
    last.is_some_and(|(step, line, _)| {
        let (endpoint, own) =
            (history.endpoint(line.operation), deletion::with_parents(history, place));
        // A delete beneath another record only takes this one out of that.
        let is_beneath_its_own = deletion::with_parents(history, step)
            .iter()
            .all(|one| *one == step || own.contains(one));
        endpoint.effect == Effect::Delete
            && is_beneath_its_own
            && endpoint.route.as_ref().is_some_and(|route| route.method == "DELETE")
            && endpoint.is_about(&history.endpoint(made.call.operation).noun)
    })
}
