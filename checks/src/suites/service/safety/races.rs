//! The writes for which no read can show that a race would spare old records.

use super::{OldData, is_an_identity};
use crate::suites::service::model::reply::{self, is_own_key, is_random};
use crate::suites::service::model::{Effect, Endpoint, History, Origin, Outgoing, Sent};

pub fn is_unfit_for_a_race(history: &History, call: &Outgoing, old_data: OldData) -> bool {
    let endpoint = history.endpoint(call.operation);
    if old_data != OldData::Kept || endpoint.reads() {
        return false;
    }
    let may_be_lost = endpoint.effect == Effect::Create
        && !has_a_read_of_one(history, endpoint)
        && !gives_random_ids(history, call.operation);
    may_be_lost || has_a_scoped_number(history, call)
}

/// Another tenant's read of `/orgs/acme/notes/19` is refused, even if it has a note 19 of its own.
fn has_a_scoped_number(history: &History, call: &Outgoing) -> bool {
    let endpoint = history.endpoint(call.operation);
    let is_a_number = |sent: &&Sent| {
        matches!(sent.origin, Origin::Reply { .. })
            && !history.is_unique(&sent.value)
            && !is_an_identity(history, call, sent)
    };
    let is_a_scope =
        |sent: &Sent| endpoint.has_in_its_path(sent) || is_an_identity(history, call, sent);
    let mut numbers = call.sent.iter().filter(is_a_number);
    numbers.any(|number| call.sent.iter().any(|one| one.path != number.path && is_a_scope(one)))
}

/// A number that was given in a race is deleted only after such a read.
fn has_a_read_of_one(history: &History, maker: &Endpoint) -> bool {
    let mut alike = history.catalogue().about(&maker.noun).iter().map(|one| history.endpoint(*one));
    alike.any(|one| {
        let takes_a_key = match &one.route {
            Some(route) => route.ends_in_a_parameter(),
            None => one.required().any(|field| field.is_scalar()),
        };
        one.reads() && one.is_harmless() && takes_a_key
    })
}

fn gives_random_ids(history: &History, operation: usize) -> bool {
    let noun = &history.endpoint(operation).noun;
    let made = history.sent().filter(|(_, line, _)| line.operation == operation);
    let mut leaves =
        made.filter_map(|(.., one)| one.result()).flat_map(|one| reply::leaves(one, usize::MAX));
    leaves.any(|leaf| is_own_key(leaf.key, noun) && is_random(leaf.value))
}
