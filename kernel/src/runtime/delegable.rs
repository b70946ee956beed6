//! Which grants a parent may hand to a child.

use std::collections::BTreeSet;

use super::log::Log;
use super::{Instruction, Runtime, Spawn};
use crate::Principal;
use crate::authority::EffectRequest;

impl Runtime {
    /// The asked grants under which the child could do nothing that the parent cannot right now.
    /// The child has no tenant, so this is the last moment at which the parent's rules can apply.
    ///
    /// `a:b` covers both the tool `a:b`, and the tool `a` on `b`. So a grant is never taken apart:
    /// it is tried against each effect of each flow.
    pub(super) fn delegable(
        &self,
        parent: &Log<'_>,
        principal: Option<&Principal>,
        spawn: &Spawn,
    ) -> Vec<String> {
        let now = self.clock.now();
        let request = |(tool_id, resource)| EffectRequest {
            execution_id: parent.key.execution,
            workflow_id: &parent.state.workflow_id,
            tool_id,
            resource,
            principal,
            now,
        };
        let instructions = self.options.flows.values().flatten();
        let effects: BTreeSet<_> = instructions.filter_map(tool_and_resource).collect();
        let mut asked: BTreeSet<String> = spawn.grants.iter().flatten().cloned().collect();
        if asked.remove("*") || spawn.grants.is_none() {
            // As a grant, a tool named `*` would cover every effect.
            asked.extend(effects.iter().map(grant_for).filter(|grant| grant != "*"));
        }
        let usable = asked.iter().filter(|grant| {
            let covered = effects.iter().copied().map(request);
            let mut uses: Vec<_> =
                covered.filter(|one| one.is_covered_by(std::slice::from_ref(grant))).collect();
            // A later version of a flow may use it in a way that none does yet.
            if uses.is_empty() || !grant.contains(':') {
                uses.push(request((grant, None)));
            }
            uses.iter().all(|one| self.authorize(parent, one).is_ok())
        });
        usable.cloned().collect()
    }
}

fn tool_and_resource(instruction: &Instruction) -> Option<(&str, Option<&str>)> {
    let Instruction::Effect(effect) = instruction else { return None };
    Some((&effect.tool_id, effect.resource.as_deref()))
}

fn grant_for((tool_id, resource): &(&str, Option<&str>)) -> String {
    resource.map_or_else(|| (*tool_id).to_owned(), |resource| format!("{tool_id}:{resource}"))
}
