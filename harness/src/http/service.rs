//! The running service as a subject of the suite.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tenter_engine::subject::{Answer, Handler, Hello};
use tenter_engine::text::excerpt;
use tenter_engine::{Error, Open, lock};

use super::corrections::Secrets;
use super::document::Definition;
use super::transport::{Accounts, Bounds, Failure, MAX_REPLY_BYTES, Wire};
use super::{Staff, curl, reply};
use crate::suites::service::ServiceSuite;
use crate::suites::service::model::messages::{Invocation, Reply, Request, Response, Way};
use crate::suites::service::model::remote::{Remote, Transcript, variable};
use crate::suites::service::model::{Catalogue, Effect, Terms};

const USUAL: Bounds = Bounds { bytes: MAX_REPLY_BYTES, time: Duration::from_secs(3) };
/// For an operation whose reply has been seen not to end.
const OF_A_STREAM: Bounds = Bounds { bytes: 1 << 20, time: Duration::from_millis(150) };
/// An operation that hangs this often in a row is not called again.
const MAX_HANGS: u32 = 2;
const ACCEPTED: u16 = 202;

pub(super) struct Service {
    pub catalogue: Arc<Catalogue>,
    /// For each operation of the catalogue.
    pub definitions: Vec<Definition>,
    pub accounts: Accounts,
    pub staff: Staff,
    pub secrets: Secrets,
    /// Those of the document's security schemes.
    pub key_forms: Vec<String>,
    pub habits: Mutex<Habits>,
    /// What `unique` holds in the settings.
    pub unique: Vec<String>,
    /// The file of a private CA.
    pub authority: Option<PathBuf>,
}

/// Numbers are the places of operations.
#[derive(Default)]
pub(super) struct Habits {
    hangs: HashMap<usize, u32>,
    streams: HashSet<usize>,
}

#[derive(Clone)]
pub(super) struct Subject {
    pub service: Arc<Service>,
    pub hello: Hello,
}

impl Handler<ServiceSuite> for Subject {
    fn hello(&self) -> Hello {
        self.hello.clone()
    }

    fn terms(&self) -> Terms {
        Terms {
            tenants: Some(self.service.accounts.tenants().cloned().collect()),
            accounts: self.service.staff.declared.clone(),
            policy: Arc::new(self.service.staff.policy.clone()),
            catalogue: Arc::clone(&self.service.catalogue),
            remote: Some(self.service.clone()),
            ..Terms::default()
        }
    }

    fn open(&mut self, _open: &Open) -> Result<(), Error> {
        Ok(())
    }

    fn handle(&mut self, request: &Request) -> Answer<ServiceSuite> {
        self.service.answer(request)
    }
}

impl Service {
    fn answer(&self, request: &Request) -> Answer<ServiceSuite> {
        Ok(match request {
            Request::Call(invocation) => Reply::Direct(self.call(invocation).map(Box::new)),
            Request::Settle {} => Reply::Done {},
            Request::Concurrent { requests } => Reply::Concurrent {
                replies: self.accounts.client.pace.at_once(requests, |one| self.answer(one)),
            },
        })
    }

