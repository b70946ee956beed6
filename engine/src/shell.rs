//! Commands that survive being shown, copied and pasted into any POSIX shell.

use std::fmt::Write;

/// Requotes a command, and has `printf` spell each character that `is_shown` turns down.
pub(crate) fn spelled(command: &str, is_shown: fn(char) -> bool) -> String {
    let words = shlex::split(command).unwrap_or_else(|| vec![command.to_owned()]);
    words.iter().map(|word| spelled_word(word, is_shown)).collect::<Vec<_>>().join(" ")
}

/// Any text as one word, in printable ASCII.
pub fn word(text: &str) -> String {
    spelled_word(text, is_printable_ascii)
}

/// Everything but what could steer a terminal, or reorder or hide its neighbours.
pub(crate) fn is_fit_for_a_terminal(character: char) -> bool {
    let is_invisible = matches!(character, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}')
        || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}');
    !character.is_control() && !is_invisible
}

pub(crate) fn is_printable_ascii(character: char) -> bool {
    (' '..='~').contains(&character)
}

fn spelled_word(word: &str, is_shown: fn(char) -> bool) -> String {
    let (mut spelled, mut plain) = (String::new(), String::new());
    for character in word.chars() {
        // A CI runner takes `##[` for a command.
        let is_risky = character == '#' && plain.ends_with('#');
        if is_shown(character) && !is_risky {
            plain.push(character);
            continue;
        }
        if !plain.is_empty() {
            spelled += &quoted(&std::mem::take(&mut plain));
        }
        spelled += &by_printf(character);
    }
    if !plain.is_empty() || spelled.is_empty() {
        spelled += &quoted(&plain);
    }
    spelled
}

fn quoted(text: &str) -> String {
    shlex::try_quote(text).map_or_else(|_| String::new(), String::from)
}

fn by_printf(character: char) -> String {
    let mut octal = String::new();
    for byte in character.to_string().bytes() {
        write!(octal, "\\{byte:03o}").ok();
    }
    format!("\"$(printf '{octal}')\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_every_word() {
        let words =
            ["caf\u{e9} o'k", "cafe\u{301}/\u{1f600}", "", "a\u{202e}\u{1b}[2J##[x]", "$HOME"];
        let command = shlex::try_join(["printf", "%s;"].into_iter().chain(words)).unwrap();
        for is_shown in [is_printable_ascii, is_fit_for_a_terminal] {
            let shown = spelled(&command, is_shown);
            assert!(shown.chars().all(is_shown) && !shown.contains("##["), "{shown}");
            let output = std::process::Command::new("sh").args(["-c", &shown]).output().unwrap();
            assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join(";") + ";");
        }
    }
}
