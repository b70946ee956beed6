//! The kinds of thing that an API has, as its paths show them.

use std::collections::{BTreeMap, BTreeSet};

use crate::suites::service::http::document::Endpoint;
use crate::suites::service::words::{owner_in, words};

const IDS: [&str; 6] = ["id", "uuid", "pk", "guid", "uid", "oid"];
const COPIES: [&str; 4] = ["copy", "clone", "duplicate", "fork"];
const SEARCHES: [&str; 8] = ["search", "query", "find", "lookup", "filter", "list", "count", "get"];
/// To make one of these is to make a tenant or a login, whatever its body holds.
const ACCOUNTS: [&str; 5] = ["tenant", "org", "organization", "organisation", "user"];

pub(crate) struct Resources<'a> {
    endpoints: &'a [Endpoint],
    /// The kind that each name stands for, as `article` does in `/posts/{article_id}`.
    kinds: BTreeMap<String, String>,
    /// For each kind that is addressed by a name, the fields that hold that name.
    name_fields: BTreeSet<(String, String)>,
}

/// What a parameter of a path stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Address {
    /// The service gives it out.
    Id(String),
    /// The caller chooses it.
    Name(String),
    /// The tenant, or one of its people.
    Owner(String),
}

impl<'a> Resources<'a> {
    pub fn of(endpoints: &'a [Endpoint]) -> Self {
        let mut resources =
            Self { endpoints, kinds: BTreeMap::new(), name_fields: BTreeSet::new() };
        let posted = endpoints.iter().filter(|one| one.method == "POST");
        let last = posted.filter_map(|one| one.segments().pop().filter(|last| is_plural(last)));
        resources.kinds = last.map(|last| (stem(last), stem(last))).collect();
        for endpoint in endpoints {
            for parameter in endpoint.parameters.iter().map(|one| &one.name) {
                match resources.address(endpoint, parameter) {
                    Some(Address::Id(kind)) => {
                        let alias = id_stem(parameter).filter(|alias| !alias.is_empty());
                        for name in alias.into_iter().chain([kind.clone()]) {
                            resources.kinds.entry(name).or_insert(kind.clone());
                        }
                    }
                    Some(Address::Name(kind)) => {
                        let fields = [stem(parameter), words(parameter).pop().unwrap_or_default()];
                        resources.name_fields.extend(fields.map(|field| (kind.clone(), field)));
                    }
                    _ => {}
                }
            }
        }
        resources
    }

    /// `None` if it is no parameter of the path.
    pub fn address(&self, endpoint: &Endpoint, parameter: &str) -> Option<Address> {
        let segments = endpoint.segments();
        let place = segments.iter().position(|one| one.contains(&format!("{{{parameter}}}")))?;
        let fixed = (0..place).rev().take_while(|before| !is_variable(segments[*before]));
        let creator = fixed.clone().find_map(|end| self.creator_at(&segments[..=end]));
        let collection = match creator {
            Some(creator) => creator.segments().pop(),
            None => fixed
                .clone()
                .map(|one| segments[one])
                .find(|one| is_plural(one))
                .or(fixed.map(|one| segments[one]).next()),
        };
        let collection = collection.map_or(stem(parameter), stem);
        let named = id_stem(parameter).or((stem(parameter) == collection).then(String::new));
        let kind = match &named {
            Some(own) if !own.is_empty() && (creator.is_none() || self.is_posted(own)) => {
                own.clone()
            }
            _ => collection,
        };
        let owner = [kind.as_str(), parameter].into_iter().find_map(owner_in);
        if let Some(owner) = owner.filter(|_| !self.is_made_by_tenants(&kind)) {
            return Some(Address::Owner(owner.into()));
        }
        let is_put = self.at("PUT", &segments[..=place]).is_some();
        let is_a_field = |field: &String| stem(parameter).ends_with(&stem(field));
        Some(match (named, creator) {
            (Some(_), None)
                if is_put
                    && !self.is_posted(&kind)
                    && !self.is_listed(&segments[..place], parameter) =>
            {
                Address::Name(kind)
            }
            (Some(_), _) => Address::Id(kind),
            (None, Some(creator))
                if !creator.fields().any(is_a_field) && !takes_a_file(creator) =>
            {
                Address::Id(format!("{kind}_{}", stem(parameter)))
            }
            (None, _) => Address::Name(kind),
        })
    }

    /// The kind that the bare ids in its replies are of, and whether a success makes a new one.
    pub fn subject(&self, endpoint: &Endpoint) -> (String, bool) {
        let segments = endpoint.segments();
        let kind_at = |place: usize| {
            let name = segments[place].split(['{', '}']).nth(1)?;
            self.address(endpoint, name).map(|address| address.kind().to_owned())
        };
        let Some(last) = segments.len().checked_sub(1) else { return Default::default() };
        let (posts, own) = (endpoint.method == "POST", stem(segments[last]));
        if is_variable(segments[last]) {
            // `POST /comments/{post_id}` makes a comment.
            let before = last.checked_sub(1).and_then(|before| self.kind(&stem(segments[before])));
            let kind = kind_at(last).unwrap_or_default();
            let other = before.filter(|before| **before != kind && !kind.starts_with(*before));
            return other.map_or((kind, false), |other| (other.clone(), posts));
        }
        if let Some(kind) =
            self.kind(&own).cloned().or(is_plural(segments[last]).then(|| own.clone()))
        {
            return (kind, posts);
        }
        let is_a_copy = words(&own).iter().any(|word| COPIES.contains(&word.as_str()));
        let nearest = (0..last).rev().find_map(|place| match is_variable(segments[place]) {
            true => Some((kind_at(place).filter(|_| is_a_copy).unwrap_or(own.clone()), is_a_copy)),
            false => self.kind(&stem(segments[place])).map(|kind| (kind.clone(), posts)),
        });
        nearest.unwrap_or((own, false))
    }

