//! The values that successful calls have given or taken, each as a place that any account has too.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::suites::service::model::argument::key_of;
use crate::suites::service::model::reply::{self, LOCATION, Leaf, is_own_key};
use crate::suites::service::model::words::{
    handle_stem, has_any, last_word, names_a_secret, owner_in, stem,
};
use crate::suites::service::model::{
    Binding, Dependency, Effect, Endpoint, Exchange, Field, History, Origin, Pick, Recipe, as_text,
};

const MAX_SOURCES_PER_REPLY: usize = 60;
const LONGEST_VALUE: usize = 200;

pub(super) struct Source {
    pub dependency: Dependency,
    /// The key that it stands under, as a stem, or its declared kind.
    pub key: String,
    /// The kind of the record that it names.
    pub noun: String,
    /// Whether it is the key of the record that the reply is about.
    pub is_own: bool,
    /// Whether that record holds text of this run.
    pub is_marked: bool,
    pub is_a_guess: bool,
    /// Whether the value itself is text of this run.
    pub is_new_text: bool,
    /// Whether it is the address of a new record.
    pub is_a_link: bool,
    pub value: Value,
}

#[derive(Default)]
pub(super) struct Pool {
    pub sources: Vec<Source>,
    by_operation: HashMap<usize, Vec<usize>>,
    /// By the start of the noun's last word, by key, and by declared kind.
    by_name: HashMap<String, Vec<usize>>,
    /// The keys of the records that this run has made.
    pub made: Vec<usize>,
    pub creators: BTreeSet<usize>,
    /// The first of each list of plain words that a read shows, by the last word of its key.
    pub listed: HashMap<String, Value>,
    /// What has worked for the parameter at the end of each start of a route.
    pub prefixes: HashMap<String, Binding>,
    /// The same for values that a read gave. They may name old records, so only reads take them.
    pub listed_prefixes: HashMap<String, Binding>,
    /// What has worked for a parameter of one name, anywhere beneath one kind of record.
    pub parameters: HashMap<(String, String), Binding>,
}

impl Pool {
    /// Its key in [`Pool::parameters`]. A bare `id` or `name` is another thing in each route.
    pub fn parameter(endpoint: &Endpoint, field: &Field) -> Option<(String, String)> {
        let (route, segment) = endpoint.route.as_ref().zip(field.segment())?;
        let parent = route.parameters().rfind(|(at, _)| *at < segment).map_or(0, |(at, _)| at + 1);
        (!field.noun().is_empty()).then(|| (route.prefix(parent), field.key.clone()))
    }

    pub fn of_operation(&self, operation: usize) -> &[usize] {
        self.by_operation.get(&operation).map_or(&[], Vec::as_slice)
    }

    pub fn source(&self, dependency: &Dependency) -> Option<&Source> {
        let places = self.of_operation(dependency.operation).iter();
        places.map(|place| &self.sources[*place]).find(|source| source.dependency == *dependency)
    }

    pub fn of_noun(&self, noun: &str) -> &[usize] {
        self.named(&start_of(noun))
    }

    pub fn named(&self, key: &str) -> &[usize] {
        self.by_name.get(key).map_or(&[], Vec::as_slice)
    }

