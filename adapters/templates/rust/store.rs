//! A store adapter. Replace the map with calls to your own store.

use std::collections::HashMap;

use tenter::store::{Event, Store};
use tenter::{Capability, Error, Open};

#[derive(Default)]
struct MyStore {
    logs: HashMap<(String, String), Vec<Event>>,
}

impl Store for MyStore {
    fn capabilities(&self) -> &[Capability] {
        &[Capability::AppendOnly]
    }

    fn open(&mut self, _open: &Open) -> Result<(), Error> {
        self.logs.clear();
        Ok(())
    }

    fn append(&mut self, tenant: &str, execution: &str, event: &Event) -> Result<(), Error> {
        let log = self.logs.entry(key(tenant, execution)).or_default();
        if event.sequence < log.len() as u64 {
            return Err(Error::Conflict("the sequence is taken".into()));
        }
        log.push(event.clone());
        Ok(())
    }

    fn read(&mut self, tenant: &str, execution: &str, from: u64) -> Result<Vec<Event>, Error> {
        let log = self.logs.get(&key(tenant, execution)).into_iter().flatten();
        Ok(log.filter(|event| event.sequence >= from).cloned().collect())
    }
}

fn key(tenant: &str, execution: &str) -> (String, String) {
    (tenant.to_owned(), execution.to_owned())
}

fn main() -> std::io::Result<()> {
    tenter::store::serve(MyStore::default())
}
