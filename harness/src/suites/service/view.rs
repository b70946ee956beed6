//! Where two answers to one read differ. The order of an array is no difference.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tenter_engine::text::{name_of, show};

use super::markers::Markers;
use super::messages::{Answer, AnswerKind};
use super::terms::Offer;

/// These stand beside the paths. No noise explains a difference in them.
pub(super) const KIND_OF_ANSWER: &str = "the kind of answer";
pub(super) const TEXTS: &str = "the texts shown";

pub(super) type Paths = BTreeSet<String>;

/// The values at each path, where a path does not tell the items of an array apart.
#[derive(Default)]
struct View(BTreeMap<String, Vec<String>>);

pub(super) struct Comparison<'a> {
    pub operation: &'a Offer,
    pub markers: &'a Markers,
    /// If not, `denied` equals `notFound`.
    pub hides_existence: bool,
}

impl Comparison<'_> {
    pub fn differences(&self, before: &Answer, after: &Answer) -> Paths {
        let (before, after) = match (before, after) {
            (Ok(before), Ok(after)) if before != after => (self.view(before), self.view(after)),
            _ if self.kind(before) == self.kind(after) => return Paths::new(),
            _ => return [KIND_OF_ANSWER.to_owned()].into(),
        };
        let paths = before.0.keys().chain(after.0.keys());
        paths.filter(|path| before.0.get(*path) != after.0.get(*path)).cloned().collect()
    }

    fn kind(&self, answer: &Answer) -> String {
        match AnswerKind::of(answer) {
            AnswerKind::Denied if !self.hides_existence => name_of(&AnswerKind::NotFound),
            kind => name_of(&kind),
        }
    }

    fn view(&self, result: &Value) -> View {
        let ignored = self.operation.ignore.iter().flat_map(|(_, path)| path.query_located(result));
        let mut pointers: Vec<_> = ignored.map(|node| node.location().to_json_pointer()).collect();
        // From the inside out, so that each pointer still leads where it did.
        pointers.sort_by_key(|pointer| std::cmp::Reverse(pointer.len()));
        let mut result = result.clone();
        pointers.iter().for_each(|pointer| blank(&mut result, pointer));
        let mut view = View::default();
        view.add("$", &result);
        view.0.insert(TEXTS.into(), vec![format!("{:?}", self.markers.found_in(&result))]);
        view.0.values_mut().for_each(|values| values.sort_unstable());
        view
    }
}

impl View {
    fn add(&mut self, path: &str, value: &Value) {
        match value {
            Value::Array(items) => {
                self.leaf(format!("{path}.length"), items.len().to_string());
                let path = format!("{path}[*]");
                items.iter().for_each(|item| self.add(&path, item));
            }
            Value::Object(members) => {
                let named = members.keys().filter(|key| is_data(key));
                named.clone().for_each(|key| self.leaf(format!("{path}.keys"), key.clone()));
                if named.clone().next().is_some() {
                    self.leaf(format!("{path}.length"), named.count().to_string());
                }
                members.iter().for_each(|(key, member)| self.add(&below(path, key), member));
            }
            Value::String(text) if text.starts_with(['{', '[']) => match serde_json::from_str(text)
            {
                Ok(inner) => self.add(path, &inner),
                Err(_) => self.leaf(path.to_owned(), value.to_string()),
            },
            _ => self.leaf(path.to_owned(), value.to_string()),
        }
    }

    fn leaf(&mut self, path: String, value: String) {
        self.0.entry(path).or_default().push(value);
    }
}

fn below(path: &str, key: &str) -> String {
    match key.chars().all(|one| one.is_ascii_alphanumeric() || one == '_') {
        _ if is_data(key) => format!("{path}.*"),
        true => format!("{path}.{key}"),
        false => format!("{path}[{}]", show(key)),
    }
}

/// Whether a key is an id, a time or a marker, and not the name of a field.
fn is_data(key: &str) -> bool {
    let digits = key.bytes().filter(u8::is_ascii_digit).count();
    key.starts_with(|first: char| first.is_ascii_digit()) || key.len() >= 8 && digits >= 3
}

/// A member goes, since it may also come and go. An item keeps its place.
fn blank(value: &mut Value, pointer: &str) {
    let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
    match value.pointer_mut(parent) {
        Some(Value::Object(members)) if !pointer.is_empty() => {
            members.remove(&key.replace("~1", "/").replace("~0", "~"));
        }
        _ => value.pointer_mut(pointer).into_iter().for_each(|place| *place = Value::Null),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tenter_engine::Error;

    use super::*;
    use crate::suites::service::terms::{Operation, Terms};

    fn differences(before: Answer, after: Answer, hides_existence: bool) -> Vec<String> {
        let mut terms = Terms::of(vec![Operation::read("list").ignore("$..revision")]);
        terms.digest().unwrap();
        let (operation, markers) = (&terms.catalogue.operations[0], &Markers::default());
        Vec::from_iter(
            Comparison { operation, markers, hides_existence }.differences(&before, &after),
        )
    }

    #[test]
    fn order_and_ignored_parts_make_no_difference_and_all_else_does() {
        let before = json!({ "items": [{ "n": 1, "revision": 1 }, { "n": 2 }], "by": { "17": 1 } });
        let same = json!({ "items": [{ "n": 2, "revision": 5 }, { "n": 1 }], "by": { "17": 1 } });
        let other = json!({ "items": [{ "n": 1 }], "by": { "18": 1 } });
        assert_eq!(differences(Ok(before.clone()), Ok(same), false), [""; 0]);
        assert_eq!(
            differences(Ok(before), Ok(other), false),
            ["$.by.keys", "$.items.length", "$.items[*].n"]
        );
    }

    #[test]
    fn denied_equals_not_found_unless_existence_is_hidden() {
        let (denied, absent) = (Err(Error::Denied("a".into())), Err(Error::NotFound("b".into())));
        assert_eq!(differences(denied.clone(), absent.clone(), false), [""; 0]);
        assert_eq!(differences(denied, absent, true), [KIND_OF_ANSWER]);
    }
}
