//! Whether a value in a write names a record of this run, an old one, or none.

use serde_json::Value;

use super::{Asked, probes};
use crate::suites::service::model::argument::key_of;
use crate::suites::service::model::identity::is_key_of;
use crate::suites::service::model::reply::{self, LOCATION, Leaf, is_own_key, is_random, key_at};
use crate::suites::service::model::words::{
    NATURAL_KEYS, NUMBERS, QUANTITIES, RELATIONS, id_stem, is_same_kind, last_word, owner_in, stem,
};
use crate::suites::service::model::{
    AnswerKind, Effect, Endpoint, Exchange, Field, History, Key, Origin, Outgoing, Place, Role,
    Sent, Shape, as_text,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ownership {
    /// Text, a setting or a tenant.
    Plain,
    Ours,
    Old,
}

/// One value of a call.
pub(super) struct Reference<'a> {
    pub history: &'a History,
    pub call: &'a Outgoing,
    pub endpoint: &'a Endpoint,
    pub sent: &'a Sent,
    pub field: Option<&'a Field>,
    /// The step that gave it.
    pub producer: Option<Producer<'a>>,
}

pub(super) struct Producer<'a> {
    pub step: usize,
    pub exchange: &'a Exchange,
    pub endpoint: &'a Endpoint,
    /// Where its reply has the value, or else the declared kind.
    pub path: Option<&'a str>,
    pub kind: &'a str,
}

impl<'a> Reference<'a> {
    pub fn of(history: &'a History, call: &'a Outgoing, sent: &'a Sent) -> Self {
        let endpoint = history.endpoint(call.operation);
        let producer = match &sent.origin {
            Origin::Reply { step, source, path, is_a_guess } => {
                history.exchange(*step).map(|exchange| Producer {
                    step: *step,
                    exchange,
                    endpoint: history.endpoint(exchange.call.operation),
                    path: path.as_deref(),
                    kind: if *is_a_guess { "" } else { &source.kind },
                })
            }
            _ => None,
        };
        let field = endpoint.field_at(&sent.path).map(AsRef::as_ref);
        Self { history, call, endpoint, sent, field, producer }
    }

    pub fn segment(&self) -> Option<usize> {
        self.field?.segment()
    }

    pub fn is_foreign(&self) -> bool {
        self.history.is_foreign(self.sent, self.call.party)
    }

    /// `parents` are the records of this run that stand before it in the path.
    pub fn ownership(&self, parents: &[&Sent]) -> Asked<Ownership> {
        Ok(match (&self.sent.origin, &self.producer) {
            (Origin::Fresh, _) if !self.is_an_address() => Ownership::Plain,
            (Origin::Fresh | Origin::Quote(_), _) => Ownership::Ours,
            // Some record may have any number, so none that is made up is changed or deleted.
            (Origin::MadeUp, _) if is_random(&self.sent.value) || !self.is_the_one_changed() => {
                Ownership::Ours
            }
            (Origin::MadeUp, _) => Ownership::Old,
            _ if self.history.is_fresh(&self.sent.value) => Ownership::Ours,
            _ if self.is_an_identity() => Ownership::Plain,
            (_, Some(_)) if self.is_vacant() => Ownership::Old,
            (_, Some(producer)) => self.ownership_of_an_id(producer, parents)?,
            _ if self.is_a_plain_constant(parents) => Ownership::Plain,
            _ => Ownership::Old,
        })
    }

    /// Whether the call is about this record, so that it cannot act on all of them or on settings.
    pub fn is_the_target(&self) -> bool {
        let Some(field) = self.field else { return false };
        let is_its_kind = match (&self.producer, &self.sent.origin) {
            (Some(producer), _) => self.endpoint.is_about(&producer.noun()),
            (None, Origin::MadeUp) => true,
            (None, _) => self.writer().is_some_and(|writer| self.endpoint.is_about(&writer.noun)),
        };
        let is_declared = field.role == Some(Role::Ref) || field.is_a_name();
        // What stands in the body of a collection's PATCH is the new value for all its rows.
        let is_a_new_value =
            self.endpoint.route.as_ref().is_some_and(|route| route.method == "PATCH")
                && field.place == Place::Body
                && !field.path.contains(&Key::Item(0));
        let is_a_selector = is_own_key(&field.key, &self.endpoint.noun) && !is_a_new_value
            || self.endpoint.effect == Effect::Delete && field.path.contains(&Key::Item(0));
        // A service may pass over a filter that is optional.
        field.segment().is_some()
            || self.endpoint.effect == Effect::Create
            || field.is_required() && (is_declared || is_its_kind && is_a_selector)
    }

