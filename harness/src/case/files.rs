//! Reading cases and vectors, from disk or from the binary.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{AnyCase, Case, VERSION};
use crate::Suite;
use crate::authorizer::AuthorizerSuite;
use crate::engine::Checked;
use crate::runtime::RuntimeSuite;
use crate::store::StoreSuite;
use crate::text::{excerpt, visible};

/// Room for a case with the largest generated payloads.
const MAX_FILE_BYTES: u64 = 32 << 20;

/// The folders are links in the repository, which `cargo package` turns into copies.
static EMBEDDED: [(&str, Dir<'_>); 2] = [
    ("scenarios", include_dir!("$CARGO_MANIFEST_DIR/scenarios")),
    ("vectors", include_dir!("$CARGO_MANIFEST_DIR/vectors")),
];

/// A file or an option that cannot be used. The message names the file, the place and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InputError(pub(crate) String);

impl InputError {
    pub(crate) fn at(path: &Path, cause: impl std::fmt::Display) -> Self {
        let shown: String = path
            .to_string_lossy()
            .chars()
            .map(|c| if c.is_control() { visible(&c.to_string()) } else { c.into() })
            .collect();
        Self(format!("{shown}: {}", excerpt(&cause.to_string())))
    }
}

/// A case that came from a file.
#[derive(Clone, Debug)]
pub(crate) struct Written {
    /// The file, and for a vector its id.
    pub name: String,
    pub case: AnyCase,
}

#[derive(Deserialize)]
#[serde(expecting = "a case: an object with `version`, `suite` and `steps`")]
struct Head {
    version: u32,
    suite: Option<Suite>,
    kind: Option<crate::vectors::Kind>,
}

/// The cases in a file, or in a folder and all below it.
pub(crate) fn load(path: &Path) -> Result<Vec<Written>, InputError> {
    let mut cases = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.map_err(|error| {
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            InputError::at(error.path().unwrap_or(path), cause)
        })?;
        if !entry.file_type().is_dir() && (entry.depth() == 0 || holds_cases(entry.path())) {
            cases.extend(parse(entry.path(), &read_text(entry.path())?)?);
        }
    }
    Ok(cases)
}

/// The scenarios and vectors that ship with Tenter.
pub(crate) fn embedded() -> Result<Vec<Written>, InputError> {
    let mut pending: Vec<(&str, &DirEntry<'_>)> = EMBEDDED
        .iter()
        .flat_map(|(root, dir)| dir.entries().iter().map(move |entry| (*root, entry)))
        .collect();
    let mut cases = Vec::new();
    while let Some((root, entry)) = pending.pop() {
        pending.extend(entry.children().iter().map(|child| (root, child)));
        if let Some(text) = entry
            .as_file()
            .filter(|file| holds_cases(file.path()))
            .and_then(|file| file.contents_utf8())
        {
            cases.extend(parse(&PathBuf::from(root).join(entry.path()), text)?);
        }
    }
    cases.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(cases)
}

/// Schemas, reports and hidden files share folders with cases.
fn holds_cases(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.ends_with(".json")
        && !name.ends_with(".schema.json")
        && name != "report.json"
        && !name.starts_with('.')
}

/// A text file, in UTF-8 or in what its byte-order mark says.
pub(crate) fn read_text(path: &Path) -> Result<String, InputError> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|error| InputError::at(path, error))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(InputError::at(
            path,
            format_args!("the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20),
        ));
    }
    let (text, _, damaged) = encoding_rs::UTF_8.decode(&bytes);
    if damaged {
        let line =
            text.lines().position(|line| line.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(0)
                + 1;
        return Err(InputError::at(
            path,
            format_args!("line {line} is not UTF-8; save the file as UTF-8"),
        ));
    }
    Ok(text.into_owned())
}

pub(crate) fn parse(path: &Path, text: &str) -> Result<Vec<Written>, InputError> {
    let head: Head = serde_json::from_str(text).map_err(|error| InputError::at(path, error))?;
    if head.version != VERSION {
        return Err(InputError::at(
            path,
            format_args!("`version` is {}, and this Tenter reads version {VERSION}", head.version),
        ));
    }
    let name = path.display().to_string();
    let case = match (head.kind, head.suite) {
        (Some(kind), None) => {
            let vectors =
                crate::vectors::cases(kind, text).map_err(|cause| InputError::at(path, cause))?;
            return Ok(vectors
                .into_iter()
                .map(|(id, case)| Written { name: format!("{name}#{id}"), case })
                .collect());
        }
        (_, Some(Suite::Store)) => parse_case::<StoreSuite>(text).map(AnyCase::Store),
        (_, Some(Suite::Authorizer)) => {
            parse_case::<AuthorizerSuite>(text).map(AnyCase::Authorizer)
        }
        (_, Some(Suite::Runtime)) => parse_case::<RuntimeSuite>(text).map(AnyCase::Runtime),
        (None, None) => Err("missing field `suite`".into()),
    };
    Ok(vec![Written { name, case: case.map_err(|cause| InputError::at(path, cause))? }])
}

fn parse_case<S: Checked>(text: &str) -> Result<Case<S::Step>, String> {
    let case: Case<S::Step> = parse_json(text)?;
    if let Some(stray) = case
        .checks
        .iter()
        .chain(&case.violated)
        .find(|requirement| requirement.definition().suite != S::SUITE)
    {
        return Err(format!(
            "`checks` or `violated` names {}, which is of another suite",
            stray.id()
        ));
    }
    if case.steps.is_empty() {
        return Err("`steps` is empty, so the case checks nothing".into());
    }
    S::validate(&case.steps)
        .map_err(|(index, cause)| format!("at steps.{index} (step {}): {cause}", index + 1))?;
    Ok(case)
}

/// Parses JSON that a person may have typed, where an unknown field is a mistake.
pub(crate) fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, String> {
    let mut unknown = None;
    let mut note = |path: serde_ignored::Path<'_>| {
        unknown = unknown.take().or_else(|| Some(path.to_string().replace(".?", "")))
    };
    let parsed =
        serde_ignored::deserialize(&mut serde_json::Deserializer::from_str(text), &mut note);
    match (parsed, unknown) {
        (Ok(value), None) => Ok(value),
        (Ok(_), Some(path)) => Err(format!("unknown field at {path}")),
        (Err(error), Some(path)) => Err(format!("unknown field at {path}; {error}")),
        (Err(error), None) => Err(error.to_string()),
    }
}