    /// `None` if the call cannot be made.
    fn call(
        &self,
        Invocation { tenant, operation, args, forged, secret }: &Invocation,
    ) -> Option<Response> {
        let (place, tenant) = (self.catalogue.place_of(operation)?, tenant.as_deref());
        let bounds = {
            let habits = lock(&self.habits);
            habits.hangs.get(&place).is_none_or(|hangs| *hangs < MAX_HANGS).then_some(())?;
            if habits.streams.contains(&place) { OF_A_STREAM } else { USUAL }
        };
        let wire = Wire::of(&self.definitions[place], &self.secrets.revealed(args))?;
        let received = match tenant.zip(forged.as_ref()) {
            Some((tenant, forgery)) => self.accounts.send_forged(tenant, forgery, &wire, bounds)?,
            None => match tenant.zip(secret.as_ref()) {
                Some((tenant, key)) => self.accounts.send_with_a_key(tenant, key, &wire, bounds)?,
                None => {
                    let minter = tenant
                        .and_then(|one| self.staff.minter(one, &self.catalogue.operations[place]));
                    self.accounts.send(minter.as_deref().or(tenant), &wire, bounds)
                }
            },
        };
        let reading = match received {
            Ok(received) => {
                self.count_a_hang(place, received.status == 503 && received.is_a_rate_limit());
                reply::read(received)
            }
            Err(Failure::Unreachable(cause)) => {
                return Some(Response::of(Err(Error::Unavailable(cause))));
            }
            Err(failure) => {
                self.count_a_hang(place, matches!(failure, Failure::Late));
                let creates = self.catalogue.operations[place].effect == Effect::Create;
                let remark = creates.then(|| {
                    let name = excerpt(operation);
                    format!("A call of {name} got no reply, and may have left a record behind.")
                });
                return Some(Response { remark, ..Response::of(Err(Error::internal(failure))) });
            }
        };
        lock(&self.habits).streams.extend(reading.is_cut_off.then_some(place));
        Some(Response {
            answer: reading.answer,
            beside: reading.body_of_refusal,
            headers: reading.headers,
            unparsed: reading.unparsed,
            is_pending: reading.status == ACCEPTED,
            remark: reading
                .is_cut_off
                .then(|| format!("Only the start of a reply to {} was read.", excerpt(operation))),
        })
    }

    fn count_a_hang(&self, operation: usize, has_hung: bool) {
        let mut habits = lock(&self.habits);
        let hangs = habits.hangs.entry(operation).or_default();
        *hangs = if has_hung { *hangs + 1 } else { 0 };
    }

    fn definition(&self, invocation: &Invocation) -> Option<&Definition> {
        self.definitions.get(self.catalogue.place_of(&invocation.operation)?)
    }
}

impl Remote for Service {
    fn forgeries(&self) -> Vec<Way> {
        self.accounts.forgeries()
    }

    fn has_a_canary(&self, tenant: &str) -> bool {
        self.accounts.has_a_canary(tenant)
    }

    fn set_canary(&self, read: &Invocation) {
        let args = self.secrets.revealed(&read.args);
        let wire = self.definition(read).and_then(|definition| Wire::of(definition, &args));
        read.tenant
            .iter()
            .zip(wire)
            .for_each(|(tenant, wire)| self.accounts.set_canary(tenant, &wire));
    }

    fn confirm_alive(&self) -> Result<bool, String> {
        self.accounts.confirm_alive(USUAL).map_err(|failure| failure.to_string())
    }

    fn key_forms(&self, tenant: &str) -> Vec<String> {
        self.accounts.key_forms(tenant, &self.key_forms)
    }

    fn seconds_left(&self, call: &Invocation) -> Option<u64> {
        self.accounts.seconds_left(call.tenant.as_deref()?, call.secret.as_ref())
    }

    fn commands(&self, transcript: &Transcript<'_>) -> Vec<String> {
        let definitions = transcript.calls.iter().filter_map(|(call, _)| self.definition(call));
        if !definitions.flat_map(|one| &one.recorded).all(|recorded| recorded.is_plain()) {
            return Vec::new();
        }
        let calls = transcript.calls.iter().filter_map(|(invocation, result)| {
            let (tenant, forged) = (invocation.tenant.as_deref(), invocation.forged.as_ref());
            Some(curl::Call {
                definition: self.definition(invocation)?,
                tenant,
                forged,
                args: invocation.args.clone(),
                result: *result,
            })
        });
        let variables = transcript.variables.iter().enumerate().map(|(place, (call, value, _))| {
            curl::Variable { call: *call, value, placeholder: variable(place) }
        });
        curl::lines(
            &self.accounts,
            self.authority.as_deref(),
            &Vec::from_iter(calls),
            &Vec::from_iter(variables),
        )
    }

    fn advice_on_a_clash(&self, keys: &[String]) -> String {
        let all = Vec::from_iter(self.unique.iter().chain(keys).map(|key| json!(key).to_string()));
        format!(
            "if all tenants share these names on purpose, set this at the top of tenter.toml: unique = [{}]",
            all.join(", ")
        )
    }
}
