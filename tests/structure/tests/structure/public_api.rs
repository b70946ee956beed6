//! Every public item of the crates that users depend on. A release may add lines, and no more.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::workspace;

/// Runs rustdoc on the workspace, and returns the folder with its JSON.
fn documented() -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(workspace()).args(["doc", "--quiet", "--locked", "--lib", "--no-deps"]);
    cargo.args(["--workspace", "--all-features"]);
    cargo.env("RUSTDOC", Path::new(env!("CARGO_MANIFEST_DIR")).join("rustdoc-json"));
    assert!(cargo.status().unwrap().success());
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("doc")
}

fn items(folder: &Path, name: &str) -> Vec<String> {
    let api = public_api::Builder::from_rustdoc_json(folder.join(format!("{name}.json")));
    api.omit_blanket_impls(true).build().unwrap().items().map(ToString::to_string).collect()
}

fn sorted(mut items: Vec<String>) -> String {
    items.sort();
    items.dedup();
    items.join("\n")
}

#[test]
fn the_public_api_is_as_published() {
    let folder = documented();
    for name in ["tenter", "tenter_kernel", "tenter_stores"] {
        insta::assert_snapshot!(name, sorted(items(&folder, name)));
    }
}
