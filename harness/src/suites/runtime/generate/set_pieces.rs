//! Histories that chance would hardly ever make. Each is followed by ordinary operations.

use std::collections::BTreeMap;

use tenter_kernel::authority::AccessPolicy;
use tenter_kernel::runtime::{Amounts, Budgets};
use tenter_kernel::{Identity, Principal};

use super::flows::{GATE, OTHER_GATE, workflow};
use super::{Builder, Known};
use crate::suites::runtime::Capability;
use crate::suites::runtime::messages::*;

/// Just past the sizes of page and cache that people pick. The large ones cost much, and are rare.
const LOG_LENGTHS: [usize; 6] = [140, 530, 140, 270, 140, 1050];
const CROWDS: [usize; 6] = [135, 265, 135, 135, 135, 1030];
/// Each effect under a broad budget may read every log.
const LARGEST_CROWD_UNDER_A_BUDGET: usize = 265;
/// More than a log may take.
const FLOOD: usize = 104;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Piece {
    /// Several runs of different owners, or none, are cut off and then recovered at once.
    Recovery,
    LongLog,
    Crowd,
    /// A budget runs out late in a chain.
    Continuations,
    Forks,
    /// A run moves to a flow with other grants and gates, and is forked from before the move.
    Migration,
    /// Two parents whose ids and keys spell one child's id.
    Twins,
    /// A stranger is denied again and again.
    Flood,
}

