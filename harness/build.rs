//! Cargo does not see files that are added to an embedded folder unless it is told to look.

fn main() {
    for folder in ["scenarios", "vectors", "templates", "python-helper", "node-helper"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
