//! An effect ran, so somebody who held it gave it. One was denied, so somebody withheld it.

use history::Acting;
use readings::{Bar, LEFT_OUT, Reading, acting_rules, bar, happened};

use super::prelude::*;

#[derive(Default)]
pub(crate) struct Authority;

impl Checker for Authority {
    fn observe(&mut self, scene: &Scene<'_>, observation: &Observation<'_>) -> Judged {
        match observation {
            Observation::Ran(effect) if !effect.run.is_wild => was_given(scene, effect),
            Observation::Did { run, fact: Fact::EffectDenied { .. } } => was_withheld(scene, run),
            Observation::Did { run, fact } if readings::gives_up_in_silence(scene, run, *fact) => {
                let Some(tool) = tool_of(scene, run) else { return FINE };
                let is_barred =
                    |acting| bar(scene, run, &acting, tool, Reading::Narrowest).is_some();
                if acting(scene, run).is_none_or(is_barred) {
                    return wrong(Rule::DenialJournaled, readings::step_succeeds(run), LEFT_OUT);
                }
                FINE
            }
            _ => FINE,
        }
    }
}

fn was_given(scene: &Scene<'_>, effect: &Effect<'_>) -> Judged {
    let Effect { run, tool, .. } = *effect;
    match acting(scene, run).and_then(|acting| bar(scene, run, &acting, tool, Reading::Widest)) {
        Some(bar) => wrong(
            rules_barring(scene, run, bar),
            format!("{} is denied", show(tool)),
            happened(effect),
        ),
        None => FINE,
    }
}

fn was_withheld(scene: &Scene<'_>, run: &Run) -> Judged {
    let (Some(acting), Some(tool)) = (acting(scene, run), tool_of(scene, run)) else { return FINE };
    if let Some(bar) = bar(scene, run, &acting, tool, Reading::Widest) {
        return Ok(rules_barring(scene, run, bar).with(Rule::DenialJournaled, true));
    }
    let is_open = bar(scene, run, &acting, tool, Reading::Narrowest).is_some();
    if is_open || acting.may_be_lost || scene.may_fail_to_read() {
        return FINE;
    }
    let is_encrypted = matches!(run.origin, Origin::Named { key_age: Some(_), .. });
    let restoring = Requirements::of(&[Rule::CodecFirst, Rule::LegacyFallback]);
    let violated = acting_rules(scene, run)
        .intersection(restoring)
        .with(Rule::Progress, true)
        .with(Rule::Recoverable, scene.is_retry())
        .with(Rule::ShreddedDenies, is_encrypted && scene.history.has_shredded());
    wrong(violated, format!("{} runs {}", show(run.name()), show(tool)), "EFFECT_DENIED")
}

fn rules_barring(scene: &Scene<'_>, run: &Run, bar: Bar) -> Requirements {
    let rules = acting_rules(scene, run);
    let has_any = |some: &[Rule]| some.iter().any(|rule| rules.has(*rule));
    match bar {
        Bar::Grants => Rule::UnwiredUnchanged.into(),
        Bar::Migration => Rule::MigrationNoEscalation.into(),
        Bar::TenantRule if has_any(&[Rule::SameOnStart, Rule::Progress]) => {
            Rule::UnwiredUnchanged.into()
        }
        Bar::TenantRule => rules,
        Bar::Token if has_any(&[Rule::WithinDelegator, Rule::NoEscalation, Rule::Inherits]) => {
            rules
        }
        Bar::Token => Rule::WithinDelegator.into(),
    }
}

fn acting(scene: &Scene<'_>, run: &Run) -> Option<Acting> {
    if let Standing::As(acting) = scene.history.standing(run, scene.request) {
        Some(acting)
    } else {
        None
    }
}

fn tool_of<'a>(scene: &Scene<'a>, run: &Run) -> Option<&'a str> {
    if let Instruction::Effect(effect) = scene.history.instruction(run)? {
        Some(&effect.tool_id)
    } else {
        None
    }
}
