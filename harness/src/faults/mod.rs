//! The catalogue of faults: realistic mistakes, each wrapped around a correct subject. It is how
//! Tenter measures what a pass is worth.

mod authorizer;
mod matrix;
mod runtime_authority;
mod runtime_records;
mod scene;
mod store_behaviour;
mod store_names;
mod tokens;
mod wrapper;

pub(crate) use matrix::{Matrix, measure};

use crate::engine::Target;
use crate::requirement::Requirement;
use crate::runtime::Host;
use crate::runtime::host::Tamper;
use crate::store::Backed;
use crate::subject::Source;

pub(crate) struct Fault {
    pub name: &'static str,
    /// It counts as found only under this requirement.
    pub requirement: Requirement,
    /// The fewest requests that are known to show it.
    pub minimum: u64,
    pub target: Target,
}

impl Fault {
    fn new(requirement: Requirement, minimum: u64, name: &'static str, target: Target) -> Self {
        Self { name, requirement, minimum, target }
    }

    fn runtime(requirement: Requirement, minimum: u64, name: &'static str, tamper: Tamper) -> Self {
        let make = move || Host::new(name, Backed::in_memory()).tampered(tamper);
        Self::new(requirement, minimum, name, Target::Runtime(Source::in_process(make)))
    }

    /// Kills and races need the fault in a process of its own.
    pub fn needs_a_process(&self) -> bool {
        matches!(self.requirement, Requirement::Durable | Requirement::OneWinner)
    }
}

pub(crate) fn catalogue() -> Vec<Fault> {
    let parts = [
        store_names::faults,
        store_behaviour::faults,
        authorizer::faults,
        tokens::faults,
        runtime_authority::faults,
        runtime_records::faults,
    ];
    parts.into_iter().flat_map(|part| part()).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn every_requirement_has_a_fault_and_every_fault_a_name_of_its_own() {
        let faults = catalogue();
        let bare: Vec<_> = Requirement::ALL
            .iter()
            .filter(|requirement| faults.iter().all(|fault| fault.requirement != **requirement))
            .collect();
        assert_eq!(bare, Vec::<&Requirement>::new());
        assert_eq!(
            faults.iter().map(|fault| fault.name).collect::<HashSet<_>>().len(),
            faults.len()
        );
    }
}
