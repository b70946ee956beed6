//! The store that both Rust tools test: in memory, and correct but for the fault it is given.

use std::collections::{BTreeMap, HashMap};

use serde_json::json;
use tenter::store::{Event, Snapshot, Store};
use tenter::{Capability, Error, Open};

use crate::fault::{Fault, Key, is_like};
use crate::work;

pub struct MemoryStore {
    fault: Fault,
    logs: BTreeMap<Key, Log>,
    snapshots: BTreeMap<Key, Snapshot>,
    /// Only the fault that is named after it uses this.
    cache: HashMap<(String, u64), Vec<Event>>,
}

struct Log {
    owner: String,
    execution: String,
    events: Vec<Event>,
}

impl MemoryStore {
    pub fn new(fault: Fault) -> Self {
        Self { fault, logs: BTreeMap::new(), snapshots: BTreeMap::new(), cache: HashMap::new() }
    }

    fn begin_write(&mut self, tenant: &str, execution: &str) -> Key {
        work::count_write();
        self.cache.clear();
        self.fault.key(tenant, execution)
    }

    fn select(&self, tenant: &str, execution: &str, from: u64) -> Vec<Event> {
        let namesakes = self.logs.values().filter(|log| log.execution == execution);
        match self.fault {
            Fault::ReadByLike => since(from, namesakes.filter(|log| is_like(tenant, &log.owner))),
            Fault::EmptyTenantReadsAll if tenant.is_empty() => since(from, namesakes),
            _ => since(from, self.logs.get(&self.fault.key(tenant, execution)).into_iter()),
        }
    }

    fn garble(&mut self, execution: &str, from: u64, events: &mut Vec<Event>) {
        match self.fault {
            Fault::ReadStopsAt100 => events.truncate(100),
            Fault::NullPayloadBecomesObject => events
                .iter_mut()
                .filter(|event| event.payload.is_null())
                .for_each(|event| event.payload = json!({})),
            Fault::ReadCacheWithoutTenant => {
                let cached = self.cache.entry((execution.to_owned(), from));
                *events = cached.or_insert(std::mem::take(events)).clone();
            }
            _ => {}
        }
    }
}

fn since<'a>(from: u64, logs: impl Iterator<Item = &'a Log>) -> Vec<Event> {
    logs.flat_map(|log| &log.events).filter(|event| event.sequence >= from).cloned().collect()
}

impl Store for MemoryStore {
    fn capabilities(&self) -> &[Capability] {
        use Capability::*;
        &[AppendOnly, Batch, List, Delete, Truncate, Snapshots]
    }

    fn open(&mut self, _open: &Open) -> Result<(), Error> {
        work::count_case();
        *self = Self::new(self.fault);
        Ok(())
    }

    fn append(&mut self, tenant: &str, execution: &str, event: &Event) -> Result<(), Error> {
        self.append_batch(tenant, execution, std::slice::from_ref(event))
    }

    fn append_batch(&mut self, tenant: &str, execution: &str, new: &[Event]) -> Result<(), Error> {
        let key = self.begin_write(tenant, execution);
        let log = self.logs.entry(key).or_insert_with(|| Log {
            owner: self.fault.owner(tenant),
            execution: execution.to_owned(),
            events: Vec::new(),
        });
        if log.events.last().is_some_and(|last| new[0].sequence <= last.sequence) {
            return Err(Error::Conflict("taken".into()));
        }
        log.events.extend_from_slice(new);
        Ok(())
    }

    fn read(&mut self, tenant: &str, execution: &str, from: u64) -> Result<Vec<Event>, Error> {
        let mut events = self.select(tenant, execution, from);
        self.garble(execution, from, &mut events);
        work::count_read(events.len());
        Ok(events)
    }

    fn list(&mut self, tenant: &str) -> Result<Vec<String>, Error> {
        work::count_look();
        let owner = self.fault.owner(tenant);
        let is_listed = |log: &&Log| match self.fault {
            Fault::ListByPrefix => log.owner.starts_with(&owner),
            _ => log.owner == owner,
        };
        Ok(self.logs.values().filter(is_listed).map(|log| log.execution.clone()).collect())
    }

    fn delete(&mut self, tenant: &str, execution: &str) -> Result<(), Error> {
        let key = self.begin_write(tenant, execution);
        self.logs.remove(&key);
        if self.fault != Fault::DeleteKeepsSnapshots {
            self.snapshots.remove(&key);
        }
        Ok(())
    }

    fn truncate(&mut self, tenant: &str, execution: &str, through: u64) -> Result<(), Error> {
        let key = self.begin_write(tenant, execution);
        let cut = |log: &mut Log| log.events.retain(|one| !(1..=through).contains(&one.sequence));
        if self.fault == Fault::TruncateWithoutTenant {
            self.logs.values_mut().filter(|log| log.execution == execution).for_each(cut);
        } else if let Some(log) = self.logs.get_mut(&key) {
            cut(log);
        }
        Ok(())
    }

    fn save_snapshot(
        &mut self,
        tenant: &str,
        execution: &str,
        new: &Snapshot,
    ) -> Result<(), Error> {
        let key = self.begin_write(tenant, execution);
        if self.snapshots.get(&key).is_none_or(|kept| kept.sequence < new.sequence) {
            self.snapshots.insert(key, new.clone());
        }
        Ok(())
    }

    fn load_snapshot(&mut self, tenant: &str, execution: &str) -> Result<Option<Snapshot>, Error> {
        work::count_look();
        Ok(self.snapshots.get(&self.fault.key(tenant, execution)).cloned())
    }
}
