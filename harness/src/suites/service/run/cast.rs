//! The real tenants, names and markers that stand for a case's own in one run of it.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

use super::script::Script;
use crate::suites::service::argument::Hole;
use crate::suites::service::markers::{self, HALF_BYTES, Markers};
use crate::suites::service::remote;
use crate::suites::service::schema::pattern;
use crate::suites::service::terms::Terms;

pub(super) struct Cast {
    /// `None` if the subject has too few.
    pub tenants: Vec<Option<String>>,
    pub markers: Markers,
    /// Makes names new. It is empty if the subject forgets.
    salt: String,
    /// Whether the tenants are only labels, and the subject has ids of its own for them.
    has_labels: bool,
}

impl Cast {
    pub fn new(script: &Script<'_>, terms: &Terms, forgets: bool) -> Self {
        let salt = if forgets { String::new() } else { markers::half(b'q') };
        let tenants = match &terms.tenants {
            Some(listed) => among(listed, &script.tenants),
            // With the salt before a tenant and after a name, the two still meet as they did.
            None => {
                let new = |name| Some(terms.typed_tenants().tenant(&format!("{salt}{name}")));
                script.tenants.iter().map(new).collect()
            }
        };
        Self {
            tenants,
            markers: Markers::mint(script.markers.iter().map(|(label, _)| *label)),
            salt,
            has_labels: terms.remote.is_some(),
        }
    }

    /// For the holes that do not depend on a reply.
    pub fn fill(&self, script: &Script<'_>, hole: &Hole) -> Option<Value> {
        let marker = |label| Some(self.markers.text(script.marker(label)?));
        Some(Value::String(match hole {
            Hole::Marker(label) | Hole::Quote(label) => marker(label)?.to_owned(),
            Hole::Half(label) => marker(label)?[..HALF_BYTES].to_owned(),
            Hole::Name(name) => format!("{name}{}", self.salt),
            Hole::Like(like) => {
                let mut hasher = DefaultHasher::new();
                (&like.label, &self.salt).hash(&mut hasher);
                pattern::sample(&like.pattern, hasher.finish(), like.shortest, like.longest)?
            }
            Hole::Tenant(tenant) => {
                let name = self.tenants[script.tenant(tenant)?].clone()?;
                if self.has_labels { remote::id_of(&name) } else { name }
            }
            Hole::From(_) | Hole::Join(_) | Hole::Number(_) => return None,
        }))
    }

    /// The text with each marker's label in its place, which reads better and is the same each time.
    pub fn labelled(&self, script: &Script<'_>, mut text: String) -> String {
        for (place, (label, _)) in script.markers.iter().enumerate() {
            text = text.replace(self.markers.text(place), &format!("<{label}>"));
        }
        for (place, (label, _)) in script.markers.iter().enumerate() {
            text = text
                .replace(&self.markers.text(place)[..HALF_BYTES], &format!("<half of {label}>"));
        }
        text
    }
}

/// A tenant that the subject lacks gives way to the next one that the case does not name.
fn among(listed: &[String], wanted: &[&str]) -> Vec<Option<String>> {
    let mut spare = listed.iter().filter(|tenant| !wanted.contains(&tenant.as_str()));
    let real = |name: &&str| listed.iter().find(|tenant| tenant == name).or_else(|| spare.next());
    wanted.iter().map(real).map(Option::<&String>::cloned).collect()
}
