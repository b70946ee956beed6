//! The paths that a crate's source names, in `use` lines and anywhere else.

use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

pub struct File {
    pub path: PathBuf,
    pub text: String,
    /// From the crate's root.
    pub module: Vec<String>,
}

/// The Rust files of a crate, such as `harness`.
pub fn files(folder: &str) -> Vec<File> {
    let root = crate::workspace().join(folder).join("src");
    let entries = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let file = |path: PathBuf| File {
        text: std::fs::read_to_string(&path).unwrap(),
        module: module_of(path.strip_prefix(&root).unwrap()),
        path,
    };
    entries.filter(|path| path.extension().is_some_and(|ending| ending == "rs")).map(file).collect()
}

fn module_of(path: &Path) -> Vec<String> {
    let parts = path.with_extension("");
    let parts = parts.iter().map(|part| part.to_string_lossy().into_owned());
    parts.filter(|part| !["mod", "lib", "main"].contains(&part.as_str())).collect()
}

impl File {
    /// Every path, with `{}` groups spelled out and `super` resolved to one from `crate`.
    pub fn paths(&self) -> Vec<Vec<String>> {
        // An inline test module is one level down, and no part of the crate's shape.
        let code = self.text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut paths = Vec::new();
        collect(code.parse().unwrap(), &[], &mut paths);
        paths.into_iter().map(|path| self.resolved(path)).collect()
    }

    fn resolved(&self, path: Vec<String>) -> Vec<String> {
        let levels = path.iter().take_while(|part| *part == "super").count();
        if levels == 0 || levels == path.len() {
            return path;
        }
        let base = &self.module[..self.module.len() - levels];
        [&["crate".to_owned()], base, &path[levels..]].concat()
    }
}

fn collect(tokens: TokenStream, prefix: &[String], paths: &mut Vec<Vec<String>>) {
    let (mut path, mut colons) = (prefix.to_vec(), 0);
    for token in tokens {
        let goes_on = std::mem::take(&mut colons);
        match token {
            TokenTree::Punct(mark) if mark.as_char() == ':' => colons = goes_on + 1,
            TokenTree::Punct(mark) if mark.as_char() == '*' && goes_on == 2 => {
                path.push("*".into())
            }
            TokenTree::Group(group) if goes_on == 2 && group.delimiter() == Delimiter::Brace => {
                collect(group.stream(), &std::mem::take(&mut path), paths);
            }
            TokenTree::Ident(name) if goes_on == 2 => path.push(name.to_string()),
            other => {
                end(std::mem::replace(&mut path, prefix.to_vec()), prefix, paths);
                match other {
                    TokenTree::Ident(name) => path.push(name.to_string()),
                    TokenTree::Group(group) => collect(group.stream(), &[], paths),
                    _ => {}
                }
            }
        }
    }
    end(path, prefix, paths);
}

fn end(path: Vec<String>, prefix: &[String], paths: &mut Vec<Vec<String>>) {
    if path.len() > prefix.len().max(1) {
        paths.push(path);
    }
}

#[test]
fn paths_are_found_in_groups_in_macros_and_above() {
    let text = "use crate::{a::{B, C}, d::*}; fn f() { m!(super::super::e::g(x: u8)) }";
    let file =
        File { path: PathBuf::new(), text: text.into(), module: vec!["p".into(), "q".into()] };
    let paths: Vec<_> = file.paths().iter().map(|path| path.join("::")).collect();
    assert_eq!(paths, ["crate::a::B", "crate::a::C", "crate::d::*", "crate::e::g"]);
}
