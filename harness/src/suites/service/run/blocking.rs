//! Finds out whether a step failed because of another tenant.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::play::{Play, Taken, Variation};
use super::script::{Line, Party, Script};
use super::stage::Stage;
use super::witnesses::in_words;
use crate::suites::service::messages::AnswerKind;
use crate::suites::service::remote::Remote;
use crate::suites::service::words::names_an_ending;
use crate::suites::service::yields::Yield;
use crate::suites::service::{Finding, Requirement, Stop};

/// A subject that fails at random, however often, passes this many by chance once in 10^9 times.
const REPLAYS: u32 = 30;

pub(super) fn judge(stage: &mut Stage<'_, '_>, play: &Play) -> Result<(), Stop> {
    let script = stage.script;
    for party in (0..script.tenants.len()).map(Some) {
        let clean = clean_steps(stage, play, party);
        let is_foreign = |place| {
            script.line(place).is_some_and(|line| line.party.is_some() && line.party != party)
        };
        let Some((start, _)) = play.sent().find(|(place, _)| is_foreign(*place)) else { continue };
        let exposed =
            clean.range(start..).filter_map(|place| Some((*place, play.kind_at(*place)?)));
        let (succeeded, failed): (Vec<_>, Vec<_>) =
            exposed.partition(|(_, kind)| *kind == AnswerKind::Success);
        succeeded.iter().for_each(|_| stage.trial.witness_again(Requirement::NotBlocked.into()));
        let Some((last, _)) = failed.last() else { continue };
        if !stage.trial.wants(Requirement::NotBlocked)
            || failed.iter().all(|(place, kind)| is_a_usual_miss(stage, *place, *kind))
        {
            continue;
        }
        let alone = |last| Variation::of(script.select(last, |place, _| clean.contains(&place)));
        let replay = stage.replay(&alone(*last))?;
        for (place, _) in failed
            .iter()
            .filter(|(place, _)| kind_at(script, &replay, *place) == Some(AnswerKind::Success))
        {
            let together =
                script.select(*place, |other, _| clean.contains(&other) || is_foreign(other));
            let variations = brief(stage, *place, [alone(*place).sent, together])?;
            if is_blocked(stage, *place, &variations[0], &variations[1])? {
                return Err(finding(stage, play, *place).into());
            }
        }
    }
    Ok(())
}

/// Where calls are dear, a read that often finds nothing is put to the test only now and then. If
/// another tenant took its record away, that also shows in a view.
fn is_a_usual_miss(stage: &mut Stage<'_, '_>, place: usize, kind: AnswerKind) -> bool {
    let is_brief = stage.terms.remote.is_some() && !stage.trial.is_narrated();
    let is_a_miss = matches!(kind, AnswerKind::NotFound | AnswerKind::Denied);
    let Some(line) = stage.script.line(place).filter(|line| line.operation.reads) else {
        return false;
    };
    let memory = stage.trial.memory();
    let misses = memory.misses.entry(line.row).or_default();
    *misses += 1;
    is_brief
        && is_a_miss
        && !memory.proven.has(Requirement::NotBlocked)
        && !misses.is_power_of_two()
}

/// A party's steps that take nothing of another's and no `unique` name, and that would be the same
/// steps in any replay.
fn clean_steps(stage: &Stage<'_, '_>, play: &Play, party: Party) -> BTreeSet<usize> {
    let (mut clean, mut given_up) = (BTreeSet::new(), Vec::new());
    for (place, exchange) in play.sent() {
        let Some(line) = stage.script.line(place).filter(|line| line.party == party) else {
            continue;
        };
        // The order of a listing may depend on ids, and so on other tenants.
        let is_firm = |Taken { from, given, .. }: &Taken| {
            let is_listed = stage.script.line(*from).is_some_and(|source| source.operation.reads);
            clean.contains(from)
                && !given.is_a_guess
                && (!is_listed || stage.terms.catalogue.cursors.contains(&given.kind))
        };
        // Whoever comes next may take an id that its owner has given up.
        let is_free = exchange.taken.iter().any(|taken| given_up.contains(&&taken.given));
        if !line.names_another
            && !line.has_a_unique_name
            && !is_free
            && exchange.taken.iter().all(is_firm)
        {
            clean.insert(place);
        }
        if exchange.answer.is_ok() && !line.operation.reads && names_an_ending(&line.operation.name)
        {
            // A parent outlives its child, and other steps still name it.
            let is_the_subject =
                |given: &&Yield| line.operation.hints.subject.as_ref() == Some(&given.kind);
            given_up.extend(exchange.taken.iter().map(|taken| &taken.given).filter(is_the_subject));
        }
    }
    clean
}

