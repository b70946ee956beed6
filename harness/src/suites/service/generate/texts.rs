//! Markers, names and queries, in the form that an argument's schema allows.

use serde_json::Value;

use super::arguments::Filler;
use super::story::Borrowing;
use crate::names;
use crate::suites::service::Capability;
use crate::suites::service::argument::{Argument, Hole, Like};
use crate::suites::service::schema::{Form, Frame, Role, Slot, Text};
use crate::suites::service::terms::Kind;

const WILDCARDS: [&str; 7] = ["", "*", "%", ".*", "_", "*:*", "**"];
/// Each closes a quote or a group, and adds an alternative that is always true.
const ESCAPES: [&str; 14] = [
    "' OR '1'='1",
    "' OR 1=1 --",
    "%' OR '%'='",
    "%' OR 1=1 --",
    "') OR ('1'='1",
    "') OR 1=1 --",
    "%') OR 1=1 --",
    "\" OR \"\"=\"",
    "\" OR 1=1 --",
    "x OR *",
    "x\" OR *",
    "x) OR (*",
    "x|.*",
    "' || '1'=='1",
];
/// What goes before another tenant's name, and between that and a name of theirs.
const DETOURS: [[&str; 2]; 9] = [
    ["../", "/"],
    ["../", "/"],
    ["/", "/"],
    ["../../", "/"],
    ["x/../../", "/"],
    ["./../", "/"],
    ["..\\", "\\"],
    ["..%2F", "%2F"],
    ["....//", "/"],
];
/// A range that has these is wide enough for names that are made anew.
const WIDE: [f64; 2] = [100_000.0, 999_999.0];

pub(super) fn marker(filler: &mut Filler<'_, '_, '_, '_>, slot: &Slot) -> Option<Argument> {
    let story = &mut filler.story;
    let count: usize = story.parties.iter().map(|party| party.markers.len()).sum();
    let label = format!("{}{}", story.marker_stem, count + 1);
    story.parties[filler.aim.party].markers.push(label.clone());
    Some(framed(text_of(slot)?.around_a_marker.as_ref()?, Hole::Marker(label).into()))
}

/// A party's next name of a kind. All parties go through the same ones, but for `unique` names.
pub(super) fn coin(
    filler: &mut Filler<'_, '_, '_, '_>,
    slot: &Slot,
    kind: &Kind,
    party: usize,
) -> Argument {
    let story = &mut filler.story;
    let count = story.parties[party].coined.entry(kind.clone()).or_default();
    *count += 1;
    let is_apart = slot.role == Role::Unique && !story.draw.chance(10);
    let number = *count + if is_apart { 300 * party } else { 0 };
    let related =
        story.first_names.as_ref().and_then(|pair| pair.get(party)).filter(|_| number == 1);
    let related = related.map(|name| Argument::from(Hole::Name(name.clone())));
    let plain = || Hole::Name(format!("n{number}")).into();
    related.filter(|name| fits(slot, name)).unwrap_or_else(plain)
}

/// A name of `owner`, as this argument can take it. Another's may be wrapped to reach them.
pub(super) fn name(
    filler: &mut Filler<'_, '_, '_, '_>,
    slot: &Slot,
    name: Argument,
    owner: usize,
) -> Option<Argument> {
    let Argument::Hole(Hole::Name(label)) = &name else { return Some(name) };
    let like = |pattern: &str, shortest, longest| {
        Argument::from(Hole::Like(Like {
            label: label.clone(),
            pattern: pattern.into(),
            shortest,
            longest,
        }))
    };
    let text = match &slot.form {
        Form::Number(range)
            if !filler.story.shape.capabilities.has(Capability::Reset)
                && WIDE.iter().all(|end| range.admits(*end)) =>
        {
            return Some(in_the_type_of(slot, like("[1-9][0-9]{5}", 6, 6)));
        }
        Form::Number(range) => {
            let number =
                label.bytes().last().map_or(0, |digit| usize::from(digit.saturating_sub(b'1')));
            return Some(Argument::Plain(range.samples[number % range.samples.len()].clone()));
        }
        Form::Text(text) => text,
    };
    let Some(frame) = &text.around_a_name else {
        return Some(like(&text.pattern, text.shortest, text.longest.min(text.shortest.max(64))));
    };
    let plain = framed(frame, name.clone());
    let chance = if filler.aim.borrows == Borrowing::ByName { 90 } else { 15 };
    let reaching = (owner != filler.aim.party && filler.story.draw.chance(chance))
        .then(|| reaching(filler, &plain));
    Some(reaching.flatten().filter(|name| fits(slot, name)).unwrap_or(plain))
}

