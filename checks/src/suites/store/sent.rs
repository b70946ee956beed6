//! An event that the model shares with the request that carried it.

use std::ops::Deref;
use std::sync::Arc;

use super::Event;

#[derive(Clone)]
pub(super) enum Sent {
    Alone(Arc<Event>),
    /// A store is lent a batch as a slice, so its events stay side by side.
    InBatch(Arc<[Event]>, usize),
}

impl Sent {
    pub fn batch(events: &Arc<[Event]>) -> impl Iterator<Item = Self> {
        (0..events.len()).map(|place| Self::InBatch(Arc::clone(events), place))
    }
}

impl Deref for Sent {
    type Target = Event;

    fn deref(&self) -> &Event {
        match self {
            Self::Alone(event) => event,
            Self::InBatch(events, place) => &events[*place],
        }
    }
}