    /// Whether it is what the service knows a tenant by, in a place for that.
    pub fn is_an_identity(&self) -> bool {
        let Some(producer) = &self.producer else {
            return matches!(self.sent.origin, Origin::Tenant(_));
        };
        let path = producer.path.unwrap_or_default();
        let mut facts = self.history.knowledge().identities.iter().flat_map(|all| &all.facts);
        let is_a_fact = facts
            .any(|fact| fact.operation == producer.exchange.call.operation && fact.path == path);
        let says_whose = is_a_fact || path.rsplit('/').take(2).any(|key| owner_in(key).is_some());
        // A user's number in the place of a project's would name an old project.
        let fits = |key: &str| {
            !is_a_number(&self.sent.value)
                || self.field.is_none_or(|field| {
                    self.endpoint.reads()
                        || field.role == Some(Role::Tenant)
                        || field.grants()
                        || is_key_of(
                            &self.stated_kind().unwrap_or(self.endpoint.noun_at(field)),
                            key,
                        )
                })
        };
        let known = self.history.identity(self.history.owner_of(self.sent));
        says_whose && known.iter().any(|(key, value, _)| **value == self.sent.value && fits(key))
    }

    /// Where ids count for each tenant, another's new id may be that of an old record of the caller's.
    pub fn may_be_an_old_one_of_the_caller(&self, parents: &[&Sent]) -> Asked<bool> {
        let is_unique = self.history.is_unique(&self.sent.value);
        let Some(producer) = self.producer.as_ref().filter(|_| !is_unique && self.is_foreign())
        else {
            return Ok(false);
        };
        // What stands beneath a name of this run is reached only through that name.
        let is_in_a_new_space = parents.iter().any(|parent| {
            self.history.is_fresh(&parent.value) && self.history.is_foreign(parent, self.call.party)
        });
        if self.call.party.is_none() || is_in_a_new_space || self.is_also_own() {
            return Ok(false);
        }
        let as_a_number = |id: &Value| as_text(id).parse::<u64>().ok();
        let own: Vec<_> = self.own_ids(producer).iter().filter_map(as_a_number).collect();
        let is_between =
            |number| own.iter().any(|id| *id < number) && own.iter().any(|id| *id > number);
        // An id between two of the caller's own proves that there is one sequence.
        if as_a_number(&self.sent.value).is_some_and(is_between) {
            return Ok(false);
        }
        Ok(match probes::item(self, self.call.party)? {
            Some(read) if is_sent_back_to_a_list(read) => false,
            Some(read) if read.answer.is_ok() => parents.is_empty() && !self.is_marked_in(read),
            Some(read) => !matches!(read.kind(), AnswerKind::NotFound | AnswerKind::Denied),
            None => parents.is_empty(),
        })
    }

    /// Whether the caller has a record of this run with the same id.
    pub fn is_also_own(&self) -> bool {
        self.producer
            .as_ref()
            .is_some_and(|producer| self.own_ids(producer).contains(&self.sent.value))
    }

    /// The ids of the caller's new records from the operation that gave this one.
    fn own_ids(&self, producer: &Producer<'_>) -> Vec<Value> {
        let Origin::Reply { source, .. } = &self.sent.origin else { return Vec::new() };
        let alike = self.history.sent().map(|(.., exchange)| exchange).filter(|one| {
            one.call.party == self.call.party
                && one.call.operation == producer.exchange.call.operation
                && !producer.endpoint.reads()
        });
        let ids = |one: &Exchange| -> Vec<Value> {
            // A reply that shows nothing but an id is no evidence against it.
            let is_bare = one.result().is_some_and(|result| reply::leaves(result, 1).len() <= 1);
            let all = self.history.values_at(one, source, "").into_iter().map(|(id, ..)| id);
            all.filter(|_| is_bare || !one.shown.is_disjoint(&one.sent)).collect()
        };
        alike.flat_map(ids).collect()
    }

