//! What a service says of itself in `hello`, and what Tenter makes of that.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use serde_json_path::JsonPath;
use tenter_engine::text::show;

use super::knowledge::Knowledge;
use super::remote::Remote;
use super::schema::{Role, Schema, Slot};
use super::{conventions, words};
use crate::TenantFormat;

/// Each is surveyed, and has a row in every report.
const MAX_OPERATIONS: usize = 2000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Terms {
    #[serde(default)]
    pub operations: Option<Arc<Vec<Operation>>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenants: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant_format: Option<TenantFormat>,
    #[serde(skip)]
    pub catalogue: Arc<Catalogue>,
    #[serde(skip)]
    pub knowledge: Arc<Knowledge>,
    #[serde(skip)]
    pub remote: Option<Arc<dyn Remote>>,
}

/// One thing that a service can do, as its `hello` lists it.
///
/// ```
/// use tenter::{serde_json::json, service::Operation};
///
/// Operation::read("get").arg("id", json!({"x-tenter": "ref:note"})).ignore("$.revision");
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[must_use]
pub struct Operation {
    pub(crate) name: String,
    #[serde(default)]
    pub(crate) reads: bool,
    #[serde(default = "no_arguments")]
    pub(crate) args: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) yields: Option<BTreeMap<String, String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) ignore: Vec<String>,
    #[serde(skip)]
    pub(crate) hints: Hints,
}

/// What an API's document says of an operation, and `hello` cannot.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Hints {
    /// The kind that the bare ids in its replies are of.
    pub subject: Option<String>,
    /// It asks for no credential, and so is public if it succeeds without one.
    pub may_be_public: bool,
    /// An optional member that no value fits is left out, and is no error.
    pub is_lenient: bool,
    /// It takes a name or an id that all tenants draw from one stock.
    pub is_global: bool,
}

fn no_arguments() -> Value {
    json!({ "type": "object", "additionalProperties": false })
}

impl Operation {
    /// An operation that may change something. It takes no arguments so far.
    pub fn write(name: &str) -> Self {
        let name = name.to_owned();
        let (ignore, hints) = Default::default();
        Self { name, reads: false, args: no_arguments(), yields: None, ignore, hints }
    }

    /// An operation that changes nothing, so that Tenter may repeat it.
    pub fn read(name: &str) -> Self {
        Self { reads: true, ..Self::write(name) }
    }

    /// Adds a required argument, with its JSON Schema.
    pub fn arg(self, name: &str, schema: Value) -> Self {
        let mut declaration = self.optional(name, schema);
        let known = declaration.args["required"].as_array().cloned().unwrap_or_default();
        declaration.args["required"] = known.into_iter().chain([name.into()]).collect();
        declaration
    }

    /// Adds an optional argument, with its JSON Schema.
    pub fn optional(mut self, name: &str, schema: Value) -> Self {
        self.args["properties"][name] = schema;
        self
    }

    /// Replaces the JSON Schema of all the arguments.
    pub fn args(self, schema: serde_json::Map<String, Value>) -> Self {
        Self { args: schema.into(), ..self }
    }

    /// Says where its result holds values for `ref:KIND`, as a JSONPath. By default they are inferred.
    pub fn yields(mut self, kind: &str, path: &str) -> Self {
        self.yields.get_or_insert_default().insert(kind.into(), path.into());
        self
    }

    /// Names a part of its result that may change with other tenants' steps, as a JSONPath.
    pub fn ignore(mut self, path: &str) -> Self {
        self.ignore.push(path.into());
        self
    }
}

#[derive(Default)]
pub(crate) struct Catalogue {
    pub operations: Vec<Offer>,
    /// Each kind that a `ref` argument takes, with the keys of those arguments.
    pub kinds: BTreeMap<String, BTreeSet<String>>,
    /// The kinds that are places in a listing, and not ids.
    pub cursors: BTreeSet<String>,
}

/// An [`Operation`], with its schema and its paths read.
pub(crate) struct Offer {
    pub name: String,
    pub reads: bool,
    pub schema: Schema,
    /// `None` if they are to be inferred.
    pub yields: Option<Vec<(String, JsonPath)>>,
    pub ignore: Vec<(String, JsonPath)>,
    pub takes: BTreeSet<Kind>,
    /// Those of them that it cannot do without.
    pub requires: BTreeSet<Kind>,
    /// The keys of its `unique` arguments.
    pub unique_keys: BTreeSet<String>,
    pub hints: Hints,
}

/// A sort of value that one call can pass on to another.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Ref(String),
    Name(String),
}

impl Kind {
    pub(super) fn of(slot: &Slot) -> Option<Self> {
        match slot.role {
            Role::Ref => Some(Self::Ref(slot.kind.clone())),
            Role::Name | Role::Unique => Some(Self::Name(slot.kind.clone())),
            Role::Text | Role::Query | Role::Tenant => None,
        }
    }

