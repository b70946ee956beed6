//! Nested budgets: tenant, workflow, execution (ADR 0024, K12.3 and A5).

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Runtime;
use super::log::Log;
use crate::MAX_SAFE_INTEGER;
use crate::store::StoreError;

/// A cost, or a limit. An absent dimension costs nothing, or has no limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default)]
pub struct Amounts {
    /// Model tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens: Option<i64>,
    /// Money, in a whole unit of the application's choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<i64>,
    /// Milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<i64>,
}

impl Amounts {
    pub(super) fn of(payload: &Value) -> Self {
        let member = |key| payload.get(key).and_then(Value::as_i64).map(|amount| amount.max(0));
        Self { tokens: member("tokens"), cost_usd: member("costUsd"), ms: member("ms") }
    }

    /// Saturates, so that a huge amount cannot wrap round into room.
    pub(super) fn add(&mut self, cost: &Self) {
        let totals = [&mut self.tokens, &mut self.cost_usd, &mut self.ms];
        for (total, amount) in totals.into_iter().zip(cost.dimensions()) {
            if let Some(amount) = amount {
                *total = Some(total.unwrap_or(0).saturating_add(amount).min(MAX_SAFE_INTEGER));
            }
        }
    }

    fn reaches(&self, limit: &Self) -> bool {
        let mut pairs = self.dimensions().into_iter().zip(limit.dimensions());
        pairs.any(|(spent, limit)| limit.is_some_and(|limit| spent.unwrap_or(0) >= limit))
    }

    fn dimensions(&self) -> [Option<i64>; 3] {
        [self.tokens, self.cost_usd, self.ms]
    }
}

/// The limit of each level. A level is spent once any dimension reaches its limit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default)]
pub struct Budgets {
    /// For each tenant: a partition, or without tenant stores all that one tenant's principals began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<Amounts>,
    /// For each workflow id of a tenant. A migrated execution spends for its first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Amounts>,
    /// For each execution, with its predecessors.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution: Option<Amounts>,
    /// How stale the two broad levels may be. Each refresh reads the tail of every log in the
    /// partition, so 0 is exact and slow.
    pub lag_ms: i64,
}

impl Runtime {
    /// The broadest level that has no room left.
    pub(super) fn spent_level(&self, log: &Log<'_>) -> Result<Option<&'static str>, StoreError> {
        let limits = &self.options.budgets;
        let (tenant, workflow) = match (limits.tenant, limits.workflow) {
            (None, None) => Default::default(),
            _ => self.broad_spending(log.key)?,
        };
        let levels = [
            ("tenant", tenant, limits.tenant),
            ("workflow", workflow, limits.workflow),
            ("execution", log.state.spent, limits.execution),
        ];
        let mut spent = levels
            .into_iter()
            .filter(|(_, spent, limit)| limit.is_some_and(|limit| spent.reaches(&limit)));
        Ok(spent.next().map(|(level, ..)| level))
    }
}