    /// Once the caller has deleted a record, its number may name somebody else's. Only a call of
    /// another kind, such as a restore, still has a use for it.
    fn is_vacant(&self) -> bool {
        let Some(route) = self.endpoint.route.as_ref() else { return false };
        let is_the_same =
            |one: &Sent, other: &Sent| one.path == other.path && one.value == other.value;
        let path = Vec::from_iter(
            probes::path_values(self.endpoint, self.call).into_iter().map(|one| one.1),
        );
        let is_its_delete = |one: &Exchange| {
            let endpoint = self.history.endpoint(one.call.operation);
            endpoint.effect == Effect::Delete
                && one.answer.is_ok()
                && one.call.party == self.call.party
                && one
                    .call
                    .sent
                    .iter()
                    .any(|sent| is_the_same(sent, self.sent) && sent.origin == self.sent.origin)
                && path.iter().all(|own| one.call.sent.iter().any(|sent| is_the_same(sent, own)))
                && endpoint.route.as_ref().is_some_and(|own| own.address() == route.address())
        };
        route.ends_in_a_parameter()
            && self.is_last_in_the_path()
            && !is_random(&self.sent.value)
            && self.history.sent().any(|(.., one)| is_its_delete(one))
    }

    fn ownership_of_an_id(&self, producer: &Producer<'_>, parents: &[&Sent]) -> Asked<Ownership> {
        let value = &self.sent.value;
        let is_beneath = parents.iter().any(|parent| producer.is_beneath(parent));
        let is_its_key =
            producer.path.is_none_or(|path| is_own_key(key_at(path), &producer.noun()));
        let is_an_id =
            is_a_number(value) || producer.path.and_then(|path| id_stem(key_at(path))).is_some();
        // A number that was given in a race may be one of another tenant's sequence.
        let is_sure = is_random(value) || !self.history.raced.contains(&producer.step);
        let is_marked = is_its_key && is_sure && self.is_marked_in(producer.exchange);
        let is_its_kind = self.is_of_the_kind_of(producer);
        if is_beneath && (!is_an_id || is_its_key && is_its_kind && producer.is_at_the_top()) {
            // A listing beneath a new record may show old ones, such as its tags.
            let overwrites = self.endpoint.effect == Effect::Change
                && self.is_last_in_the_path()
                && self
                    .call
                    .sent
                    .iter()
                    .any(|one| one.origin == Origin::Fresh && one.path.len() > 1);
            let may_be_old = overwrites && producer.endpoint.reads() && !is_marked;
            return Ok(if may_be_old { Ownership::Old } else { Ownership::Ours });
        }
        let fits = is_random(value) || is_its_kind && self.is_the_key_of(producer);
        if !is_its_key || !fits && self.segment().is_none() {
            return Ok(Ownership::Old);
        }
        if is_marked && (is_random(value) || self.segment().is_none()) {
            return Ok(Ownership::Ours);
        }
        let is_ours = match probes::item(self, producer.exchange.call.party)? {
            Some(read) if read.answer.is_ok() && fits => self.is_marked_in(read),
            Some(read) if read.answer.is_ok() => producer.wrote_the_text_in(read),
            _ if is_marked || !fits => fits,
            _ => probes::listing(self, producer)?.is_some_and(|list| self.is_marked_in(list)),
        };
        Ok(if is_ours { Ownership::Ours } else { Ownership::Old })
    }

    /// Whether a reply shows this value as the key of a record that holds text of this run.
    fn is_marked_in(&self, exchange: &Exchange) -> bool {
        let Some(result) = exchange.result() else { return false };
        let (text, endpoint) =
            (as_text(&self.sent.value), self.history.endpoint(exchange.call.operation));
        let kind = self.producer.as_ref().map(Producer::noun).unwrap_or_default();
        let all = reply::leaves(result, usize::MAX);
        let mut keys = all.iter().filter(|leaf| {
            as_text(leaf.value) == text
                && (leaf.nesting == 0 || is_same_kind(&stem(leaf.parent), &kind))
                && (is_own_key(leaf.key, &endpoint.noun) || is_own_key(leaf.key, &kind))
                && !is_a_parent(leaf)
        });
        let is_located =
            self.producer.as_ref().is_some_and(|producer| producer.path == Some(LOCATION));
        let was_asked_for = exchange.call.sent.iter().any(|one| as_text(&one.value) == text);
        match keys.clone().next() {
            Some(_) => keys.any(|leaf| self.is_marked(leaf.holder)),
            None => (was_asked_for || is_located && !endpoint.reads()) && self.is_marked(result),
        }
    }

