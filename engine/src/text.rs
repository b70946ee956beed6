//! Showing text that a subject or a generator chose.

use std::fmt::Write;

use serde::Serialize;

/// Enough to tell two values apart in a line of a report. The saved case has them whole.
const MAX_SHOWN_CHARACTERS: usize = 240;

/// Spells out everything but printable ASCII, so that names which differ also look different, and
/// so that nothing reaches a terminal as a control sequence.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            // Two CI systems take "##[" and "##vso[" for a command anywhere in a line.
            '#' if shown.ends_with('#') => shown.push_str("\\u{23}"),
            ' '..='~' => shown.push(character),
            '\n' => shown.push_str("\\n"),
            _ => write!(shown, "{}", character.escape_unicode()).unwrap_or_default(),
        }
    }
    shown
}

/// A value as compact JSON, with its middle left out if it is long.
pub fn show(value: &(impl Serialize + ?Sized)) -> String {
    excerpt(&serde_json::to_string(value).unwrap_or_default())
}

/// Keeps both ends, since related names often differ only at one.
pub fn excerpt(text: &str) -> String {
    let count = text.chars().count();
    if count <= MAX_SHOWN_CHARACTERS {
        return visible(text);
    }
    let end = MAX_SHOWN_CHARACTERS / 2;
    let (head, tail): (String, String) =
        (text.chars().take(end).collect(), text.chars().skip(count - end).collect());
    format!("{}...({} more)...{}", visible(&head), count - 2 * end, visible(&tail))
}

/// The name that a unit variant has in JSON.
pub fn name_of(variant: &impl Serialize) -> String {
    serde_json::to_value(variant)
        .ok()
        .and_then(|name| name.as_str().map(str::to_owned))
        .unwrap_or_default()
}

/// `1 case`, `2 cases`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
