//! The ids that a service knows the tenants by, as its replies show them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::inference::{OWN_ID, id_stem};
use crate::suites::service::argument::as_text;
use crate::suites::service::remote::id_of;
use crate::suites::service::words::{OWNERS, owner_in, words};

/// A value under a key such as `owner_id`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Identity {
    owner: &'static str,
    is_an_id: bool,
    value: Value,
}

#[derive(Default)]
pub(super) struct Identities {
    /// By the tenant's label, with the first that was seen first.
    known: BTreeMap<String, Vec<Identity>>,
    /// Those that the settings give.
    stated: BTreeMap<String, Value>,
}

impl Identities {
    pub fn new<'a>(
        tenants: impl Iterator<Item = &'a String>,
        stated: BTreeMap<String, Value>,
    ) -> Self {
        Self { known: tenants.map(|tenant| (tenant.clone(), Vec::new())).collect(), stated }
    }

    /// Takes what one read showed each tenant. What it showed two of them is neither's.
    pub fn compare(&mut self, subject: &str, results: &[(&String, Value)]) {
        let all: Vec<_> = results.iter().map(|(_, result)| found_in(subject, result)).collect();
        for ((tenant, _), own) in results.iter().zip(&all) {
            let is_shown_once =
                |one: &&Identity| all.iter().filter(|other| other.contains(one)).count() == 1;
            own.iter().filter(is_shown_once).for_each(|one| self.add(tenant, one.clone()));
        }
    }

    /// Takes the reply to a creation that named nobody.
    pub fn learn(&mut self, tenant: &str, result: &Value) {
        found_in("", result).into_iter().for_each(|one| self.add(tenant, one));
    }

    fn add(&mut self, tenant: &str, new: Identity) {
        let is_alike = |one: &Identity| (one.owner, one.is_an_id) == (new.owner, new.is_an_id);
        let own = self.known.entry(tenant.to_owned()).or_default();
        if !own.iter().any(is_alike) {
            own.push(new);
        }
    }

    /// The arguments, with an id wherever one of a tenant is called for.
    pub fn filled(&self, caller: Option<&str>, key: &str, value: &Value) -> Value {
        match value {
            Value::Array(items) => {
                items.iter().map(|item| self.filled(caller, key, item)).collect()
            }
            Value::Object(members) => {
                let key_of = |inner: &'_ str| {
                    if inner == "id" && owner_in(key).is_some() {
                        format!("{key}_id")
                    } else {
                        inner.to_owned()
                    }
                };
                members
                    .iter()
                    .map(|(inner, one)| (inner, self.filled(caller, &key_of(inner), one)))
                    .collect()
            }
            Value::String(text) if text == OWN_ID => {
                caller.map_or("nobody".into(), |own| self.of(own, key))
            }
            Value::String(text) => {
                match self.known.keys().find(|tenant| text.contains(&id_of(tenant))) {
                    Some(tenant) if *text == id_of(tenant) => self.of(tenant, key),
                    Some(tenant) => {
                        text.replace(&id_of(tenant), &as_text(&self.of(tenant, ""))).into()
                    }
                    None => value.clone(),
                }
            }
            _ => value.clone(),
        }
    }

    /// The one that fits the key best. The label is the last resort.
    fn of(&self, tenant: &str, key: &str) -> Value {
        let people = ["owner", "user", "author", "creator", "created_by"];
        let wanted = owner_in(key);
        let rank = |one: &&Identity| {
            let is_alike = wanted
                .is_some_and(|wanted| people.contains(&wanted) == people.contains(&one.owner));
            let breadth = OWNERS.iter().position(|owner| *owner == one.owner);
            (
                Some(one.owner) != wanted,
                !is_alike,
                one.is_an_id == (id_stem(key).is_none() && !key.is_empty()),
                breadth,
            )
        };
        let learned = self.known.get(tenant).and_then(|own| own.iter().min_by_key(rank));
        self.stated.get(tenant).or(learned.map(|one| &one.value)).cloned().unwrap_or(tenant.into())
    }
}

fn found_in(subject: &str, result: &Value) -> Vec<Identity> {
    let is_oneself = words(subject)
        .iter()
        .any(|word| ["me", "whoami", "self", "profile", "current"].contains(&word.as_str()));
    let mut pending = vec![(if is_oneself { "user" } else { subject }, "", result, 0)];
    let mut found = Vec::new();
    while let Some((parent, key, value, depth)) = pending.pop() {
        let outer = if owner_in(key).is_some() || depth > 1 { key } else { parent };
        match value {
            Value::Array(items) => {
                pending.extend(items.iter().take(50).rev().map(|item| (parent, key, item, depth)))
            }
            Value::Object(members) => pending
                .extend(members.iter().map(|(inner, one)| (outer, inner.as_str(), one, depth + 1))),
            Value::String(_) | Value::Number(_) => {
                let is_bare = ["id", "uuid", "slug"].contains(&key);
                let owner = owner_in(if is_bare { parent } else { key })
                    .filter(|_| !key.ends_with("_name"));
                found.extend(owner.map(|owner| Identity {
                    owner,
                    is_an_id: id_stem(key).is_some(),
                    value: value.clone(),
                }));
            }
            _ => {}
        }
    }
    found
}
