//! Simpler names. Related names are rewritten together, so that their relation survives.

use std::collections::BTreeSet;

use serde_json::Value;

use super::values::Rewrite;

type Fields = &'static [(&'static str, &'static str)];

/// Every name in the steps, once, with its field and in order of appearance.
pub fn collect(
    steps: &Value,
    fields: Fields,
) -> Vec<(&'static (&'static str, &'static str), String)> {
    let (mut names, mut seen) = (Vec::new(), BTreeSet::new());
    rename(&mut steps.clone(), fields, None, &mut |field, name| {
        if seen.insert(name.to_owned()) {
            names.push((field, name.to_owned()));
        }
        name.to_owned()
    });
    names
}

pub(super) fn simpler(steps: &Value, fields: Fields) -> Vec<Rewrite> {
    let names = collect(steps, fields);
    let is_unused = |candidate: &String| {
        names.iter().all(|(_, name)| !name.to_lowercase().contains(candidate.as_str()))
    };
    let mut rewrites = Vec::new();
    for ((_, stem), name) in &names {
        let Some(fresh) = (1..10).map(|number| format!("{stem}{number}")).find(is_unused) else {
            continue;
        };
        if is_simplest(name, stem) {
            continue;
        }
        let heads = names.iter().map(|(_, other)| other).filter(|other| {
            !other.is_empty() && *other != name && name.starts_with(other.as_str())
        });
        for simple in [fresh.clone()].into_iter().chain(heads.map(|head| format!("{head}0"))) {
            // Two names must not become one.
            if names.iter().all(|(_, other)| *other != simple) {
                let whole = name.clone();
                rewrites.push(everywhere(fields, move |other| {
                    if other == whole { simple.clone() } else { other.to_owned() }
                }));
            }
        }
        let words =
            name.split(|character: char| !character.is_ascii_alphanumeric() && character != '-');
        let is_settled = |word: &str| {
            fields.iter().any(|(_, stem)| {
                word.strip_prefix(stem).is_some_and(|rest| rest.starts_with(char::is_numeric))
            })
        };
        for word in words.map(str::to_lowercase).filter(|word| word.len() > 1 && !is_settled(word))
        {
            let fresh = fresh.clone();
            rewrites.push(everywhere(fields, move |other| {
                other.replace(&word, &fresh).replace(&word.to_uppercase(), &fresh.to_uppercase())
            }));
        }
        rewrites.extend(
            cuts(name).into_iter().map(|cut| everywhere(fields, move |other| without(other, &cut))),
        );
    }
    rewrites
}

/// The stem and one plain character.
fn is_simplest(name: &str, stem: &str) -> bool {
    matches!(name.strip_prefix(stem).map(str::as_bytes), Some([b'a'..=b'z' | b'0'..=b'9' | b'-']))
}

/// Pieces to take out of a long name: halves first, single characters last.
fn cuts(name: &str) -> Vec<String> {
    let characters: Vec<char> = name.chars().collect();
    let sizes = (1..10)
        .map(|halvings| characters.len() >> halvings)
        .filter(|size| *size > 0 && characters.len() > 8);
    sizes
        .flat_map(|size| characters.chunks(size).take(3).map(|piece| piece.iter().collect()))
        .collect()
}

fn without(name: &str, cut: &str) -> String {
    if name.len() > 8 && name != cut { name.replacen(cut, "", 1) } else { name.to_owned() }
}

/// Changes each name under these fields. `change` also gets the stem of the field's simplest names.
pub fn rename_all(steps: &mut Value, fields: Fields, mut change: impl FnMut(&str, &str) -> String) {
    rename(steps, fields, None, &mut |(_, stem), name| change(stem, name));
}

fn everywhere(fields: Fields, change: impl Fn(&str) -> String + 'static) -> Rewrite {
    Box::new(move |steps| rename(steps, fields, None, &mut |_, name| change(name)))
}

/// Names are the strings, and the keys, directly under a name field.
fn rename(
    value: &mut Value,
    fields: Fields,
    field: Option<&'static (&'static str, &'static str)>,
    change: &mut dyn FnMut(&'static (&'static str, &'static str), &str) -> String,
) {
    match (value, field) {
        (Value::String(name), Some(field)) => *name = change(field, name),
        (Value::Array(items), _) => {
            items.iter_mut().for_each(|item| rename(item, fields, field, change))
        }
        (Value::Object(members), Some(named)) => {
            *members = std::mem::take(members)
                .into_iter()
                .map(|(key, member)| (change(named, &key), member))
                .collect();
            members
                .values_mut()
                .filter(|member| member.is_array())
                .for_each(|member| rename(member, fields, field, change));
        }
        (Value::Object(members), None) => {
            for (key, member) in members {
                rename(member, fields, fields.iter().find(|(name, _)| name == key), change);
            }
        }
        _ => {}
    }
}
