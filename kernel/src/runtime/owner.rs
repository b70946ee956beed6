//! Lifecycle authorization against the recorded owner (ADR 0111, D5 and rounds 2 and 3).

use serde_json::{Value, json};

use super::flow::kind;
use super::rehydrate::Recorded;
use super::{Caller, Error, Runtime, SHARED_PARTITION};
use crate::authority::{AccessRequest, Action};
use crate::store::Key;
use crate::{Event, Identity};

/// Bounds the walk, and with it any cycle in a damaged store.
const MAX_HOPS: usize = 8;
/// Anybody can be denied, so a log must not grow with each denial.
const MAX_DENIALS: usize = 100;

/// What one readable, restorable start says.
#[derive(Default)]
struct Link {
    workflow_id: String,
    owner: Option<Identity>,
    parent: Option<String>,
}

/// The parent that a start recorded. A fork has its source's, which is none of its own.
pub(super) fn recorded_parent(first: &Event) -> Option<&str> {
    first
        .payload
        .get("parent")
        .and_then(Value::as_str)
        .filter(|_| !first.metadata.contains_key("forkedFrom"))
}

impl Runtime {
    /// Finds the caller's partition and authorizes the action, before anything is revealed.
    pub(super) fn admit<'a>(
        &self,
        action: Action,
        execution: &'a str,
        workflow_id: &str,
        caller: Caller<'a>,
    ) -> Result<Key<'a>, Error> {
        let tenant = caller.principal.and_then(|principal| principal.identity.tenant.as_deref());
        let key = match tenant.filter(|_| self.options.tenant_stores) {
            Some(SHARED_PARTITION) => return Err(Error::Refused("this tenant's name is reserved")),
            tenant => Key { tenant: tenant.unwrap_or(SHARED_PARTITION), execution },
        };
        if caller.holds(self.system_grant()) {
            return Ok(key);
        }
        let allowed = match (caller.principal, &self.options.access) {
            (None, _) => !self.options.require_principal,
            (_, None) => true,
            (principal, Some(policy)) => {
                let link = (action != Action::Start).then(|| self.link(key)).flatten();
                let link = link.unwrap_or_else(|| Link {
                    workflow_id: workflow_id.to_owned(),
                    ..Link::default()
                });
                policy.allows(&AccessRequest {
                    action,
                    execution_id: execution,
                    workflow_id: &link.workflow_id,
                    principal,
                    owner: link.owner.as_ref(),
                    parent_owner: self.nearest_owner(key.tenant, link.parent).as_ref(),
                })
            }
        };
        if allowed {
            return Ok(key);
        }
        self.journal_denial(key, action);
        Err(Error::Denied)
    }

    fn nearest_owner(&self, tenant: &str, mut parent: Option<String>) -> Option<Identity> {
        for _ in 0..MAX_HOPS {
            let link = self.link(Key { tenant, execution: &parent? })?;
            if link.owner.is_some() {
                return link.owner;
            }
            parent = link.parent;
        }
        None
    }

    /// `None` if the start is missing, unreadable, shredded or unrestorable: an unknown owner.
    fn link(&self, key: Key<'_>) -> Option<Link> {
        let log = self.find(key).ok()??;
        let owner = match self.rehydrate(&log) {
            Recorded::Principal(principal) => principal.map(|principal| principal.identity),
            Recorded::Legacy => None,
            Recorded::Lost(_) => return None,
        };
        let parent = recorded_parent(&log.first).map(str::to_owned);
        Some(Link {
            workflow_id: log.first.workflow_id,
            owner: owner.filter(Identity::can_own),
            parent,
        })
    }

    /// The denial stands whether or not it can be written, and an error here would tell the
    /// caller that the execution exists. The caller is not named, since the log is permanent.
    fn journal_denial(&self, key: Key<'_>, action: Action) {
        if matches!(action, Action::Resume | Action::Cancel)
            && let Ok(mut log) = self.open(key)
            && log.count(kind::DENIED) < MAX_DENIALS
        {
            log.write([(kind::DENIED, json!({ "op": action }))]).ok();
        }
    }
}
