//! The `tenter` command, as a user runs it. The adapters here are shell scripts and Tenter itself.

#![cfg(feature = "cli")]
#![allow(clippy::unwrap_used, reason = "a helper of a test fails by panicking")]

mod bad_adapters;
mod bad_files;
mod certify;
mod faults;
mod formats;
mod output;
mod pinned;
mod replay;
mod stale;
mod subjects;

use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

const TENTER: &str = env!("CARGO_BIN_EXE_tenter");

/// An empty folder to run in.
struct Folder(tempfile::TempDir);

struct Run {
    exit: i32,
    /// Standard output, then standard error.
    text: String,
    report: Value,
}

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), contents).unwrap();
        self
    }

    /// `line` is split as a shell would split it, and finds the binary as `tenter`.
    fn command(&self, line: &str) -> Command {
        let folders = [PathBuf::from(TENTER).with_file_name("")]
            .into_iter()
            .chain(std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect::<Vec<_>>());
        let mut command = Command::new(TENTER);
        command
            .args(shlex::split(line).unwrap())
            .current_dir(self.0.path())
            .env("PATH", std::env::join_paths(folders).unwrap());
        command
    }

    fn run(&self, line: &str) -> Run {
        let output = self.command(line).output().unwrap();
        let all = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        // Whether these are printed depends on the machine's speed.
        let is_progress = |line: &str| {
            line.contains(" suite will take about ") || line.contains(" suite, after ")
        };
        let text = all.split_inclusive('\n').filter(|line| !is_progress(line)).collect();
        Run { exit: output.status.code().unwrap(), text, report: self.report() }
    }

    fn report(&self) -> Value {
        std::fs::read(self.path("tenter-out/report.json"))
            .map_or(Value::Null, |bytes| serde_json::from_slice(&bytes).unwrap())
    }
}

impl Run {
    #[track_caller]
    fn exits(self, exit: i32) -> Self {
        assert_eq!(self.exit, exit, "{}", self.text);
        self
    }

    #[track_caller]
    fn says(self, words: &str) -> Self {
        assert!(self.text.contains(words), "expected {words:?} in:\n{}", self.text);
        self
    }

    fn with_status(&self, status: &str) -> Vec<&str> {
        let rows = self.report["requirements"].as_array().unwrap().iter();
        rows.filter(|row| row["status"] == status).map(|row| row["id"].as_str().unwrap()).collect()
    }
}

fn tenter(line: &str) -> Run {
    Folder::new().run(line)
}
