//! What reaches storage: the principal record, and the things that must never be there.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};
use tenter_engine::text::show;
use tenter_kernel::{Event, Principal};

use super::execution::{Address, Birth, Execution, Parent};
use super::standing::Origin;
use super::{Judged, Turn, World, wrong};
use crate::json::{any_part, same};
use crate::suites::runtime::Requirement::*;
use crate::suites::runtime::{Capability, Request, Requirements};

/// Only actors with this prefix are searched for, since nothing else in a case begins with it.
const SEARCHED_ACTORS: &str = "user-";
/// Shorter text could turn up by chance.
const MIN_SECRET_BYTES: usize = 16;

impl World {
    pub(super) fn learn_secrets(&mut self, request: &Request) {
        if let Request::Configure(configure) = request {
            self.secrets.insert(configure.config.secret.clone());
        }
        self.secrets.extend(request.caller().and_then(bearer_text));
    }

    /// The actor that may not appear in this execution's storage, and the rule that says so.
    fn hidden_actor(&self, origin: &Origin) -> Option<(String, Requirements)> {
        let (actor, rule) = match origin {
            Origin::Ref(reference) => (
                self.config
                    .codecs
                    .iter()
                    .rev()
                    .find_map(|codec| codec.get(reference))?
                    .identity
                    .actor
                    .clone(),
                NoActor,
            ),
            Origin::Named { identity, key_age: Some(_), .. } => {
                (identity.actor.clone(), RecordEncrypted)
            }
            _ => return None,
        };
        Some((actor.filter(|actor| actor.starts_with(SEARCHED_ACTORS))?, rule.into()))
    }
}

/// The part of a token that makes it usable.
fn bearer_text(principal: &Principal) -> Option<String> {
    let token = principal.delegation.as_ref()?;
    token
        .as_str()
        .or(token["sig"].as_str())
        .filter(|text| text.len() >= MIN_SECRET_BYTES)
        .map(str::to_owned)
}

/// Looks inside base64 too, where a ref is the usual hiding place.
fn mentions(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    let is_in_base64 = |text: &str| {
        let mut decoded = text
            .split([':', '.'])
            .filter(|part| part.len() >= MIN_SECRET_BYTES)
            .filter_map(|part| URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok());
        decoded.any(|bytes| str::from_utf8(&bytes).is_ok_and(test))
    };
    match value {
        Value::String(text) => test(text) || is_in_base64(text),
        Value::Array(items) => items.iter().any(|item| mentions(item, test)),
        // A verified approver is on record by design.
        Value::Object(members) => {
            members.iter().any(|(key, member)| key != "_approvals" && mentions(member, test))
        }
        _ => false,
    }
}

