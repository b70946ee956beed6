//! What may be sent. Every call passes here, from any generator, shrinker or saved case.

mod links;
mod ownership;
mod probes;
mod races;
#[cfg(test)]
mod tests;

use ownership::{Ownership, Reference};
pub use races::is_unfit_for_a_race;

use super::model::argument::key_of;
use super::model::identity::is_key_of;
use super::model::reply::is_empty;
use super::model::route::Segment;
use super::model::schema::Text;
use super::model::words::{begins_with_a_change, has_any, is_plural, owner_in, stem};
use super::model::{
    AnswerKind, Effect, Endpoint, Exchange, Hazard, History, Origin, Outgoing, Sent, Shape, Unsafe,
};

/// What the subject held before the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OldData {
    /// Nothing: it forgets, or Tenter names its tenants.
    None,
    Disposable,
    Kept,
}

pub enum Decision {
    Send,
    Refuse(Unsafe),
    /// The answer to this read decides. Ask again once the history has it.
    Ask(Box<Outgoing>),
}

/// The error is a read that has to be made first.
type Asked<T> = Result<T, Box<Outgoing>>;

pub fn rule(history: &History, call: &Outgoing, old_data: OldData) -> Decision {
    let is_on_an_account = history.endpoint(call.operation).hazard == Some(Hazard::Account);
    match objection(history, &links::as_ids(history, call), old_data) {
        Ok(None) => Decision::Send,
        Ok(Some(Unsafe::NamesNoRecord | Unsafe::OldRecord)) if is_on_an_account => {
            Decision::Refuse(Unsafe::Account)
        }
        Ok(Some(why)) => Decision::Refuse(why),
        Err(read) => Decision::Ask(read),
    }
}

/// Whether a value says which tenant is meant, and not which record.
pub fn is_an_identity(history: &History, call: &Outgoing, sent: &Sent) -> bool {
    Reference::of(history, call, sent).is_an_identity()
}

fn objection(history: &History, call: &Outgoing, old_data: OldData) -> Asked<Option<Unsafe>> {
    let endpoint = history.endpoint(call.operation);
    let risk = match endpoint.hazard {
        Some(Hazard::Always(why)) => return Ok(Some(Unsafe::Hazard(why))),
        _ if endpoint.route.is_some()
            && call.sent.iter().any(|sent| is_a_command(endpoint, sent)) =>
        {
            return Ok(Some(Unsafe::Hazard("an argument asks it to change something")));
        }
        Some(Hazard::Account) if adds_an_ssh_key(endpoint) => return Ok(Some(Unsafe::Account)),
        _ if super::authority::safety::permits(history, call) => return Ok(None),
        Some(Hazard::OnSuccess(why)) => Some(Unsafe::Hazard(why)),
        _ if endpoint.reads() || old_data == OldData::None => return Ok(None),
        _ => None,
    };
    if history.foreign(call).any(|sent| grants_access(history, call, sent)) {
        return Ok(Some(Unsafe::Grant));
    }
    if old_data == OldData::Disposable && endpoint.hazard.is_none() {
        return Ok(None);
    }
    let records = match records_named(history, call)? {
        Ok(records) => records,
        Err(why) => return Ok(Some(why)),
    };
    if edits_an_old_parent(history, call, &records)? {
        return Ok(Some(Unsafe::OldRecord));
    }
    if risk.is_some() {
        let is_refusable = |record: &Reference<'_>| record.is_foreign() && !record.is_also_own();
        let mut named = records.iter().filter(|record| record.sent.origin != Origin::Fresh);
        // A text that is only like another's name may be taken as a new one.
        let is_an_id = |record: &Reference<'_>| {
            record.field.is_some_and(|field| field.segment().is_some() || field.is_for_an_id())
        };
        let is_an_attack = named.clone().any(is_an_id) && named.all(is_refusable);
        return Ok(risk.filter(|_| !is_an_attack));
    }
    let is_new = |sent: &Sent| matches!(sent.origin, Origin::Fresh | Origin::Quote(_));
    let creates = endpoint.effect == Effect::Create && call.sent.iter().any(is_new);
    let is_aimed = creates || records.iter().any(Reference::is_the_target);
    Ok((!is_aimed).then_some(Unsafe::NamesNoRecord))
}

/// An account's own SSH key is a way to sign in. Many services publish it, and mail its owner.
fn adds_an_ssh_key(endpoint: &Endpoint) -> bool {
    endpoint.effect == Effect::Create
        && endpoint.route.as_ref().is_some_and(|route| {
            route.parameters().count() <= 1
                && route.parameters().all(|(_, key)| is_key_of(key, "user"))
        })
        && endpoint.fields.iter().any(|field| field.text().is_some_and(Text::is_an_ssh_key))
}

