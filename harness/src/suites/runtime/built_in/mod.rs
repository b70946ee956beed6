//! The reference kernel as a subject: the application around it, as the protocol describes one.

mod application;
#[cfg(feature = "cli")]
mod outside_authorizer;
#[cfg(feature = "cli")]
mod outside_store;
#[cfg(feature = "cli")]
mod parts;
mod stage;
mod tamper;
mod wiring;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use application::Decider;
#[cfg(feature = "cli")]
pub(super) use parts::subject;
use serde_json::{Map, Value, json};
use stage::Stage;
pub(crate) use tamper::{Owners, Scene, Tamper};
use tenter_engine::Error;
use tenter_engine::subject::{Handler, Hello};
use tenter_kernel::Snapshot;
use tenter_kernel::runtime::{self as kernel, Caller, Runtime, SHARED_PARTITION, State};
use tenter_kernel::store::{EventStore, Key, StoreError, SubscriptionId};

use super::messages::{self, Config, Grant, Outcome, PlantSnapshot, Resume};
use super::{Reply, Request, RuntimeSuite};
use crate::Capability::{self, *};
use crate::Open;
use crate::backends::Backend;
use crate::error::of_store;

pub(crate) struct Host {
    name: String,
    pub capabilities: Vec<Capability>,
    backend: Backend,
    /// An outside authorizer, in place of the kernel's grant table and policy.
    decider: Option<Arc<dyn Decider>>,
    tamper: Tamper,
    case: Option<Case>,
}

/// A crash keeps the stage, and nothing of the process.
struct Case {
    stage: Arc<Stage>,
    process: Option<Process>,
}

struct Process {
    config: Arc<Config>,
    runtime: Runtime,
    subscriptions: HashMap<String, SubscriptionId>,
}

impl Host {
    pub fn new(name: &str, backend: Backend) -> Self {
        let capabilities = vec![
            StoreFailures,
            Timers,
            Continuations,
            Subscribe,
            Access,
            Budgets,
            Records,
            Stamps,
            Codecs,
            Crypto,
            Lineage,
            Migrations,
            Restore,
            Dispatch,
            Forks,
            Audit,
            ReservedNames,
            Digests,
            Hardened,
        ];
        Self {
            name: name.to_owned(),
            capabilities,
            backend,
            decider: None,
            tamper: Tamper::NONE,
            case: None,
        }
    }

    pub fn tampered(self, tamper: Tamper) -> Self {
        Self { tamper, ..self }
    }
}

impl Handler<RuntimeSuite> for Host {
    fn hello(&self) -> Hello {
        Hello::built_in(&self.name, &self.capabilities)
    }

    fn open(&mut self, open: &Open) -> Result<(), Error> {
        self.case.take().map(|mut case| case.stop()).transpose().map_err(of_store)?;
        self.decider.as_ref().map(|decider| decider.open(open)).transpose()?;
        self.case = Some(Case {
            stage: Arc::new(Stage::new((self.backend)(open)?, self.decider.clone(), self.tamper)),
            process: None,
        });
        Ok(())
    }

    fn handle(&mut self, request: &Request) -> Result<Reply, Error> {
        let case = self.case.as_mut().ok_or(Error::internal("`open` has not been sent"))?;
        let request = case.stage.begin(request);
        let mut reply = Reply::default();
        let result = case.perform(&request, &mut reply);
        let ending = case.stage.end()?;
        if let Some(config) = case
            .process
            .as_ref()
            .filter(|_| ending.crashed)
            .map(|process| Config::clone(&process.config))
        {
            case.restart(config).map_err(Error::internal)?;
        }
        reply.outcome = match result {
            _ if ending.crashed => Outcome::Interrupted,
            Err(kernel::Error::Denied | kernel::Error::ApprovalRejected) => Outcome::Denied,
            _ if ending.struck => Outcome::Interrupted,
            Ok(()) => Outcome::Done,
            Err(kernel::Error::NotFound) => Outcome::NotFound,
            Err(_) => Outcome::Refused,
        };
        reply.seen = ending.seen;
        case.stage
            .tampered(SHARED_PARTITION, "", |tamper, scene| (tamper.reply)(scene, &mut reply));
        Ok(reply)
    }
}

impl Case {
    fn stop(&mut self) -> Result<(), StoreError> {
        self.process
            .take()
            .iter()
            .flat_map(|process| process.subscriptions.values())
            .try_for_each(|id| self.stage.store.unsubscribe(*id))
    }

    fn restart(&mut self, config: Config) -> Result<(), kernel::Error> {
        let config = Arc::new(config);
        let runtime = wiring::compose(&self.stage, &config)
            .map_err(|_| kernel::Error::Refused("the wiring cannot be composed"))?;
        self.stop()?;
        self.stage.boot(&config);
        self.process = Some(Process { config, runtime, subscriptions: HashMap::new() });
        Ok(())
    }

