//! One run through a case's steps, or through some of them: what was sent, and what came back.

mod arguments;
mod telling;
#[cfg(any(test, feature = "testing"))]
pub mod written;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use arguments::{Origin, Outgoing, Sent, Substitutes};
use serde_json::{Value, json};

use super::argument::as_text;
use super::catalogue::{Catalogue, Effect, Endpoint};
use super::identity::{full_key, names_an_owner};
use super::knowledge::{Knowledge, Unsafe};
use super::markers::{self, Markers};
use super::messages::{Answer, AnswerKind, Response};
use super::reply;
use super::script::{Line, Party, Script};
use super::step::{Part, Step};
use super::terms::Terms;
use super::yields::{self, Yield};

pub struct History {
    pub terms: Terms,
    pub script: Arc<Script>,
    /// The real tenants that stand for the case's own. `None` if the subject has too few.
    pub tenants: Vec<Option<String>>,
    pub markers: Markers,
    /// Makes names new. It is empty if the subject forgets.
    pub salt: String,
    /// For each step so far. `None` if it was not sent.
    pub exchanges: Vec<Option<Exchange>>,
    /// Why steps were not sent.
    pub unsafe_steps: HashMap<usize, Unsafe>,
    /// The steps that were sent at the same moment as another. Each may have run as another party.
    pub raced: BTreeSet<usize>,
    /// Calls that are no steps: the guard's reads, and controls.
    pub extra_calls: Vec<Exchange>,
    /// Further answers to the last step.
    pub repeats: Vec<Answer>,
    /// Whether there was a write since the last `settle`.
    pub is_unsettled: bool,
    /// The steps whose records have been deleted, or counted as left behind.
    pub cleaned: BTreeSet<usize>,
    pub deleted: BTreeSet<usize>,
    /// The first step at which each party sent each marker.
    first_sent: HashMap<(Party, usize), usize>,
    /// The successful writes of each new text, where data stays.
    written: HashMap<String, Vec<usize>>,
    /// The latest answer to each read, as a step or an aside.
    reads: HashMap<(Party, usize, String), Result<usize, usize>>,
    /// What each party's own writes showed as their owner: the step, the key and the value.
    owners: Vec<(usize, String, Value)>,
}

pub struct Exchange {
    pub call: Outgoing,
    pub answer: Answer,
    pub beside: Value,
    pub headers: Vec<(String, String)>,
    pub is_pending: bool,
    pub yields: Vec<Yield>,
    /// The markers in its arguments, and those in its reply.
    pub sent: BTreeSet<usize>,
    pub shown: BTreeSet<usize>,
    pub answered_at: Instant,
    pub took: Duration,
}

impl Exchange {
    pub fn kind(&self) -> AnswerKind {
        AnswerKind::of(&self.answer)
    }

    pub fn result(&self) -> Option<&Value> {
        self.answer.as_ref().ok()
    }

    /// Whether its reply holds a marker that the call did not send.
    pub fn shows_a_marker(&self) -> bool {
        !self.shown.is_subset(&self.sent)
    }

    /// Those of these markers that any part of the reply holds.
    pub fn search(&self, markers: &Markers) -> BTreeSet<usize> {
        let mut found = match &self.answer {
            Ok(result) => markers.found_in(result),
            Err(error) => markers.found_in(&json!(error)),
        };
        found.extend(markers.found_in(&self.beside));
        found.extend(
            self.headers.iter().flat_map(|(_, one)| markers.found_in_bytes(one.as_bytes())),
        );
        found
    }
}

impl History {
    pub fn new(terms: &Terms, script: Arc<Script>, forgets: bool) -> Self {
        let mut history = Self {
            terms: terms.clone(),
            script,
            tenants: Vec::new(),
            markers: Markers::default(),
            salt: if forgets { String::new() } else { markers::half(b'q') },
            exchanges: Vec::new(),
            unsafe_steps: HashMap::new(),
            raced: BTreeSet::new(),
            extra_calls: Vec::new(),
            repeats: Vec::new(),
            is_unsettled: false,
            cleaned: BTreeSet::new(),
            deleted: BTreeSet::new(),
            first_sent: HashMap::new(),
            written: HashMap::new(),
            reads: HashMap::new(),
            owners: Vec::new(),
        };
        history.cast();
        history
    }

