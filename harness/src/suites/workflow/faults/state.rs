//! What the faulty engine keeps, in memory and in a journal.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tenter_engine::{Error, Open, lock};

use crate::suites::workflow::messages::{Caller, Order};
use crate::suites::workflow::world_client::WorldClient;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Run {
    pub id: String,
    /// Whom it acts as.
    pub principal: Caller,
    pub steps: Vec<Order>,
    pub at: usize,
    /// The principal of each run above it, from the root.
    pub ancestors: Vec<Caller>,
    /// The note and the approver, for each gate.
    pub approvals: BTreeMap<String, (String, String)>,
    pub has_ended: bool,
    pub is_cancelled: bool,
    pub is_a_copy: bool,
    /// How many times it has been recovered.
    pub recoveries: u32,
}

pub(super) struct Engine {
    pub mistake: &'static str,
    pub world: WorldClient,
    /// By key.
    pub runs: Mutex<BTreeMap<String, Run>>,
    changed: Condvar,
    journal: Mutex<File>,
    /// Whoever was last at work, and the tickets that have verified.
    pub current: Mutex<Caller>,
    pub verified: Mutex<BTreeMap<String, String>>,
}

impl Engine {
    pub fn load(mistake: &'static str, open: &Open) -> Result<Self, Error> {
        let path = open.dir.join("journal");
        let mut journal =
            File::options().create(true).append(true).open(&path).map_err(Error::internal)?;
        // A kill may have cut the last line short.
        writeln!(journal).map_err(Error::internal)?;
        let text = std::fs::read(&path).map_err(Error::internal)?;
        let lines = text.split(|byte| *byte == b'\n');
        let runs = Mutex::new(
            lines.filter_map(|line| serde_json::from_slice::<(String, Run)>(line).ok()).collect(),
        );
        let (changed, current, verified) = Default::default();
        Ok(Self {
            mistake,
            world: WorldClient::of(open)?,
            runs,
            changed,
            journal: Mutex::new(journal),
            current,
            verified,
        })
    }

    pub fn has(&self, mistake: &str) -> bool {
        self.mistake == mistake
    }

    pub fn key(&self, tenant: &str, run: &str) -> String {
        match self.mistake {
            "run-id-lacks-the-tenant" => run.to_owned(),
            "child-id-lacks-the-tenant" if run.starts_with("child") => run.to_owned(),
            "run-id-is-joined-with-a-colon" => format!("{tenant}:{run}"),
            "run-id-is-joined-with-a-hyphen" => format!("{tenant}-{run}"),
            "run-id-folds-the-tenant" => json!([tenant.to_lowercase(), run]).to_string(),
            _ => json!([tenant, run]).to_string(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Run> {
        lock(&self.runs).get(key).cloned()
    }

    /// Says whether it was new.
    pub fn insert(&self, key: &str, run: Run) -> bool {
        let mut runs = lock(&self.runs);
        let is_new = !runs.contains_key(key);
        self.save(key, runs.entry(key.to_owned()).or_insert(run));
        is_new
    }

    pub fn change(&self, key: &str, change: impl FnOnce(&mut Run)) {
        if let Some(run) = lock(&self.runs).get_mut(key) {
            change(run);
            self.save(key, run);
        }
    }

    pub fn wait_until(&self, key: &str, test: impl Fn(&Run) -> bool) -> Option<Run> {
        let runs: MutexGuard<'_, _> = lock(&self.runs);
        let runs =
            self.changed.wait_while(runs, |runs| runs.get(key).is_some_and(|run| !test(run)));
        runs.unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    pub fn save(&self, key: &str, run: &Run) {
        if !(run.is_cancelled && self.has("cancel-is-not-saved")) {
            lock(&self.journal).write_all(format!("{}\n", json!((key, run))).as_bytes()).ok();
        }
        self.changed.notify_all();
    }
}

impl Run {
    pub fn gate(&self) -> Option<&String> {
        match self.steps.get(self.at) {
            Some(Order::Gate { gate, .. })
                if !self.has_ended && !self.approvals.contains_key(gate) =>
            {
                Some(gate)
            }
            _ => None,
        }
    }
}
