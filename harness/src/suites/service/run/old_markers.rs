//! The first markers of a run, for a subject whose tenants are fixed and whose data stays.

use super::play::Exchange;
use super::witnesses::shown;
use crate::suites::service::markers::Markers;

/// More than the usual first page. The oldest are those that fill it.
const MAX_KEPT: usize = 256;

#[derive(Default)]
pub(super) struct OldMarkers {
    markers: Markers,
    /// `None` once another caller has sent it, and so may be shown it.
    owners: Vec<Option<String>>,
}

impl OldMarkers {
    pub fn keep(&mut self, text: &str, owner: &str) {
        if self.owners.len() < MAX_KEPT {
            self.markers.add(text);
            self.owners.push(Some(owner.to_owned()));
        }
    }

    /// The tenant whose marker the reply gives away to another caller.
    pub fn leaked_to(&mut self, exchange: &Exchange) -> Option<String> {
        let caller = &exchange.invocation.tenant;
        for sent in self.markers.found_in(&exchange.invocation.args) {
            self.owners[sent].take_if(|owner| Some(&*owner) != caller.as_ref());
        }
        let owners = shown(&self.markers, exchange).into_iter().map(|marker| &self.owners[marker]);
        owners.flatten().find(|owner| Some(*owner) != caller.as_ref()).cloned()
    }
}
