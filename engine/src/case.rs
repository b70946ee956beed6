//! A case is plain data: a scenario, a generated case and a saved failure have one format.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::cause::Cause;
use crate::requirement::Requirement;

/// The version of the case format that this program writes.
pub(crate) const VERSION: u32 = 1;

/// What a suite's cases are made of.
pub trait Vocabulary: Copy + Debug + Default + Send + Sync + 'static {
    /// As in `hello`, in files and on the command line.
    const NAME: &str;
    type Step: Clone + Debug + PartialEq + Serialize + DeserializeOwned + Send + Sync;
    type Requirement: Requirement;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(bound = "")]
#[cfg_attr(feature = "schemars", derive(schemars::JsonSchema))]
#[cfg_attr(feature = "schemars", schemars(inline, bound = "S::Step: schemars::JsonSchema"))]
pub struct Case<S: Vocabulary> {
    pub version: u32,
    #[cfg_attr(feature = "schemars", schemars(extend("const" = S::NAME)))]
    pub suite: String,
    /// What the case shows, in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    /// The clauses of the records that it stands for, such as `0111 D2`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clauses: Vec<String>,
    /// It passes only if each of these gets a witness.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[cfg_attr(feature = "schemars", schemars(with = "Vec<String>"))]
    #[cfg_attr(feature = "schemars", schemars(extend("items" = { "enum": ids::<S>() })))]
    pub checks: Vec<S::Requirement>,
    /// What it violated when it was saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "schemars", schemars(with = "String", extend("enum" = ids::<S>())))]
    pub violated: Option<S::Requirement>,
    /// What that violation was found to need. As a known failure, it covers no other.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<Cause>,
    /// Cases that run first, in the same new process, for a failure that needs what they leave.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<Vec<S::Step>>,
    pub steps: Vec<S::Step>,
}

impl<S: Vocabulary> Case<S> {
    pub fn new(steps: Vec<S::Step>) -> Self {
        Self {
            version: VERSION,
            suite: S::NAME.into(),
            about: None,
            clauses: Vec::new(),
            checks: Vec::new(),
            violated: None,
            causes: Vec::new(),
            before: Vec::new(),
            steps,
        }
    }
}

#[cfg(feature = "schemars")]
fn ids<S: Vocabulary>() -> Vec<&'static str> {
    crate::set::Set::<S::Requirement>::ALL.iter().map(Requirement::id).collect()
}

/// A case of any suite that came from a file.
#[derive(Clone)]
pub struct Written {
    /// The file, and for a vector its id.
    pub name: String,
    case: Arc<dyn AnyCase>,
}

trait AnyCase: Any + Send + Sync {
    fn suite(&self) -> &'static str;
    fn to_value(&self) -> Value;
}

impl<S: Vocabulary> AnyCase for Case<S> {
    fn suite(&self) -> &'static str {
        S::NAME
    }

    fn to_value(&self) -> Value {
        json!(self)
    }
}

impl Written {
    pub fn new<S: Vocabulary>(name: String, case: Case<S>) -> Self {
        Self { name, case: Arc::new(case) }
    }

    pub fn suite(&self) -> &'static str {
        self.case.suite()
    }

    /// The case, if it is one of suite `S`.
    pub fn of<S: Vocabulary>(&self) -> Option<&Case<S>> {
        (self.case.as_ref() as &dyn Any).downcast_ref()
    }

    pub fn to_value(&self) -> Value {
        self.case.to_value()
    }
}

/// A case as people read it best: one step a line, with invisible characters escaped.
pub fn case_text(case: &Value) -> String {
    let members =
        ["version", "suite", "about", "clauses", "checks", "violated", "causes", "before"]
            .into_iter();
    let head: String =
        members.filter_map(|key| Some(format!("  \"{key}\": {},\n", case.get(key)?))).collect();
    let steps: Vec<String> =
        case["steps"].as_array().into_iter().flatten().map(|step| format!("    {step}")).collect();
    let text = format!("{{\n{head}  \"steps\": [\n{}\n  ]\n}}\n", steps.join(",\n"));
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(ascii @ ..0x7f) => char::from(ascii).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    text.encode_utf16().map(escape).collect()
}
