//! Delivery of appends within one process.

use std::collections::HashMap;
use std::mem;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::{Key, SubscriptionId};
use crate::{Event, lock};

/// The mailboxes of a store that has no notifications of its own.
#[derive(Debug, Default)]
pub struct Subscribers {
    next_id: AtomicU64,
    mailboxes: Mutex<HashMap<SubscriptionId, Mailbox>>,
}

#[derive(Debug)]
struct Mailbox {
    tenant: String,
    execution: String,
    events: Vec<Event>,
}

impl Subscribers {
    /// Opens a mailbox.
    pub fn add(&self, key: Key<'_>) -> SubscriptionId {
        let id = SubscriptionId(self.next_id.fetch_add(1, Ordering::Relaxed));
        let mailbox = Mailbox {
            tenant: key.tenant.into(),
            execution: key.execution.into(),
            events: Vec::new(),
        };
        lock(&self.mailboxes).insert(id, mailbox);
        id
    }

    /// Hands stored events to every mailbox of exactly that tenant and execution.
    pub fn publish(&self, key: Key<'_>, events: &[Event]) {
        for mailbox in lock(&self.mailboxes).values_mut() {
            if mailbox.tenant == key.tenant && mailbox.execution == key.execution {
                mailbox.events.extend_from_slice(events);
            }
        }
    }

    /// Empties a mailbox.
    pub fn take(&self, id: SubscriptionId) -> Vec<Event> {
        lock(&self.mailboxes)
            .get_mut(&id)
            .map(|mailbox| mem::take(&mut mailbox.events))
            .unwrap_or_default()
    }

    /// Closes a mailbox.
    pub fn remove(&self, id: SubscriptionId) {
        lock(&self.mailboxes).remove(&id);
    }
}
