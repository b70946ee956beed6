//! Simpler values, found in the steps' JSON. A rewrite that no longer parses is simply dropped,
//! so this works for the steps of every suite.

use serde_json::Value;

pub(super) type Rewrite = Box<dyn Fn(&mut Value)>;

/// No single place gives more rewrites than this.
pub(super) const REWRITES_PER_PLACE: usize = 16;

/// The members that hold any JSON, where any value may stand in for any other.
const FREE_FIELDS: [&str; 4] = ["payload", "state", "metadata", "input"];

pub(super) fn simpler(steps: &Value) -> Vec<Rewrite> {
    let mut rewrites = Vec::new();
    for (index, step) in steps.as_array().into_iter().flatten().enumerate() {
        // Different in each step, so that a leak can still be told from a tenant's own data.
        let marker = format!("m{}", index + 1);
        visit(step, &format!("/{index}"), false, &marker, &mut rewrites);
    }
    rewrites
}

fn visit(value: &Value, pointer: &str, is_free: bool, marker: &str, rewrites: &mut Vec<Rewrite>) {
    let mut replacements = match value {
        Value::Number(number) => number.as_i64().map(smaller_numbers).unwrap_or_default(),
        Value::String(text) if is_free && text.len() > 8 => {
            shorter(&text.chars().collect::<Vec<_>>(), |rest| {
                rest.iter().collect::<String>().into()
            })
        }
        Value::Array(items) if items.len() > 4 => shorter(items, |rest| rest.to_vec().into()),
        _ => Vec::new(),
    };
    if is_free {
        replacements.insert(0, marker.into());
    }
    if is_free
        && let Some(only) = value
            .as_array()
            .and_then(|items| items.first())
            .or(value.as_object().and_then(|members| members.values().next()))
    {
        replacements.push(only.clone());
    }
    rewrites.extend(
        replacements
            .into_iter()
            .map(|replacement| at(pointer, move |place| *place = replacement.clone())),
    );
    for (index, item) in value.as_array().into_iter().flatten().enumerate().take(REWRITES_PER_PLACE)
    {
        rewrites.push(at(pointer, move |place| {
            drop(place.as_array_mut().map(|items| items.remove(index)))
        }));
        visit(item, &format!("{pointer}/{index}"), is_free, marker, rewrites);
    }
    for (key, member) in value.as_object().into_iter().flatten().take(REWRITES_PER_PLACE) {
        let removed = key.clone();
        rewrites.push(at(pointer, move |place| {
            drop(place.as_object_mut().map(|members| members.remove(&removed)))
        }));
        let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        visit(member, &pointer, is_free || FREE_FIELDS.contains(&key.as_str()), marker, rewrites);
    }
}

fn at(pointer: &str, change: impl Fn(&mut Value) + 'static) -> Rewrite {
    let pointer = pointer.to_owned();
    Box::new(move |steps| steps.pointer_mut(&pointer).into_iter().for_each(&change))
}

/// A bisection from below. Whole seconds stay whole, since most subjects are sent no other times.
fn smaller_numbers(number: i64) -> Vec<Value> {
    let unit = if number % 1000 == 0 && number != 1000 { 1000 } else { 1 };
    let cuts = (1..8).map(|halvings| number - ((number / unit) >> halvings).max(1) * unit);
    let mut smaller: Vec<i64> =
        [0, 1, 2, 1000, 2000].into_iter().chain(cuts).chain([number - unit, number - 1]).collect();
    smaller.retain(|candidate| (0..number).contains(candidate));
    smaller.dedup();
    smaller.into_iter().map(Value::from).collect()
}

fn shorter<T>(items: &[T], rebuild: impl Fn(&[T]) -> Value) -> Vec<Value> {
    let heads = [2, 4, 16].map(|part| &items[..items.len() - items.len().div_ceil(part)]);
    heads.into_iter().chain([&items[items.len() / 2..]]).map(rebuild).collect()
}
