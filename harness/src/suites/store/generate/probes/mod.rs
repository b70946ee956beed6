//! The first cases of a run. Each packs many names or values, so that every one of them meets every
//! operation within few steps.

mod contents;
mod crowds;

use std::sync::LazyLock;

use crowds::{Depth, Rivals};
use serde_json::Value;
use tenter_engine::draw::Draw;

use super::{Theme, themed};
use crate::names::{Pair, lists};
use crate::suites::store::{Shape, Step};
use crate::values;

/// A store may refuse a whole batch or copy for one value, so few go together.
const VALUES_PER_CASE: usize = 10;

#[derive(Clone)]
enum Probe {
    /// On plain names.
    Drawn(Theme),
    Names(Depth, Vec<Rivals>),
    Values(Vec<Value>),
    Written(fn(&Shape) -> Vec<Step>),
}

static PROBES: LazyLock<Vec<Probe>> = LazyLock::new(|| {
    use Depth::*;
    let histories = |count| vec![Probe::Drawn(Theme::History); count];
    let (usual, unusual, separated) = (lists::usual(), lists::unusual(), lists::separated());
    let awkward = values::every_awkward();
    let written: [fn(&Shape) -> Vec<Step>; 6] = [
        contents::conflicts,
        contents::claimed_scopes,
        contents::long_log,
        contents::long_listing,
        contents::kill,
        contents::race,
    ];
    [
        vec![Probe::Drawn(Theme::Tour)],
        packed(Reads, tenants(&usual)),
        packed(Reads, across(lists::crossings())),
        packed(Pages, executions(&[usual.clone(), lists::extremes()].concat())),
        histories(2),
        awkward.chunks(VALUES_PER_CASE).map(|some| Probe::Values(some.to_vec())).collect(),
        written.map(Probe::Written).into(),
        packed(Everything, tenants(&usual)),
        packed(Reads, tenants(&unusual)),
        packed(OneWay, executions(&lists::cuts())),
        packed(OneWay, across([lists::odd_crossings(), lists::rare_crossings()].concat())),
        histories(4),
        packed(Everything, executions(&usual)),
        packed(Everything, across(lists::crossings())),
        packed(Pages, executions(&unusual)),
        packed(Everything, tenants(&[unusual.as_slice(), &separated].concat())),
        packed(Everything, executions(&[unusual, separated].concat())),
        packed(Everything, across(lists::odd_crossings())),
        packed(Reads, tenants(&lists::rarely_separated())),
        packed(Reads, executions(&lists::rarely_separated())),
    ]
    .concat()
});

pub(in crate::suites::store) fn probe(
    place: usize,
    draw: &mut Draw<'_, '_>,
    shape: &Shape,
) -> Option<Vec<Step>> {
    let steps = match PROBES.get(place)? {
        Probe::Drawn(theme) => themed(draw, shape, *theme, false),
        // Typed tenants have relations of their own, which the random cases take in turn.
        Probe::Names(_, rivals)
            if shape.terms.tenant_format.is_some() && rivals[0][0].0 != rivals[0][1].0 =>
        {
            return None;
        }
        Probe::Names(depth, rivals) => crowds::case(*depth, rivals, shape),
        Probe::Values(values) => contents::carrying(values),
        Probe::Written(write) => write(shape),
    };
    Some(steps.into_iter().filter(|step| shape.capabilities.covers(step.needs())).collect())
}

fn packed(depth: Depth, rivals: Vec<Rivals>) -> Vec<Probe> {
    let size = if depth == Depth::Everything { 9 } else { 40 };
    rivals.chunks(size).map(|some| Probe::Names(depth, some.to_vec())).collect()
}

fn tenants(pairs: &[Pair]) -> Vec<Rivals> {
    pairs.iter().map(|pair| pair.clone().map(|tenant| (tenant, "run-1".into()))).collect()
}

fn executions(pairs: &[Pair]) -> Vec<Rivals> {
    pairs.iter().map(|pair| pair.clone().map(|execution| ("acme".into(), execution))).collect()
}

fn across(crossings: Vec<(Pair, Pair)>) -> Vec<Rivals> {
    let rivals = |([tenant, other_tenant], [execution, other]): (Pair, Pair)| {
        [(tenant, execution), (other_tenant, other)]
    };
    crossings.into_iter().map(rivals).collect()
}

#[cfg(test)]
mod tests {
    use arbitrary::Unstructured;
    use tenter_engine::{Set, Suite};

    use super::*;
    use crate::suites::store::StoreSuite;

    #[test]
    fn every_probe_is_run_and_is_a_valid_case() {
        assert!(PROBES.len() as u64 <= StoreSuite::PROBES, "{}", PROBES.len());
        let shape = Shape { capabilities: Set::ALL, terms: Default::default(), stretch: 1 };
        for place in 0..PROBES.len() {
            let steps = probe(place, &mut Draw::new(&mut Unstructured::new(&[])), &shape).unwrap();
            assert_eq!(StoreSuite::validate(&steps), Ok(()), "{place}");
        }
    }
}
