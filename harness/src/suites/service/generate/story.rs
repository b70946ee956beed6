//! A case in the making: its steps so far, and what each tenant can be expected to have by now.

use std::collections::BTreeMap;

use tenter_engine::draw::Draw;

use super::Cast;
use crate::names::Pair;
use crate::suites::service::argument::{Argument, Hole, Source};
use crate::suites::service::knowledge::Knowledge;
use crate::suites::service::schema::Role;
use crate::suites::service::step::Call;
use crate::suites::service::terms::{Kind, Offer};
use crate::suites::service::words::names_an_ending;
use crate::suites::service::{Shape, Step};

/// Kinds that need each other could make a case grow without end.
const MAX_STEPS: usize = 600;
const MAX_SUPPLY_DEPTH: usize = 8;

pub(super) struct Story<'s, 'a, 'b> {
    pub draw: &'s mut Draw<'a, 'b>,
    pub shape: &'s Shape,
    pub operations: &'s [Offer],
    pub knowledge: &'s Knowledge,
    pub steps: Vec<Step>,
    /// The tenants, and last the anonymous caller.
    pub parties: Vec<Party>,
    pub first_names: Option<Pair>,
    /// How the labels of markers begin, which decides whether they share their first half.
    pub marker_stem: char,
    pub is_a_survey: bool,
    /// The operations that are being called for the sake of another.
    supplying: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Party {
    pub tenant: Option<String>,
    pub things: Vec<Thing>,
    /// The labels of its markers, which may be of calls that are still to be made.
    pub markers: Vec<String>,
    /// How many names of each kind it has coined.
    pub coined: BTreeMap<Kind, usize>,
}

/// Values that go together, such as a comment's id and the id of its document.
pub(super) type Thing = BTreeMap<Kind, Argument>;

/// What a call is meant to try.
#[derive(Clone)]
pub(super) struct Aim {
    pub party: usize,
    pub rival: usize,
    pub borrows: Borrowing,
    /// Whether `tenant` arguments and scope keys name the rival.
    pub poses: bool,
    /// Whether queries go after the rival's text.
    pub probes: bool,
    /// The chance of an optional argument, in percent.
    pub optional: u32,
    /// Whether numbers are the smallest, so that a page ends early.
    pub is_modest: bool,
    /// Whether it asks for the second page, by its number or by an offset.
    pub turns_a_page: bool,
    /// The kind of name that must be new.
    pub coins: Option<Kind>,
}

/// Which of a call's refs and names are the rival's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Borrowing {
    None,
    All,
    Some,
    AllButTheFirst,
    OnlyTheFirst,
    /// Refs are its own, and names are built to reach the rival's.
    ByName,
}

impl Aim {
    pub fn own(party: usize) -> Self {
        let rival = usize::from(party == 0);
        let borrows = Borrowing::None;
        Self {
            party,
            rival,
            borrows,
            poses: false,
            probes: false,
            optional: 0,
            is_modest: false,
            turns_a_page: false,
            coins: None,
        }
    }
}

/// A call whose arguments are chosen, and whose place in the case is not.
pub(super) struct Draft {
    pub party: usize,
    pub operation: usize,
    pub args: Argument,
    /// The values that it takes, and those that go with them.
    pub thing: Thing,
}

impl<'s, 'a, 'b> Story<'s, 'a, 'b> {
    pub fn new(draw: &'s mut Draw<'a, 'b>, shape: &'s Shape, cast: Cast) -> Self {
        let tenants = cast.tenants.into_iter().map(Some).chain([None]);
        Self {
            marker_stem: if draw.chance(25) { 'w' } else { 'm' },
            draw,
            shape,
            operations: &shape.terms.catalogue.operations,
            knowledge: &shape.terms.knowledge,
            steps: Vec::new(),
            parties: tenants.map(|tenant| Party { tenant, ..Party::default() }).collect(),
            first_names: cast.first_names,
            is_a_survey: false,
            supplying: Vec::new(),
        }
    }

    /// Adds a call, after any that it needs. Gives its label.
    pub fn call(&mut self, operation: usize, aim: Aim) -> Option<String> {
        self.draft(operation, aim).map(|draft| self.add(draft, false))
    }

