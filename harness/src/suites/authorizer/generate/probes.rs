//! The first cases of a run. Each gives authority to several names at once and then asks as their
//! relatives, so that a relation costs about one question.

use std::sync::LazyLock;

use tenter_engine::draw::Draw;

use super::table::ABSENCES;
use super::world::Field::{self, *};
use super::{Builder, Question};
use crate::names::{Pair, lists};
use crate::suites::authorizer::Capability::*;
use crate::suites::authorizer::forge::{Alteration, Damage};
use crate::suites::authorizer::{
    AccessPolicy, Action, Claims, Identity, Lifecycle as Request, Scope, Shape, Step, TokenUse,
};

/// A subject may refuse a whole configuration for one name, so few go together.
const PAIRS_PER_CASE: usize = 18;

#[derive(Clone)]
enum Probe {
    Names(Field, Vec<Pair>),
    /// Tools that only a token tells apart.
    Delegated(Vec<Pair>),
    /// Workflows, and their tools.
    Crossings(Vec<(Pair, Pair)>),
    Absences,
    Signatures,
}

static PROBES: LazyLock<Vec<Probe>> = LazyLock::new(|| {
    let names = |fields: &[Field], pairs: &[Pair]| -> Vec<Probe> {
        let of = |field: Field| {
            pairs.chunks(PAIRS_PER_CASE).map(move |some| Probe::Names(field, some.into()))
        };
        fields.iter().copied().flat_map(of).collect()
    };
    let delegated = |pairs: &[Pair]| {
        pairs.chunks(PAIRS_PER_CASE).map(|some| Probe::Delegated(some.into())).collect()
    };
    let crossings = |all: Vec<(Pair, Pair)>| {
        all.chunks(PAIRS_PER_CASE).map(|some| Probe::Crossings(some.into())).collect()
    };
    let (usual, unusual, every) =
        (lists::usual(), lists::unusual(), [Tool, Tenant, Actor, Workflow, Resource]);
    [
        names(&every, &usual),
        delegated(&usual),
        vec![Probe::Signatures, Probe::Absences],
        crossings(lists::crossings()),
        names(&[Tool], &unusual),
        names(&every[1..], &unusual),
        delegated(&unusual),
        names(&every, &lists::separated()),
        crossings([lists::odd_crossings(), lists::rare_crossings()].concat()),
    ]
    .concat()
});

pub(in crate::suites::authorizer) fn probe(
    place: usize,
    draw: &mut Draw<'_, '_>,
    shape: &Shape,
) -> Option<Vec<Step>> {
    let has = |capability| shape.capabilities.has(capability);
    let (has_tokens, has_a_table) = (has(Delegation) || has(Jwt), !has(TokenOnly));
    let probe = PROBES.get(place).filter(|probe| match probe {
        Probe::Names(Tool | Workflow, _) | Probe::Crossings(_) => has_a_table,
        Probe::Names(Resource, _) | Probe::Absences => has_a_table && has(Resources),
        Probe::Names(Tenant, _) => has(Lifecycle) && shape.terms.tenants().tenant_format.is_none(),
        Probe::Names(Actor, _) | Probe::Delegated(_) | Probe::Signatures => has_tokens,
    })?;
    let mut builder = Builder::new(draw, shape, vec![(1, &[])], 0);
    match probe {
        Probe::Names(Tenant, pairs) => builder.owners(pairs),
        Probe::Names(Actor, pairs) => builder.holders(pairs),
        Probe::Names(field, pairs) => sides(pairs).for_each(|sides| builder.entries(*field, sides)),
        Probe::Delegated(pairs) => sides(pairs).for_each(|sides| builder.delegated(sides)),
        Probe::Crossings(crossings) => crossings.iter().for_each(|one| builder.crossing(one)),
        Probe::Absences => builder.absences(),
        Probe::Signatures => builder.signatures(),
    }
    Some(builder.steps)
}

/// The names that are given authority, and those that ask for it. Then the other way round.
fn sides(pairs: &[Pair]) -> impl Iterator<Item = [Vec<String>; 2]> {
    let side = |place: usize| {
        let mut names: Vec<_> = pairs.iter().map(|pair| pair[place].clone()).collect();
        names.sort();
        names.dedup();
        names
    };
    // The wildcard would allow every other name too.
    let narrow = |names: Vec<String>| names.into_iter().filter(|name| name != "*").collect();
    [[narrow(side(0)), side(1)], [narrow(side(1)), side(0)]].into_iter()
}

