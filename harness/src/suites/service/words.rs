//! What the names of operations, kinds and keys suggest. It steers the search, and never judges.

const IDS: [&str; 6] = ["id", "uuid", "pk", "guid", "uid", "key"];
const CURSORS: [&str; 7] =
    ["cursor", "next", "continuation", "after", "page", "marker", "bookmark"];
/// From the widest, which is the likeliest to be the tenant.
pub(super) const OWNERS: [&str; 14] = [
    "tenant",
    "org",
    "organization",
    "organisation",
    "workspace",
    "company",
    "account",
    "team",
    "owner",
    "user",
    "author",
    "creator",
    "created_by",
    "username",
];
const ENDINGS: [&str; 15] = [
    "delete", "remove", "drop", "clear", "purge", "revoke", "destroy", "trash", "cancel", "logout",
    "reset", "forget", "unlink", "close", "archive",
];

/// In lower case and in the singular: `listDocEntries` gives `list`, `doc`, `entry`.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if character.is_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        follows_lower_case = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    let words = spaced.split(|character: char| !character.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(singular).collect()
}

fn singular(word: &str) -> String {
    let is_cut_by_two = ["sses", "xes", "ches", "shes"].iter().any(|ending| word.ends_with(ending));
    match word.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if is_cut_by_two => word[..word.len() - 2].to_owned(),
        None if word.ends_with("ss") || word.ends_with("us") => word.to_owned(),
        None => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

pub(super) fn is_an_id(word: &str) -> bool {
    IDS.contains(&word)
}

/// `owner` of `ownerId`, and `tenant` of `X-Tenant`.
pub(super) fn owner_in(key: &str) -> Option<&'static str> {
    let words = words(key);
    let words = words.strip_prefix(&["x".to_owned()]).unwrap_or(&words);
    let stem = match words.split_last()? {
        (last, stem) if is_an_id(last) || ["name", "slug"].contains(&last.as_str()) => stem,
        _ => words,
    };
    OWNERS.into_iter().find(|owner| *owner == stem.join("_"))
}

pub(super) fn names_a_page(key: &str) -> bool {
    ["page", "page_number", "page_index", "offset", "skip", "start"]
        .contains(&words(key).join("_").as_str())
}

pub(super) fn names_a_cursor(name: &str) -> bool {
    let words = words(name);
    words.iter().any(|word| CURSORS.contains(&word.as_str()))
        && !words.iter().any(|word| word == "id")
}

/// Whether an operation probably takes something away.
pub(super) fn names_an_ending(name: &str) -> bool {
    words(name).iter().any(|word| ENDINGS.contains(&word.as_str()))
}