    pub fn add(
        &mut self,
        Draft { party, operation, args, mut thing }: Draft,
        together: bool,
    ) -> String {
        let label = format!("s{}", self.steps.len() + 1);
        let (own, known) = (&self.operations[operation], &self.knowledge.operations[operation]);
        // A listing whose cursor was never seen may still give one, once it is long enough.
        let cursors = own.takes.iter().filter_map(Kind::as_ref_kind);
        let cursors = cursors
            .filter(|kind| self.givers(kind).next().is_none() && own.reads)
            .collect::<Vec<_>>();
        let mut gives_anything = false;
        for kind in known.gives.iter().chain(cursors) {
            let is_a_cursor = self.shape.terms.catalogue.cursors.contains(kind);
            let is_made_here =
                is_a_cursor || self.makers(&Kind::Ref(kind.clone())).contains(&operation);
            // A copy takes one of a kind and gives another.
            if is_made_here || !own.reads && !names_an_ending(&own.name) && self.draw.chance(85) {
                let index =
                    if self.draw.chance(20) && !self.is_a_survey { self.draw.below(3) } else { 0 };
                let source = Source { step: label.clone(), kind: kind.clone(), index };
                let is_a_parent = !is_made_here
                    && known.gives.len() > 1
                    && thing.contains_key(&Kind::Ref(kind.clone()));
                if !is_a_parent || self.draw.chance(30) {
                    thing.insert(Kind::Ref(kind.clone()), Hole::From(source).into());
                }
                gives_anything = true;
            }
        }
        if gives_anything
            || !known.coins.is_empty()
            || !own.reads && !names_an_ending(&own.name) && !thing.is_empty()
        {
            self.parties[party].things.push(thing);
        }
        let caller = self.parties[party].tenant.clone();
        let operation = own.name.clone();
        self.steps.push(Step::Call(Call {
            label: Some(label.clone()),
            caller,
            operation,
            args,
            together,
            forged: None,
        }));
        label
    }

    /// Gives a party one more value of a kind, if any operation is known to make one.
    pub fn supply(&mut self, party: usize, kind: &Kind) {
        let mut makers = self.makers(kind);
        makers.retain(|maker| !self.supplying.contains(maker));
        let has_room = self.supplying.len() < MAX_SUPPLY_DEPTH && self.steps.len() < MAX_STEPS;
        let Some(maker) = self.draw.any(&makers).filter(|_| has_room) else { return };
        self.supplying.push(maker);
        if self.operations[maker].reads {
            self.fill_a_page(party, maker);
        }
        let optional = self.draw.pick(&[60, 100, 30]);
        let is_modest = self.operations[maker].reads;
        self.call(maker, Aim { optional, is_modest, coins: Some(kind.clone()), ..Aim::own(party) });
        self.supplying.pop();
    }

    /// Gives a party one of everything that has to do with an operation.
    pub fn furnish(&mut self, party: usize, focus: usize) {
        let builders = self.near(focus, |story, place| story.builds(place), 5);
        let (mut builders, known) = (builders, &self.knowledge.operations);
        builders.sort_by_key(|place| {
            (self.operations[*place].requires.len(), known[*place].gives.is_empty())
        });
        for builder in builders {
            let aim = self.usual(builder, party);
            self.call(builder, aim);
        }
    }

    /// An owner's aim, with a random share of the optional arguments.
    pub fn usual(&mut self, operation: usize, party: usize) -> Aim {
        let coined = Vec::from_iter(&self.knowledge.operations[operation].coins);
        let coins =
            self.draw.any(&coined).filter(|_| self.draw.chance(60)).cloned().map(Kind::Name);
        // A read's optional arguments are mostly filters, which hide what there is to see.
        let chances: &[u32] =
            if self.operations[operation].reads { &[0, 0, 40, 100] } else { &[100, 60, 30, 0] };
        let optional = if self.is_a_survey { 0 } else { self.draw.pick(chances) };
        Aim { optional, coins, is_modest: self.draw.chance(25), ..Aim::own(party) }
    }