    pub fn as_ref_kind(&self) -> Option<&String> {
        if let Self::Ref(kind) = self { Some(kind) } else { None }
    }
}

impl Terms {
    pub fn of(operations: Vec<Operation>) -> Self {
        Self { operations: Some(Arc::new(operations)), ..Self::default() }
    }

    pub fn digest(&mut self) -> Result<(), String> {
        let distinct = self.tenants.as_ref().map(|all| (BTreeSet::from_iter(all).len(), all.len()));
        if distinct.is_some_and(|(distinct, listed)| distinct < listed.max(2)) {
            return Err("`tenants` must list two or more, each once".into());
        }
        let mut declarations = self.operations.as_deref().cloned().unwrap_or_default();
        conventions::apply(&mut declarations);
        if !(1..=MAX_OPERATIONS).contains(&declarations.len()) {
            return Err(format!("`operations` must list from 1 to {MAX_OPERATIONS}"));
        }
        let mut catalogue = Catalogue::default();
        for declaration in &declarations {
            let wrong = |cause| format!("the operation {}: {cause}", show(&declaration.name));
            if catalogue.place_of(&declaration.name).is_some() {
                return Err(wrong("it is listed twice".into()));
            }
            catalogue.add(Offer::read(declaration).map_err(wrong)?);
        }
        catalogue.cursors =
            catalogue.kinds.keys().filter(|kind| catalogue.is_a_cursor(kind)).cloned().collect();
        self.catalogue = Arc::new(catalogue);
        Ok(())
    }

    /// For tenants that must be UUIDs or integers.
    pub fn typed_tenants(&self) -> crate::tenants::Terms {
        crate::tenants::Terms { tenant_format: self.tenant_format }
    }
}

impl Catalogue {
    pub fn place_of(&self, name: &str) -> Option<usize> {
        self.operations.iter().position(|operation| operation.name == name)
    }

    fn add(&mut self, operation: Offer) {
        for slot in operation.schema.slots().into_iter().filter(|slot| slot.role == Role::Ref) {
            self.kinds.entry(slot.kind.clone()).or_default().insert(slot.key.clone());
        }
        self.operations.push(operation);
    }

    /// Only reads take a cursor. It is named as one, or it is optional and only reads give it.
    fn is_a_cursor(&self, kind: &String) -> bool {
        let own = Kind::Ref(kind.clone());
        let takers = || self.operations.iter().filter(|operation| operation.takes.contains(&own));
        let givers =
            || self.operations.iter().filter(|one| one.declared_kinds().any(|one| one == kind));
        let is_paged_by = givers().count() > 0
            && givers().all(|giver| giver.reads)
            && takers().all(|taker| !taker.requires.contains(&own));
        takers().all(|taker| taker.reads) && (is_paged_by || words::names_a_cursor(kind))
    }
}

impl Offer {
    pub(super) fn read(declaration: &Operation) -> Result<Self, String> {
        let schema = Schema::read(&declaration.args)?;
        if let Some(cause) = schema.unusable_member().filter(|_| !declaration.hints.is_lenient) {
            return Err(cause);
        }
        let parse = |member: &str, path: &String| {
            JsonPath::parse(path)
                .map_err(|error| format!("at {member}: {} is no JSONPath: {error}", show(path)))
        };
        let yields = declaration.yields.as_ref().map(|yields| {
            let parsed =
                |(kind, path)| Ok((String::clone(kind), parse(&format!("yields.{kind}"), path)?));
            yields.iter().map(parsed).collect::<Result<_, String>>()
        });
        let ignore =
            declaration.ignore.iter().map(|path| Ok((path.clone(), parse("ignore", path)?)));
        let unique = schema.slots().into_iter().filter(|slot| slot.role == Role::Unique);
        Ok(Self {
            name: declaration.name.clone(),
            reads: declaration.reads,
            yields: yields.transpose()?,
            ignore: ignore.collect::<Result<_, String>>()?,
            takes: schema.slots().into_iter().filter_map(Kind::of).collect(),
            requires: schema.required_slots().into_iter().filter_map(Kind::of).collect(),
            unique_keys: unique.map(|slot| slot.key.clone()).collect(),
            hints: declaration.hints.clone(),
            schema,
        })
    }

    pub fn declared_kinds(&self) -> impl Iterator<Item = &String> {
        self.yields.iter().flatten().map(|(kind, _)| kind)
    }

    pub(super) fn has(&self, role: Role) -> bool {
        self.schema.roles(0).contains(role)
    }

    pub fn requires_a_ref(&self) -> bool {
        self.requires.iter().any(|kind| kind.as_ref_kind().is_some())
    }
}
