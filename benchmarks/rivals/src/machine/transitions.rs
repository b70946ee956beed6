//! Strategies for the next transition.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use serde_json::Value;

use super::model::{Action, Model, Transition};
use super::names::STREAMS;

/// The bystander gets a fifth of the transitions.
const STREAM_SHARES: [usize; 5] = [0, 1, 0, 1, 2];
const BACK: std::ops::Range<usize> = 0..4;
/// The protocol's largest integer.
const MAX_INTEGER: i64 = (1 << 53) - 1;

/// All that decides which transitions are offered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Offer {
    has_events: [bool; STREAMS],
    can_truncate: [bool; STREAMS],
    with_looks: bool,
}

thread_local! {
    // Building a strategy costs more than drawing from it, so each is built once.
    static BUILT: RefCell<BTreeMap<Offer, BoxedStrategy<Transition>>> = RefCell::default();
    static PAYLOAD: BoxedStrategy<Rc<Value>> = payload().prop_map(Rc::new).boxed();
}

pub fn from(model: &Model, with_looks: bool) -> BoxedStrategy<Transition> {
    let offer = Offer {
        has_events: model.logs.each_ref().map(|log| !log.entries.is_empty()),
        can_truncate: model.logs.each_ref().map(|log| log.can_truncate()),
        with_looks,
    };
    BUILT.with_borrow_mut(|built| built.entry(offer).or_insert_with(|| build(offer)).clone())
}

fn build(offer: Offer) -> BoxedStrategy<Transition> {
    let (all, looks) = ([true; STREAMS], [offer.with_looks; STREAMS]);
    let payload = || PAYLOAD.with(Clone::clone);
    let batch = (payload(), prop_oneof![49 => 1..=4_usize, 1 => 1..=300_usize]);
    let options = [
        (8, on(looks, Just(Action::Read))),
        (6, on(all, payload().prop_map(|payload| Action::Append { payload }))),
        (5, on(looks, Just(Action::LoadSnapshot))),
        (3, on(all, batch.prop_map(|(payload, count)| Action::AppendBatch { payload, count }))),
        (3, on(looks, Just(Action::List))),
        (2, on(offer.has_events, BACK.prop_map(|back| Action::SaveSnapshot { back }))),
        (2, on(offer.can_truncate, BACK.prop_map(|back| Action::Truncate { back }))),
        (2, on(all, Just(Action::Delete))),
        (1, on(all, BACK.prop_map(|back| Action::ReadTail { back }))),
        (1, on(offer.has_events, BACK.prop_map(|back| Action::AppendTaken { back }))),
    ];
    let offered = options.into_iter().filter_map(|(weight, option)| Some((weight, option?)));
    Union::new_weighted(offered.collect()).boxed()
}

/// The action on one of the eligible streams, if there is any.
fn on(
    eligible: [bool; STREAMS],
    action: impl Strategy<Value = Action> + 'static,
) -> Option<BoxedStrategy<Transition>> {
    let streams: Vec<_> = STREAM_SHARES.into_iter().filter(|stream| eligible[*stream]).collect();
    let transition = |(stream, action)| Transition { stream, action };
    (!streams.is_empty()).then(|| (select(streams), action).prop_map(transition).boxed())
}

/// Mostly cheap, as Tenter's are, and now and then any JSON.
fn payload() -> impl Strategy<Value = Value> {
    prop_oneof![9 => any::<u16>().prop_map(|mark| format!("m{mark}").into()), 1 => json()]
}

fn json() -> impl Strategy<Value = Value> {
    let text = || vec(any::<char>(), 0..8).prop_map(String::from_iter);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        (-MAX_INTEGER..=MAX_INTEGER).prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 8, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(text(), inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}
