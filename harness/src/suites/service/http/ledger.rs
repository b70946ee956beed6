//! What this run made, which is all that it may change or delete.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Map, Value};

use super::inference::{Api, Route};
use crate::suites::service::argument::as_text;
use crate::suites::service::yields::Yield;

/// A name that Tenter makes new is at least this long. A shorter one may be taken.
const SHORTEST_NEW_NAME: usize = 6;
/// A marker is at least this long.
const SHORTEST_OWN_TEXT: usize = 16;
/// Of a service that shows ever new ids. Past it, only the probe of serial ids is left.
const MAX_OLD: usize = 200_000;

/// A kind and a value.
type Id = (String, String);

#[derive(Default)]
pub(super) struct Ledger {
    /// What each tenant was shown that the run did not make.
    old: HashSet<(String, Id)>,
    /// What this case made, with its makers.
    made: HashMap<Id, Vec<String>>,
    /// The texts that this case wrote.
    written: HashSet<String>,
    /// What takes this case's things away again, in the order that they were made.
    pub chores: Vec<Chore>,
}

/// A call of a route that has one thing at its path.
#[derive(Clone, PartialEq)]
pub(super) struct Chore {
    pub tenant: String,
    /// The role that addresses the thing.
    pub role: String,
    /// By role.
    pub values: BTreeMap<String, Value>,
}

/// Why a write may be sent.
pub(super) struct Leave {
    /// Another tenant's serial ids in it, which may also be numbers of the caller's old records.
    pub doubts: Vec<Chore>,
}

impl Ledger {
    /// `None` unless all that the write names was made by this run.
    pub fn leave(&self, route: &Route, tenant: Option<&str>, args: &Value) -> Option<Leave> {
        let (mut doubts, mut names_a_thing) = (Vec::new(), false);
        for (key, value) in leaves("", args) {
            let (text, roles) = (as_text(value), route.roles.get(key).into_iter().flatten());
            let is_a_name =
                roles.clone().any(|role| role.starts_with("name:") || role.starts_with("unique:"));
            let is_an_address = route.ends() || route.path_roles().any(|(own, _)| own == key);
            names_a_thing |= is_a_name;
            if is_a_name && is_an_address && text.len() < SHORTEST_NEW_NAME {
                return None;
            }
            if route.kinds_under(key).next().is_none()
                || text.starts_with("<id of ")
                || text == super::inference::OWN_ID
            {
                continue;
            }
            let id = route
                .kinds_under(key)
                .map(|kind| (kind.to_owned(), text.clone()))
                .find(|id| self.made.contains_key(id))?;
            names_a_thing = true;
            let Some(tenant) =
                tenant.filter(|tenant| !self.made[&id].iter().any(|maker| maker == tenant))
            else {
                continue;
            };
            if self.old.contains(&(tenant.to_owned(), id.clone())) {
                return None;
            }
            let (role, is_serial) = (format!("ref:{}", id.0), text.len() < SHORTEST_OWN_TEXT);
            let mut values = by_role(route, args);
            values.insert(role.clone(), value.clone());
            doubts.extend(is_serial.then(|| Chore {
                tenant: self.made[&id][0].clone(),
                role,
                values,
            }));
        }
        // An empty list of ids may be taken to mean all.
        let needs_a_thing =
            route.ends() && route.roles.values().flatten().any(|role| role.contains(':'));
        (names_a_thing || !needs_a_thing).then_some(Leave { doubts })
    }

