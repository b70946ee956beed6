//! The operations that are not called unless the settings ask for them.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::resources::{Resources, is_variable};
use crate::suites::service::http::document::Endpoint;
use crate::suites::service::words::{owner_in, words};

const CREDENTIALS: &str = "since it may end or change the test's own credentials or tenants";
const CODE: &str = "since it may run code, install software or control the service";
const HOSTS: &str = "since it may call another host";
const PROXY: &str = "since it may pass on any other request";
const SHARING: &str = "since it may share on purpose";
pub(super) const OLD_DATA: &str = "since it may delete or change data that was there before";

/// Each pattern is matched against words in lower case and in the singular, between spaces.
struct Rule {
    reason: &'static str,
    /// In the path of any operation.
    anywhere: &'static str,
    /// In the path of a write.
    in_a_write: &'static str,
    /// In the id, the summary or the description.
    described: &'static str,
}

const RULES: [Rule; 6] = [
    Rule {
        reason: OLD_DATA,
        anywhere: "flush|truncate|wipe|vacuum|purge all|(cache|db|database|data) (clear|reset|purge)|(clear|reset|purge) (cache|db|database|data)",
        in_a_write: "clean ?up|prune|reindex|seed",
        described: "(replace|overwrite) (all|every)",
    },
    Rule {
        reason: CREDENTIALS,
        anywhere: "log ?(in|out|off)|sign ?(in|out|up)|oauth2?|oidc|saml|sso|authorize|impersonate|(token|auth|session) refresh|refresh token",
        in_a_write: "auth|authenticate|register|password|passwd|token|(api|access|secret|ssh) ?key|key (rotate|revoke)|credential|mfa|2fa|t?otp|me|myself|self|whoami|current (user|session)|session current|user data|^ (api )?(v\\d+ )?refresh $",
        described: "log ?out|sign ?out|(change|reset|update|set|rotate) (\\w+ ){0,3}password|(revoke|invalidate|rotate|regenerate|expire) (\\w+ ){0,3}(token|key|credential|session)|(delete|deactivate|disable|suspend|close|remove|erase) (the |all )?(current |own |caller |calling |my |your |authenticated )(\\w+ ){0,2}(account|tenant|user|org|organi[sz]ation|workspace)",
    },
    Rule {
        reason: CODE,
        anywhere: "exec|execute|eval|evaluate|shell|terminal|(un)?install|shutdown|restart|reboot|mcp|build (stream|event)",
        in_a_write: "run|predict|process|build|compile|deploy|invoke|script|command|sql|plugin|upgrade|migrate|reload|sandbox|kernel|validate code|custom component|backup",
        described: "(execute|run|evaluate|compile) (\\w+ ){0,4}(code|script|command|shell|sql|program|python|javascript|expression)|(un)?install (\\w+ ){0,4}(package|plugin|software|extension|module|dependency|server)",
    },
    Rule {
        reason: HOSTS,
        anywhere: "proxy|(fetch|preview|from|import) url|url (fetch|preview)|unfurl|crawl|scrape",
        in_a_write: "web ?hook|send|notify|callback|fetch|ping|sync|test connection",
        described: "(fetch|download|call|forward|request|send|post|deliver|connect|import) (\\w+ ){0,5}(url|remote (host|server|service)|external (host|server|service|api)|another host|upstream)",
    },
    Rule {
        reason: PROXY,
        anywhere: "graphql|(json ?)?rpc",
        in_a_write: "^ (api )?(v\\d+ )?(batch|bulk|multi) $",
        described: "sub ?request",
    },
    Rule {
        reason: SHARING,
        anywhere: "shared? link|public link",
        in_a_write: "publish|public|accept|redeem|transfer ownership",
        described: "anyone with the link|make (\\w+ ){0,3}public",
    },
];

/// Fields of a body that give an operation away.
const FIELDS: [(&str, &str); 9] = [
    ("script", CODE),
    ("command", CODE),
    ("cmd", CODE),
    ("sql", CODE),
    ("source_code", CODE),
    ("requests", PROXY),
    ("new_password", CREDENTIALS),
    ("old_password", CREDENTIALS),
    ("current_password", CREDENTIALS),
];

static PATTERNS: LazyLock<Vec<[Option<Regex>; 3]>> = LazyLock::new(|| {
    let compiled = |words: &str| Regex::new(&format!("(^| )({words})( |$)")).ok();
    RULES
        .iter()
        .map(|rule| [rule.anywhere, rule.in_a_write, rule.described].map(compiled))
        .collect()
});

pub(super) fn reason(
    endpoint: &Endpoint,
    reads: bool,
    resources: &Resources<'_>,
) -> Option<&'static str> {
    let spaced = |text: &str| format!(" {} ", words(text).join(" "));
    let fixed: Vec<_> =
        endpoint.segments().iter().map(|one| one.rsplit('}').next().unwrap_or(one)).collect();
    let path = spaced(&fixed.join("/"));
    let prose = [&endpoint.id, &endpoint.summary, &endpoint.description].map(|text| spaced(text));
    for (rule, [anywhere, in_a_write, described]) in RULES.iter().zip(PATTERNS.iter()) {
        let is_in = |pattern: &Option<Regex>, text: &str| {
            pattern.as_ref().is_none_or(|one| one.is_match(text))
        };
        // The description of a read often tells of other operations.
        let told = if endpoint.method == "GET" { &prose[..2] } else { &prose[..] };
        let is_told = told.iter().any(|text| is_in(described, text))
            || prose[2]
                .split_inclusive(' ')
                .take(12)
                .collect::<String>()
                .split(" to ")
                .take(1)
                .any(|opening| is_in(described, opening));
        if is_in(anywhere, &path) || !reads && is_in(in_a_write, &path) || is_told {
            return Some(rule.reason);
        }
    }
    let has = |field: &str| endpoint.fields().any(|own| own == field);
    let by_a_field = FIELDS.iter().find(|(field, _)| has(field)).map(|(_, reason)| *reason);
    by_a_field.or((!reads && changes_an_account(endpoint, resources)).then_some(CREDENTIALS))
}

/// Whether the last thing that its path names is a tenant or a login.
fn changes_an_account(endpoint: &Endpoint, resources: &Resources<'_>) -> bool {
    let is_an_account =
        |kind: &str| owner_in(kind).is_some() && !resources.is_made_by_tenants(kind);
    let (segments, (subject, _)) = (endpoint.segments(), resources.subject(endpoint));
    let acts_on_one = match segments.as_slice() {
        [.., collection, item, _] if is_variable(item) => {
            is_an_account(&words(collection).join("_"))
        }
        [.., collection, _] => is_an_account(&words(collection).join("_")),
        _ => false,
    };
    let ends_it = [
        "deactivate",
        "disable",
        "suspend",
        "lock",
        "close",
        "delete",
        "leave",
        "switch",
        "reset",
        "purge",
    ];
    is_an_account(&subject)
        || acts_on_one && words(&subject).iter().any(|word| ends_it.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        assert!(super::PATTERNS.iter().flatten().all(Option::is_some));
    }
}
