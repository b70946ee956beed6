//! Generates `runtime` cases: flows, a wiring, a cast of callers, and a history with crashes in it.

mod flows;
mod history;
mod logs;
mod wiring;

pub(crate) use logs::planted_log;
use tenter_engine::draw::Draw;
use tenter_kernel::Principal;

use super::Step;
use super::messages::Config;
use crate::suites::runtime::Capability::{self, *};
use crate::suites::runtime::{Capabilities, Shape};

/// The part of the records that a case leans on. Everything else turns up in it now and then.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Focus {
    Tenants,
    Approvals,
    Children,
    Lineage,
    Budgets,
    Codecs,
    Shreds,
    Owners,
    Forks,
    Migrations,
    Logs,
}

/// An execution that may exist, and the caller whose start led to it.
#[derive(Clone)]
struct Known {
    id: String,
    workflow: String,
    starter: Option<Principal>,
}

struct Builder<'a, 'b, 'c> {
    draw: &'a mut Draw<'b, 'c>,
    capabilities: Capabilities,
    focus: Focus,
    tenants: [String; 2],
    cast: Vec<Principal>,
    /// The wiring as it is now, and as it first was.
    config: Config,
    first_config: Config,
    known: Vec<Known>,
    now: i64,
    /// Which of the three most costs and limits are in, so that they meet.
    dimension: usize,
    /// In percent: how often a request carries a fault.
    misfortune: u32,
    steps: Vec<Step>,
}

pub(super) fn case(draw: &mut Draw<'_, '_>, shape: &Shape) -> Vec<Step> {
    let has =
        |needs: &[Capability]| usize::from(shape.capabilities.covers(Capabilities::of(needs)));
    let focus = draw.share(&[
        (6, Focus::Tenants),
        (4, Focus::Approvals),
        (6, Focus::Children),
        (2 * has(&[Access]), Focus::Lineage),
        (5 * has(&[Budgets]), Focus::Budgets),
        (5 * has(&[Records, Codecs]), Focus::Codecs),
        (3 * has(&[Records, Crypto]), Focus::Shreds),
        (4 * has(&[Access]), Focus::Owners),
        (5 * has(&[Records, Forks]), Focus::Forks),
        (3 * has(&[Records, Migrations]), Focus::Migrations),
        (4 * has(&[Records]), Focus::Logs),
    ]);
    focused(draw, shape, focus)
}

pub(crate) fn focused(draw: &mut Draw<'_, '_>, shape: &Shape, focus: Focus) -> Vec<Step> {
    let tenants = if focus == Focus::Tenants && draw.chance(85) {
        crate::names::related(draw)
    } else {
        ["t1", "t2"].map(String::from)
    };
    let (misfortune, capabilities) = (draw.pick(&[0, 10, 25, 45]), shape.capabilities);
    let ((config, first_config), dimension) = (Default::default(), draw.pick(&[0, 0, 1, 2]));
    let mut builder = Builder {
        draw,
        capabilities,
        focus,
        tenants,
        cast: Vec::new(),
        config,
        first_config,
        known: Vec::new(),
        now: 0,
        dimension,
        misfortune,
        steps: Vec::new(),
    };
    builder.assemble_cast();
    builder.wire();
    builder.begin();
    for _ in 0..builder.draw.within(6..=18) * shape.stretch {
        builder.act();
    }
    builder.wind_up();
    builder.steps
}

impl Builder<'_, '_, '_> {
    fn has(&self, capability: Capability) -> bool {
        let builds_on_records = matches!(
            capability,
            Codecs | Crypto | Lineage | Migrations | Restore | Dispatch | Forks
        );
        self.capabilities.has(capability) && (!builds_on_records || self.capabilities.has(Records))
    }

    /// Likely if the case has one of these as its focus, and rare otherwise.
    fn leans(&mut self, foci: &[Focus], percent: u32) -> bool {
        self.draw.chance(if foci.contains(&self.focus) { percent } else { percent / 7 })
    }
}