impl Builder<'_, '_, '_> {
    pub(super) fn stage(&mut self, piece: Piece) {
        match piece {
            Piece::Recovery => self.recovery(),
            Piece::LongLog => self.long_log(),
            Piece::Crowd => self.crowd(),
            Piece::Continuations => self.continuations(),
            Piece::Forks => self.forks(),
            Piece::Migration => self.migration_and_fork(),
            Piece::Twins => self.twins(),
            Piece::Flood => self.flood(),
        }
    }

    fn recovery(&mut self) {
        let flows = self.flows();
        self.wire(flows, |_, _| {});
        let mut owners: Vec<_> = self.cast.iter().cloned().map(Some).chain([None, None]).collect();
        self.draw.shuffle(&mut owners);
        owners.truncate(self.draw.within(2..=5) as usize);
        let is_at_a_gate = self.draw.chance(40);
        for (index, owner) in owners.iter().enumerate() {
            let fault = (!is_at_a_gate).then(|| crash_after(self.draw.pick(&[0, 0, 0, 1, 2])));
            self.launch(&format!("job-{index}"), 0, owner.clone(), fault);
        }
        for (index, owner) in owners.into_iter().enumerate().filter(|_| is_at_a_gate) {
            let answer =
                Resume { fault: Some(crash_after(0)), ..answer(&format!("job-{index}"), owner) };
            self.steps.push(Step::Resume(answer));
        }
        self.steps.push(Step::Recover(Recover::default()));
    }

    fn long_log(&mut self) {
        let length = self.draw.sweep(&LOG_LENGTHS);
        let is_metered = self.has(Capability::Budgets) && self.draw.chance(50);
        let effect = self.steady_effect(is_metered);
        let short = vec![self.effect(), gate(GATE), self.effect()];
        let rest =
            [gate(GATE), effect.clone(), self.effect(), gate(GATE), effect.clone(), self.effect()];
        let long = std::iter::repeat_n(effect, length).chain(rest).collect();
        self.wire(numbered([short.clone(), short.clone(), short, long]), |builder, config| {
            builder.permit_the_steady_effect(config);
            config.budgets = is_metered.then(|| builder.one_limit(length as i64 + 1, 0..=2));
        });
        let owner = Some(self.cast[0].clone());
        self.launch("run", 3, owner.clone(), None);
        self.restart_now_and_then();
        self.steps.push(Step::Resume(answer("run", Some(self.cast[2].clone()))));
        self.steps.push(Step::Query(Call {
            execution: "run".into(),
            caller: owner.clone(),
            fault: None,
        }));
        self.steps
            .push(Step::Resume(Resume { fault: Some(crash_after(0)), ..answer("run", owner) }));
        self.steps.push(Step::Recover(Recover::default()));
    }

    /// The first and the last to start are looked at afterwards.
    fn crowd(&mut self) {
        let count = self.draw.sweep(&CROWDS);
        let is_metered = self.has(Capability::Budgets)
            && count <= LARGEST_CROWD_UNDER_A_BUDGET
            && self.draw.chance(40);
        let has_timers = self.has(Capability::Timers) && self.draw.chance(40);
        let (effect, wait) = (
            self.steady_effect(is_metered),
            if has_timers { Instruction::Timer(1000) } else { gate(GATE) },
        );
        let flows =
            [vec![effect.clone(), wait, self.effect()], vec![effect, gate(GATE), self.effect()]];
        self.wire(numbered(flows), |builder, config| {
            builder.permit_the_steady_effect(config);
            config.budgets = is_metered.then(|| builder.one_limit(count as i64 - 3, 0..=1));
        });
        let (is_cut_off, has_many_owners) =
            (!is_metered && self.draw.chance(50), self.draw.chance(50));
        self.launch("run", 1, Some(self.cast[0].clone()), None);
        for index in 0..count {
            let own = Identity::new(&self.tenants[0], format!("user-{index}")).into();
            let owner = if has_many_owners { own } else { self.cast[2].clone() };
            self.launch(
                &format!("job-{index:04}"),
                0,
                Some(owner),
                is_cut_off.then(|| crash_after(0)),
            );
        }
        self.known.drain(2..self.known.len() - 2);
        self.steps.push(Step::Recover(Recover::default()));
        self.now = 1000;
        self.steps.push(Step::Advance(Advance { to: self.now, fault: None }));
        for visitor in [1, 2] {
            self.steps.push(Step::Resume(answer("run", Some(self.cast[visitor].clone()))));
        }
    }

    fn continuations(&mut self) {
        let (links, effect) =
            (self.draw.sweep(&[5, 6, 9, 12, 5, 18, 7, 34]), self.steady_effect(true));
        let waits_at = self.draw.below(links * 2);
        let link = |index| {
            let wait = (index == waits_at).then(|| gate(GATE));
            [effect.clone()]
                .into_iter()
                .chain(wait)
                .chain([Instruction::Continue(workflow(index + 1))])
                .collect()
        };
        let last = vec![effect.clone(), effect.clone(), self.effect(), self.effect()];
        self.wire(numbered((0..links).map(link).chain([last])), |builder, config| {
            builder.permit_the_steady_effect(config);
            config.budgets = Some(builder.one_limit(links as i64, 2..=2));
        });
        let owner = Some(self.cast[0].clone());
        self.launch("run", 0, owner.clone(), None);
        self.restart_now_and_then();
        let waiting = if waits_at == 0 { "run".into() } else { format!("run~{waits_at}") };
        self.steps.push(Step::Resume(answer(&waiting, owner)));
    }

    /// Each copy spends once, and is copied in its turn.
    fn forks(&mut self) {
        let (links, effect) = (self.draw.sweep(&[3, 4, 6, 10]), self.steady_effect(true));
        let flow: Vec<_> = (0..links + 2).flat_map(|_| [effect.clone(), gate(GATE)]).collect();
        self.wire(numbered([flow.clone(), flow]), |builder, config| {
            builder.permit_the_steady_effect(config);
            (config.guarded, config.crypto, config.strict, config.compliance) =
                (None, false, false, false);
            config.budgets = Some(builder.one_limit(links, 0..=3));
        });
        let mut source = "run".to_owned();
        self.launch(&source, 0, Some(self.cast[0].clone()), None);
        for link in 0..=links {
            let (to, forker) =
                (format!("copy-{link}"), Some(self.cast[self.draw.pick(&[0, 2])].clone()));
            self.known.push(Known {
                id: to.clone(),
                workflow: workflow(0),
                starter: forker.clone(),
            });
            self.steps.push(Step::Fork(Fork {
                execution: source,
                to: to.clone(),
                caller: forker.clone(),
                ..Fork::default()
            }));
            self.steps.push(Step::Resume(answer(&to, forker)));
            source = to;
        }
    }

    fn migration_and_fork(&mut self) {
        let mut second =
            vec![gate(self.draw.pick(&[GATE, GATE, OTHER_GATE])), self.effect(), self.effect()];
        second.push(match self.draw.below(4) {
            0 => self.spawn("c".into(), workflow(2)),
            1 if self.has(Capability::Continuations) => Instruction::Continue(workflow(2)),
            _ => gate(GATE),
        });
        let flows = [vec![gate(GATE), self.effect()], second, vec![self.effect(), self.effect()]];
        self.wire(numbered(flows), |builder, config| {
            config.grants.insert(workflow(0), builder.grants(40));
            config.guarded = builder.draw.maybe(50, |_| vec![OTHER_GATE.into()]);
            config.access = (builder.has(Capability::Access) && builder.draw.chance(70))
                .then(AccessPolicy::default);
        });
        let (owner, colleague) = (Some(self.cast[0].clone()), Some(self.cast[2].clone()));
        self.launch("run", 0, owner, None);
        let migration = Some(Migration { workflow_id: workflow(1), input: None });
        self.steps.push(Step::Resume(Resume { migration, ..answer("run", colleague.clone()) }));
        if self.has(Capability::Forks) {
            let through = self.draw.maybe(70, |draw| draw.within(0..=1));
            self.steps.push(Step::Fork(Fork {
                execution: "run".into(),
                to: "copy".into(),
                through,
                caller: colleague,
                ..Fork::default()
            }));
        }
    }

    fn twins(&mut self) {
        let mut parents = [("run", ":k"), ("run:", "k")];
        self.draw.shuffle(&mut parents);
        let mut parent =
            |key: &str, child| vec![self.spawn(key.into(), workflow(child)), self.effect()];
        let (quick, gated) = (parent(parents[0].1, 2), parent(parents[1].1, 3));
        let flows = [quick, gated, vec![self.effect()], vec![gate(GATE), self.effect()]];
        self.wire(numbered(flows), |_, config| config.delegation = true);
        for (index, (id, _)) in parents.into_iter().enumerate() {
            self.launch(id, index, Some(self.cast[2 * index].clone()), None);
        }
    }

    fn flood(&mut self) {
        let flows = self.flows();
        self.wire(flows, |_, config| {
            (config.access, config.tenant_stores) = (Some(AccessPolicy::default()), false)
        });
        self.launch("run", 0, Some(self.cast[0].clone()), None);
        let (stranger, restarts_at) = (Some(self.cast[1].clone()), self.draw.below(2 * FLOOD));
        for index in 0..FLOOD {
            let cancel = Step::Cancel(Call {
                execution: "run".into(),
                caller: stranger.clone(),
                fault: None,
            });
            self.steps.push(if index % 3 == 2 {
                Step::Resume(answer("run", stranger.clone()))
            } else {
                cancel
            });
            if index == restarts_at {
                self.configure(self.config.clone());
            }
        }
    }

    fn launch(&mut self, id: &str, flow: usize, caller: Option<Principal>, fault: Option<Fault>) {
        self.expect(
            Known { id: id.into(), workflow: workflow(flow), starter: caller.clone() },
            (id, 0),
        );
        let input = format!("m{}", self.steps.len()).into();
        let start = Start {
            execution: id.into(),
            workflow_id: workflow(flow),
            input,
            caller,
            fault,
            ..Start::default()
        };
        self.steps.push(Step::Start(start));
    }

    fn restart_now_and_then(&mut self) {
        if self.draw.chance(50) {
            self.configure(self.config.clone());
        }
    }

    /// One that always runs, at a cost of 1 if it is metered.
    fn steady_effect(&self, is_metered: bool) -> Instruction {
        let cost = Amounts { tokens: is_metered.then_some(1), ..Default::default() };
        Instruction::Effect(Effect {
            tool_id: self.tools[0].into(),
            optional: true,
            fails: false,
            cost,
        })
    }

    fn permit_the_steady_effect(&self, config: &mut Config) {
        let tool = self.tools[0];
        config.rules.retain(|rule| rule.tool_id != tool);
        for own in config.grants.values_mut().filter(|own| own.iter().all(|grant| grant != tool)) {
            own.push(tool.into());
        }
    }

    /// At the tenant level for 0, the workflow level for 1, and otherwise the execution level.
    fn one_limit(&mut self, tokens: i64, levels: std::ops::RangeInclusive<u64>) -> Budgets {
        let limit = Some(Amounts { tokens: Some(tokens), ..Default::default() });
        match self.draw.within(levels) {
            0 => Budgets { tenant: limit, ..Budgets::default() },
            1 => Budgets { workflow: limit, ..Budgets::default() },
            _ => Budgets { execution: limit, ..Budgets::default() },
        }
    }
}

fn numbered(
    flows: impl IntoIterator<Item = Vec<Instruction>>,
) -> BTreeMap<String, Vec<Instruction>> {
    flows.into_iter().enumerate().map(|(index, flow)| (workflow(index), flow)).collect()
}

fn gate(name: &str) -> Instruction {
    Instruction::Gate(name.into())
}

fn crash_after(at: u64) -> Fault {
    Fault { kind: FaultKind::CrashAfter, at }
}

/// A verified one.
fn answer(execution: &str, caller: Option<Principal>) -> Resume {
    let credential = Some(Credential { actor: "approver".into(), ..Credential::default() });
    let answer = Some(Answer { event: GATE.into(), credential, ..Answer::default() });
    Resume { execution: execution.into(), answer, caller, ..Resume::default() }
}
