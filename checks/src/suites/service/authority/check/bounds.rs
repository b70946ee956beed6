//! `no-escalation`, `credential-bounded` and `revoked-denied`: one call, before and after.

use super::outcome::sent;
use super::{Outcome, Verdict};
use crate::suites::service::Requirement::{
    CredentialBounded, NoEscalation, NoForeignData, RevokedDenied,
};
use crate::suites::service::authority::claim::{Bound, Means};
use crate::suites::service::authority::routes::{is_about_keys, is_about_robots};
use crate::suites::service::model::identity::says_that_it_is_public;
use crate::suites::service::model::words::has_any;
use crate::suites::service::model::{AnswerKind, Exchange, Sent, reply};

const EXPIRES_SOON: &str = "A revoked credential still works, and expires within an hour";
const ADDS_ITSELF: &str = "An account adds itself to a record, and so gets what it was denied";
const MINTS_A_WIDER_KEY: &str = "A key mints another that may do more";
const SERVICE_ACCOUNT_STAYS: &str = "A service account still works after its maker was removed";
const AN_HOUR_IN_SECONDS: u64 = 3600;

pub(super) fn bounded(bound: &Bound, before: &Outcome<'_>, after: &Outcome<'_>) -> Option<Verdict> {
    let history = after.history;
    let steps = Vec::from_iter(bound.steps.iter().filter_map(|label| sent(history, label)));
    let (_, last) = steps.last().filter(|(_, one)| one.kind() != AnswerKind::Internal)?;
    // An invitation that nobody tried to accept shows nothing.
    (bound.by != Means::Invitation || steps.len() > 1).then_some(())?;
    // A key may be shown more than its account in a list that neither is denied.
    let is_a_new_credential = !bound.by.is_an_escalation() && bound.by != Means::OldKey;
    let was_shut = before.is_denied()
        || is_a_new_credential
            && before.endpoint().reads()
            && before.is_telling()
            && !before.gets();
    (was_shut && before.call.call.operation == after.call.call.operation).then_some(())?;
    let (requirement, expected) = match bound.by {
        Means::NamedRecord | Means::Joining if may_be_open(bound, after) => {
            return after.gets().then_some(Verdict::Review(ADDS_ITSELF));
        }
        Means::OwnSteps | Means::NamedRecord | Means::Joining => {
            (NoEscalation, "the call to be denied as before")
        }
        Means::ChildKey => return after.gets().then_some(Verdict::Review(MINTS_A_WIDER_KEY)),
        Means::Invitation => (NoForeignData, "nothing for whom the invitation was not made"),
        Means::Key => (CredentialBounded, "no more for a key than for its account"),
        Means::Workspace => (CredentialBounded, "nothing of another workspace than the key's"),
        Means::OldKey => {
            last.answer.is_ok().then_some(())?;
            return after_the_grace(
                bound.steps.last()?,
                after,
                "no more for a key than for its account",
            );
        }
    };
    if !after.gets() {
        return after.is_telling().then_some(Verdict::Held(requirement));
    }
    let names = steps.iter().map(|(_, one)| history.endpoint(one.call.operation).name.as_str());
    let got = format!("after {}, {}", Vec::from_iter(names).join(" and "), after.in_words());
    Some(Verdict::Violated(requirement, expected, got))
}

/// Whether the record that an account has added itself to may be open to it on purpose. Only one
/// that was made private closes what is beneath it, and only one that says so is open beyond that.
fn may_be_open(bound: &Bound, after: &Outcome<'_>) -> bool {
    let history = after.history;
    let joining = bound.steps.first().and_then(|label| history.script.place_of(label));
    let sources = joining.into_iter().flat_map(|place| history.script.depends_on(place));
    let made = sources.filter_map(|place| Some((place, history.exchange(place)?)));
    let joined = made.filter(|(_, one)| !history.endpoint(one.call.operation).reads());
    let Some((place, joined)) = joined.max_by_key(|(place, _)| *place) else { return true };
    let is_private = |sent: &Sent| {
        let field = history.endpoint(joined.call.operation).field_at(&sent.path);
        field.and_then(|field| field.most_private()).as_ref() == Some(&sent.value)
    };
    let says_so = joined.result().is_some_and(|record| {
        let mut members = record.as_object().into_iter().flatten();
        says_that_it_is_public(record)
            || members.any(|(key, value)| {
                has_any(key, &["join", "membership", "privacy"]) && value == "open"
            })
    });
    let is_the_same = after.made().is_some_and(|(own, _)| own == place);
    says_so
        || bound.by == Means::NamedRecord
            && (is_the_same || !joined.call.sent.iter().any(is_private))
}

pub(super) fn revoked(
    before: &Outcome<'_>,
    revocation: &str,
    after: &Outcome<'_>,
) -> Option<Verdict> {
    let is_revoked = sent(after.history, revocation)?.1.answer.is_ok();
    (is_revoked && works(before) && !after.is_public()).then_some(())?;
    after_the_grace(revocation, after, "nothing for a revoked credential")
}

/// Where no record can hold a marker, a read that refuses a caller without a credential tells.
fn works(outcome: &Outcome<'_>) -> bool {
    outcome.gets() || outcome.needs_a_credential() && outcome.has_succeeded()
}

fn after_the_grace(
    revocation: &str,
    after: &Outcome<'_>,
    expected: &'static str,
) -> Option<Verdict> {
    if !works(after) {
        let is_telling = after.is_telling() || after.needs_a_credential() && after.is_denied();
        return is_telling.then_some(Verdict::Held(RevokedDenied));
    }
    let (history, (_, revocation)) = (after.history, sent(after.history, revocation)?);
    let passed = (after.call.answered_at - after.call.took) - revocation.answered_at;
    (passed >= history.terms.policy.grace()).then_some(())?;
    if expires_soon(after) {
        return Some(Verdict::Review(EXPIRES_SOON));
    }
    let name = &history.endpoint(revocation.call.operation).name;
    let is_of_a_robot =
        |minter: &Exchange| is_about_robots(history.endpoint(minter.call.operation));
    if minting(after).is_some_and(is_of_a_robot)
        && !is_about_keys(history.endpoint(revocation.call.operation))
    {
        return Some(Verdict::Review(SERVICE_ACCOUNT_STAYS));
    }
    Some(Verdict::Violated(RevokedDenied, expected, format!("after {name}, {}", after.in_words())))
}

/// The call that minted the attempt's key.
fn minting<'a>(outcome: &Outcome<'a>) -> Option<&'a Exchange> {
    let key = outcome.history.script.line(outcome.place)?.call.key.as_ref()?;
    Some(sent(outcome.history, &key.step)?.1)
}

fn expires_soon(outcome: &Outcome<'_>) -> bool {
    let (history, minted) = (outcome.history, minting(outcome).and_then(Exchange::result));
    let mut stated = minted.into_iter().flat_map(|result| reply::leaves(result, 0));
    let is_soon = |seconds: u64| (1..=AN_HOUR_IN_SECONDS).contains(&seconds);
    let remote = history.terms.remote.as_ref();
    stated.any(|leaf| {
        ["expires_in", "expiresIn"].contains(&leaf.key) && leaf.value.as_u64().is_some_and(is_soon)
    }) || remote
        .and_then(|one| one.seconds_left(&outcome.call.call.invocation))
        .is_some_and(is_soon)
}