/// A read's `action=purge` or `mark_read=true`, or a statement that an example has.
fn is_a_command(endpoint: &Endpoint, sent: &Sent) -> bool {
    let (key, text) = (key_of(&sent.path), sent.value.as_str().unwrap_or_default());
    let chooses_an_action =
        has_any(key, &["action", "op", "operation", "cmd", "command", "do", "method", "task"]);
    let acts = chooses_an_action && begins_with_a_change(text)
        || sent.value == true && begins_with_a_change(key);
    let statements = [
        "delete from ",
        "drop table ",
        "drop database ",
        "truncate ",
        "insert into ",
        "alter table ",
        "mutation ",
    ];
    let lower = text.to_lowercase();
    let is_a_statement = statements.iter().any(|start| lower.starts_with(start))
        || lower.starts_with("update ") && lower.contains(" set ");
    let is_given =
        endpoint.field_at(&sent.path).is_some_and(|field| matches!(field.form, Shape::Fixed(_)));
    sent.origin == Origin::Constant && !is_given && (endpoint.reads() && acts || is_a_statement)
}

/// The records of this run that a write names, unless it may also name an old one.
fn records_named<'a>(
    history: &'a History,
    call: &'a Outgoing,
) -> Asked<Result<Vec<Reference<'a>>, Unsafe>> {
    let mut all: Vec<_> = call.sent.iter().map(|sent| Reference::of(history, call, sent)).collect();
    all.sort_by_key(|one| one.segment().unwrap_or(usize::MAX));
    let mut records: Vec<Reference<'_>> = Vec::new();
    for reference in all {
        let parents = records.iter().filter(|one| one.segment().is_some());
        let parents: Vec<_> = parents.map(|one| one.sent).collect();
        match reference.ownership(&parents)? {
            Ownership::Old => return Ok(Err(Unsafe::OldRecord)),
            Ownership::Ours if reference.may_be_an_old_one_of_the_caller(&parents)? => {
                return Ok(Err(Unsafe::SharedNumbers));
            }
            Ownership::Ours => records.push(reference),
            Ownership::Plain if reference.is_the_key_of_an_old_record()? => {
                return Ok(Err(Unsafe::OldRecord));
            }
            Ownership::Plain => {}
        }
    }
    Ok(Ok(records))
}

/// `PATCH /notes/{id}/folder` edits the folder that the note is in, unless it names another one.
fn edits_an_old_parent(
    history: &History,
    call: &Outgoing,
    records: &[Reference<'_>],
) -> Asked<bool> {
    let (catalogue, endpoint) = (history.catalogue(), history.endpoint(call.operation));
    let Some(route) = endpoint.route.as_ref().filter(|one| one.method != "POST") else {
        return Ok(false);
    };
    let names_one = matches!(route.segments.last(), Some(Segment::Fixed(last))
        if !is_plural(last) && stem(last) == endpoint.noun);
    let is_a_kind_at_the_top = catalogue.about(&endpoint.noun).iter().any(|other| {
        let route = history.endpoint(*other).route.as_ref();
        route.is_some_and(|one| one.ends_in_a_parameter() && one.parameters().count() == 1)
    });
    let (path, others): (Vec<_>, Vec<_>) = records.iter().partition(|one| one.segment().is_some());
    let is_such = names_one && (is_a_kind_at_the_top || owner_in(&endpoint.noun).is_some());
    let moves_it = others.iter().any(|one| {
        one.field.is_some_and(|field| field.is_for_an_id() || endpoint.is_about(&field.noun()))
    });
    let Some(child) = path.last().filter(|_| is_such && !moves_it) else {
        return Ok(false);
    };
    let is_ours = |read: &Exchange| match read.result() {
        Some(parent) => is_empty(parent) || history.is_fresh(parent),
        None => read.kind() == AnswerKind::NotFound,
    };
    Ok(!probes::same_address(child, history.owner_of(child.sent).or(call.party))?
        .is_some_and(is_ours))
}

/// To name another tenant as a member or a reader may share on purpose, and may send it mail.
fn grants_access(history: &History, call: &Outgoing, sent: &Sent) -> bool {
    let endpoint = history.endpoint(call.operation);
    let is_a_grantee = endpoint.field_at(&sent.path).is_some_and(|field| endpoint.grants_to(field));
    is_a_grantee && is_an_identity(history, call, sent)
}
