//! Says how two names in a shrunk case are related, which usually points at the faulty line.

use serde_json::json;
use tenter_engine::text::show;
use tenter_engine::{Suite, names_in};

/// About the first two names of one kind that are related.
pub(crate) fn hint<S: Suite>(steps: &[S::Step]) -> Option<String> {
    let names = names_in(&json!(steps), S::NAME_FIELDS);
    for (index, ((_, stem), one)) in names.iter().enumerate() {
        let field = if *stem == "t" { "tenant" } else { "name" };
        let mut alike = names[..index].iter().filter(|((_, other_stem), _)| other_stem == stem);
        if let Some(hint) = alike.find_map(|(_, other)| explain(field, one, other)) {
            return Some(hint);
        }
    }
    None
}

/// A question to ask of the subject's code. `field` is what the names are, such as `tenant`.
fn explain(field: &str, one: &str, other: &str) -> Option<String> {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let letters = |name: &str| name.chars().filter(char::is_ascii_alphanumeric).collect::<String>();
    let is_pattern = |name: &str| name.contains(['%', '_', '*', '?', '[', '+']);
    let shared = short.bytes().zip(long.bytes()).take_while(|(left, right)| left == right).count();
    let (a, b) = (show(short), show(long));
    Some(if short == long || short.is_empty() {
        return None;
    } else if short.to_lowercase() == long.to_lowercase() {
        format!(
            "{a} and {b} differ only in case: is the {field} folded, or compared under a collation?"
        )
    } else if short.trim() == long.trim() {
        format!("{a} and {b} differ only in white space: is the {field} trimmed or padded?")
    } else if long.strip_prefix(short).is_some_and(|rest| rest.starts_with('\0')) {
        format!("{a} and {b} differ only from a NUL on: is the {field} handled as a C string?")
    } else if long.starts_with(short) && shared < 8 {
        format!("{a} is a prefix of {b}: does the query end the {field} with a separator?")
    } else if shared >= 8 {
        format!(
            "the two names share their first {shared} bytes: is the {field} cut to a fixed length?"
        )
    } else if is_pattern(short) != is_pattern(long) && letters(short) != letters(long) {
        format!(
            "one of {a} and {b} reads as a pattern: is the {field} matched, where it should be compared?"
        )
    } else if long.contains(short) && short.len() > 1 {
        format!("{a} is part of {b}: is the {field} searched for, where it should be compared?")
    } else if letters(short) == letters(long) || !(short.is_ascii() && long.is_ascii()) {
        format!(
            "{a} and {b} differ in punctuation or accents: is the {field} cleaned up or normalised?"
        )
    } else {
        return None;
    })
}
