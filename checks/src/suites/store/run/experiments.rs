//! Tells a faulty store from an adapter that only lacks something.

use std::mem::discriminant;
use std::time::Duration;

use tenter_engine::Trial;

use super::Runner;
use super::expect::{Expectation, Judged};
use crate::suites::store::step::Content;
use crate::suites::store::{Capability, Reply, Request, Snapshot, Stop, StoreSuite};

/// Together about a second, which covers the usual intervals at which an index is refreshed.
const PAUSES_MS: [u64; 4] = [20, 80, 300, 700];

const PROBE: &str = "tenter-probe";

/// Writes, sends `open`, and looks. Nothing is read beforehand, so no cache of reads can answer.
pub(in crate::suites::store) fn kept_across_open(
    trial: &mut Trial<'_, StoreSuite>,
) -> Result<Option<String>, Stop> {
    let (tenant, execution) = (trial.terms().tenant(PROBE), PROBE.to_owned());
    let place = || (tenant.clone(), execution.clone());
    let offered = trial.capabilities();
    let ask = |trial: &mut Trial<'_, StoreSuite>, needs: Option<Capability>, request| {
        if needs.is_some_and(|needs| !offered.has(needs)) {
            return Ok(None);
        }
        trial.call(request).map(|answer| answer.ok().map(Reply::bare))
    };
    let ((tenant, execution), event) = (place(), Content::of(PROBE).at(PROBE, 0).into());
    let appended = ask(trial, None, Request::Append { tenant, execution, event })?;
    let snapshot = Snapshot {
        id: PROBE.into(),
        execution_id: PROBE.into(),
        workflow_id: "wf".into(),
        sequence: 0,
        state: PROBE.into(),
        created_at: 0,
    };
    if appended.is_some() {
        let (tenant, execution) = place();
        ask(
            trial,
            Some(Capability::Snapshots),
            Request::SaveSnapshot { tenant, execution, snapshot },
        )?;
    }
    ask(trial, Some(Capability::Settle), Request::Settle {})?;
    trial.reopen()?;

    let (tenant, execution) = place();
    let read = ask(trial, None, Request::Read { tenant, execution, from: 0 })?;
    let (tenant, execution) = place();
    let loaded =
        ask(trial, Some(Capability::Snapshots), Request::LoadSnapshot { tenant, execution })?;
    let listed = ask(trial, Some(Capability::List), Request::List { tenant: place().0 })?;
    Ok([read, loaded, listed]
        .into_iter()
        .flatten()
        .find_map(|reply| what_is_kept(&reply))
        .map(String::from))
}

fn what_is_kept(reply: &Reply) -> Option<&'static str> {
    match reply {
        Reply::Events { events } if events.iter().any(|event| event.payload == PROBE) => {
            Some("an event")
        }
        Reply::Snapshot { snapshot: Some(snapshot) } if snapshot.state == PROBE => {
            Some("a snapshot")
        }
        Reply::Executions { executions, .. } if executions.iter().any(|id| id == PROBE) => {
            Some("an entry in the list of executions")
        }
        _ => None,
    }
}

impl Runner<'_, '_, '_> {
    /// Whether a wrong answer is worth asking for again: for a report, and with no later write sent.
    /// If another tenant wrote last, `settle` could only hide what that write did.
    pub(super) fn may_ask_again(&mut self, request: &Request) -> bool {
        self.trial.is_narrated()
            && self.pending.is_empty()
            && !self.trial.capabilities().has(Capability::Settle)
            && request.place().is_some_and(|(tenant, _)| self.model.wrote_last(tenant))
            && !self.trial.memory().awaited_in_vain.contains(&discriminant(request))
    }

    /// A hint, if the answer comes right by itself.
    pub(super) fn ask_again(
        &mut self,
        request: &Request,
        expectation: &Expectation,
    ) -> Option<String> {
        // A store in this process has no network or index server to wait for.
        let pauses = if self.trial.is_on_a_process() { &PAUSES_MS[..] } else { &PAUSES_MS[..2] };
        for pause in pauses {
            std::thread::sleep(Duration::from_millis(*pause));
            self.trial.send_again(request.clone());
            let answer = self.trial.receive().ok()?.2.map(Reply::bare);
            if matches!(expectation.judge(&self.model, 0, request, answer), Ok(Judged::Right)) {
                let hint = "the same request got the right answer a moment later: if the store is \
                            eventually consistent, give its adapter the capability `settle`";
                return Some(hint.into());
            }
        }
        self.trial.memory().awaited_in_vain.push(discriminant(request));
        None
    }
}
