//! What follows from a case's steps alone: who makes each call, and on which steps it leans.

use std::collections::HashMap;

use crate::suites::service::Step;
use crate::suites::service::argument::Hole;
use crate::suites::service::step::Call;
use crate::suites::service::terms::{Offer, Terms};

/// A tenant of the case, by the order of appearance. `None` is the anonymous caller.
pub(super) type Party = Option<usize>;

pub(super) struct Script<'a> {
    /// For each step. `None` if it names a label or an operation that there is not.
    pub lines: Vec<Option<Line<'a>>>,
    pub tenants: Vec<&'a str>,
    /// Each marker's label, and the step that writes it.
    pub markers: Vec<(&'a str, Option<usize>)>,
    pub labels: HashMap<&'a str, usize>,
}

#[derive(Clone)]
pub(super) struct Line<'a> {
    pub call: &'a Call,
    pub party: Party,
    pub operation: &'a Offer,
    /// The place of the operation.
    pub row: usize,
    /// The step that it repeats.
    pub repeats: Option<usize>,
    /// The steps whose values it takes.
    pub sources: Vec<usize>,
    /// Whether it names or claims another tenant, or searches for a marker that is not its own.
    pub names_another: bool,
    pub has_a_unique_name: bool,
}

impl<'a> Script<'a> {
    pub fn of(steps: &'a [Step], terms: &'a Terms) -> Self {
        let mut script = Self {
            lines: Vec::new(),
            tenants: Vec::new(),
            markers: Vec::new(),
            labels: HashMap::new(),
        };
        for (place, step) in steps.iter().enumerate() {
            let line = match step {
                Step::Call(call) => script.line_for(call, terms),
                Step::Again(label) => script.repetition(label),
            };
            script
                .labels
                .extend(step.call().and_then(|call| Some((call.label.as_deref()?, place))));
            script.lines.push(line);
        }
        for place in 0..steps.len() {
            let names_another = script.line(place).is_some_and(|line| script.names_another(line));
            script.lines[place].iter_mut().for_each(|line| line.names_another = names_another);
        }
        script
    }

    pub fn line(&self, place: usize) -> Option<&Line<'a>> {
        self.lines[place].as_ref()
    }

    pub fn tenant(&self, name: &str) -> Party {
        self.tenants.iter().position(|tenant| *tenant == name)
    }

    pub fn marker(&self, label: &str) -> Option<usize> {
        self.markers.iter().position(|(own, _)| *own == label)
    }

    /// The tenant that a marker belongs to.
    pub fn owner(&self, marker: usize) -> Party {
        self.line(self.markers[marker].1?)?.party
    }

    /// For each step up to `last`, whether it passes the test.
    pub fn select(&self, last: usize, test: impl Fn(usize, &Line<'a>) -> bool) -> Vec<bool> {
        (0..=last).map(|place| self.line(place).is_some_and(|line| test(place, line))).collect()
    }

    fn line_for(&mut self, call: &'a Call, terms: &'a Terms) -> Option<Line<'a>> {
        call.caller.iter().for_each(|caller| self.meet(caller));
        call.forged.iter().for_each(|forgery| self.meet(&forgery.claims));
        for hole in call.args.holes() {
            match hole {
                Hole::Tenant(tenant) => self.meet(tenant),
                Hole::Marker(label) => self.add_marker(label, Some(self.lines.len())),
                Hole::Quote(label) | Hole::Half(label) => self.add_marker(label, None),
                _ => {}
            }
        }
        let row = terms.catalogue.place_of(&call.operation)?;
        let operation = &terms.catalogue.operations[row];
        let sources =
            call.args.sources().map(|source| self.labels.get(source.step.as_str()).copied());
        Some(Line {
            call,
            party: call.caller.as_deref().and_then(|caller| self.tenant(caller)),
            operation,
            row,
            repeats: None,
            sources: sources.collect::<Option<_>>()?,
            names_another: false,
            has_a_unique_name: operation.hints.is_global
                || !operation.unique_keys.is_empty()
                    && call.args.keys().any(|key| operation.unique_keys.contains(key)),
        })
    }

    fn repetition(&self, label: &str) -> Option<Line<'a>> {
        let first = *self.labels.get(label)?;
        let line = self.line(first).filter(|line| line.operation.reads)?;
        Some(Line { repeats: Some(first), ..line.clone() })
    }

    fn meet(&mut self, tenant: &'a str) {
        if self.tenant(tenant).is_none() {
            self.tenants.push(tenant);
        }
    }

    fn add_marker(&mut self, label: &'a str, writer: Option<usize>) {
        match self.marker(label) {
            Some(known) => self.markers[known].1 = self.markers[known].1.or(writer),
            None => self.markers.push((label, writer)),
        }
    }

    fn names_another(&self, line: &Line<'_>) -> bool {
        line.call.forged.is_some()
            || line.call.args.holes().any(|hole| match hole {
                Hole::Tenant(tenant) => self.tenant(tenant) != line.party,
                Hole::Marker(label) | Hole::Quote(label) | Hole::Half(label) => {
                    self.marker(label).is_some_and(|marker| self.owner(marker) != line.party)
                }
                _ => false,
            })
    }
}
