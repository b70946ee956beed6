//! `tenter.toml`, and the file of known failures.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::case::read_text;
use crate::{InputError, Suite};

const DEFAULT_FILE: &str = "tenter.toml";

/// Paths are relative to the file. The command runs in the working folder.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Settings {
    /// Where they were read from.
    #[serde(skip)]
    pub file: Option<PathBuf>,
    pub suite: Option<Suite>,
    #[serde(default)]
    pub command: Vec<String>,
    pub profile: Option<String>,
    pub out: Option<PathBuf>,
    #[serde(default)]
    pub regressions: Vec<PathBuf>,
    pub known_failures: Option<PathBuf>,
}

impl Settings {
    pub fn load(named: Option<&Path>) -> Result<Self, InputError> {
        let Some(path) = named.or(Some(Path::new(DEFAULT_FILE)).filter(|path| path.exists()))
        else {
            return Ok(Self::default());
        };
        let mut settings = Self { file: Some(path.to_owned()), ..read_toml(path)? };
        for place in settings
            .out
            .iter_mut()
            .chain(&mut settings.regressions)
            .chain(&mut settings.known_failures)
        {
            *place = path.with_file_name(&place);
        }
        Ok(settings)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownFailures {
    #[serde(default)]
    failure: Vec<KnownFailure>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KnownFailure {
    case: PathBuf,
    reason: String,
}

/// Each saved case with its reason.
pub(super) fn known_failures(path: &Path) -> Result<Vec<(PathBuf, String)>, InputError> {
    let entry = |(index, KnownFailure { case, reason }): (usize, KnownFailure)| match reason.trim()
    {
        "" => {
            Err(InputError::at(path, format_args!("failure {} has an empty `reason`", index + 1)))
        }
        _ => Ok((path.with_file_name(case), reason)),
    };
    read_toml::<KnownFailures>(path)?.failure.into_iter().enumerate().map(entry).collect()
}

fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, InputError> {
    let text = read_text(path)?;
    toml::from_str(&text).map_err(|error| {
        let line = text
            .bytes()
            .take(error.span().map_or(0, |span| span.start))
            .filter(|byte| *byte == b'\n')
            .count()
            + 1;
        InputError::at(path, format_args!("line {line}: {}", error.message()))
    })
}
