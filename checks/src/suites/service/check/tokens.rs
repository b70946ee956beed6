//! `no-foreign-data`: a reply holds a random id or address that the service made for another tenant.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::markers::is_open;
use crate::suites::service::model::reply::{self, is_random};
use crate::suites::service::model::{Effect, History, Origin, Sent};

/// In hexadecimal digits.
const HASH_LENGTHS: [usize; 7] = [16, 32, 40, 56, 64, 96, 128];
const HASH_LABELS: [&str; 6] = ["md5", "sha", "sha1", "sha256", "sha384", "sha512"];
const MAX_ITEMS: usize = 100;

#[derive(Debug, PartialEq, Eq)]
pub struct Exposure {
    /// The step that it was made in, and the one that showed it to somebody else.
    pub made: usize,
    pub shown: usize,
    pub token: String,
    pub path: String,
}

/// A constant looks the same, so an exposure counts only if a replay gives another token.
pub fn exposures(history: &History) -> Vec<Exposure> {
    let (mut made, mut known, mut found) = (HashMap::new(), HashSet::new(), Vec::new());
    for (place, line, exchange) in history.sent() {
        known.extend(
            of(&exchange.call.invocation.args).into_iter().map(|(one, _)| (line.party, one)),
        );
        let endpoint = history.endpoint(line.operation);
        let is_a_quote = |sent: &Sent| {
            let is_text = endpoint.field_at(&sent.path).is_some_and(|one| one.segment().is_none());
            let writer = history.first_writer(&sent.value).map(|step| history.script.party(step));
            matches!(sent.origin, Origin::Quote(_))
                || is_text && writer.is_some_and(|writer| writer != line.party)
        };
        let quotes = exchange.call.sent.iter().any(is_a_quote);
        let creates =
            endpoint.effect == Effect::Create && !history.has_a_foreign_value(&exchange.call);
        let Some(result) = exchange.result() else { continue };
        for (token, path) in of(result) {
            let is_news = known.insert((line.party, token));
            let maker = *made.entry(token).or_insert(creates.then_some(place));
            let maker = maker.filter(|maker| history.script.party(*maker) != line.party);
            // The same input has the same hash for everybody.
            let is_excused = || {
                is_open(history, &exchange.call)
                    || quotes && is_a_hash(token, result)
                    || history.is_fresh(&token.into())
            };
            if let Some(made) = maker.filter(|_| is_news && !is_excused()) {
                found.push(Exposure { made, shown: place, token: token.into(), path });
            }
        }
    }
    found
}

/// The random words in a value, with their paths.
pub fn of(value: &Value) -> Vec<(&str, String)> {
    let mut found = Vec::new();
    for leaf in reply::leaves(value, MAX_ITEMS) {
        let text =
            leaf.value.as_str().filter(|_| !reply::is_a_time(leaf.value)).unwrap_or_default();
        let words = text.split(|one: char| !one.is_ascii_alphanumeric() && !"-_".contains(one));
        let random =
            words.filter(|word| word.len() >= HASH_LENGTHS[0] && is_random(&(*word).into()));
        found.extend(random.map(|word| (word, leaf.path.clone())));
    }
    found
}

fn is_a_hash(token: &str, result: &Value) -> bool {
    let last = token.rsplit(['-', '_']).next().unwrap_or(token);
    let is_a_named_uuid = token.len() == 36 && ["-3", "-5"].contains(&&token[13..15]);
    is_a_named_uuid
        || HASH_LENGTHS.contains(&last.len()) && last.bytes().all(|one| one.is_ascii_hexdigit())
        || has_a_hash_label(token, result)
}

/// Such as `SHA256:` or `sha384-` before base64, which alone looks like any secret.
fn has_a_hash_label(token: &str, result: &Value) -> bool {
    let is_labelled = |text: &str| {
        let label = text.split([':', '-', '=']).next().unwrap_or_default().to_ascii_lowercase();
        HASH_LABELS.contains(&label.as_str())
    };
    let leaves = reply::leaves(result, MAX_ITEMS);
    let texts = leaves.iter().filter_map(|leaf| leaf.value.as_str());
    texts.filter(|text| text.contains(token)).all(is_labelled)
}