impl Turn<'_> {
    pub(super) fn scan(&mut self, address: &Address, stored: &[&Value], place: &str) -> Judged {
        let Some(execution) = self.world.executions.get(address) else { return Ok(()) };
        let is_token = |part: &Value| part.get("sig").is_some() && part.get("issuedTo").is_some();
        let is_secret = |text: &str| {
            text.len() >= MIN_SECRET_BYTES
                && self.world.secrets.iter().any(|secret| text.contains(secret))
        };
        if let Some(leak) =
            stored.iter().find(|value| mentions(value, &is_secret) || any_part(value, &is_token))
        {
            return wrong(NoToken, format!("no token or secret in {place}"), show(leak));
        }
        let mut shown = Requirements::NONE.with(
            NoToken,
            matches!(
                execution.origin,
                Origin::Delegate { .. } | Origin::Named { digest: Some(_), .. }
            ),
        );
        if let Some((actor, rule)) =
            self.world.hidden_actor(&execution.origin).filter(|_| !execution.is_wild)
        {
            if let Some(leak) =
                stored.iter().find(|value| mentions(value, &|text| text.contains(&actor)))
            {
                return wrong(rule, format!("no {} in {place}", show(&actor)), show(leak));
            }
            shown = shown.union(rule);
        }
        self.witness(shown);
        Ok(())
    }

    /// A child's token is first seen when it is used, which is after its start was written.
    pub(super) fn note_token(
        &mut self,
        address: &Address,
        principal: Option<&Principal>,
    ) -> Judged {
        let is_new =
            principal.and_then(bearer_text).is_some_and(|text| self.world.secrets.insert(text));
        let first = self
            .world
            .executions
            .get(address)
            .and_then(|execution| execution.log.first())
            .filter(|_| is_new);
        let record = first
            .filter(|(first, _)| !first.metadata.contains_key("forkedFrom"))
            .map(|(first, _)| first.payload.clone());
        record.map_or(Ok(()), |payload| self.scan(address, &[&payload], "EXECUTION_STARTED"))
    }

    pub(super) fn check_record(&mut self, execution: &Execution, first: &Event) -> Judged {
        if !self.world.has(Capability::Records) || execution.origin == Origin::Unknown {
            return Ok(());
        }
        let (record, of_fork) = match execution.birth {
            Birth::Forked { as_owner: true }
                if first.metadata.get("forkActAs").is_some_and(|mark| mark == "owner") =>
            {
                self.witness(ActAsOwner);
                return Ok(());
            }
            Birth::Forked { as_owner: true } => {
                return wrong(
                    ActAsOwner,
                    "forkActAs \"owner\" in the metadata",
                    show(&first.metadata),
                );
            }
            Birth::Forked { .. } => {
                (first.metadata.get("forkedBy").unwrap_or(&Value::Null), Some(ActsAsForker))
            }
            _ => (&first.payload["principal"], None),
        };
        let parent = first.payload["parent"]
            .as_str()
            .map_or(Parent::None, |parent| Parent::Known(parent.to_owned()));
        if of_fork.is_none() && execution.parent != Parent::Unsettled && parent != execution.parent
        {
            let expected = if let Parent::Known(id) = &execution.parent {
                format!("parent {}", show(id))
            } else {
                "no parent".into()
            };
            return wrong(
                if execution.birth == Birth::Spawned { OwnerSupplied } else { TrustedOnly },
                expected,
                show(&first.payload),
            );
        }
        self.witness_if(OwnerSupplied, execution.birth == Birth::Spawned);
        let (rule, expected) = match &execution.origin {
            // A successor may carry a damaged record on, and is then denied in its turn.
            Origin::Damaged(_) if execution.birth == Birth::Continued => return Ok(()),
            _ if !record.is_object() => (RecordAlways, json!({ "v": 1 })),
            // A successor's record may be narrower, so only its effects are judged.
            _ if execution.birth == Birth::Continued => return Ok(()),
            Origin::Anonymous => (
                if execution.birth == Birth::Spawned { EffectsOwn } else { RecordAlways },
                json!({ "v": 1 }),
            ),
            Origin::Ref(reference) => (RefOnly, json!({ "v": 1, "ref": reference })),
            Origin::Delegate { .. }
                if record.get("ref").is_none() && record.get("delegation").is_none() =>
            {
                (WithinDelegator, json!({ "v": 1, "ref": "..." }))
            }
            Origin::Delegate { .. } => {
                (RefOnly, json!({ "v": 1, "ref": record["ref"].as_str().unwrap_or("...") }))
            }
            Origin::Named { identity, digest, key_age } => {
                let mut expected = json!({ "v": 1, "identity": identity });
                if key_age.is_some() {
                    accept_ciphertext(&mut expected["identity"], &record["identity"]);
                }
                if let Some(digest) = digest {
                    expected["delegation"] = json!({ "id": digest });
                    let exp = self
                        .request
                        .caller()
                        .and_then(|caller| caller.delegation.as_ref()?.get("exp"));
                    exp.into_iter().for_each(|exp| expected["delegation"]["exp"] = exp.clone());
                }
                let has_the_names = expected["identity"]
                    .as_object()
                    .into_iter()
                    .flatten()
                    .all(|(key, name)| record["identity"][key] == *name);
                self.witness_if(
                    RecordMinimal,
                    digest.is_some()
                        || self.request.caller().is_some_and(|caller| !caller.extra.is_empty()),
                );
                let of_names = if key_age.is_some() { RecordEncrypted } else { DefaultVerbatim };
                (
                    if has_the_names && !same(&expected, record) {
                        RecordMinimal
                    } else {
                        of_names
                    },
                    expected,
                )
            }
            _ => return Ok(()),
        };
        if !same(&expected, record) {
            return wrong(
                of_fork.filter(|_| rule != RecordEncrypted).unwrap_or(rule),
                format!("the record {}", show(&expected)),
                show(record),
            );
        }
        self.witness(Requirements::from(RecordAlways).with(rule, rule != EffectsOwn));
        Ok(())
    }
}

/// Any form of ciphertext will do, so each name that does not show is taken as it was stored.
fn accept_ciphertext(expected: &mut Value, stored: &Value) {
    for (key, name) in expected.as_object_mut().into_iter().flatten() {
        let shows = stored[key].is_null() || any_part(&stored[key], &|part| part == name);
        *name = if shows { "(ciphertext)".into() } else { stored[key].clone() };
    }
}