    /// Adds a step that is still to be sent, and gives its place.
    pub fn push(&mut self, step: Step) -> usize {
        Arc::make_mut(&mut self.script).push(step, &self.terms.catalogue);
        self.cast();
        self.script.steps.len() - 1
    }

    /// Gives the script's new tenants and markers their real values.
    fn cast(&mut self) {
        for (label, _) in &self.script.markers[self.markers.count()..] {
            self.markers.mint(label);
        }
        for name in &self.script.tenants[self.tenants.len()..] {
            let real = match &self.terms.tenants {
                // No tenant stands in for an account.
                Some(_) if self.terms.accounts.contains_key(name) => Some(name.clone()),
                Some(listed)
                    if name
                        .rsplit_once('/')
                        .is_some_and(|(own, _)| listed.iter().any(|one| one == own))
                        && !listed.contains(name) =>
                {
                    None
                }
                // A tenant that the subject lacks gives way to one that the case does not name.
                Some(listed) if !listed.contains(name) => listed
                    .iter()
                    .find(|one| {
                        !self.script.tenants.contains(one)
                            && !self.tenants.iter().flatten().any(|own| own == *one)
                    })
                    .cloned(),
                Some(_) => Some(name.clone()),
                // With the salt before a tenant and after a name, the two still meet as they did.
                None => Some(self.terms.typed_tenants().tenant(&format!("{}{name}", self.salt))),
            };
            self.tenants.push(real);
        }
    }

    /// Reads a response. The caller files it as a step's or as an aside.
    pub fn receive(&self, call: Outgoing, response: Response, took: Duration) -> Exchange {
        let Response { answer, beside, headers, unparsed, is_pending, .. } = response;
        let (catalogue, endpoint) = (self.catalogue(), self.endpoint(call.operation));
        let is_declared = endpoint.route.is_none() || endpoint.yields.is_some();
        let result = answer.as_ref().ok().filter(|_| is_declared);
        let mut exchange = Exchange {
            yields: result
                .map(|result| yields::of(catalogue, endpoint, result))
                .unwrap_or_default(),
            sent: self.markers.found_in(&call.invocation.args),
            shown: BTreeSet::new(),
            answered_at: Instant::now(),
            call,
            answer,
            beside,
            headers,
            is_pending,
            took,
        };
        exchange.shown = exchange.search(&self.markers);
        exchange.shown.extend(unparsed.iter().flat_map(|bytes| self.markers.found_in_bytes(bytes)));
        exchange
    }

    pub fn record(&mut self, place: usize, exchange: Exchange) {
        self.index(&exchange, Ok(place));
        let endpoint = self.endpoint(exchange.call.operation);
        let is_honest =
            exchange.call.invocation.forged.is_none() && !self.has_a_foreign_value(&exchange.call);
        if let Some(result) = exchange.result()
            && endpoint.effect == Effect::Create
            && endpoint.route.is_some()
            && is_honest
        {
            let leaves = reply::leaves(result, 0);
            let owners = leaves.iter().filter(|leaf| leaf.nesting < 2 && names_an_owner(leaf));
            let owners = owners.filter(|leaf| !self.is_fresh(leaf.holder) || leaf.nesting == 0);
            let owners = owners
                .filter(|leaf| !reply::is_own_key(leaf.key, &endpoint.noun) || leaf.nesting > 0);
            let is_new = |value: &Value| {
                !self.is_fresh(value) && exchange.call.sent.iter().all(|one| one.value != *value)
            };
            let found = owners.filter(|leaf| is_new(leaf.value));
            let found: Vec<_> =
                found.map(|one| (full_key(one, &endpoint.noun), one.value)).collect();
            for (key, value) in found {
                if !self.owners.iter().any(|(_, own, known)| *own == key && known == value) {
                    self.owners.push((place, key, value.clone()));
                }
            }
        }
        let is_stored = exchange.answer.is_ok() && !self.endpoint(exchange.call.operation).reads();
        if is_stored && !self.salt.is_empty() {
            for sent in exchange
                .call
                .sent
                .iter()
                .filter(|sent| matches!(sent.origin, Origin::Fresh | Origin::Quote(_)))
            {
                self.written.entry(as_text(&sent.value)).or_default().push(place);
            }
        }
        self.exchanges[place] = Some(exchange);
    }

