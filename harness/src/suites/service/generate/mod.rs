//! Cases for any list of operations. The kinds of case take turns, and so do the operations.

mod arguments;
mod scenes;
mod story;
mod texts;

use story::{Aim, Story};
use tenter_engine::draw::Draw;

use super::{Capability, Shape, Step};
use crate::names;

#[derive(Clone, Copy)]
enum Scene {
    Trespass,
    Vigil,
    Control,
    Burst,
    Walk,
    Race,
    Stranger,
    Impostor,
}

pub(super) fn case(draw: &mut Draw<'_, '_>, shape: &Shape) -> Vec<Step> {
    let offered = |capability, share| if shape.capabilities.has(capability) { share } else { 0 };
    let scene = draw.share(&[
        (38, Scene::Trespass),
        (24, Scene::Vigil),
        (8, Scene::Control),
        (7, Scene::Burst),
        (10, Scene::Walk),
        (offered(Capability::Concurrent, 9), Scene::Race),
        (offered(Capability::Anonymous, 12), Scene::Stranger),
        (offered(Capability::Credentials, 8), Scene::Impostor),
    ]);
    let focus = draw.sweep(&turns(shape));
    let cast = cast(draw, shape);
    let mut story = Story::new(draw, shape, cast);
    if shape.terms.catalogue.operations.is_empty() {
        return Vec::new();
    }
    match scene {
        Scene::Trespass => story.trespass(focus),
        Scene::Vigil => story.vigil(focus),
        Scene::Control => story.control(focus),
        Scene::Burst => story.burst(focus),
        Scene::Walk => story.walk(),
        Scene::Race => story.race(focus),
        Scene::Stranger => story.stranger(focus),
        Scene::Impostor => story.impostor(focus),
    }
    story.steps
}

/// The operations, with the likeliest to leak first. Those that work get two turns.
fn turns(shape: &Shape) -> Vec<usize> {
    let (operations, known) =
        (&shape.terms.catalogue.operations, &shape.terms.knowledge.operations);
    let mut all = Vec::from_iter(0..operations.len());
    all.sort_by_key(|place| {
        let operation = &operations[*place];
        (!known[*place].has_succeeded, !operation.requires_a_ref(), !operation.reads)
    });
    let working = all.iter().copied().filter(|place| known[*place].has_succeeded);
    let turns: Vec<_> = working.chain(all.iter().copied()).collect();
    if turns.is_empty() { vec![0] } else { turns }
}

/// How the survey tries an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Attempt {
    /// Of its optional arguments.
    WithAll,
    WithNone,
    WithSome,
    /// A read, after writes that may give it something to show.
    AmidData,
}

/// One tenant's steps that end in the operation. `None` if nothing is known to give what it needs.
pub(super) fn attempt(
    draw: &mut Draw<'_, '_>,
    shape: &Shape,
    operation: usize,
    attempt: Attempt,
) -> Option<Vec<Step>> {
    let tenant = shape.terms.tenants.iter().flatten().next().cloned().unwrap_or("surveyor".into());
    let mut story = Story::new(draw, shape, Cast { tenants: vec![tenant], first_names: None });
    story.is_a_survey = true;
    if attempt == Attempt::AmidData {
        story.furnish(0, operation);
        story.furnish(0, operation);
    }
    let optional = match attempt {
        Attempt::WithAll => 100,
        Attempt::WithSome => 30,
        Attempt::WithNone | Attempt::AmidData => 0,
    };
    story.call(operation, Aim { optional, is_modest: true, ..Aim::own(0) })?;
    Some(story.steps)
}

/// Who takes part in a case.
struct Cast {
    tenants: Vec<String>,
    /// The first name that each of the first two tenants chooses, if those are related.
    first_names: Option<names::Pair>,
}

#[derive(Clone, Copy)]
enum Relation {
    None,
    Tenants,
    Names,
    /// One tenant and name run together as the other two do.
    Crossing,
}

fn cast(draw: &mut Draw<'_, '_>, shape: &Shape) -> Cast {
    let terms = &shape.terms;
    let is_free = terms.tenants.is_none();
    let has_names = terms
        .catalogue
        .operations
        .iter()
        .any(|one| one.takes.iter().any(|kind| kind.as_ref_kind().is_none()));
    let relation = draw.weighted(&[
        (50, Relation::None),
        (if is_free { 40 } else { 0 }, Relation::Tenants),
        (if has_names { 6 } else { 0 }, Relation::Names),
        (
            if has_names && is_free && terms.tenant_format.is_none() { 14 } else { 0 },
            Relation::Crossing,
        ),
    ]);
    draw.reshuffle();
    let mut tenants = terms.tenants.clone().unwrap_or_else(|| names::unrelated::<3>(draw).into());
    draw.shuffle(&mut tenants);
    tenants.truncate(3);
    let (pair, first_names) = match (relation, terms.tenant_format) {
        (Relation::None, _) => (None, None),
        (Relation::Tenants, Some(format)) => (Some(format.related(draw)), None),
        (Relation::Tenants, None) if draw.chance(50) => (Some(names::usually_confused(draw)), None),
        (Relation::Tenants, None) => (Some(names::related(draw)), None),
        (Relation::Names, _) => (None, Some(names::related(draw))),
        (Relation::Crossing, _) => {
            let (tenants, names) = names::crossing(draw);
            (Some(tenants), Some(names))
        }
    };
    if let Some(pair) = pair.filter(|[left, right]| left != right) {
        tenants.retain(|tenant| !pair.contains(tenant));
        tenants = pair.into_iter().chain(tenants).take(3).collect();
    }
    Cast { tenants, first_names }
}