    /// The kind that a name such as `project` stands for.
    pub fn kind(&self, stem: &str) -> Option<&String> {
        self.kinds.get(stem)
    }

    /// Whether this field of a body is what paths address that kind by.
    pub fn is_named_by(&self, kind: &str, field: &str) -> bool {
        self.name_fields.contains(&(kind.to_owned(), stem(field)))
    }

    /// Whether an owner-like kind, such as a team or an account, is a record like any other.
    pub fn is_made_by_tenants(&self, kind: &str) -> bool {
        let is_a_login = |creator: &&Endpoint| {
            creator
                .body
                .as_ref()
                .is_some_and(|body| body.schema.to_string().contains("\"password\""))
        };
        let mut creators = self.creators(kind).peekable();
        !ACCOUNTS.contains(&kind)
            && creators.peek().is_some()
            && !creators.any(|one| is_a_login(&one))
    }

    fn is_posted(&self, kind: &str) -> bool {
        self.creators(kind).next().is_some()
    }

    fn creators(&self, kind: &str) -> impl Iterator<Item = &Endpoint> {
        let makes_it = move |one: &&Endpoint| {
            one.segments().pop().is_some_and(|last| stem(last) == kind && !is_variable(last))
        };
        self.endpoints.iter().filter(|one| one.method == "POST").filter(makes_it)
    }

    /// An id that only a listing gives is one of things that exist already.
    fn is_listed(&self, collection: &[&str], parameter: &str) -> bool {
        let patched = [collection, &["{}"]].concat();
        id_stem(parameter).is_some()
            && self.at("PATCH", &patched).is_some()
            && self.at("GET", collection).is_some()
    }

    fn creator_at(&self, segments: &[&str]) -> Option<&'a Endpoint> {
        let is_a_collection =
            segments.last().is_some_and(|last| is_plural(last)) || self.has_items(segments);
        self.at("POST", segments).filter(|one| is_a_collection && !is_a_search(one))
    }

    fn has_items(&self, segments: &[&str]) -> bool {
        let item = [segments, &["{}"]].concat();
        ["PUT", "PATCH", "DELETE"].iter().any(|method| self.at(method, &item).is_some())
            || self.at("GET", &item).is_some()
                && segments.len() < 4
                && !segments.iter().any(|one| is_plural(one))
    }

    fn at(&self, method: &str, segments: &[&str]) -> Option<&'a Endpoint> {
        let is_alike =
            |(own, other): (&str, &&str)| own == *other || is_variable(own) && is_variable(other);
        self.endpoints.iter().filter(|one| one.method == method).find(|one| {
            let own = one.path.split('/').filter(|segment| !segment.is_empty());
            own.clone().count() == segments.len() && own.zip(segments).all(is_alike)
        })
    }
}

impl Address {
    pub fn kind(&self) -> &str {
        let (Self::Id(kind) | Self::Name(kind) | Self::Owner(kind)) = self;
        kind
    }
}

/// A `POST` whose path ends in a word for searching.
pub(crate) fn is_a_search(endpoint: &Endpoint) -> bool {
    let last = endpoint.segments().pop().unwrap_or_default();
    let action =
        last.rsplit(':').next().filter(|action| !is_variable(action) && !is_plural(action));
    let words = words(action.unwrap_or_default());
    let is_a_verb =
        |word: Option<&String>| word.is_some_and(|word| SEARCHES.contains(&word.as_str()));
    let is_saved =
        words.iter().any(|word| ["create", "save", "saved", "add"].contains(&word.as_str()))
            || self::words(&format!("{} {}", endpoint.id, endpoint.summary))
                .iter()
                .any(|word| word == "create");
    endpoint.method == "POST" && (is_a_verb(words.first()) || is_a_verb(words.last())) && !is_saved
}

fn takes_a_file(endpoint: &Endpoint) -> bool {
    endpoint.body.as_ref().is_some_and(|body| body.schema.to_string().contains("\"binary\""))
}

pub(crate) fn is_variable(segment: &str) -> bool {
    segment.contains('{')
}

fn is_plural(segment: &str) -> bool {
    let last = words(segment).pop().unwrap_or_default();
    !is_variable(segment)
        && !last.is_empty()
        && !segment.to_lowercase().ends_with(&last)
        && segment.ends_with('s')
}

/// A name's words in the singular, joined.
pub(crate) fn stem(name: &str) -> String {
    words(name).join("_")
}

/// `note` of `noteId`, and nothing of `id`. `None` if it is no name of an id.
pub(crate) fn id_stem(name: &str) -> Option<String> {
    let words = words(name);
    let (last, stem) = words.split_last()?;
    IDS.contains(&last.as_str()).then(|| stem.join("_"))
}
