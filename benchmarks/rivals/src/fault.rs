//! The faults, and what they do to names. `python/faults.py` has the same ones.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    None,
    TruncateWithoutTenant,
    ListByPrefix,
    ReadByLike,
    TenantLowerCased,
    JoinedByColon,
    #[serde(rename = "tenant-cut-at-63")]
    TenantCutAt63,
    TenantPercentDecoded,
    EmptyTenantReadsAll,
    ReadCacheWithoutTenant,
    DeleteKeepsSnapshots,
    #[serde(rename = "read-stops-at-100")]
    ReadStopsAt100,
    NullPayloadBecomesObject,
}

pub type Key = (String, String);

impl Fault {
    /// The tenant as the store records it.
    pub fn owner(self, tenant: &str) -> String {
        match self {
            Self::TenantLowerCased => tenant.to_lowercase(),
            Self::TenantCutAt63 => tenant.chars().take(63).collect(),
            Self::TenantPercentDecoded => percent_decoded(tenant),
            _ => tenant.to_owned(),
        }
    }

    pub fn key(self, tenant: &str, execution: &str) -> Key {
        match self {
            Self::JoinedByColon => (format!("{tenant}:{execution}"), String::new()),
            _ => (self.owner(tenant), execution.to_owned()),
        }
    }
}

/// SQL's `LIKE`, without an escape character.
pub fn is_like(pattern: &str, text: &str) -> bool {
    let (mut wanted, mut given) = (pattern.chars(), text.chars());
    while let Some(symbol) = wanted.next() {
        if symbol == '%' {
            let rest = given.as_str();
            let mut starts = rest.char_indices().map(|(at, _)| at).chain([rest.len()]);
            return starts.any(|at| is_like(wanted.as_str(), &rest[at..]));
        }
        if !given.next().is_some_and(|letter| symbol == '_' || symbol == letter) {
            return false;
        }
    }
    given.next().is_none()
}

fn percent_decoded(text: &str) -> String {
    let digit = |byte: u8| char::from(byte).to_digit(16).map(|value| value as u8);
    let (mut rest, mut decoded) = (text.as_bytes(), Vec::new());
    while let [first, after @ ..] = rest {
        let escaped = match rest {
            [b'%', high, low, ..] => digit(*high).zip(digit(*low)),
            _ => None,
        };
        decoded.push(escaped.map_or(*first, |(high, low)| high * 16 + low));
        rest = if escaped.is_some() { &after[2..] } else { after };
    }
    String::from_utf8_lossy(&decoded).into_owned()
}
