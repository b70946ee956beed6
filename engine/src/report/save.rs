//! Saving each failure's case, with the command that replays it.

use std::path::Path;

use super::{Failure, Report};
use crate::case::case_text;
use crate::files::{InputError, save_new};

impl Report {
    /// Saves each failure's case under `out/folder`, and notes its file and how to replay it.
    pub fn save_failures(&mut self, out: &Path, folder: &str) -> Result<(), InputError> {
        let place = out.join(folder);
        for index in 0..self.failures.len() {
            let failure = &self.failures[index];
            let name = save_new(&place, &failure.requirement, &case_text(&failure.case))
                .map_err(|error| InputError::at(&place, error))?;
            self.failures[index].replay = self.replay_command(failure, &place.join(&name));
            self.failures[index].file = Path::new(folder).join(name).to_string_lossy().into_owned();
        }
        Ok(())
    }

    fn replay_command(&self, failure: &Failure, file: &Path) -> Option<String> {
        let row = self.requirements.iter().find(|row| row.id == failure.requirement)?;
        let run = self.suites.iter().find(|run| run.suite == row.suite)?;
        let arguments = run.replay_arguments.as_ref()?.iter().map(String::as_str);
        let file = file.to_string_lossy().into_owned();
        let file = if file.starts_with('-') { format!("./{file}") } else { file };
        shlex::try_join(["tenter", "replay", &file].into_iter().chain(arguments)).ok()
    }
}
