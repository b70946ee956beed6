//! What each argument of an endpoint is for, from its name and its place.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::resources::{Address, Resources, id_stem, is_variable, stem};
use crate::suites::service::http::corrections::Correction;
use crate::suites::service::http::document::{Encoding, Endpoint, FILE, Parameter, Place};
use crate::suites::service::words::{names_a_cursor, owner_in, words};

/// What stands in arguments for the caller's own id.
pub(crate) const OWN_ID: &str = "<own id>";
const ROLE: &str = "x-tenter";
const NAMES: [&str; 12] = [
    "name", "key", "path", "slug", "filename", "email", "handle", "tag", "label", "title", "code",
    "sku",
];
/// These give somebody access.
const GRANTS: [&str; 21] = [
    "member",
    "membership",
    "permission",
    "invitation",
    "invite",
    "invitee",
    "share",
    "shared",
    "sharing",
    "grant",
    "grantee",
    "acl",
    "collaborator",
    "assignee",
    "recipient",
    "reviewer",
    "participant",
    "watcher",
    "viewer",
    "editor",
    "principal",
];
const VISIBILITIES: [&str; 8] =
    ["public", "visibility", "published", "private", "access", "global", "scope", "shared"];
const PRIVATE: [&str; 6] = ["private", "owner", "personal", "restricted", "tenant", "draft"];
/// Only the service knows their values, so a marker would get the call refused.
const CODES: [&str; 24] = [
    "sort", "order", "ordering", "by", "field", "select", "format", "expand", "include", "type",
    "kind", "status", "state", "currency", "language", "lang", "locale", "color", "colour",
    "timezone", "country", "mode", "version", "callback",
];
/// With `path`, these name a place on the server's own disk. `fs` is `f` in the singular.
const ON_THE_SERVER: [&str; 6] = ["f", "local", "disk", "output", "dir", "directory"];
const RELATIONS: [&str; 10] =
    ["", "source", "target", "parent", "from", "to", "other", "src", "dst", "destination"];

/// The arguments of an endpoint, with their roles.
pub(crate) struct Arguments {
    pub schema: Map<String, Value>,
    /// The roles that were given under each key.
    pub roles: BTreeMap<String, BTreeSet<String>>,
}

pub(super) struct Caster<'a> {
    pub endpoint: &'a Endpoint,
    pub resources: &'a Resources<'a>,
    pub correction: &'a Correction,
    pub reads: bool,
    pub subject: &'a str,
    /// The keys whose names are unique across tenants.
    pub unique: &'a [String],
    /// The headers that credentials set, in lower case.
    pub reserved: &'a BTreeSet<String>,
    pub roles: BTreeMap<String, BTreeSet<String>>,
}

/// Where a value stands.
#[derive(Clone, Copy)]
struct Site<'a> {
    key: &'a str,
    /// The key of the object that it is in.
    parent: &'a str,
    required: bool,
    /// Whether a tenant that it names may be given access.
    grants: bool,
}

