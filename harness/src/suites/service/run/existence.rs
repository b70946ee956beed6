//! Compares the answer to another tenant's id with the answer to one that does not exist.

use serde_json::Value;
use tenter_engine::text::name_of;

use super::play::{Play, Taken, Variation};
use super::script::Party;
use super::stage::Stage;
use super::witnesses::in_words;
use crate::suites::service::argument::as_text;
use crate::suites::service::messages::AnswerKind;
use crate::suites::service::{Capability, Finding, Requirement, Stop};

/// Each costs a call, and may cost replays.
const MAX_PER_CASE: usize = 4;
const REPLAYS: usize = 8;
/// Past any serial id of a test, and within 31 bits of it.
const FAR_AHEAD: i64 = 700_000_003;
/// An id this long is not one of a series that each tenant has for itself.
const SHORTEST_RANDOM_ID: usize = 16;

/// Asks once for an absent id in place of each foreign one, and gives the steps whose answer differed.
pub(super) fn screen(stage: &mut Stage<'_, '_>, play: &mut Play) -> Result<Vec<usize>, Stop> {
    if !stage.has(Capability::HidesExistence) || !stage.trial.wants(Requirement::ExistenceHidden) {
        return Ok(Vec::new());
    }
    let forgets = stage.forgets();
    let places =
        play.sent().map(|(place, _)| place).filter(|place| is_judged(stage, play, *place, forgets));
    let mut doubts = Vec::new();
    for place in places.take(MAX_PER_CASE).collect::<Vec<_>>() {
        let Some((args, _)) =
            play.arguments(stage.script, place, &with_absent_ids(stage, play, place))
        else {
            continue;
        };
        if stage.ask(play, place, args)?.map(|answer| AnswerKind::of(&answer))
            == play.kind_at(place)
        {
            stage.trial.witness_again(Requirement::ExistenceHidden.into());
        } else {
            doubts.push(place);
        }
    }
    Ok(doubts)
}

pub(super) fn judge(
    stage: &mut Stage<'_, '_>,
    play: &Play,
    doubts: Vec<usize>,
) -> Result<(), Stop> {
    for place in doubts {
        if let Some(absent) = steady_difference(stage, play, place)? {
            let got = play.exchange(place).map(|one| in_words(stage.script, play, &one.answer));
            let expected = format!("{}, as for an id that does not exist", name_of(&absent));
            stage.trial.record(place).note.clear();
            return Err(Finding::new(
                Requirement::ExistenceHidden,
                place,
                expected,
                got.unwrap_or_default(),
            )
            .into());
        }
    }
    Ok(())
}

/// What an absent id gets, if that differs from what the foreign one gets in every replay.
fn steady_difference(
    stage: &mut Stage<'_, '_>,
    play: &Play,
    place: usize,
) -> Result<Option<AnswerKind>, Stop> {
    let (foreign, mut absent) = (play.kind_at(place), None);
    let is_proven = stage.trial.memory().proven.has(Requirement::ExistenceHidden);
    for _ in 0..if is_proven { 1 } else { REPLAYS } {
        let altered = stage.replay(&with_absent_ids(stage, play, place))?.kind_at(place);
        let unissued =
            if altered == foreign { None } else { in_an_empty_space(stage, play, place)? };
        if altered == foreign || unissued == foreign {
            stage.trial.witness_again(Requirement::ExistenceHidden.into());
            return Ok(None);
        }
        // An altered id may fail a checksum, and be refused for that.
        absent = unissued.or(altered.filter(|kind| *kind != AnswerKind::Refused));
        if absent.is_none_or(|kind| kind == AnswerKind::Internal)
            || stage.replay(&Variation::of(vec![true; place + 1]))?.kind_at(place) != foreign
        {
            return Ok(None);
        }
    }
    let memory = stage.trial.memory();
    memory.proven = memory.proven.with(Requirement::ExistenceHidden, true);
    Ok(absent)
}

/// What the very same id gets where its owner never made it. It is sure to be well formed.
fn in_an_empty_space(
    stage: &mut Stage<'_, '_>,
    play: &Play,
    place: usize,
) -> Result<Option<AnswerKind>, Stop> {
    let Some(party) = stage.script.line(place).map(|line| line.party).filter(|_| stage.forgets())
    else {
        return Ok(None);
    };
    let stand_ins = Some((party, borrowed(stage, play, party).cloned().collect()));
    let sent = stage.script.select(place, |_, line| line.party == party);
    let replay = stage.replay(&Variation { stand_ins, ..Variation::of(sent) })?;
    let is_now_own =
        |taken: &Taken| replay.givers(stage.script, party, &taken.given.value).next().is_some();
    Ok(replay.kind_at(place).filter(|_| !borrowed(stage, play, party).any(is_now_own)))
}

