//! An HTTP API as a subject of the suite, from its OpenAPI document or recorded traffic.

mod corrections;
mod curl;
mod document;
mod effects;
mod har;
mod hazards;
mod operations;
mod reply;
mod service;
mod staff;
mod transport;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub(crate) use corrections::{Correction, Corrections};
use document::Document;
pub(crate) use document::without_query;
pub(crate) use har::{Recordings, Traffic};
use serde_json::Value;
use service::{Service, Subject};
pub(crate) use staff::Staff;
use tenter_engine::subject::{Handler, Hello, Source};
use tenter_engine::{Lost, Target};
use transport::{Accounts, Client, Failure, check_host, is_loopback};
pub(crate) use transport::{Credential, LoginSettings, Supplier, read_auth_file};
use url::Url;

use crate::InputError;
use crate::suites::service::model::catalogue::MAX_OPERATIONS;
use crate::suites::service::model::{Catalogue, Hazard};
use crate::suites::service::{Capability, ServiceSuite};

/// The random cases after the sweep. Each takes about 50 calls.
const CASES_PER_OPERATION: u64 = 2;
const FEWEST_CASES: u64 = 30;
const MOST_CASES: u64 = 100;
/// In requests a second.
const RATE_ON_LOOPBACK: u32 = 1000;
const RATE_ELSEWHERE: u32 = 25;
const NO_RACES: &str = "No race was tried, since calls overlap only at a --rate of 2 or more.";

/// What the flags and the settings say of the service.
#[derive(Default)]
pub(crate) struct Plan {
    /// A file or a URL.
    pub document: Option<String>,
    pub recordings: Recordings,
    pub url: Option<String>,
    pub tenants: BTreeMap<String, Supplier>,
    pub staff: Staff,
    /// The service's own ids for tenants, where replies do not show them.
    pub ids: BTreeMap<String, Value>,
    pub allowed_hosts: Vec<String>,
    /// A file with the certificates of a private CA.
    pub authority: Option<PathBuf>,
    pub rate: Option<u32>,
    pub timeout: Option<Duration>,
    pub hides_existence: bool,
    pub corrections: Corrections,
    /// Where the corrections were read from.
    pub settings: PathBuf,
}

pub(crate) struct Planned {
    pub target: Arc<dyn Target>,
    pub default_cases: u64,
    pub traffic: Traffic,
}

impl Planned {
    /// A subject that is lost when it is first asked for, so that the run ends with exit 4.
    fn lost(failure: Failure, traffic: Traffic) -> Self {
        let make = move || -> Result<Box<dyn Handler<ServiceSuite>>, Lost> {
            Err(Lost::Broken(failure.to_string()))
        };
        Self {
            target: ServiceSuite::target(Source::InProcess(Arc::new(make))),
            default_cases: FEWEST_CASES,
            traffic,
        }
    }
}

impl Plan {
    /// Logs in and reads the document, and sends the service nothing else.
    pub fn prepare(mut self) -> Result<Planned, InputError> {
        let (source, url) = self.addresses()?;
        let mut traffic = self.recordings.load(&url)?;
        let rate =
            self.rate.unwrap_or(if is_loopback(&url) { RATE_ON_LOOPBACK } else { RATE_ELSEWHERE });
        if self.tenants.len() < 2 {
            let flag = self.flag();
            return Err(InputError::new(format!(
                "{flag} needs two or more tenants, each as --tenant NAME=VARIABLE"
            )));
        }
        let mut client = Client::new(self.authority.as_deref(), self.timeout, rate)?;
        client.base = url.origin().ascii_serialization();
        let mut accounts = self.staff.accounts(client, &self.tenants).map_err(InputError::new)?;
        let secrets = self.corrections.take_secrets();
        accounts.sessions.hide(&[traffic.secrets.clone(), secrets.texts()].concat());
        if let Err(failure) = accounts.log_in() {
            return Ok(Planned::lost(failure, traffic));
        }
        let path = self.path();
        let document =
            source.map(|source| Document::load(&source, path, &|one| accounts.fetch(one)));
        let document = document.transpose()?;
        if let Some(document) = &document {
            accounts.client.base = base(&url, &document.base_path());
        }
        let entries = traffic.entries(document.as_ref(), &accounts.client.base);
        if entries.len() > MAX_OPERATIONS {
            return Err(InputError::at(
                path,
                format!(
                    "it has {} operations, and Tenter takes up to {MAX_OPERATIONS}",
                    entries.len()
                ),
            ));
        }
        let staff =
            self.staff.resolved(&entries).map_err(|cause| InputError::at(&self.settings, cause))?;
        let (mut catalogue, definitions) =
            operations::of(entries, &self.corrections, &accounts.header_names())
                .map_err(|cause| InputError::at(&self.settings, cause))?;
        let never_called = never_called(&catalogue);
        if never_called.len() == catalogue.operations.len() + catalogue.uncalled.len() {
            let example = never_called
                .first()
                .map(|(name, why)| format!("; {name} is left out, since {why}"));
            return Err(InputError::at(
                path,
                format!("it has no operation to call{}", example.unwrap_or_default()),
            ));
        }
        accounts.client.off_limits = never_called.into_iter().map(|(name, _)| name).collect();
        let hello = self.hello(document.as_ref(), &accounts, &catalogue);
        let default_cases =
            (CASES_PER_OPERATION * definitions.len() as u64).clamp(FEWEST_CASES, MOST_CASES);
        catalogue.stated_ids = self.ids;
        catalogue.remarks = traffic.remarks.clone();
        catalogue.remarks.extend((!accounts.client.pace.allows_a_race()).then(|| NO_RACES.into()));
        let (catalogue, unique, authority) =
            (Arc::new(catalogue), self.corrections.unique, self.authority);
        let service = Arc::new(Service {
            catalogue,
            definitions,
            accounts,
            staff,
            secrets,
            key_forms: document.as_ref().map(Document::key_forms).unwrap_or_default(),
            habits: Mutex::default(),
            unique,
            authority,
        });
        let subject = Subject { service, hello };
        Ok(Planned {
            target: ServiceSuite::target(Source::in_process(move || subject.clone())),
            default_cases,
            traffic,
        })
    }