impl Caster<'_> {
    pub fn arguments(mut self) -> Arguments {
        let (mut members, mut required) = (Map::new(), Vec::new());
        let grants = self.grants_before(usize::MAX) && !self.reads;
        for parameter in &self.endpoint.parameters {
            let site =
                Site { key: &parameter.key, parent: "", required: parameter.required, grants };
            if let Some(schema) = self.parameter(parameter, site) {
                members.insert(parameter.key.clone(), schema);
                required.extend(parameter.required.then(|| parameter.key.clone()));
            }
        }
        if let Some(body) = &self.endpoint.body {
            let site = Site { key: "body", parent: "", required: true, grants };
            members.extend(self.value(&body.schema, site).map(|schema| ("body".into(), schema)));
            required.push("body".into());
        }
        let schema = [
            ("properties", json!(members)),
            ("required", json!(required)),
            ("additionalProperties", json!(false)),
        ];
        Arguments {
            schema: schema.into_iter().map(|(key, value)| (key.into(), value)).collect(),
            roles: self.roles,
        }
    }

    fn grants_before(&self, place: usize) -> bool {
        let segments = self.endpoint.segments().into_iter().take(place);
        segments.filter(|segment| !is_variable(segment)).any(|segment| has_any(segment, &GRANTS))
    }

    fn parameter(&mut self, parameter: &Parameter, site: Site<'_>) -> Option<Value> {
        let (name, schema) = (parameter.name.to_lowercase(), &parameter.schema);
        let is_corrected = self.correction.roles.contains_key(site.key)
            || self.correction.values.contains_key(site.key);
        match parameter.place {
            Place::Header if self.reserved.contains(&name) => None,
            _ if is_corrected || schema.get(ROLE).is_some() || schema.get("enum").is_some() => {
                self.value(schema, site)
            }
            Place::Path => self.in_the_path(parameter, site),
            Place::Header if name.contains("idempotency") => {
                Some(self.cast(schema, site, "name:idempotency"))
            }
            Place::Header if !parameter.required && owner_in(&name).is_none() => None,
            _ => self.value(schema, site),
        }
    }

    fn in_the_path(&mut self, parameter: &Parameter, site: Site<'_>) -> Option<Value> {
        let variable = format!("{{{}}}", parameter.name);
        let place = self.endpoint.segments().iter().position(|one| one.contains(&variable))?;
        let schema = &parameter.schema;
        Some(match self.resources.address(self.endpoint, &parameter.name)? {
            Address::Owner(_) => {
                self.owner(Site { grants: site.grants && self.grants_before(place), ..site })
            }
            // A team that the run made, or else the one that the tenant came with.
            Address::Id(kind)
                if owner_in(&kind).is_some() && (self.reads || kind != self.subject) =>
            {
                json!({ "anyOf": [self.cast(schema, site, &format!("ref:{kind}")), self.owner(site)] })
            }
            Address::Id(kind) => self.cast(schema, site, &format!("ref:{kind}")),
            Address::Name(kind) => self.name(schema, site, &kind),
        })
    }

    /// `None` if it is never sent.
    fn value(&mut self, schema: &Value, site: Site<'_>) -> Option<Value> {
        let mut plain = schema.as_object()?.clone();
        let stated =
            self.correction.roles.get(site.key).map(String::as_str).or(schema[ROLE].as_str());
        if let Some(value) = self.correction.values.get(site.key) {
            return Some(json!({ "const": value }));
        }
        if let Some(role) = stated {
            return (role != "omit").then(|| self.cast(schema, site, role));
        }
        let site =
            Site { grants: site.grants || !self.reads && has_any(site.key, &GRANTS), ..site };
        if !self.reads
            && !site.required
            && (has_any(site.key, &GRANTS) || is_a_visibility(site.key, schema))
        {
            return None;
        }
        if let Some(branches) = schema["anyOf"].as_array() {
            let branches: Vec<_> =
                branches.iter().filter_map(|one| self.value(one, site)).collect();
            plain.insert("anyOf".into(), (!branches.is_empty()).then_some(branches)?.into());
        } else if schema["type"] == "array" || schema.get("items").is_some() {
            plain.insert(
                "items".into(),
                self.value(schema.get("items").unwrap_or(&json!({})), site)?,
            );
        } else if schema["type"] != "object" && schema.get("properties").is_none() {
            return self.leaf(schema, site);
        }
        if let Some(members) = schema["properties"].as_object() {
            let is_required = |key: &str| {
                schema["required"].as_array().is_some_and(|all| all.contains(&json!(key)))
            };
            let mut cast = |key: &String, member| {
                let inner = Site { key, parent: site.key, required: is_required(key), ..site };
                (key.clone(), self.value(member, inner).unwrap_or(false.into()))
            };
            plain.insert(
                "properties".into(),
                members.iter().map(|(key, one)| cast(key, one)).collect(),
            );
        }
        if site.grants {
            plain.insert("additionalProperties".into(), false.into());
        }
        Some(plain.into())
    }

    fn leaf(&mut self, schema: &Value, site: Site<'_>) -> Option<Value> {
        let is_text = schema["type"] == "string" || schema.get("type").is_none();
        let last = words(site.key).pop().unwrap_or_default();
        let is_an_upload =
            self.endpoint.body.as_ref().is_some_and(|body| body.encoding == Encoding::Multipart);
        if schema["format"] == FILE && is_an_upload {
            return Some(self.file(site));
        }
        if !self.reads && is_a_visibility(site.key, schema) {
            return Some(json!({ "const": most_private(site.key, schema) }));
        }
        if schema.get("enum").is_some()
            || schema.get("const").is_some()
            || schema["type"] == "boolean"
        {
            return Some(schema.clone());
        }
        let is_a_person = site.grants && (has_any(site.key, &GRANTS) || last == "email");
        if self.is_a_chosen_id(site) {
            return Some(self.name(schema, site, "id"));
        }
        if let Some(kind) = self.kind_of(schema, site) {
            return Some(self.cast(schema, site, &format!("ref:{kind}")));
        }
        if self.is_an_owner(site) || is_a_person && last != "email" {
            return Some(self.owner(site));
        }
        let is_a_cursor = names_a_cursor(site.key) || stem(site.key) == "token";
        if self.reads
            && !site.required
            && is_a_cursor
            && schema.get("format").is_none()
            && (is_text || last != "page")
            && !has_any(site.key, &["size", "per", "limit"])
        {
            return Some(self.cast(schema, site, &format!("ref:{}_cursor", self.subject)));
        }
        if !is_text {
            return Some(schema.clone());
        }
        if !site.required
            && has_any(site.key, &ON_THE_SERVER)
            && has_any(site.key, &["path", "dir", "directory"])
        {
            return None;
        }
        if CODES.contains(&last.as_str()) && schema.get("pattern").is_none() {
            let known = [&schema["default"], &schema["example"], &schema["examples"][0]];
            match known.into_iter().find(|one| one.is_string()) {
                Some(known) => return Some(json!({ "const": known })),
                None if !site.required => return None,
                None => {}
            }
        }
        Some(self.text(&with_a_safe_format(schema, &last), site, &last))
    }

    fn text(&mut self, schema: &Value, site: Site<'_>, last: &str) -> Value {
        if self.resources.is_named_by(self.subject, site.key) && !self.reads {
            self.name(schema, site, self.subject)
        } else if self.reads {
            self.cast(schema, site, "query")
        } else if NAMES.contains(&last) || id_stem(site.key).is_some() {
            // As text it shows who reads it, and as a name it shows whom it clashes with.
            let text = self.cast(schema, site, "text");
            json!({ "anyOf": [text, self.name(schema, site, &stem(site.key))] })
        } else {
            schema.clone()
        }
    }

    fn file(&mut self, site: Site<'_>) -> Value {
        let schema = json!({ "type": "string" });
        let site = Site { key: "filename", ..site };
        let is_addressed = ["filename", "name", "path"]
            .iter()
            .any(|key| self.resources.is_named_by(self.subject, key));
        let name = self.name(&schema, site, if is_addressed { self.subject } else { "filename" });
        let members = json!({ "filename": name, "content": schema });
        json!({ "properties": members, "required": ["filename", "content"], "additionalProperties": false })
    }

    /// The kind of id that a value is, if its key says so.
    fn kind_of(&self, schema: &Value, site: Site<'_>) -> Option<String> {
        let is_opaque = schema["type"] == "integer" || schema["format"] == "uuid";
        if let Some(listed) = stem(site.key).strip_suffix("_list") {
            return self.resources.kind(listed).cloned();
        }
        let Some(own) = id_stem(site.key).or((site.key == "body" && is_opaque).then(String::new))
        else {
            let is_a_reference = is_opaque && !self.is_an_owner(site);
            let related = (stem(site.key) == "parent").then_some(self.subject);
            return self
                .resources
                .kind(related.unwrap_or(&stem(site.key)))
                .filter(|_| is_a_reference)
                .cloned();
        };
        let known = |name: &str| {
            let mut endings =
                (0..name.len()).filter(|at| *at == 0 || name.as_bytes()[at - 1] == b'_');
            endings.find_map(|at| self.resources.kind(&name[at..])).cloned()
        };
        match own.as_str() {
            _ if self.is_an_owner(site) => None,
            // A made-up number would name somebody's old record.
            own if RELATIONS.contains(&own) => known(&stem(site.parent))
                .or(known(self.subject))
                .or_else(|| self.last_id())
                .or(is_opaque.then(|| self.subject.to_owned())),
            own => {
                known(own).or((is_opaque || !site.required && !self.reads).then(|| own.to_owned()))
            }
        }
    }

    /// Whether it is the id of a new record, which the caller must choose.
    fn is_a_chosen_id(&self, site: Site<'_>) -> bool {
        let creates = self.endpoint.method == "POST" && self.resources.subject(self.endpoint).1;
        site.key == "id" && site.required && site.parent == "body" && creates
    }

    /// The kind of the last id in the path, which is what an action such as `merge` is about.
    fn last_id(&self) -> Option<String> {
        let addresses = self
            .endpoint
            .parameters
            .iter()
            .filter_map(|one| self.resources.address(self.endpoint, &one.name));
        addresses
            .filter_map(|one| if let Address::Id(kind) = one { Some(kind) } else { None })
            .next_back()
    }

    fn is_an_owner(&self, site: Site<'_>) -> bool {
        let key = if id_stem(site.key).is_some_and(|own| own.is_empty()) {
            site.parent
        } else {
            site.key
        };
        // A free `author` or `company` is more often text than a tenant.
        let is_plain_text = id_stem(site.key).is_none()
            && ["author", "company", "creator", "account", "team", "username"].contains(&key);
        let last = words(key).pop().unwrap_or_default();
        let is_a_name = ["name", "slug"].contains(&last.as_str());
        owner_in(key).is_some_and(|owner| !self.resources.is_made_by_tenants(owner))
            && !is_plain_text
            && !is_a_name
    }

    fn owner(&mut self, site: Site<'_>) -> Value {
        if site.grants {
            return json!({ "const": OWN_ID });
        }
        self.cast(&json!({ "type": "string" }), site, "tenant")
    }

    fn name(&mut self, schema: &Value, site: Site<'_>, kind: &str) -> Value {
        let is_unique = self.unique.iter().any(|one| one == site.key || one == kind);
        self.cast(schema, site, &format!("{}:{kind}", if is_unique { "unique" } else { "name" }))
    }

    fn cast(&mut self, schema: &Value, site: Site<'_>, role: &str) -> Value {
        self.roles.entry(site.key.to_owned()).or_default().insert(role.to_owned());
        // The service's id for a tenant takes the place of its label only when the call is sent.
        let mut keywords =
            schema.as_object().filter(|_| role != "tenant").cloned().unwrap_or_default();
        keywords.insert(ROLE.into(), role.into());
        keywords.into()
    }
}

