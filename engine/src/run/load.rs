//! Reading cases and vectors, each by the suite that it names.

use std::path::Path;

use serde::Deserialize;

use super::AnySuite;
use crate::case::{VERSION, Written};
use crate::files::{InputError, check_version, read_text};
use crate::text::show;

#[derive(Deserialize)]
#[serde(expecting = "a case: an object with `version`, `suite` and `steps`")]
struct Head {
    version: u32,
    suite: Option<String>,
    kind: Option<String>,
    #[serde(default)]
    checks: Vec<String>,
    violated: Option<String>,
}

/// The cases in a file, or in a folder and all below it.
pub fn load(suites: &[&dyn AnySuite], path: &Path) -> Result<Vec<Written>, InputError> {
    let mut cases = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| {
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            InputError::at(error.path().unwrap_or(path), cause)
        })?;
        let is_named = entry.depth() == 0;
        if !entry.file_type().is_dir() && (is_named || Written::may_be_in(entry.path())) {
            cases.extend(parse(suites, entry.path(), &read_text(entry.path())?)?);
        }
    }
    Ok(cases)
}

/// The cases in the text of a file.
pub fn parse(
    suites: &[&dyn AnySuite],
    path: &Path,
    text: &str,
) -> Result<Vec<Written>, InputError> {
    parse_named(suites, &path.display().to_string(), text)
        .map_err(|cause| InputError::at(path, cause))
}

fn parse_named(suites: &[&dyn AnySuite], name: &str, text: &str) -> Result<Vec<Written>, String> {
    let head: Head = serde_json::from_str(text).map_err(|error| error.to_string())?;
    check_version(head.version, VERSION)?;
    match (&head.suite, &head.kind) {
        (Some(named), _) => {
            let suite = suites.iter().find(|suite| suite.name() == named);
            let names = suites.iter().map(|suite| suite.name());
            let suite = suite.ok_or_else(|| unknown("suite", named, names))?;
            suite.parse_case(name, text).map(|case| vec![case]).map_err(|cause| {
                let others = suites.iter().filter(|other| other.name() != named);
                others.filter_map(|other| head.stray_of(*other)).next().unwrap_or(cause)
            })
        }
        (None, Some(kind)) => {
            let suite = suites.iter().find(|suite| suite.vector_kinds().contains(&kind.as_str()));
            let kinds = suites.iter().flat_map(|suite| suite.vector_kinds()).copied();
            suite.ok_or_else(|| unknown("kind", kind, kinds))?.parse_vectors(name, kind, text)
        }
        (None, None) => Err("missing field `suite`".into()),
    }
}

fn unknown<'a>(member: &str, found: &str, known: impl Iterator<Item = &'a str>) -> String {
    let known = known.collect::<Vec<_>>().join(", ");
    format!("`{member}` is {}, and must be one of {known}", show(found))
}

impl Head {
    fn stray_of(&self, other: &dyn AnySuite) -> Option<String> {
        let listed = other.requirements();
        let mut named = self.checks.iter().chain(&self.violated);
        let stray = named.find(|id| listed.iter().any(|listing| listing.id == *id))?;
        Some(format!("`checks` or `violated` names {stray}, which is of another suite"))
    }
}

impl Written {
    /// Schemas, reports and hidden files share folders with cases.
    pub fn may_be_in(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.ends_with(".json")
            && !name.ends_with(".schema.json")
            && name != "report.json"
            && !name.starts_with('.')
    }
}