    /// Says whether it gave anything new.
    pub fn take_in(&mut self, history: &History, exchange: &Exchange, recipe: &Recipe) -> bool {
        let (operation, before) = (exchange.call.operation, self.sources.len());
        let endpoint = history.endpoint(operation);
        let Some(result) = exchange
            .result()
            .filter(|_| endpoint.effect != Effect::Delete || endpoint.route.is_none())
        else {
            return false;
        };
        let source = |pick, key: &str, noun: &str, value: &Value| Source {
            dependency: Dependency { operation, pick, is_identity: false },
            key: stem(key),
            noun: noun.to_owned(),
            is_own: true,
            is_marked: true,
            is_a_guess: false,
            is_new_text: value.is_string() && history.is_fresh(value),
            is_a_link: false,
            value: value.clone(),
        };
        let mut all = Vec::new();
        for one in &exchange.yields {
            let own = source(Pick::Kind(one.kind.clone()), "", &stem(&one.kind), &one.value);
            all.push(Source { key: one.kind.clone(), is_a_guess: one.is_a_guess, ..own });
        }
        for input in
            recipe.inputs.iter().filter(|_| !endpoint.reads() && endpoint.effect != Effect::Delete)
        {
            let sent = exchange.call.sent.iter().find(|sent| sent.path == input.field.path);
            let Some(sent) =
                sent.filter(|_| matches!(input.binding, Binding::Name | Binding::Marker))
            else {
                continue;
            };
            let own = source(
                Pick::Sent(sent.path.clone()),
                key_of(&sent.path),
                &endpoint.noun,
                &sent.value,
            );
            all.push(match input.field.is_a_name() {
                true => Source {
                    key: input.field.kind.clone(),
                    dependency: Dependency {
                        pick: Pick::Kind(input.field.kind.clone()),
                        ..own.dependency.clone()
                    },
                    ..own
                },
                false => Source {
                    is_own: input.field.segment().is_some()
                        || is_own_key(&input.field.key, &endpoint.noun),
                    is_marked: sent.origin == Origin::Fresh,
                    ..own
                },
            });
        }
        let mut leaves = reply::leaves(result, if endpoint.route.is_some() { 20 } else { 1 });
        leaves.retain(|leaf| {
            !leaf.value.is_boolean() && (1..=LONGEST_VALUE).contains(&as_text(leaf.value).len())
        });
        let marked =
            leaves.iter().filter(|leaf| leaf.value.is_string() && history.is_fresh(leaf.value));
        let marked_paths = BTreeSet::from_iter(marked.map(|leaf| leaf.path.clone()));
        // The text of a rendered page or a preview names nothing.
        leaves.retain(|leaf| !leaf.path.is_empty() || endpoint.effect == Effect::Create);
        let is_a_word = |leaf: &&Leaf<'_>| {
            leaf.path.ends_with("/*") && leaf.value.is_string() && !history.is_unique(leaf.value)
        };
        let is_a_vocabulary = endpoint.reads() && exchange.call.sent.is_empty();
        for leaf in leaves.iter().filter(is_a_word).filter(|leaf| {
            is_a_vocabulary && has_any(leaf.key, &["allowed", "supported", "available", "valid"])
        }) {
            self.listed.entry(last_word(leaf.key)).or_insert(leaf.value.clone());
        }
        leaves.sort_by_cached_key(|leaf| {
            (handle_stem(leaf.key).is_none(), leaf.nesting, !history.is_fresh(leaf.holder))
        });
        for leaf in leaves.iter().filter(|leaf| {
            !reply::is_a_time(leaf.value) && !names_a_secret(leaf.key) || leaf.key == "token"
        }) {
            let depth = |path: &str| (path.matches('*').count(), path.matches('/').count());
            let is_below_a_text = marked_paths.iter().any(|path| {
                depth(path).0 == depth(&leaf.path).0 && depth(path) < depth(&leaf.path)
            });
            let is_inside = is_below_a_text && !history.is_fresh(leaf.holder)
                || leaf.nesting > 0
                || owner_in(leaf.parent).is_some() && !endpoint.is_about(&stem(leaf.parent));
            let noun = match handle_stem(leaf.key)
                .filter(|own| !own.is_empty() && !endpoint.is_about(own))
            {
                Some(own) => own,
                None if is_inside => stem(leaf.parent),
                None => endpoint.noun.clone(),
            };
            let own = source(Pick::Path(leaf.path.clone()), leaf.key, &noun, leaf.value);
            let is_own = !is_inside && is_own_key(leaf.key, &endpoint.noun);
            let is_a_link = !is_inside
                && endpoint.effect == Effect::Create
                && reply::as_a_link(leaf.key, leaf.value).is_some();
            all.push(Source { is_own, is_a_link, is_marked: history.is_fresh(leaf.holder), ..own });
        }
        let located = reply::located(&exchange.headers, result).filter(|_| !endpoint.reads());
        let is_news = |value: &Value| {
            all.iter().all(|one| !one.is_own || as_text(&one.value) != as_text(value))
        };
        all.extend(
            located
                .filter(is_news)
                .map(|value| source(Pick::Path(LOCATION.into()), "id", &endpoint.noun, &value)),
        );
        all.into_iter().for_each(|source| self.add(source, endpoint.effect == Effect::Create));
        self.sources.len() > before
    }

    fn add(&mut self, source: Source, is_made: bool) {
        let (place, known) = (self.sources.len(), self.of_operation(source.dependency.operation));
        if known.len() >= MAX_SOURCES_PER_REPLY
            || known.iter().any(|one| self.sources[*one].dependency == source.dependency)
        {
            return;
        }
        // Nearly every record has a bare `id`, so that says nothing.
        let key = Some(source.key.clone()).filter(|key| {
            matches!(source.dependency.pick, Pick::Kind(_))
                || handle_stem(key).is_none_or(|own| !own.is_empty())
                || key != "id" && key != "name"
        });
        for name in BTreeSet::from_iter(key.into_iter().chain([start_of(&source.noun)])) {
            self.by_name.entry(name).or_default().push(place);
        }
        self.by_operation.entry(source.dependency.operation).or_default().push(place);
        self.creators.extend(is_made.then_some(source.dependency.operation));
        self.made.extend((is_made && source.is_own).then_some(place));
        self.sources.push(source);
    }
}

/// `repo` and `repository` meet here. No key begins with a space.
fn start_of(noun: &str) -> String {
    let last = last_word(noun);
    let digits = last.chars().filter(char::is_ascii_digit);
    [' '].into_iter().chain(last.chars().take(3)).chain(digits).collect()
}
