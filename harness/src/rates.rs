//! How often each budget finds the catalogued faults. `tenter faults --rates` measures the file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tenter_engine::Effort;
use tenter_engine::report::Detection;
use tenter_engine::text::name_of;

/// By the name of a suite.
pub(crate) type Rates = BTreeMap<String, Rate>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Rate {
    pub faults: u64,
    pub seeds: u64,
    pub finds: BTreeMap<Effort, u64>,
}

pub(crate) fn published(suite: &str) -> Option<Rate> {
    serde_json::from_str::<Rates>(include_str!("rates.json")).ok()?.remove(suite)
}

impl Rate {
    pub fn at(&self, effort: Effort) -> Option<Detection> {
        let finds = *self.finds.get(&effort)?;
        Some(Detection { budget: name_of(&effort), tries: self.faults * self.seeds, finds })
    }
}