fn has_any(name: &str, list: &[&str]) -> bool {
    words(name).iter().any(|word| list.contains(&word.as_str()))
}

fn is_a_visibility(key: &str, schema: &Value) -> bool {
    let choices = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str);
    choices.clone().any(|choice| choice.eq_ignore_ascii_case("public"))
        || has_any(key, &VISIBILITIES) && (schema["type"] == "boolean" || choices.count() > 0)
}

fn most_private(key: &str, schema: &Value) -> Value {
    let Some(choices) = schema["enum"].as_array() else { return has_any(key, &["private"]).into() };
    let private = choices.iter().find(|choice| has_any(&choice.to_string(), &PRIVATE));
    private.or(schema.get("default")).or(choices.first()).cloned().unwrap_or_default()
}

/// An address that Tenter makes up must lead nowhere, even where the document gives no format.
fn with_a_safe_format(schema: &Value, last: &str) -> Value {
    let format = match last {
        "url" | "uri" | "link" | "href" | "website" | "homepage" => "uri",
        "host" | "hostname" | "domain" | "server" => "hostname",
        "email" => "email",
        _ => return schema.clone(),
    };
    let mut keywords = schema.as_object().cloned().unwrap_or_default();
    keywords.extend([("type".into(), "string".into()), ("format".into(), format.into())]);
    keywords.into()
}
