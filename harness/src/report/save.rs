//! Writing files whole or not at all, and never over a saved failure.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde_json::Value;
use tempfile::NamedTempFile;

use super::Report;
use crate::case::InputError;

impl Report {
    /// Saves each failure's case under `out/folder`, and notes its file and how to replay it.
    pub(crate) fn save_failures(&mut self, out: &Path, folder: &str) -> Result<(), InputError> {
        for failure in &mut self.failures {
            let place = out.join(folder);
            let name = save_new(&place, &failure.requirement, &case_text(&failure.case))
                .map_err(|error| InputError::at(&place, error))?;
            failure.file = Path::new(folder).join(&name).to_string_lossy().into_owned();
            let suite = self
                .requirements
                .iter()
                .find(|row| row.id == failure.requirement)
                .map(|row| row.suite);
            let arguments = self
                .suites
                .iter()
                .find(|run| Some(run.suite) == suite)
                .and_then(|run| run.replay_arguments.as_ref());
            let file = place.join(name).to_string_lossy().into_owned();
            let file = if file.starts_with('-') { format!("./{file}") } else { file };
            failure.replay = arguments.and_then(|arguments| {
                shlex::try_join(
                    ["tenter", "replay", &file]
                        .into_iter()
                        .chain(arguments.iter().map(String::as_str)),
                )
                .ok()
            });
        }
        Ok(())
    }
}

/// A case as people read it best: one step a line, with invisible characters escaped.
pub(crate) fn case_text(case: &Value) -> String {
    let members = ["version", "suite", "about", "clauses", "checks", "violated"].into_iter();
    let head: String =
        members.filter_map(|key| Some(format!("  \"{key}\": {},\n", case.get(key)?))).collect();
    let steps: Vec<String> =
        case["steps"].as_array().into_iter().flatten().map(|step| format!("    {step}")).collect();
    let text = format!("{{\n{head}  \"steps\": [\n{}\n  ]\n}}\n", steps.join(",\n"));
    let escape = |unit: u16| {
        char::from_u32(unit.into())
            .filter(|_| unit < 0x7f)
            .map_or_else(|| format!("\\u{unit:04x}"), String::from)
    };
    text.encode_utf16().map(escape).collect()
}

/// Saves under the first of `stem.json`, `stem-2.json`, ... that is free or holds the same text.
pub(crate) fn save_new(folder: &Path, stem: &str, text: &str) -> io::Result<String> {
    let stem: String = stem
        .chars()
        .filter(|character| character.is_ascii_alphanumeric() || ".-".contains(*character))
        .collect();
    let mut file = staged(folder, text)?;
    let mut number = 1;
    loop {
        let name =
            if number == 1 { format!("{stem}.json") } else { format!("{stem}-{number}.json") };
        match file.persist_noclobber(folder.join(&name)) {
            Ok(_) => return Ok(name),
            Err(_) if fs::read(folder.join(&name)).is_ok_and(|saved| saved == text.as_bytes()) => {
                return Ok(name);
            }
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => {
                (file, number) = (taken.file, number + 1)
            }
            Err(failed) => return Err(failed.error),
        }
    }
}

/// The text in a temporary file beside its destination, so that a rename puts it in place.
pub(super) fn staged(folder: &Path, text: &str) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder)?;
    let mut file = tempfile::Builder::new()
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    file.write_all(text.as_bytes()).map(|()| file)
}