    fn flag(&self) -> &str {
        if self.document.is_some() { "--openapi" } else { "--har" }
    }

    /// What an error about the operations names.
    fn path(&self) -> &Path {
        let document = self.document.as_deref().map(|source| Path::new(without_query(source)));
        document.or(self.recordings.files.first().map(PathBuf::as_path)).unwrap_or(&self.settings)
    }

    /// Of the document, and of the service.
    fn addresses(&self) -> Result<(Option<Url>, Url), InputError> {
        let checked = |flag: &str, text: &str| {
            let url = Url::parse(text).map_err(|error| error.to_string());
            let url = url.and_then(|url| check_host(&url, &self.allowed_hosts).map(|()| url));
            url.map_err(|cause| InputError::new(format!("{flag}: {cause}")))
        };
        let path = self.path();
        let source = self.document.as_ref().map(|document| match document.contains("://") {
            true => checked("--openapi", document),
            false => {
                let whole = path.canonicalize().map_err(|error| InputError::at(path, error))?;
                Url::from_file_path(whole).map_err(|()| InputError::at(path, "it has no address"))
            }
        });
        let source = source.transpose()?;
        let origin = source.as_ref().filter(|source| source.scheme() != "file");
        let url = self.url.clone().or(origin.map(|source| source.origin().ascii_serialization()));
        let lack = format!("{} needs --url, which says where the service runs", self.flag());
        let url = url.ok_or(InputError::new(lack))?;
        Ok((source, checked("--url", &url)?))
    }

    fn hello(
        &self,
        document: Option<&Document>,
        accounts: &Accounts,
        catalogue: &Catalogue,
    ) -> Hello {
        let optional = [
            accounts.client.pace.allows_a_race().then_some(Capability::Concurrent),
            self.hides_existence.then_some(Capability::HidesExistence),
            (!accounts.forgeries().is_empty()).then_some(Capability::Credentials),
        ];
        let capabilities = [Capability::Anonymous]
            .into_iter()
            .chain(optional.into_iter().flatten())
            .chain(self.staff.capabilities(catalogue).iter());
        let (name, version) = document.map_or(("API".into(), String::new()), Document::name);
        Hello::new(&name, &version, &capabilities.collect::<Vec<_>>())
    }
}

/// With the reasons. No redirect is followed to one of these either.
fn never_called(catalogue: &Catalogue) -> Vec<(String, String)> {
    let held_back = catalogue.operations.iter().filter_map(|endpoint| match endpoint.hazard? {
        Hazard::Always(why) => Some((endpoint.name.clone(), why.to_owned())),
        Hazard::OnSuccess(why) => (endpoint.reads() || !endpoint.names_a_record())
            .then(|| (endpoint.name.clone(), why.to_owned())),
        Hazard::Account => None,
    });
    catalogue
        .uncalled
        .iter()
        .map(|(name, _, why)| (name.clone(), why.clone()))
        .chain(held_back)
        .collect()
}

/// Two tenants' header lines, with an empty line between them, give those of the forgery.
pub(crate) fn forge(way: &str, both: &str) -> Result<String, String> {
    let way = serde_json::from_value(way.into()).map_err(|error| error.to_string())?;
    let (own, other) = both
        .trim()
        .split_once("\n\n")
        .ok_or("the input must hold two credentials, with an empty line between")?;
    let [own, other] = [own, other]
        .map(|one| Credential::parse(one).map_err(|cause| format!("each credential {cause}")));
    let forged = transport::forged(&own?, &other?, way);
    Ok(forged.ok_or("these credentials cannot be altered in that way")?.lines())
}

/// A path in `--url` stands for the document's own, unless it is only the start of that.
fn base(url: &Url, of_the_document: &str) -> String {
    let own = url.path().trim_end_matches('/');
    let path = if format!("{of_the_document}/").starts_with(&format!("{own}/")) {
        of_the_document
    } else {
        own
    };
    format!("{}{path}", url.origin().ascii_serialization())
}