    /// An old record may quote a new one, as a conversation previews the latest note. So a record
    /// that only a read gave needs text that a write of its own kind put there.
    fn is_marked(&self, record: &Value) -> bool {
        let was_written_as_such = |producer: &Producer<'_>| {
            let (kind, text) = (producer.noun(), record.to_string().to_lowercase());
            let is_shown = |sent: &Sent| {
                self.history.is_fresh(&sent.value)
                    && text.contains(&as_text(&sent.value).to_lowercase())
            };
            self.history.sent().any(|(.., one)| {
                let endpoint = self.history.endpoint(one.call.operation);
                !endpoint.reads() && endpoint.is_about(&kind) && one.call.sent.iter().any(is_shown)
            })
        };
        let listing = self
            .producer
            .as_ref()
            .filter(|one| one.endpoint.reads() && one.endpoint.route.is_some());
        self.history.is_fresh(record) && listing.is_none_or(was_written_as_such)
    }

    /// A create may overwrite the record that has the same phone number or serial.
    pub fn is_the_key_of_an_old_record(&self) -> Asked<bool> {
        let is_a_key = |field: &&Field| {
            self.endpoint.effect == Effect::Create
                && self.sent.origin == Origin::Constant
                && !matches!(field.form, Shape::Fixed(_) | Shape::Choice(_))
                && NATURAL_KEYS.contains(&last_word(&field.key).as_str())
        };
        let Some(field) = self.field.filter(is_a_key) else { return Ok(false) };
        let listed = probes::same_address(self, self.call.party)?.and_then(Exchange::result);
        let all = listed.map(|result| reply::leaves(result, usize::MAX)).unwrap_or_default();
        Ok(all.iter().any(|leaf| {
            leaf.key == field.key
                && *leaf.value == self.sent.value
                && !self.history.is_fresh(leaf.holder)
        }))
    }

    /// A short id names another record in each table, so the kinds have to agree.
    fn is_of_the_kind_of(&self, producer: &Producer<'_>) -> bool {
        let Some(field) = self.field else { return false };
        if let Some(kind) = self.stated_kind() {
            return is_same_kind(&kind, &producer.noun());
        }
        let routes = self.endpoint.route.as_ref().zip(producer.endpoint.route.as_ref());
        let is_its_collection =
            routes.zip(field.segment()).is_some_and(|((own, other), segment)| {
                [segment, segment + 1].iter().any(|length| own.prefix(*length) == other.address())
            });
        let noun = self.endpoint.noun_at(field);
        let noun = if RELATIONS.contains(&noun.as_str()) { &self.endpoint.noun } else { &noun };
        let is_linked = producer.endpoint.links.iter().any(|[name, key, path]| {
            *name == self.endpoint.name && *key == field.key && Some(path.as_str()) == producer.path
        });
        field.is_a_ref_to(producer.kind)
            || is_linked
            || is_its_collection && producer.is_at_the_top()
            || is_same_kind(noun, &producer.noun())
    }

    /// What another argument says that it names.
    fn stated_kind(&self) -> Option<String> {
        let field = self.history.catalogue().kind_field(self.endpoint, self.field?)?;
        let sent = self.call.sent.iter().find(|sent| sent.path == field.path);
        Some(stem(sent.map(|sent| &sent.value).or(field.examples.first())?.as_str()?))
    }

    /// A record may have both an id and a number, and each is another record's in the other's place.
    fn is_the_key_of(&self, producer: &Producer<'_>) -> bool {
        let key = producer.path.map(key_at).unwrap_or_default();
        let wanted = self.field.map(|field| last_word(&field.key)).unwrap_or_default();
        let wants_a_number = NUMBERS.contains(&wanted.as_str());
        ["", LOCATION, "data", "result"].contains(&key)
            || last_word(key) == wanted
            || wants_a_number && NUMBERS.contains(&last_word(key).as_str())
            || id_stem(key).is_some() && last_word(key) != "iid" && !wants_a_number
    }

    /// Whether a new text in this place says which record is meant.
    fn is_an_address(&self) -> bool {
        self.field.is_some_and(|field| field.segment().is_some() || field.is_a_name())
            || self.writer().is_some()
    }

    /// The earlier operation that wrote this very text.
    fn writer(&self) -> Option<&'a Endpoint> {
        let step = self.history.first_writer(&self.sent.value)?;
        Some(self.history.endpoint(self.history.exchange(step)?.call.operation))
    }

    fn is_the_one_changed(&self) -> bool {
        let has_a_path =
            self.endpoint.route.as_ref().is_some_and(|route| route.parameters().next().is_some());
        self.endpoint.effect != Effect::Create && (self.segment().is_some() || !has_a_path)
    }

    fn is_last_in_the_path(&self) -> bool {
        let last = self.endpoint.route.as_ref().and_then(|route| route.parameters().next_back());
        last.is_some_and(|(segment, _)| Some(segment) == self.segment())
    }

    /// No constant is sent as a reference, unless the user has given it.
    fn is_a_plain_constant(&self, parents: &[&Sent]) -> bool {
        let value = &self.sent.value;
        let Some(field) = self.field.filter(|field| field.is_scalar()) else {
            return self.field.is_some() || !is_a_number(value);
        };
        // The `time` of a new time is how long it took.
        let is_its_amount = self.endpoint.effect == Effect::Create
            && self.endpoint.is_about(&field.noun())
            && QUANTITIES.contains(&field.noun().as_str());
        let names_a_kind = self.history.catalogue().has_noun(&field.noun()) && !is_its_amount;
        let is_a_place = field.segment().is_some() || field.is_a_name() || names_a_kind;
        let may_be_an_id = self.endpoint.route.is_some()
            && field.may_be_for_an_id()
            && value.as_u64().is_some_and(|number| number > 0);
        !field.is_for_an_id()
            && !may_be_an_id
            && (!is_a_place || !parents.is_empty() && !is_a_number(value))
    }
}

