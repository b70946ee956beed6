//! Printing text that nobody vouches for. After `merge`, that is every string of a report.

use minijinja::{Error, HtmlEscape, Output, State, Value, escape_formatter};

use crate::text::visible;

/// GitHub drops a summary over 1 MiB, so no one string may fill it.
const MAX_MARKDOWN_BYTES: usize = 6000;

/// One line of printable ASCII. A last space would not be seen, and a CI runner takes a line that
/// starts with `::` for a command, so both are spelled out too.
pub(super) fn line(text: &str) -> String {
    let mut shown = visible(text);
    if shown.trim_start().starts_with("::") {
        shown = shown.replacen(':', "\\u{3a}", 1);
    }
    if shown.ends_with(' ') {
        shown.pop();
        shown.push_str("\\u{20}");
    }
    shown
}

/// Keeps line feeds and indentation.
pub(super) fn lines(text: &str) -> String {
    text.trim_end_matches('\n').split('\n').map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn html(out: &mut Output, state: &State, value: &Value) -> Result<(), Error> {
    if value.is_safe() {
        return escape_formatter(out, state, value);
    }
    escape_formatter(out, state, &Value::from(line(&value.to_string())))
}

pub(super) fn html_block(text: &str) -> Value {
    Value::from_safe_string(HtmlEscape(&lines(text)).to_string())
}

/// Sets what is between backticks as code.
pub(super) fn html_sentence(text: &str) -> Value {
    let escaped = HtmlEscape(&line(text)).to_string();
    let pieces = escaped.split('`').enumerate().map(|(index, piece)| match index % 2 {
        0 => piece.to_owned(),
        _ => format!("<code>{piece}</code>"),
    });
    Value::from_safe_string(pieces.collect())
}

/// Backslashes do not stop GitHub from making links and mentions of text. A code span does.
pub(super) fn markdown(out: &mut Output, _: &State, value: &Value) -> Result<(), Error> {
    let text = value.to_string();
    if value.is_safe() || is_prose(&text) {
        return Ok(write!(out, "{text}")?);
    }
    Ok(write!(out, "{}", markdown_code(&text))?)
}

pub(super) fn markdown_code(text: &str) -> Value {
    // A bar ends a table's cell even inside a code span.
    let text = clipped(line(text).replace('|', "\\u{7c}"));
    let fence = fence_for(&text, 1);
    // Markdown takes one space off each end.
    let is_padded = text.is_empty() || text.starts_with([' ', '`']) || text.ends_with('`');
    let padding = if is_padded { " " } else { "" };
    Value::from_safe_string(format!("{fence}{padding}{text}{padding}{fence}"))
}

pub(super) fn markdown_block(text: &str) -> Value {
    let text = clipped(lines(text));
    let fence = fence_for(&text, 3);
    Value::from_safe_string(format!("{fence}text\n{text}\n{fence}"))
}

fn clipped(mut text: String) -> String {
    if text.len() > MAX_MARKDOWN_BYTES {
        text.truncate(text.floor_char_boundary(MAX_MARKDOWN_BYTES));
        text.push_str("... (the rest is in report.html)");
    }
    text
}

/// More backticks than the text has in a row.
fn fence_for(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// Words and numbers with single spaces between them, and punctuation that means nothing.
fn is_prose(text: &str) -> bool {
    let is_word = |word: &str| {
        let inner = word.trim_start_matches('(').trim_end_matches(['.', ',', ';', ':', ')', '%']);
        let (stem, decimals) = inner.split_once('.').unwrap_or((inner, ""));
        let is_number = |byte: u8| byte.is_ascii_digit() || byte == b'.';
        stem.starts_with(|first: char| first.is_ascii_alphanumeric())
            && stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"'-".contains(&byte))
            && (decimals.is_empty() || stem.ends_with(char::is_numeric))
            && decimals.bytes().all(is_number)
    };
    let starts_a_list = text.trim_start_matches(char::is_numeric).starts_with(". ")
        || text.trim_start_matches(char::is_numeric).starts_with(')');
    text.len() <= MAX_MARKDOWN_BYTES && !starts_a_list && text.split(' ').all(is_word)
}