    fn perform(&mut self, request: &Request, reply: &mut Reply) -> Result<(), kernel::Error> {
        if let Request::Configure(configure) = request {
            return self.restart(configure.config.clone());
        }
        let (stage, process) = (
            &self.stage,
            self.process.as_mut().ok_or(kernel::Error::Refused("`configure` has not been sent"))?,
        );
        let (runtime, lookalike) = (&process.runtime, kernel::Grant::default());
        let caller = Caller { principal: request.caller(), grant: None };
        match request {
            Request::Configure(_) => {}
            Request::Start(start) => {
                let grant = start.grant.and_then(|grant| match grant {
                    Grant::Lineage => Some(runtime.lineage_grant()),
                    Grant::System => runtime.system_grant(),
                    Grant::Lookalike => Some(&lookalike),
                });
                let (execution, workflow_id, parent) =
                    (start.execution.as_str(), start.workflow_id.as_str(), start.parent.as_deref());
                runtime.start(
                    kernel::Start { execution, workflow_id, input: start.input.clone(), parent },
                    Caller { grant, ..caller },
                )?;
            }
            Request::Resume(resume) => {
                runtime.resume(&resume.execution, resumption(stage, resume)?, caller)?
            }
            Request::Cancel(call) => runtime.cancel(&call.execution, caller)?,
            Request::Query(call) => {
                reply.state = Some(messages::State {
                    variables: runtime.query(&call.execution, caller)?.variables,
                })
            }
            Request::Dispatch(call) => runtime.dispatch(&call.execution, caller)?,
            Request::Recover(_) => {
                stage.partitions().iter().try_for_each(|tenant| runtime.recover(tenant))?
            }
            Request::Advance(advance) => {
                stage.set_clock(advance.to);
                stage.partitions().iter().try_for_each(|tenant| runtime.wake_timers(tenant))?;
            }
            Request::Subscribe(subscribe) => drop(process.subscriptions.insert(
                subscribe.subscription.clone(),
                runtime.subscribe(&subscribe.execution, caller)?,
            )),
            Request::Poll(poll) => {
                reply.events = stage.poll(
                    *process
                        .subscriptions
                        .get(&poll.subscription)
                        .ok_or(kernel::Error::NotFound)?,
                    Duration::ZERO,
                )?
            }
            Request::Fork(fork) => {
                runtime.fork(
                    kernel::Fork {
                        execution: &fork.execution,
                        to: &fork.to,
                        through: fork.through,
                        act_as_owner: fork.act_as_owner,
                    },
                    caller,
                )?;
            }
            Request::Shred(shred) => stage.keys.shred(&shred.subject),
            Request::Plant(plant) => {
                stage.plant(key(plant.tenant.as_deref(), &plant.execution), &plant.envelopes())?
            }
            Request::PlantSnapshot(plant) => plant_snapshot(stage, plant)?,
        }
        Ok(())
    }
}

fn key<'a>(tenant: Option<&'a str>, execution: &'a str) -> Key<'a> {
    Key { tenant: tenant.unwrap_or(SHARED_PARTITION), execution }
}

fn resumption(stage: &Stage, resume: &Resume) -> Result<kernel::Resume, StoreError> {
    let partition = stage.callers_partition();
    let answer = |answer: &messages::Answer| kernel::Answer {
        event_type: answer.event.clone(),
        payload: answer.payload.clone(),
        credential: json!(answer.credential),
    };
    Ok(kernel::Resume {
        answer: resume.answer.as_ref().map(answer),
        migration: resume.migration.clone().map(|migration| kernel::Migration {
            workflow_id: migration.workflow_id,
            input: migration.input,
        }),
        restore: resume
            .restore
            .as_ref()
            .map(|changes| doctored(stage, key(Some(&partition), &resume.execution), changes))
            .transpose()?,
    })
}

fn doctored(
    stage: &Stage,
    key: Key<'_>,
    changes: &Map<String, Value>,
) -> Result<State, StoreError> {
    let mut state = State::fold(&stage.noting(key, stage.store.read(key, 0))?);
    state.variables.extend(changes.clone());
    state.variables.retain(|name, _| changes.get(name) != Some(&Value::Null));
    Ok(state)
}

fn plant_snapshot(stage: &Stage, plant: &PlantSnapshot) -> Result<(), StoreError> {
    let key = key(plant.tenant.as_deref(), &plant.execution);
    let state = doctored(stage, key, &plant.variables)?;
    if stage
        .noting(key, stage.store.load_snapshot(key))?
        .is_some_and(|saved| saved.sequence == state.sequence)
    {
        return Ok(());
    }
    let (id, execution_id) =
        (format!("{}-doctored-{}", key.execution, state.sequence), plant.execution.clone());
    let snapshot = Snapshot {
        id,
        execution_id,
        workflow_id: state.workflow_id.clone(),
        sequence: state.sequence,
        state: json!(state),
        created_at: 0,
    };
    stage.noting(key, stage.store.save_snapshot(key, &snapshot))
}
