//! From a reply to an answer, and to the ids and cursors in its body and its headers.

use base64::Engine;
use serde_json::{Value, json};
use tenter_engine::Error;
use url::Url;

use super::inference::Route;
use super::transport::Received;
use crate::suites::service::messages::Answer;
use crate::suites::service::terms::{Catalogue, Offer};
use crate::suites::service::words::names_a_cursor;
use crate::suites::service::yields::{self, Yield};

pub(super) fn answer(received: &Received) -> Answer {
    let body = match (serde_json::from_slice(&received.body), str::from_utf8(&received.body)) {
        _ if received.body.is_empty() => Value::Null,
        (Ok(json), _) => json,
        (_, Ok(text)) => text.into(),
        _ => base64::engine::general_purpose::STANDARD.encode(&received.body).into(),
    };
    let kind = match received.status {
        200..300 => return Ok(body),
        401 | 403 => Error::Denied,
        404 | 410 => Error::NotFound,
        409 => Error::Conflict,
        300..500 => Error::Refused,
        _ => Error::Internal,
    };
    let aside = if received.status / 100 == 3 { ", a redirect that is not followed" } else { "" };
    let text = if body.is_null() {
        String::new()
    } else {
        crate::suites::service::argument::as_text(&body)
    };
    Err(kind(format!("{}{aside} {text}", received.status).trim_end().to_owned()))
}

/// What is searched for markers and never shown.
pub(super) fn beside(received: &Received) -> Value {
    received.headers.iter().map(|(_, value)| json!(value)).collect()
}

pub(super) fn yields(
    catalogue: &Catalogue,
    offer: &Offer,
    route: &Route,
    received: &Received,
    result: &Value,
) -> Vec<Yield> {
    let mut surest = yields::declared(&route.stated_yields, result);
    surest.extend(cursors(catalogue, route, received, result));
    let mut all = yields::of(catalogue, offer, result);
    let is_a_link = |one: &Yield| {
        catalogue.cursors.contains(&one.kind)
            && one.value.as_str().is_some_and(|text| text.contains('?'))
    };
    all.retain(|one| !is_a_link(one) && surest.iter().all(|sure| sure.kind != one.kind));
    surest.extend(all);
    if surest.iter().all(|one| one.kind != route.subject)
        && catalogue.kinds.contains_key(&route.subject)
    {
        surest.extend(
            located(received, result)
                .filter(|_| !route.operation.reads)
                .map(|value| sure(&route.subject, value)),
        );
    }
    surest.retain(|one| !one.value.is_null());
    surest
}

/// The last segment of `Location`, or of a record's link to itself.
fn located(received: &Received, result: &Value) -> Option<Value> {
    let pointers = ["/_links/self/href", "/links/self", "/self", "/href", "/url", "/@id"];
    let link = pointers.into_iter().find_map(|pointer| result.pointer(pointer)?.as_str());
    let url =
        absolute(received.header("location").or(link.filter(|link| !link.contains(".invalid")))?)?;
    let last = url.path_segments()?.rfind(|segment| !segment.is_empty())?;
    let text = percent_encoding::percent_decode_str(last).decode_utf8().ok()?;
    Some(
        text.parse::<u64>()
            .ok()
            .filter(|number| number.to_string() == text)
            .map_or(json!(text), Value::from),
    )
}

/// From a header of their own, or from the query of a link to the next page.
fn cursors(
    catalogue: &Catalogue,
    route: &Route,
    received: &Received,
    result: &Value,
) -> Vec<Yield> {
    let headers = received
        .headers
        .iter()
        .filter(|(name, _)| name == "link" || name.contains("next") || name.contains("cursor"));
    let in_headers = headers.flat_map(|(name, value)| match name.as_str() {
        "link" => value
            .split('<')
            .filter(|link| link.contains("next"))
            .filter_map(|link| link.split('>').next())
            .collect(),
        _ => vec![value.as_str()],
    });
    let in_headers: Vec<&str> = in_headers.collect();
    let mut found = Vec::new();
    for key in route.roles.keys() {
        for kind in route.kinds_under(key).filter(|kind| catalogue.cursors.contains(*kind)) {
            let in_the_query = |link: &str| {
                Some(absolute(link)?.query_pairs().find(|(name, _)| name == key)?.1.into_owned())
            };
            let linked = in_headers.iter().copied().chain(links(result, 0)).find_map(in_the_query);
            let plain =
                in_headers.iter().find(|text| !text.contains(['?', ' ']) && !text.is_empty());
            found.extend(
                linked.or(plain.map(|text| (*text).to_owned())).map(|text| sure(kind, text.into())),
            );
        }
    }
    found
}

fn links(value: &Value, depth: usize) -> Vec<&str> {
    let members = value.as_object().into_iter().flatten().filter(|_| depth < 3);
    let own = |(key, member): (&String, &'_ Value)| {
        names_a_cursor(key) && member.is_string() || key == "href"
    };
    let deeper = members.clone().flat_map(|(_, member)| links(member, depth + 1));
    members
        .filter(|pair| own(*pair))
        .filter_map(|(_, member)| member.as_str())
        .chain(deeper)
        .collect()
}

fn absolute(link: &str) -> Option<Url> {
    Url::parse("http://service.invalid").ok()?.join(link).ok()
}

fn sure(kind: &str, value: Value) -> Yield {
    Yield { kind: kind.to_owned(), value, is_a_guess: false }
}