/// The proof takes many replays, so it makes do with the writes, if they are enough.
fn brief(
    stage: &mut Stage<'_, '_>,
    place: usize,
    whole: [Vec<bool>; 2],
) -> Result<[Variation; 2], Stop> {
    let script = stage.script;
    let is_a_source = |other| {
        script
            .lines
            .iter()
            .flatten()
            .any(|line| line.sources.contains(&other) || line.repeats == Some(other))
    };
    let needed = script
        .select(place, |other, line| other == place || !line.operation.reads || is_a_source(other));
    let brief = whole.clone().map(|sent| {
        Variation::of(sent.iter().zip(&needed).map(|(one, other)| *one && *other).collect())
    });
    let succeeds = |stage: &mut Stage<'_, '_>, variation| {
        stage
            .replay(variation)
            .map(|replay| kind_at(script, &replay, place).map(|kind| kind == AnswerKind::Success))
    };
    let is_enough = !stage.trial.memory().proven.has(Requirement::NotBlocked)
        && succeeds(stage, &brief[1])? == Some(false)
        && succeeds(stage, &brief[0])? == Some(true);
    Ok(if is_enough { brief } else { whole.map(Variation::of) })
}

fn is_blocked(
    stage: &mut Stage<'_, '_>,
    place: usize,
    alone: &Variation,
    together: &Variation,
) -> Result<bool, Stop> {
    let is_proven = stage.trial.memory().proven.has(Requirement::NotBlocked);
    for round in 0..if is_proven { 4 } else { REPLAYS } {
        // The turns follow no period, so that a subject which fails every n-th call cannot keep step.
        let is_alone = round.count_ones() % 2 == 1;
        let replay = stage.replay(if is_alone { alone } else { together })?;
        let kind = kind_at(stage.script, &replay, place);
        if kind.map(|kind| kind == AnswerKind::Success) != Some(is_alone) {
            return Ok(false);
        }
    }
    let memory = stage.trial.memory();
    memory.proven = memory.proven.with(Requirement::NotBlocked, true);
    Ok(true)
}

/// `None` also if the step's party had used an id that it was given twice. A store may give a
/// deleted record's id to whoever comes next, so what the old id names depends on other tenants.
fn kind_at(script: &Script<'_>, play: &Play, place: usize) -> Option<AnswerKind> {
    let party = script.line(place)?.party;
    let is_own = |other: usize| script.line(other).is_some_and(|line| line.party == party);
    let was_given_again = |Taken { from, given, .. }: &Taken, user: usize| {
        (from + 1..user).filter(|other| is_own(*other)).any(|other| {
            let is_a_write = script.line(other).is_some_and(|line| !line.operation.reads);
            play.exchange(other).is_some_and(|later| {
                is_a_write
                    && later.yields.contains(given)
                    && later.taken.iter().all(|taken| taken.given != *given)
            })
        })
    };
    let mut own = play.sent().filter(|(user, _)| *user <= place && is_own(*user));
    let is_ambiguous =
        own.any(|(user, exchange)| exchange.taken.iter().any(|taken| was_given_again(taken, user)));
    play.kind_at(place).filter(|_| !is_ambiguous)
}

fn finding(stage: &mut Stage<'_, '_>, play: &Play, place: usize) -> Finding {
    let got = play.exchange(place).map(|one| in_words(stage.script, play, &one.answer));
    let first = stage.script.line(place).and_then(|line| line.repeats);
    first.into_iter().for_each(|first| stage.trial.record(first).requests = 0);
    stage.trial.record(place).note.clear();
    let expected = "success, as without the other tenant";
    let advice = |(remote, line): (&Arc<dyn Remote>, &Line<'_>)| {
        remote.advice_on_a_clash(&line.operation.name, &line.call.args.keys_of_names())
    };
    let hint = stage.terms.remote.as_ref().zip(stage.script.line(place)).and_then(advice);
    Finding {
        hint,
        ..Finding::new(Requirement::NotBlocked, place, expected, got.unwrap_or_default())
    }
}