    /// Takes in a call that succeeded.
    pub fn record(
        &mut self,
        route: &Route,
        tenant: &str,
        args: &Value,
        result: &Value,
        yields: &[Yield],
    ) {
        let sent: Vec<_> = leaves("", args).into_iter().map(|(_, value)| as_text(value)).collect();
        if !route.operation.reads {
            self.written.extend(
                sent.iter()
                    .filter(|text| text.len() >= SHORTEST_OWN_TEXT && !text.starts_with('<'))
                    .cloned(),
            );
        }
        let chore = |role: String, value: &Value| {
            let mut values = by_role(route, args);
            values.insert(role.clone(), value.clone());
            Chore { tenant: tenant.to_owned(), role, values }
        };
        let is_the_only = yields.iter().filter(|one| one.kind == route.subject).count() == 1;
        for Yield { kind, value, .. } in yields {
            let id = (kind.clone(), as_text(value));
            let is_its_subject = route.creates
                && kind.starts_with(&route.subject)
                && (is_the_only || *kind != route.subject);
            let is_known = self
                .made
                .get(&id)
                .is_some_and(|makers| !is_its_subject || makers.iter().any(|one| one == tenant));
            if is_known || self.old.contains(&(tenant.to_owned(), id.clone())) {
                continue;
            }
            if is_its_subject || self.is_beside_own_text(result, value) {
                self.made.entry(id).or_default().push(tenant.to_owned());
                self.chores.push(chore(format!("ref:{kind}"), value));
            } else if self.old.len() < MAX_OLD && !sent.contains(&id.1) {
                self.old.insert((tenant.to_owned(), id));
            }
        }
        let named = by_role(route, args).into_iter().filter(|(role, _)| {
            !role.starts_with("ref:") && role.ends_with(&format!(":{}", route.subject))
        });
        for new in named
            .filter(|_| !route.operation.reads && !route.ends())
            .map(|(role, value)| chore(role, &value))
        {
            self.chores.extend((!self.chores.contains(&new)).then_some(new));
        }
    }

    pub fn is_made_by(&self, tenant: &str, kind: &str, value: &Value) -> bool {
        self.made
            .get(&(kind.to_owned(), as_text(value)))
            .is_some_and(|makers| makers.iter().any(|one| one == tenant))
    }

    /// Forgets the case, and gives what there is to take away, the latest first.
    pub fn close(&mut self) -> Vec<Chore> {
        (self.made, self.written) = Default::default();
        self.chores.drain(..).rev().collect()
    }

    /// Whether the value is the id of a record that holds text which this case wrote.
    fn is_beside_own_text(&self, within: &Value, value: &Value) -> bool {
        match within {
            Value::Array(items) => items.iter().any(|item| self.is_beside_own_text(item, value)),
            Value::Object(members) => {
                let is_own = |member: &Value| {
                    member.as_str().is_some_and(|text| self.written.contains(text))
                };
                ["id", "_id", "uuid", "pk"].iter().any(|key| members.get(*key) == Some(value))
                    && members.values().any(is_own)
                    || members.values().any(|member| self.is_beside_own_text(member, value))
            }
            _ => false,
        }
    }
}

impl Chore {
    /// The route with this method at the thing's path, and its arguments.
    pub fn call<'a>(&self, api: &'a Api, method: &str) -> Option<(&'a Route, Value)> {
        let route = api.item(method, &self.role)?;
        let value_for = |(key, role): (&String, Option<&str>)| {
            Some((key.clone(), self.values.get(role?)?.clone()))
        };
        Some((route, route.path_roles().map(value_for).collect::<Option<Map<_, _>>>()?.into()))
    }
}

/// A value for each role. Those in the path prevail.
fn by_role(route: &Route, args: &Value) -> BTreeMap<String, Value> {
    let in_the_path =
        route.path_roles().filter_map(|(key, _)| Some((key.as_str(), args.get(key)?)));
    let all = leaves("", args).into_iter().chain(in_the_path);
    all.flat_map(|(key, value)| {
        route.roles.get(key).into_iter().flatten().map(|role| (role.clone(), value.clone()))
    })
    .collect()
}

/// Each string and number, with the key that it stands under.
pub(super) fn leaves<'a>(key: &'a str, value: &'a Value) -> Vec<(&'a str, &'a Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| leaves(key, item)).collect(),
        Value::Object(members) => members.iter().flat_map(|(key, one)| leaves(key, one)).collect(),
        Value::String(_) | Value::Number(_) => vec![(key, value)],
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