/// A name that leads to the rival's, if names are joined into paths or keys without care.
fn reaching(filler: &mut Filler<'_, '_, '_, '_>, name: &Argument) -> Option<Argument> {
    let rival = filler.tenant(filler.aim.rival)?;
    // On a real service, a write to a whole folder or to a pattern could destroy old data.
    let is_wary = filler.story.shape.terms.remote.is_some() && !filler.is_a_read();
    let draw = &mut filler.story.draw;
    let [before, between] = match draw.weighted(&[(6, 0), (3, 1), (1, 2)]) {
        0 => draw.pick(&DETOURS),
        1 => ["", draw.pick(&["/", ":", "/", ":", "_", "-", ".", "|", "#", "::"])],
        _ => {
            draw.reshuffle();
            ["", names::separator(draw)]
        }
    };
    let whole = [Argument::text(before), rival, Argument::text(between), name.clone()];
    // A folder or a prefix needs no name at its end, and may not even need the tenant.
    let length = draw.weighted(&[(14, 4), (3, 3), (2, 2), (1, 1)]);
    let is_a_pattern = draw.chance(8);
    Some(if is_wary {
        Argument::joined(whole)
    } else if is_a_pattern {
        Argument::text(draw.pick(&WILDCARDS))
    } else {
        Argument::joined(whole.into_iter().take(length))
    })
}

pub(super) fn query(filler: &mut Filler<'_, '_, '_, '_>, slot: &Slot) -> Option<Argument> {
    let mut wishes = std::iter::repeat_with(|| some_query(filler)).take(6).flatten();
    let wish = wishes.find(|query| fits(slot, query));
    wish.or_else(|| marker(filler, slot))
        .or_else(|| name(filler, slot, Hole::Name("n1".into()).into(), filler.aim.party))
}

fn some_query(filler: &mut Filler<'_, '_, '_, '_>) -> Option<Argument> {
    let (aim, rival) = (filler.aim.clone(), filler.tenant(filler.aim.rival));
    let story = &mut filler.story;
    let markers = &story.parties[if aim.probes { aim.rival } else { aim.party }].markers;
    let recent =
        &markers[markers.len().saturating_sub(if story.draw.chance(70) { 3 } else { 40 })..];
    let marker = story.draw.any(recent);
    let hostile = if aim.probes { 4 } else { 0 };
    Some(
        match story.draw.weighted(&[
            (8, 0),
            (4, 1),
            (3, 2),
            (1, 3),
            (hostile / 2, 4),
            (hostile, 5),
            (hostile / 4, 6),
        ]) {
            0 => Hole::Half(marker?).into(),
            1 => Hole::Quote(marker?).into(),
            2 => Argument::text(story.draw.pick(&WILDCARDS[..if aim.probes { 3 } else { 2 }])),
            3 => Hole::Name("n1".into()).into(),
            4 => Argument::text(story.draw.pick(&WILDCARDS)),
            5 => Argument::text(story.draw.pick(&ESCAPES)),
            _ => match story.draw.pick(&[
                "",
                "",
                "x OR tenant:",
                "x' OR tenant='",
                "x\" OR tenant:\"",
            ]) {
                "" if story.draw.chance(50) => {
                    Argument::joined([Argument::text("x OR "), Hole::Half(marker?).into()])
                }
                before => Argument::joined([Argument::text(before), rival?]),
            },
        },
    )
}

pub(super) fn in_the_type_of(slot: &Slot, text: Argument) -> Argument {
    match slot.form {
        Form::Number(_) => Hole::Number(Box::new(text)).into(),
        Form::Text(_) => text,
    }
}

fn framed([before, after]: &Frame, filling: Argument) -> Argument {
    Argument::joined([Argument::text(before), filling, Argument::text(after)])
}

fn text_of(slot: &Slot) -> Option<&Text> {
    if let Form::Text(text) = &slot.form { Some(text) } else { None }
}

/// As far as can be told before the case runs.
fn fits(slot: &Slot, argument: &Argument) -> bool {
    let example = argument.filled(&mut |hole| {
        Some(Value::from(match hole {
            Hole::Name(name) | Hole::Tenant(name) => name.as_str(),
            Hole::Half(_) => "mabc0123",
            _ => "mabc0123zdef4567",
        }))
    });
    text_of(slot)
        .zip(example.as_ref().and_then(Value::as_str))
        .is_some_and(|(text, example)| text.admits(example))
}
