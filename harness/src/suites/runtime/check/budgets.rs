//! Budgets. A crash between an effect and its record leaves its cost in doubt, so spending is kept
//! as two bounds: an effect is wrong only past the lower, and a trip only short of the upper.

use serde_json::Value;
use tenter_engine::text::show;
use tenter_kernel::runtime::Amounts;

use super::execution::{Address, Position};
use super::{Judged, Turn, World, wrong};
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::Requirements;

type Sum = [i64; 3];

#[derive(Clone, Copy, Default)]
pub(super) struct Spending {
    at_least: Sum,
    at_most: Sum,
    /// The world's count of restarts at its first charge.
    restarts_then: Option<u64>,
    /// Some of it came from a predecessor, or was negative or huge.
    is_awkward: bool,
}

/// One effect's cost, for the broad levels.
pub(super) struct Charge {
    address: Address,
    workflow: String,
    cost: Sum,
    /// When it became certain.
    settled_at: Option<i64>,
}

struct Level {
    name: &'static str,
    is_surely_spent: bool,
    may_be_spent: bool,
    /// Besides `budget.most-restrictive`, what it would show if it were spent.
    shows: Requirements,
}

impl Spending {
    pub fn carried_over(self) -> Self {
        Self { is_awkward: true, ..self }
    }
}

fn dimensions(amounts: &Amounts) -> [Option<i64>; 3] {
    [amounts.tokens, amounts.cost_usd, amounts.ms]
}

fn plus(sum: Sum, cost: Sum) -> Sum {
    std::array::from_fn(|index| sum[index].saturating_add(cost[index]))
}

fn counted(cost: &Amounts) -> Sum {
    dimensions(cost).map(|amount| amount.unwrap_or(0).max(0))
}

fn reaches(sum: Sum, limit: &Amounts) -> bool {
    dimensions(limit)
        .into_iter()
        .zip(sum)
        .any(|(limit, spent)| limit.is_some_and(|limit| spent >= limit))
}

impl World {
    pub(super) fn open_charge(
        &mut self,
        address: &Address,
        position: &mut Position,
        cost: &Amounts,
    ) {
        let spending = &mut position.spending;
        spending.at_most = plus(spending.at_most, counted(cost));
        spending.is_awkward |=
            dimensions(cost).into_iter().flatten().any(|amount| !(0..1 << 30).contains(&amount));
        if *cost != Amounts::default() {
            spending.restarts_then.get_or_insert(self.restarts);
            self.charges.push(Charge {
                address: address.clone(),
                workflow: position.workflow.clone(),
                cost: counted(cost),
                settled_at: None,
            });
        }
    }

    pub(super) fn settle_charge(
        &mut self,
        address: &Address,
        position: &mut Position,
        cost: &Amounts,
    ) {
        position.spending.at_least = plus(position.spending.at_least, counted(cost));
        if let Some(charge) = self
            .charges
            .iter_mut()
            .rfind(|charge| charge.address == *address)
            .filter(|_| *cost != Amounts::default())
        {
            charge.settled_at = Some(self.now);
        }
    }

    pub(super) fn is_any_level_spent(&self, address: &Address, position: &Position) -> bool {
        self.levels(address, position).iter().any(|level| level.may_be_spent)
    }

    fn levels(&self, address: &Address, position: &Position) -> Vec<Level> {
        let (Some(budgets), spending) = (&self.config.budgets, position.spending) else {
            return Vec::new();
        };
        let has_wild_log = self
            .executions
            .iter()
            .any(|((tenant, _), execution)| *tenant == address.0 && execution.is_wild);
        let broad = |name, limit: Option<Amounts>, workflow: Option<&String>| {
            let charges = || {
                self.charges.iter().filter(|charge| {
                    charge.address.0 == address.0
                        && workflow.is_none_or(|own| *own == charge.workflow)
                })
            };
            let total = |counts: &dyn Fn(&Charge) -> bool| {
                charges()
                    .filter(|charge| counts(charge))
                    .fold([0; 3], |sum, charge| plus(sum, charge.cost))
            };
            let limit = limit?;
            let is_surely_spent = reaches(
                total(&|charge| {
                    charge.settled_at.is_some_and(|then| self.now - then >= budgets.lag_ms)
                }),
                &limit,
            );
            let needs_others = !reaches(total(&|charge| charge.address == *address), &limit);
            Some(Level {
                name,
                is_surely_spent,
                may_be_spent: has_wild_log || reaches(total(&|_| true), &limit),
                shows: Requirements::NONE.with(BudgetProjection, needs_others),
            })
        };
        let own = budgets.execution.map(|limit| Level {
            name: "execution",
            is_surely_spent: reaches(spending.at_least, &limit),
            may_be_spent: reaches(spending.at_most, &limit),
            shows: Requirements::NONE.with(
                BudgetDurable,
                spending.is_awkward
                    || spending.restarts_then.is_some_and(|then| then < self.restarts),
            ),
        });
        [
            broad("tenant", budgets.tenant, None),
            broad("workflow", budgets.workflow, Some(&position.workflow)),
            own,
        ]
        .into_iter()
        .flatten()
        .collect()
    }
}

impl Turn<'_> {
    pub(super) fn check_room(
        &self,
        address: &Address,
        position: &Position,
        happened: &str,
    ) -> Judged {
        match self.world.levels(address, position).into_iter().rfind(|level| level.is_surely_spent)
        {
            Some(level) => wrong(
                level.shows.with(MostRestrictive, true),
                format!("no effect, since the {} level is spent", level.name),
                happened,
            ),
            None => Ok(()),
        }
    }

    pub(super) fn observe_trip(
        &mut self,
        address: &Address,
        position: &mut Position,
        named: &Value,
    ) -> Judged {
        (position.effect_done, position.may_fail) = (false, true);
        let levels = self.world.levels(address, position);
        if let Some(level) = levels.iter().find(|level| *named == level.name && level.may_be_spent)
        {
            self.witness(level.shows.with(MostRestrictive, true).with(BudgetAttributed, true));
            return Ok(());
        }
        let all_have_room = levels.iter().all(|level| !level.may_be_spent);
        let others_spent = self.world.charges.iter().any(|charge| charge.address != *address);
        let violated = Requirements::from(BudgetAttributed)
            .with(MostRestrictive, all_have_room)
            .with(BudgetProjection, all_have_room && others_spent);
        wrong(
            violated,
            "a trip only at a level that is spent",
            format!("{} tripped at {}", show(&address.1), show(named)),
        )
    }
}
