//! The files that a run leaves, all rendered from the report.

use std::path::Path;

use super::Report;
use super::save::staged;
use crate::InputError;

impl Report {
    /// `report.json` comes last, so that whatever it names is already there.
    pub(crate) fn write(&mut self, out: &Path) -> Result<(), InputError> {
        self.save_failures(out, "failures")?;
        let json =
            serde_json::to_string_pretty(self).map_err(|error| InputError::at(out, error))?;
        for (name, text) in [("report.json", json + "\n")] {
            let path = out.join(name);
            staged(out, &text)
                .and_then(|file| Ok(file.persist(&path)?))
                .map_err(|error| InputError::at(&path, error))?;
        }
        Ok(())
    }
}
