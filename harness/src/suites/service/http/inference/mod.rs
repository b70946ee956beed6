//! From a document and its corrections to the operations that the suite is offered.

mod caution;
mod resources;
mod roles;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use resources::id_stem;
use resources::{Resources, is_a_search, is_variable};
pub(super) use roles::OWN_ID;
use roles::{Arguments, Caster};
use serde_json_path::JsonPath;

use super::corrections::{Corrections, matches};
use super::document::{Endpoint, Entry, Place};
use crate::suites::service::terms::{Hints, Offer, Operation};
use crate::suites::service::words::names_an_ending;

/// An endpoint that is called.
pub(super) struct Route {
    pub endpoint: Endpoint,
    pub operation: Operation,
    /// The kind that the bare ids in its replies are of.
    pub subject: String,
    /// Whether a success makes a new one of that kind.
    pub creates: bool,
    /// The roles under each key of its arguments.
    pub roles: BTreeMap<String, BTreeSet<String>>,
    /// Where links and settings say that its replies hold values of a kind.
    pub stated_yields: Vec<(String, JsonPath)>,
}

#[derive(Default)]
pub(super) struct Api {
    pub routes: Vec<Route>,
    /// By name, with the reason.
    pub left_out: BTreeMap<String, String>,
}

impl Api {
    /// `reserved` are the headers that credentials set. The error is one in the corrections.
    pub fn of(
        entries: Vec<Entry>,
        corrections: &Corrections,
        reserved: &BTreeSet<String>,
    ) -> Result<Self, String> {
        corrections.check(&entries)?;
        let (mut api, mut endpoints) = (Self::default(), Vec::new());
        for (name, endpoint) in entries {
            match endpoint {
                Ok(endpoint) => endpoints.push(endpoint),
                Err(cause) => drop(api.left_out.insert(name, format!("since {cause}"))),
            }
        }
        let resources = Resources::of(&endpoints);
        for endpoint in &endpoints {
            let route = Route::of(endpoint, &resources, corrections, reserved)?;
            match route.reason_to_leave_out(&resources, corrections) {
                Some(reason) => drop(api.left_out.insert(endpoint.name.clone(), reason)),
                None => api.routes.push(route),
            }
        }
        api.follow_links();
        Ok(api)
    }

    /// The route that has this method at the path of one thing, which the role addresses.
    pub fn item(&self, method: &str, role: &str) -> Option<&Route> {
        self.routes
            .iter()
            .find(|route| route.endpoint.method == method && route.item_role() == Some(role))
    }

    fn follow_links(&mut self) {
        for place in 0..self.routes.len() {
            for link in self.routes[place].endpoint.links.clone() {
                let target = self.routes.iter().find(|one| one.endpoint.id == link.operation_id);
                let kind = target.and_then(|target| target.kinds_under(&link.parameter).next());
                let step = |key: &str| match key.parse::<usize>() {
                    Ok(index) => format!("[{index}]"),
                    Err(_) => format!("[{}]", serde_json::json!(key)),
                };
                let steps: String = link.pointer.split('/').skip(1).map(step).collect();
                let stated =
                    kind.map(str::to_owned).zip(JsonPath::parse(&format!("${steps}")).ok());
                self.routes[place].stated_yields.extend(stated);
            }
        }
    }
}

impl Route {
    fn of(
        endpoint: &Endpoint,
        resources: &Resources<'_>,
        corrections: &Corrections,
        reserved: &BTreeSet<String>,
    ) -> Result<Self, String> {
        let correction = &corrections.of(endpoint);
        let reads = correction.reads.unwrap_or(endpoint.method == "GET" || is_a_search(endpoint));
        let (subject, creates) = resources.subject(endpoint);
        let unique = &corrections.unique;
        let caster = Caster {
            endpoint,
            resources,
            correction,
            reads,
            subject: &subject,
            unique,
            reserved,
            roles: BTreeMap::new(),
        };
        let Arguments { schema, roles } = caster.arguments();
        let hints = Hints {
            subject: Some(subject.clone()),
            may_be_public: !endpoint.asks_for_a_credential,
            is_lenient: true,
            is_global: endpoint.method == "PUT" && unique.contains(&subject),
        };
        let ignore = corrections
            .ignore
            .iter()
            .filter(|_| reads)
            .chain(&correction.ignore)
            .cloned()
            .collect();
        let operation =
            Operation { reads, ignore, hints, ..Operation::write(&endpoint.name).args(schema) };
        let stated_yields = correction.parsed_yields()?;
        Ok(Self {
            endpoint: endpoint.clone(),
            operation,
            subject,
            creates: creates && !reads,
            roles,
            stated_yields,
        })
    }

    /// The kinds of id that a key of its arguments takes.
    pub fn kinds_under(&self, key: &str) -> impl Iterator<Item = &str> {
        self.roles.get(key).into_iter().flatten().filter_map(|role| role.strip_prefix("ref:"))
    }

    /// The keys of the parameters in its path, with their first roles.
    pub fn path_roles(&self) -> impl Iterator<Item = (&String, Option<&str>)> {
        let parameters = self.endpoint.parameters.iter().filter(|one| one.place == Place::Path);
        parameters.map(|one| {
            (&one.key, self.roles.get(&one.key).and_then(BTreeSet::first).map(String::as_str))
        })
    }

    /// The role of the parameter that ends its path.
    pub fn item_role(&self) -> Option<&str> {
        self.endpoint.segments().pop().filter(|last| is_variable(last))?;
        self.path_roles().last()?.1
    }

    /// Whether it takes something away.
    pub fn ends(&self) -> bool {
        let fixed = self.endpoint.segments().into_iter().filter(|one| !is_variable(one));
        !self.operation.reads
            && (self.endpoint.method == "DELETE" || fixed.into_iter().any(names_an_ending))
    }

    fn reason_to_leave_out(
        &self,
        resources: &Resources<'_>,
        corrections: &Corrections,
    ) -> Option<String> {
        let is_in = |list: &[String]| list.iter().any(|pattern| matches(pattern, &self.endpoint));
        if is_in(&corrections.leave_out) {
            return Some("as the settings ask".into());
        }
        // A service may pass over a filter that is optional.
        let offer = Offer::read(&self.operation);
        let names_a_thing = offer.as_ref().map_or(true, |offer| !offer.requires.is_empty());
        let is_on_all = resources.kind(&self.subject).is_some()
            && self.path_roles().all(|(_, role)| role == Some("tenant"));
        let takes_a_list =
            self.endpoint.body.as_ref().is_some_and(|body| body.schema["type"] == "array");
        let replaces_all =
            self.endpoint.method == "PUT" && is_on_all && (takes_a_list || !names_a_thing);
        let is_sweeping = replaces_all || !names_a_thing && self.ends();
        let caution = caution::reason(&self.endpoint, self.operation.reads, resources)
            .or(is_sweeping.then_some(caution::OLD_DATA))
            .filter(|_| !is_in(&corrections.include));
        caution.map(str::to_owned).or(offer.err().map(|cause| format!("since {cause}")))
    }
}