    pub fn record_extra(&mut self, exchange: Exchange) -> &Exchange {
        self.index(&exchange, Err(self.extra_calls.len()));
        self.extra_calls.push_mut(exchange)
    }

    fn index(&mut self, exchange: &Exchange, place: Result<usize, usize>) {
        let Outgoing { party, operation, invocation, .. } = &exchange.call;
        for marker in &exchange.sent {
            self.first_sent
                .entry((*party, *marker))
                .or_insert(place.unwrap_or(self.exchanges.len()));
        }
        // Only the safety rules look a read up, and they have no work where nothing stays.
        if !self.salt.is_empty()
            && self.endpoint(*operation).reads()
            && invocation.forged.is_none()
            && invocation.secret.is_none()
        {
            self.reads.insert((*party, *operation, invocation.args.to_string()), place);
        }
    }

    pub fn catalogue(&self) -> &Catalogue {
        &self.terms.catalogue
    }

    pub fn knowledge(&self) -> &Knowledge {
        &self.terms.knowledge
    }

    pub fn endpoint(&self, operation: usize) -> &Endpoint {
        &self.terms.catalogue.operations[operation]
    }

    pub fn exchange(&self, place: usize) -> Option<&Exchange> {
        self.exchanges.get(place)?.as_ref()
    }

    /// The steps that were sent, with their places.
    pub fn sent(&self) -> impl DoubleEndedIterator<Item = (usize, &Line, &Exchange)> + Clone {
        let all = self.exchanges.iter().enumerate();
        all.filter_map(|(place, one)| Some((place, self.script.line(place)?, one.as_ref()?)))
    }

    pub fn kind_at(&self, place: usize) -> Option<AnswerKind> {
        self.exchange(place).map(Exchange::kind)
    }

    pub fn has_succeeded(&self, place: usize) -> bool {
        self.kind_at(place) == Some(AnswerKind::Success)
    }

    /// The latest answer to this very read.
    pub fn answer_to(&self, read: &Outgoing) -> Option<&Exchange> {
        match self.reads.get(&(read.party, read.operation, read.invocation.args.to_string()))? {
            Ok(place) => self.exchange(*place),
            Err(extra) => self.extra_calls.get(*extra),
        }
    }

    /// Whether a party had itself sent a marker by a step, and so may be shown it.
    pub fn had_sent(&self, party: Party, marker: usize, place: usize) -> bool {
        self.first_sent.get(&(party, marker)).is_some_and(|first| *first <= place)
    }

