//! The subjects that ship with Tenter: the reference kernel, on each of its stores.

use std::sync::Arc;
use std::time::Duration;

use clap::ValueEnum;
use tenter_kernel::store::{EventStore, KeyPrefix, MemoryStore, StoreError};
use tenter_stores::{PostgresStore, Scoping, SqliteStore};

use crate::Capability::{Concurrent, Durable, Shared};
use crate::engine::Target;
use crate::report::Exit;
use crate::runtime::{Host, OutsideAuthorizer, OutsideStore};
use crate::store::{Backed, Backend};
use crate::subject::{Source, serve};
use crate::{Certify, Error, InputError, Open, Suite, authorizer};

const POSTGRES_URL: &str = "TENTER_POSTGRES_URL";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(super) enum BuiltIn {
    /// In memory, with a map for each tenant
    Memory,
    /// In memory, behind the key-prefix wrapper
    MemoryPrefix,
    /// A SQLite file with a tenant column
    Sqlite,
    /// A SQLite file behind the key-prefix wrapper
    SqlitePrefix,
    /// PostgreSQL at TENTER_POSTGRES_URL, with a tenant column
    Postgres,
    /// PostgreSQL behind the key-prefix wrapper
    PostgresPrefix,
    /// PostgreSQL with row-level security
    PostgresRls,
}

impl BuiltIn {
    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    /// `store` and `authorizer` are adapters to put under the kernel's runtime.
    pub fn certify(
        self,
        suite: Suite,
        store: Option<Vec<String>>,
        authorizer: Option<Vec<String>>,
        timeout: Option<Duration>,
    ) -> Result<Certify, InputError> {
        let timeout = Some(timeout.unwrap_or(crate::engine::DEFAULT_TIMEOUT))
            .filter(|timeout| !timeout.is_zero());
        let certify = match suite {
            // Kills and races need it in processes of its own.
            Suite::Store if self.is_on_disk() => {
                own_command(["serve", "store", "--subject", &self.name()])?
            }
            Suite::Store => Certify::of(Target::Store(Source::in_process(move || self.store()))),
            Suite::Authorizer => Certify::authorizer(authorizer::Reference::default),
            Suite::Runtime => {
                Certify::of(Target::Runtime(Source::InProcess(Arc::new(move || {
                    let mut host = match &store {
                        Some(command) => OutsideStore::start(command, timeout)?.into_host(),
                        None => self.runtime(),
                    };
                    if let Some(command) = &authorizer {
                        host = host.with_authorizer(OutsideAuthorizer::start(command, timeout)?);
                    }
                    Ok(Box::new(host))
                }))))
            }
        };
        // A failure to drop a schema must not hide the verdict. Its name says where it came from.
        let clean_up =
            |space: &str| drop(postgres_url().map(|url| PostgresStore::destroy(&url, space)));
        Ok(certify.with(|options| {
            options.setting.clean_up = self.scoping().is_some().then_some(clean_up)
        }))
    }

    pub fn serve(self, suite: Suite) -> Result<Exit, InputError> {
        served(match suite {
            Suite::Store => serve(&mut self.store()),
            Suite::Authorizer => authorizer::serve(authorizer::Reference::default()),
            Suite::Runtime => serve(&mut self.runtime()),
        })
    }

    fn store(self) -> Backed {
        Backed::new(
            &self.name(),
            if self.is_on_disk() { &[Concurrent, Durable, Shared] } else { &[Concurrent] },
            self.backend(),
        )
    }

    fn runtime(self) -> Host {
        Host::new(&format!("tenter-kernel on {}", self.name()), self.backend())
    }

    fn is_on_disk(self) -> bool {
        !matches!(self, Self::Memory | Self::MemoryPrefix)
    }

    fn scoping(self) -> Option<Scoping> {
        match self {
            Self::Postgres | Self::PostgresPrefix => Some(Scoping::Column),
            Self::PostgresRls => Some(Scoping::RowLevelSecurity),
            _ => None,
        }
    }

    fn backend(self) -> Backend {
        let sqlite =
            |open: &Open| SqliteStore::open(&open.dir.join(format!("{}.sqlite", open.space)));
        let postgres = move |open: &Open| {
            PostgresStore::open(
                &postgres_url()?,
                &open.space,
                self.scoping().unwrap_or(Scoping::Column),
            )
        };
        match self {
            Self::Memory => Backed::in_memory(),
            Self::MemoryPrefix => Box::new(|_| Ok(Arc::new(KeyPrefix(MemoryStore::default())))),
            Self::Sqlite => kept_open(sqlite, SqliteStore::clear),
            Self::SqlitePrefix => {
                kept_open(move |open| sqlite(open).map(KeyPrefix), |store| store.0.clear())
            }
            Self::Postgres | Self::PostgresRls => kept_open(postgres, PostgresStore::clear),
            Self::PostgresPrefix => {
                kept_open(move |open| postgres(open).map(KeyPrefix), |store| store.0.clear())
            }
        }
    }
}

/// A store that this same binary serves.
pub(super) fn own_command(arguments: [&str; 4]) -> Result<Certify, InputError> {
    let program = std::env::current_exe()
        .map_err(|error| InputError(format!("Tenter cannot find its own binary: {error}")))?;
    Ok(Certify::command(
        Suite::Store,
        [program.to_string_lossy().as_ref()].into_iter().chain(arguments),
    ))
}

pub(super) fn served(result: std::io::Result<()>) -> Result<Exit, InputError> {
    result
        .map(|()| Exit::Passed)
        .map_err(|error| InputError(format!("a request could not be read or answered: {error}")))
}

fn postgres_url() -> Result<String, StoreError> {
    std::env::var(POSTGRES_URL)
        .map_err(|_| StoreError::Unavailable(format!("{POSTGRES_URL} is not set")))
}

/// Connects once for each space, and empties it for each case.
fn kept_open<S: EventStore + 'static>(
    connect: impl Fn(&Open) -> Result<S, StoreError> + 'static,
    clear: fn(&S) -> Result<(), StoreError>,
) -> Backend {
    let mut kept: Option<(Open, Arc<S>)> = None;
    Box::new(move |open| -> Result<Arc<dyn EventStore>, Error> {
        let store = match kept
            .take()
            .filter(|(last, _)| (&last.space, &last.dir) == (&open.space, &open.dir))
        {
            Some((_, store)) => store,
            None => Arc::new(connect(open)?),
        };
        if open.fresh {
            clear(&store)?;
        }
        kept = Some((open.clone(), Arc::clone(&store)));
        Ok(store)
    })
}
