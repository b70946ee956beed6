//! The output folder of a run that ends without a verdict.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tenter_engine::report::Report;

use super::settings;
use crate::InputError;

pub(super) const DEFAULT_OUT: &str = "tenter-out";

/// Removes an earlier run's reports from where this command would have put its own. The command
/// line may be one that cannot be parsed, so it is only searched.
pub(super) fn withdraw_reports(arguments: &[OsString]) -> Result<(), InputError> {
    let own: Vec<&OsString> = arguments.iter().skip(1).take_while(|word| *word != "--").collect();
    let is_merge = match own.first().and_then(|word| word.to_str()) {
        Some("certify" | "replay") => false,
        Some("merge") => true,
        _ => return Ok(()),
    };
    let of_settings =
        || settings::out_of(value_of(&own, "--config").as_deref()).filter(|_| !is_merge);
    let out = value_of(&own, "--out").or_else(of_settings).unwrap_or(DEFAULT_OUT.into());
    let is_out = |word: &&OsString| {
        let report = |path: &Path| {
            if path.is_dir() { path.join("report.json") } else { path.into() }.canonicalize().ok()
        };
        report(Path::new(word)).is_some_and(|named| Some(named) == report(&out))
    };
    let inputs =
        own.iter().enumerate().filter(|(place, _)| *place > 0 && own[place - 1] != "--out");
    // A shard's report is what a merge is made from, and must not be lost.
    if is_merge && inputs.map(|(_, word)| word).any(is_out) {
        return Ok(());
    }
    Report::withdraw(&out)
}

fn value_of(words: &[&OsString], flag: &str) -> Option<PathBuf> {
    words.iter().enumerate().find_map(|(place, word)| match word.to_str()?.strip_prefix(flag)? {
        "" => words.get(place + 1).map(PathBuf::from),
        rest => rest.strip_prefix('=').map(PathBuf::from),
    })
}