impl Producer<'_> {
    /// The kind of the record that holds the value.
    pub fn noun(&self) -> String {
        let holder = self.path.and_then(|path| path.rsplit('/').filter(|key| *key != "*").nth(1));
        match holder.filter(|_| !self.is_at_the_top()) {
            Some(key) => stem(key),
            None if self.path.is_none() && !self.kind.is_empty() => stem(self.kind),
            None => self.endpoint.noun.clone(),
        }
    }

    /// Whether the value is in the reply's own record, and not in one inside that.
    fn is_at_the_top(&self) -> bool {
        let Some((path, result)) = self.path.zip(self.exchange.result()) else { return true };
        reply::leaves(result, 1).iter().all(|leaf| leaf.path != path || leaf.nesting == 0)
    }

    fn is_beneath(&self, parent: &Sent) -> bool {
        let is_it = |sent: &Sent| {
            sent.value == parent.value
                && (sent.origin == Origin::Fresh || self.endpoint.has_in_its_path(sent))
        };
        matches!(parent.origin, Origin::Reply { step, .. } if step == self.step)
            || self.exchange.call.sent.iter().any(is_it)
    }

    /// Whether the record that a read shows has a member just as this step wrote it.
    fn wrote_the_text_in(&self, read: &Exchange) -> bool {
        let leaves = read.result().map(|result| reply::leaves(result, 0)).unwrap_or_default();
        self.exchange.call.sent.iter().filter(|sent| sent.origin == Origin::Fresh).any(|sent| {
            let key = key_of(&sent.path);
            leaves
                .iter()
                .any(|leaf| leaf.nesting == 0 && leaf.key == key && *leaf.value == sent.value)
        })
    }
}

/// Some services refuse a record by a redirect to its collection.
fn is_sent_back_to_a_list(read: &Exchange) -> bool {
    read.result().is_some_and(Value::is_array)
        && read.headers.iter().any(|(name, _)| name == LOCATION)
}

/// Beside its `id`, a folder's `folder_id` is the folder that it is in.
fn is_a_parent(leaf: &Leaf<'_>) -> bool {
    id_stem(leaf.key).is_some_and(|stem| !stem.is_empty())
        && leaf.holder.get("id").is_some_and(|id| id != leaf.value)
}

fn is_a_number(value: &Value) -> bool {
    let text = as_text(value);
    text.parse::<f64>().is_ok() && !text.starts_with('+')
}
