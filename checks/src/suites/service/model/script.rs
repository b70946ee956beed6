//! What follows from a case's steps alone: who makes each call, and on which steps it depends.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::argument::Hole;
use super::catalogue::Catalogue;
use super::schema::Role;
use super::step::{Call, Step};

/// A tenant of the case, by the order of appearance. `None` is the anonymous caller.
pub type Party = Option<usize>;

#[derive(Clone, Default)]
pub struct Script {
    pub steps: Vec<Step>,
    /// For each step. `None` if it is no call, or names a label or an operation that there is not.
    lines: Vec<Option<Line>>,
    pub tenants: Vec<String>,
    /// Each marker's label, and the step that writes it.
    pub markers: Vec<(String, Option<usize>)>,
    marker_places: HashMap<String, usize>,
    labels: HashMap<String, usize>,
    /// The writes that hold each name.
    names: HashMap<String, Vec<usize>>,
}

#[derive(Clone)]
pub struct Line {
    pub call: Arc<Call>,
    pub party: Party,
    /// The place of the operation.
    pub operation: usize,
    pub reads: bool,
    /// The step that it repeats.
    pub repeats: Option<usize>,
    /// The steps whose values it takes.
    pub sources: Vec<usize>,
    pub has_a_unique_name: bool,
}

impl Script {
    pub fn of(steps: &[Step], catalogue: &Catalogue) -> Self {
        let mut script = Self::default();
        steps.iter().for_each(|step| script.push(step.clone(), catalogue));
        script
    }

    pub fn push(&mut self, step: Step, catalogue: &Catalogue) {
        let line = match &step {
            Step::Call(call) => self.line_for(call, catalogue),
            Step::Again(label) => self.repetition(label),
            Step::Wait(_) | Step::Claim(_) => None,
        };
        let label = step.call().and_then(|call| call.label.clone());
        self.labels.extend(label.map(|label| (label, self.lines.len())));
        self.lines.push(line);
        self.steps.push(step);
    }

    pub fn line(&self, place: usize) -> Option<&Line> {
        self.lines.get(place)?.as_ref()
    }

    pub fn party(&self, place: usize) -> Party {
        self.line(place)?.party
    }

    pub fn place_of(&self, label: &str) -> Option<usize> {
        self.labels.get(label).copied()
    }

    pub fn tenant(&self, name: &str) -> Party {
        self.tenants.iter().position(|tenant| tenant == name)
    }

    pub fn marker(&self, label: &str) -> Option<usize> {
        self.marker_places.get(label).copied()
    }

    /// The tenant that a marker belongs to.
    pub fn owner(&self, marker: usize) -> Party {
        self.party(self.markers[marker].1?)
    }

    /// For each step up to `last`, whether it passes the test. A wait always does.
    pub fn select(&self, last: usize, test: impl Fn(usize, &Line) -> bool) -> Vec<bool> {
        let is_kept = |place| self.line(place).is_none_or(|line| test(place, line));
        (0..=last).map(is_kept).collect()
    }

    /// Whether it names or claims another tenant, or holds a marker that is not its own.
    pub fn names_another(&self, line: &Line) -> bool {
        line.call.forged.is_some()
            || line.call.args.holes().any(|hole| match hole {
                Hole::Tenant(tenant) => self.tenant(tenant) != line.party,
                Hole::Marker(label) | Hole::Quote(label) | Hole::Half(label) => {
                    let owner = self.marker(label).and_then(|marker| self.owner(marker));
                    owner.is_some() && owner != line.party
                }
                _ => false,
            })
    }

    /// The earlier steps that gave it a value, or wrote a marker or a name that it holds.
    pub fn depends_on(&self, place: usize) -> Vec<usize> {
        let Some(line) = self.line(place) else { return Vec::new() };
        let writers = line.call.args.holes().flat_map(|hole| match hole {
            Hole::Quote(label) | Hole::Half(label) => {
                Vec::from_iter(self.marker(label).and_then(|marker| self.markers[marker].1))
            }
            _ => self.writers_of(hole).to_vec(),
        });
        let all = line.sources.iter().copied().chain(line.repeats).chain(writers);
        all.filter(|other| *other < place).collect()
    }

    /// The writes that hold this name.
    pub fn writers_of(&self, hole: &Hole) -> &[usize] {
        name_in(hole).and_then(|name| self.names.get(name)).map_or(&[], Vec::as_slice)
    }

    /// These steps, and all that they depend on.
    pub fn closure(&self, places: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut all, mut pending) = (BTreeSet::new(), Vec::from_iter(places));
        while let Some(place) = pending.pop() {
            if all.insert(place) {
                pending.extend(self.depends_on(place));
            }
        }
        all
    }

    /// A case of only these steps, what they depend on, and the waits between them.
    pub fn slice(&self, places: impl IntoIterator<Item = usize>) -> Vec<Step> {
        let kept = self.closure(places);
        let span = kept.first().copied().unwrap_or(0)..=kept.last().copied().unwrap_or(0);
        let is_kept =
            |place: &usize| kept.contains(place) || matches!(self.steps[*place], Step::Wait(_));
        span.filter(is_kept).map(|place| self.steps[place].without_sweep_role()).collect()
    }

    fn line_for(&mut self, call: &Call, catalogue: &Catalogue) -> Option<Line> {
        call.caller.iter().for_each(|caller| self.meet(caller));
        call.forged.iter().for_each(|forgery| self.meet(&forgery.claims));
        let (place, operation) = (self.lines.len(), catalogue.place_of(&call.operation));
        let endpoint = operation.map(|operation| &catalogue.operations[operation]);
        for hole in call.args.holes() {
            match (hole, name_in(hole)) {
                (Hole::Tenant(tenant), _) => self.meet(tenant),
                (Hole::Marker(label), _) => self.add_marker(label, Some(place)),
                (Hole::Quote(label) | Hole::Half(label), _) => self.add_marker(label, None),
                (_, Some(name)) if endpoint.is_some_and(|endpoint| !endpoint.reads()) => {
                    self.names.entry(name.clone()).or_default().push(place);
                }
                _ => {}
            }
        }
        let unique = endpoint?.fields.iter().filter(|field| field.role == Some(Role::Unique));
        let sources = call.sources().map(|label| self.place_of(label));
        Some(Line {
            call: Arc::new(call.clone()),
            party: call.caller.as_deref().and_then(|caller| self.tenant(caller)),
            operation: operation?,
            reads: endpoint?.reads(),
            repeats: None,
            sources: sources.collect::<Option<_>>()?,
            has_a_unique_name: unique.clone().any(|field| call.args.at(&field.path).is_some()),
        })
    }

    fn repetition(&self, label: &str) -> Option<Line> {
        let first = self.place_of(label)?;
        let line = self.line(first).filter(|line| line.reads)?;
        Some(Line { repeats: Some(first), ..line.clone() })
    }

    fn meet(&mut self, tenant: &str) {
        if self.tenant(tenant).is_none() {
            self.tenants.push(tenant.to_owned());
        }
    }

    fn add_marker(&mut self, label: &str, writer: Option<usize>) {
        match self.marker(label) {
            Some(known) => self.markers[known].1 = self.markers[known].1.or(writer),
            None => {
                self.marker_places.insert(label.to_owned(), self.markers.len());
                self.markers.push((label.to_owned(), writer));
            }
        }
    }
}

fn name_in(hole: &Hole) -> Option<&String> {
    match hole {
        Hole::Name(name) => Some(name),
        Hole::Like(like) => Some(&like.label),
        _ => None,
    }
}