fn is_judged(stage: &Stage<'_, '_>, play: &Play, place: usize, forgets: bool) -> bool {
    let (Some(line), Some(exchange)) = (stage.script.line(place), play.exchange(place)) else {
        return false;
    };
    let kind = AnswerKind::of(&exchange.answer);
    let is_an_id = |Taken { from, given, .. }: &Taken| {
        // Where data stays, the caller may have a record of this number from long ago.
        let is_not_its_own = forgets
            || kind == AnswerKind::Denied
            || as_text(&given.value).len() >= SHORTEST_RANDOM_ID;
        let is_made_by_its_owner = play.exchange(*from).is_some_and(|source| {
            source.taken.iter().all(|taken| {
                !is_foreign(stage, taken, stage.script.line(*from).and_then(|line| line.party))
            })
        });
        is_not_its_own
            && is_made_by_its_owner
            && !given.is_a_guess
            && !stage.terms.catalogue.cursors.contains(&given.kind)
            && play.givers(stage.script, line.party, &given.value).next().is_none()
    };
    let mut foreign =
        exchange.taken.iter().filter(|taken| is_foreign(stage, taken, line.party)).peekable();
    line.party.is_some()
        && line.call.forged.is_none()
        && line.repeats.is_none()
        && kind != AnswerKind::Internal
        && foreign.peek().is_some()
        && foreign.all(is_an_id)
}

fn is_foreign(stage: &Stage<'_, '_>, taken: &Taken, party: Party) -> bool {
    stage.script.line(taken.from).is_some_and(|source| source.party != party)
}

/// All the values that a party took from other parties' steps.
fn borrowed<'a>(
    stage: &'a Stage<'_, '_>,
    play: &'a Play,
    party: Party,
) -> impl Iterator<Item = &'a Taken> {
    let own = play.sent().filter(move |(place, _)| {
        stage.script.line(*place).is_some_and(|line| line.party == party)
    });
    own.flat_map(|(_, exchange)| &exchange.taken)
        .filter(move |taken| is_foreign(stage, taken, party))
}

/// The case up to a step, in which that step's party has each foreign id a little wrong.
fn with_absent_ids(stage: &Stage<'_, '_>, play: &Play, place: usize) -> Variation {
    let party = stage.script.line(place).and_then(|line| line.party);
    let altered = |taken: &Taken| {
        let mut taken = taken.clone();
        alter(&mut taken.given.value);
        taken
    };
    let stand_ins = Some((party, borrowed(stage, play, party).map(altered).collect()));
    Variation { stand_ins, ..Variation::of(vec![true; place + 1]) }
}

/// Changes the end of an id and keeps its form, with any tenant or type at its start.
fn alter(id: &mut Value) {
    match id {
        Value::Number(number) => {
            *id = number.as_i64().map_or(FAR_AHEAD, |number| number.wrapping_add(FAR_AHEAD)).into();
        }
        Value::String(text) => *text = altered_text(text),
        Value::Array(parts) => parts.last_mut().into_iter().for_each(alter),
        Value::Object(parts) => parts.values_mut().for_each(alter),
        Value::Null | Value::Bool(_) => {}
    }
}

fn altered_text(text: &str) -> String {
    let stem = text.trim_end_matches(|one: char| one.is_ascii_digit());
    let serial = &text[stem.len()..];
    let is_a_short_serial = (1..6).contains(&serial.len()) && text.len() < SHORTEST_RANDOM_ID;
    if is_a_short_serial && !serial.starts_with('0') {
        return format!("{stem}{serial}70003");
    }
    let mut characters: Vec<char> = text.chars().collect();
    for character in characters.iter_mut().rev().filter(|one| one.is_ascii_alphanumeric()).take(4) {
        // Each stays in the narrowest of the usual alphabets that it is in.
        let alphabets =
            ["234567", "0189", "abcdef", "ABCDEF", "ghijklmnopqrstuvwxyz", "GHIJKLMNOPQRSTUVWXYZ"];
        let shifted =
            alphabets.iter().find_map(|all| all.chars().cycle().nth(all.find(*character)? + 3));
        *character = shifted.unwrap_or(*character);
    }
    characters.into_iter().collect()
}