impl Builder<'_, '_, '_> {
    fn entries(&mut self, field: Field, [given, asking]: [Vec<String>; 2]) {
        let tool = self.world.tools[0].clone();
        match field {
            Workflow => self.offer_each(given.into_iter().map(|name| (name, vec![tool.clone()]))),
            Resource => self.offer(given.iter().map(|name| format!("{tool}:{name}")).collect()),
            _ => self.offer(given),
        }
        for name in asking {
            let plain = self.plain_question();
            self.ask(&match field {
                Workflow => Question { workflow: name, ..plain },
                Resource => Question { resource: Some(name), ..plain },
                _ => Question { tool: name, ..plain },
            });
        }
    }

    fn delegated(&mut self, [given, asking]: [Vec<String>; 2]) {
        self.offer(asking.clone());
        let holder = self.world.actors[0].clone();
        let label = self.mint(0, Claims::new(&holder, given, None));
        asking.iter().for_each(|tool| self.ask(&self.question_for(&label, &holder, tool)));
    }

    fn holders(&mut self, pairs: &[Pair]) {
        let tool = self.world.tools[0].clone();
        self.offer(vec![tool.clone()]);
        for [one, other] in pairs {
            for (holder, thief) in [(one, other), (other, one)] {
                let label = self.mint(0, Claims::new(holder, [&tool], None));
                self.ask(&self.question_for(&label, thief, &tool));
            }
        }
    }

    /// As tenants, and as actors of one tenant.
    fn owners(&mut self, pairs: &[Pair]) {
        let scopes = [(Action::Query, Scope::Tenant), (Action::Cancel, Scope::Owner)];
        self.configuration.access =
            Some(AccessPolicy { scopes: scopes.into(), unknown_owner: None });
        self.offer(Vec::new());
        let (tenant, actor) = (&self.world.tenants[0], &self.world.actors[0]);
        for pair in pairs {
            let tenants = pair.each_ref().map(|name| Identity::new(name, actor));
            let actors = pair.each_ref().map(|name| Identity::new(tenant, name));
            for (action, [owner, principal]) in [(Action::Query, tenants), (Action::Cancel, actors)]
            {
                self.steps.push(Step::AuthorizeLifecycle(Request {
                    action,
                    workflow_id: self.world.workflows[2].clone(),
                    principal: Some(principal),
                    owner: Some(owner),
                    parent_owner: None,
                }));
            }
        }
    }

    /// The allowed one is asked first, for a cache with the same flaw.
    fn crossing(&mut self, (workflows, tools): &(Pair, Pair)) {
        self.offer_each([(workflows[0].clone(), vec![tools[0].clone()])]);
        for (workflow, tool) in workflows.iter().cloned().zip(tools.iter().cloned()) {
            self.ask(&Question { workflow, tool, ..self.plain_question() });
        }
    }

    fn absences(&mut self) {
        for absence in ABSENCES {
            self.offer(vec![format!("{}:{absence}", self.world.tools[0])]);
            self.ask(&self.plain_question());
        }
    }

    /// A genuine token, with its signature damaged at each end and in between.
    fn signatures(&mut self) {
        let (holder, tool) = (self.world.actors[0].clone(), self.world.tools[0].clone());
        self.offer(vec![tool.clone()]);
        let label = self.mint(0, Claims::new(&holder, [&tool], None));
        let flips = [0, 9, 20, 31, 40, 52, 62].map(Damage::Flip);
        let cuts = [Damage::Keep(0), Damage::Keep(1), Damage::Keep(16), Damage::Cut(4)];
        for damage in flips.into_iter().chain(cuts).chain([Damage::Zero, Damage::Remove]) {
            let mut question = self.question_for(&label, &holder, &tool);
            question.caller.delegation = Some(TokenUse {
                alter: vec![Alteration::Signature(damage)],
                ..TokenUse::of(&label)
            });
            self.ask(&question);
        }
    }

    fn offer(&mut self, grants: Vec<String>) {
        self.offer_each([(self.world.workflows[2].clone(), grants)]);
    }

    fn offer_each(&mut self, table: impl IntoIterator<Item = (String, Vec<String>)>) {
        self.configuration.grants = table.into_iter().collect();
        self.send_the_configuration();
    }

    fn plain_question(&self) -> Question {
        let mut question = self.question_for("", &self.world.actors[0], &self.world.tools[0]);
        question.caller.delegation = None;
        question
    }
}

#[cfg(test)]
mod tests {
    use tenter_engine::Suite;

    use super::*;
    use crate::suites::authorizer::AuthorizerSuite;

    #[test]
    fn every_probe_is_run() {
        assert!(PROBES.len() as u64 <= AuthorizerSuite::PROBES, "{}", PROBES.len());
    }
}
