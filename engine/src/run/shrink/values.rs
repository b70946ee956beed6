//! Simpler values, found in the steps' JSON. A rewrite that no longer parses is simply dropped,
//! so this works for the steps of every suite.

use serde_json::Value;

pub(super) type Rewrite = Box<dyn Fn(&mut Value)>;

/// No single place gives more rewrites than this.
pub(super) const REWRITES_PER_PLACE: usize = 16;

/// `free_fields` are the members where any value may stand in for any other.
/// `kept_fields` are never removed.
pub(super) fn simpler(steps: &Value, free_fields: &[&str], kept_fields: &[&str]) -> Vec<Rewrite> {
    let mut walk = Walk { free_fields, kept_fields, marker: String::new(), rewrites: Vec::new() };
    for (index, step) in steps.as_array().into_iter().flatten().enumerate() {
        walk.marker = format!("m{}", index + 1);
        walk.visit(step, &format!("/{index}"), false);
    }
    walk.rewrites
}

struct Walk<'a> {
    free_fields: &'a [&'a str],
    kept_fields: &'a [&'a str],
    /// Different in each step, so that a leak can still be told from a tenant's own data.
    marker: String,
    rewrites: Vec<Rewrite>,
}

impl Walk<'_> {
    fn visit(&mut self, value: &Value, pointer: &str, is_free: bool) {
        for replacement in self.replacements(value, is_free) {
            self.rewrites.push(at(pointer, move |place| *place = replacement.clone()));
        }
        let items = value.as_array().into_iter().flatten();
        for (index, item) in items.enumerate().take(REWRITES_PER_PLACE) {
            self.rewrites.push(at(pointer, move |place| {
                if let Value::Array(items) = place {
                    items.remove(index);
                }
            }));
            self.visit(item, &format!("{pointer}/{index}"), is_free);
        }
        for (key, member) in value.as_object().into_iter().flatten().take(REWRITES_PER_PLACE) {
            if is_free || !self.kept_fields.contains(&key.as_str()) {
                let removed = key.clone();
                self.rewrites.push(at(pointer, move |place| {
                    if let Value::Object(members) = place {
                        members.remove(&removed);
                    }
                }));
            }
            let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
            self.visit(member, &pointer, is_free || self.free_fields.contains(&key.as_str()));
        }
    }

    fn replacements(&self, value: &Value, is_free: bool) -> Vec<Value> {
        let smaller = match value {
            Value::Number(number) => number.as_i64().map(smaller_numbers).unwrap_or_default(),
            Value::String(text) if is_free && text.len() > 8 => {
                let characters: Vec<char> = text.chars().collect();
                shorter(&characters, |rest| rest.iter().collect::<String>().into())
            }
            Value::Array(items) if items.len() > 4 => shorter(items, |rest| rest.to_vec().into()),
            _ => Vec::new(),
        };
        if !is_free {
            return smaller;
        }
        let first_part = match value {
            Value::Array(items) => items.first(),
            Value::Object(members) => members.values().next(),
            _ => None,
        };
        let marker = Value::from(self.marker.as_str());
        [marker].into_iter().chain(smaller).chain(first_part.cloned()).collect()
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