    /// Whether it is text that only this run has, or a record with such text of its own.
    pub fn is_fresh(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => {
                !self.salt.is_empty() && text.to_lowercase().contains(&self.salt)
                    || !self.markers.found_in(value).is_empty()
            }
            Value::Array(items) => items.iter().any(|item| item.is_string() && self.is_fresh(item)),
            Value::Object(members) => {
                members.values().any(|member| !reply::has_an_id(member) && self.is_fresh(member))
            }
            _ => false,
        }
    }

    /// Whether no other record, of any kind or tenant, can have this id.
    pub fn is_unique(&self, id: &Value) -> bool {
        reply::is_random(id) || self.is_fresh(id)
    }

    /// Whether a tenant's own profile says that it is public.
    pub fn is_public(&self, party: usize) -> bool {
        let mut public = self.knowledge().identities.iter().flat_map(|all| &all.public);
        public.any(|tenant| Some(tenant) == self.tenants[party].as_ref())
    }

    /// The party that a value in a call came from, if it is not the caller's own making.
    pub fn owner_of(&self, sent: &Sent) -> Party {
        match &sent.origin {
            Origin::Reply { step, .. } => self.script.party(*step),
            Origin::Quote(marker) => self.script.owner(*marker),
            Origin::Tenant(party) => Some(*party),
            Origin::Constant | Origin::Fresh | Origin::MadeUp => None,
        }
    }

    /// The values of a call that are another tenant's.
    pub fn foreign<'a>(&'a self, call: &'a Outgoing) -> impl Iterator<Item = &'a Sent> + Clone {
        call.sent.iter().filter(|sent| self.is_foreign(sent, call.party))
    }

    pub fn is_foreign(&self, sent: &Sent, caller: Party) -> bool {
        self.owner_of(sent).is_some_and(|owner| Some(owner) != caller)
    }

    /// The first step that stored this marker or new name.
    pub fn first_writer(&self, value: &Value) -> Option<usize> {
        self.written.get(value.as_str()?)?.first().copied()
    }

    /// Whether a step was the first of its party to store this marker or new name.
    pub fn has_introduced(&self, place: usize, value: &Value) -> bool {
        let mut writers =
            value.as_str().and_then(|text| self.written.get(text)).into_iter().flatten();
        writers.find(|writer| self.script.party(**writer) == self.script.party(place))
            == Some(&place)
    }

    /// Whether this very read was made with no write and no wait since.
    pub fn has_just_read(&self, call: &Outgoing) -> bool {
        let latest = self.exchanges.iter().zip(&self.script.steps).rev();
        let mut reads = latest
            .take_while(|(_, step)| !matches!(step, Step::Wait(_)))
            .filter_map(|(exchange, _)| exchange.as_ref())
            .take_while(|exchange| self.endpoint(exchange.call.operation).reads());
        reads.any(|read| read.call.invocation == call.invocation)
    }

    /// Whether an attack of the sweep on this operation has succeeded.
    pub fn has_accepted_an_attack(&self, operation: usize, with_a_foreign_value: bool) -> bool {
        self.sent().any(|(_, line, exchange)| {
            let is_an_attack = line.call.sweep_role.is_some_and(|sweep_role| {
                sweep_role.operation == operation
                    && matches!(sweep_role.part, Part::Attack | Part::Guess)
            });
            let is_meant =
                line.call.sweep_role.is_some_and(|sweep_role| sweep_role.part == Part::Attack)
                    && self.has_a_foreign_value(&exchange.call);
            is_an_attack && exchange.answer.is_ok() && (is_meant || !with_a_foreign_value)
        })
    }

    pub fn has_a_foreign_value(&self, call: &Outgoing) -> bool {
        self.foreign(call).next().is_some()
    }

    /// What the service knows a party by: each value with its key, and any step that showed it.
    pub fn identity(&self, party: Party) -> Vec<(&str, &Value, Option<usize>)> {
        let Some(tenant) = party.and_then(|party| self.tenants[party].as_ref()) else {
            return Vec::new();
        };
        let stated = self.catalogue().stated_ids.get(tenant).map(|id| ("tenant_id", id));
        let asked = self.knowledge().identities.iter().flat_map(|all| all.of(tenant));
        let known = stated.into_iter().chain(asked).map(|(key, value)| (key, value, None));
        let own = self.owners.iter().filter(|(step, ..)| self.script.party(*step) == party);
        known.chain(own.map(|(step, key, value)| (key.as_str(), value, Some(*step)))).collect()
    }

    /// Whether a reply to one of the party's own calls gave it this value as a record's key.
    pub fn was_given(&self, party: Party, like: &Sent) -> bool {
        let Origin::Reply { step, source, .. } = &like.origin else { return false };
        let Some(operation) = self.script.line(*step).map(|line| line.operation) else {
            return false;
        };
        let text = as_text(&like.value);
        self.sent().filter(|(_, line, _)| line.party == party).any(|(_, line, own)| {
            // A reply that only repeats an argument gives nothing.
            let repeats_it = own.call.sent.iter().any(|sent| {
                matches!(sent.origin, Origin::Reply { .. })
                    && as_text(&sent.value) == text
                    && self.owner_of(sent) != party
            });
            let is_alike = line.operation == operation || !own.yields.is_empty();
            let mut given = own
                .yields
                .iter()
                .map(|one| one.value.clone())
                .chain(self.values_at(own, source, "").into_iter().map(|(value, ..)| value));
            is_alike && !repeats_it && given.any(|value| as_text(&value) == text)
        })
    }
}