    /// Up to `most` of the operations that pass the test. Those that share a kind with `focus` come first.
    pub fn near(
        &mut self,
        focus: usize,
        test: impl Fn(&Self, usize) -> bool,
        most: usize,
    ) -> Vec<usize> {
        // Where calls are dear, one that shows nothing is made only in its own turn.
        let is_worth_it = |place: usize| {
            let known = &self.knowledge.operations[place];
            place == focus
                || self.shape.terms.remote.is_none()
                || known.has_succeeded && !known.is_heavy
        };
        let mut chosen: Vec<_> = (0..self.operations.len())
            .filter(|place| is_worth_it(*place) && test(self, *place))
            .collect();
        self.draw.shuffle(&mut chosen);
        let kinds = self.kinds(focus);
        let is_near = |place: &usize| {
            *place == focus || self.kinds(*place).iter().any(|kind| kinds.contains(kind))
        };
        let works = |place: &usize| self.knowledge.operations[*place].has_succeeded;
        // One place is left to chance, for a total or a search that takes no kind at all.
        let wild = chosen
            .iter()
            .position(|place| !is_near(place) && works(place))
            .map(|index| chosen.remove(index));
        chosen.sort_by_key(|place| (*place != focus, !works(place), !is_near(place)));
        chosen.truncate(most.saturating_sub(usize::from(wild.is_some() && most > 1)));
        chosen.extend(wild.filter(|_| chosen.len() < most));
        self.draw.shuffle(&mut chosen);
        chosen
    }

    pub fn reads(&self, place: usize) -> bool {
        self.operations[place].reads
    }

    /// Whether it is a write that works, and that adds more than it takes away.
    pub fn builds(&self, place: usize) -> bool {
        let (operation, known) = (&self.operations[place], &self.knowledge.operations[place]);
        !operation.reads && known.has_succeeded && !names_an_ending(&operation.name)
    }

    /// The operations that are best at bringing a value of a kind into being.
    pub fn makers(&self, kind: &Kind) -> Vec<usize> {
        let known = &self.knowledge.operations;
        let mut makers: Vec<_> = match kind {
            Kind::Name(name) => {
                (0..known.len()).filter(|place| known[*place].coins.contains(name)).collect()
            }
            Kind::Ref(name) if self.givers(name).next().is_none() => {
                let pages = |place: &usize| {
                    self.reads(*place) && self.operations[*place].takes.contains(kind)
                };
                (0..known.len()).filter(pages).collect()
            }
            Kind::Ref(name) => self.givers(name).collect(),
        };
        makers.retain(|place| {
            kind.as_ref_kind().is_none() || !self.operations[*place].requires.contains(kind)
        });
        let rank = |place: &usize| {
            let operation = &self.operations[*place];
            // `update_comment` shows the id of its document, and does not make one.
            let needed = operation.requires.iter().filter(|kind| kind.as_ref_kind().is_some());
            let is_bare = kind.as_ref_kind().is_none() && !operation.has(Role::Text);
            (
                !known[*place].has_succeeded,
                operation.reads,
                names_an_ending(&operation.name),
                needed.count(),
                is_bare,
            )
        };
        let best = makers.iter().map(rank).min();
        makers.retain(|place| Some(rank(place)) == best);
        makers
    }

    /// Enough writes that the smallest page of a listing is not the last.
    fn fill_a_page(&mut self, party: usize, listing: usize) {
        let [builder] = self.near(listing, |story, place| story.adds(place), 1)[..] else { return };
        for _ in 0..3 {
            let coins = self.knowledge.operations[builder].coins.last().cloned().map(Kind::Name);
            self.call(builder, Aim { coins, ..Aim::own(party) });
        }
    }

    /// Whether each call of it leaves one more of something.
    pub fn adds(&self, place: usize) -> bool {
        let (operation, known) = (&self.operations[place], &self.knowledge.operations[place]);
        let makes = |kind: &String| !operation.requires.contains(&Kind::Ref(kind.clone()));
        self.builds(place)
            && (known.gives.iter().any(makes)
                || !known.coins.is_empty()
                || operation.takes.is_empty())
    }

    fn givers(&self, kind: &String) -> impl Iterator<Item = usize> {
        let known = &self.knowledge.operations;
        (0..known.len()).filter(move |place| known[*place].gives.contains(kind))
    }

    fn kinds(&self, place: usize) -> Vec<Kind> {
        let given = self.knowledge.operations[place].gives.iter().cloned().map(Kind::Ref);
        self.operations[place].takes.iter().cloned().chain(given).collect()
    }
}
