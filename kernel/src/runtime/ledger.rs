//! The spending of the two broad levels, projected from the logs (ADR 0024, A5).

use std::collections::HashMap;
use std::sync::Mutex;

use super::flow::kind;
use super::log::Log;
use super::owner::recorded_parent;
use super::rehydrate::Recorded;
use super::{Amounts, Runtime};
use crate::lock;
use crate::store::{Key, StoreError};

/// Bounds the walk from a child to its tenant, and with it any cycle in a damaged store.
const MAX_HOPS: usize = 64;

/// One projection for each partition.
#[derive(Default)]
pub(super) struct Ledger(Mutex<HashMap<String, Projection>>);

#[derive(Default)]
struct Projection {
    refreshed_at: Option<i64>,
    next_sequence: HashMap<String, u64>,
    /// By execution.
    accounts: HashMap<String, Account>,
    tenants: HashMap<Payer, Amounts>,
    workflows: HashMap<Account, Amounts>,
}

/// Who pays, and for which workflow.
type Account = (Payer, String);

/// It is derived from the principal, and never written, since a log may have to hide that.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Payer {
    Tenant(String),
    /// Principals without a tenant, or everybody in a tenant's own partition.
    Partition,
    /// Legacy logs, and those that descend from a principal that is lost.
    Unknown,
}

impl Runtime {
    /// What an execution's tenant has spent, in all and on this workflow.
    pub(super) fn broad_spending(&self, key: Key<'_>) -> Result<(Amounts, Amounts), StoreError> {
        let (now, lag) = (self.clock.now(), self.options.budgets.lag_ms);
        let mut projections = lock(&self.ledger.0);
        let projection = projections.entry(key.tenant.to_owned()).or_default();
        if projection.refreshed_at.is_none_or(|then| now.saturating_sub(then) >= lag) {
            self.refresh(projection, key.tenant)?;
            projection.refreshed_at = Some(now);
        }
        let account = self.account(projection, key)?;
        let [tenant, workflow] =
            [projection.tenants.get(&account.0), projection.workflows.get(&account)];
        Ok((tenant.copied().unwrap_or_default(), workflow.copied().unwrap_or_default()))
    }

    fn refresh(&self, projection: &mut Projection, tenant: &str) -> Result<(), StoreError> {
        for execution in self.store.list(tenant, "", usize::MAX)? {
            let key = Key { tenant, execution: &execution };
            let next = projection.next_sequence.get(&execution).copied().unwrap_or(0);
            let events = self.store.read(key, next)?;
            let Some(last) = events.last() else { continue };
            // A fork's copied spending was already counted where it was made.
            let own = events.iter().filter(|event| !event.metadata.contains_key("forkedFrom"));
            let mut cost = Amounts::default();
            own.filter(|event| event.event_type == kind::METERED)
                .for_each(|event| cost.add(&Amounts::of(&event.payload)));
            if cost != Amounts::default() {
                let account = self.account(projection, key)?;
                projection.tenants.entry(account.0.clone()).or_default().add(&cost);
                projection.workflows.entry(account).or_default().add(&cost);
            }
            projection.next_sequence.insert(execution, last.sequence.saturating_add(1));
        }
        Ok(())
    }

    fn account(&self, projection: &mut Projection, key: Key<'_>) -> Result<Account, StoreError> {
        if let Some(account) = projection.accounts.get(key.execution) {
            return Ok(account.clone());
        }
        let Some(log) = self.find(key)? else { return Ok((Payer::Unknown, String::new())) };
        let payer =
            if self.options.tenant_stores { Payer::Partition } else { self.payer(&log, MAX_HOPS)? };
        let account = (payer, log.first.workflow_id);
        projection.accounts.insert(key.execution.to_owned(), account.clone());
        Ok(account)
    }

    /// A child has no tenant of its own, and spends for its parent's.
    fn payer(&self, log: &Log<'_>, hops_left: usize) -> Result<Payer, StoreError> {
        let Recorded::Principal(principal) = self.rehydrate(log) else { return Ok(Payer::Unknown) };
        if let Some(tenant) = principal.and_then(|principal| principal.identity.tenant) {
            return Ok(Payer::Tenant(tenant));
        }
        let Some(execution) = recorded_parent(&log.first) else { return Ok(Payer::Partition) };
        match (hops_left.checked_sub(1), self.find(Key { execution, ..log.key })?) {
            (Some(hops_left), Some(parent)) => self.payer(&parent, hops_left),
            _ => Ok(Payer::Unknown),
        }
    }
}
