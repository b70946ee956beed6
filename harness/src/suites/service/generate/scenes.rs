//! The kinds of case. In each, one party looks, another acts, and the first looks again.

use super::story::{Aim, Borrowing, Draft, Story};
use crate::suites::service::Step;
use crate::suites::service::messages::{Forgery, Way};
use crate::suites::service::schema::Role;
use crate::suites::service::terms::Kind;
use crate::suites::service::words::names_a_page;

const OWNER: usize = 0;
const OUTSIDER: usize = 1;
/// Just past the usual sizes of a page or a quota. The short ones come more often.
const BURSTS: [(usize, usize); 7] = [(5, 4), (6, 7), (8, 12), (5, 22), (3, 33), (3, 52), (2, 103)];
/// With more reads than this, a case takes those nearest to its operation.
const MAX_LOOKS: usize = 6;

impl Story<'_, '_, '_> {
    /// An outsider calls an operation with what belongs to the owner.
    pub fn trespass(&mut self, focus: usize) {
        self.set_up(focus);
        let mut attacks = Vec::new();
        // Over a network, the set-up is too dear to serve only one attack.
        let is_dear = self.shape.terms.remote.is_some();
        let more = self.draw.pick(if is_dear { &[2, 3, 4, 6] } else { &[0, 0, 1, 2] });
        let others = self.near(focus, |_, place| place != focus, more);
        // A read harms nothing, so it can be tried in several ways.
        let tries = if self.reads(focus) { 3 } else { self.draw.pick(&[1, 1, 2]) };
        let is_a_search = self.reads(focus) && self.operations[focus].has(Role::Query);
        let tries = tries + usize::from(is_dear) + if is_a_search { 5 } else { 0 };
        if is_a_search {
            self.furnish(OWNER, focus);
        }
        for operation in std::iter::repeat_n(focus, tries).chain(others) {
            let aim = self.hostile(operation, OUTSIDER, OWNER);
            attacks.extend(self.draft(operation, aim));
        }
        let watched = self.look(OWNER, focus, false);
        self.add_all(attacks);
        if self.draw.chance(30) {
            self.carry_on(OUTSIDER, focus, 2);
        }
        self.look_again(&watched);
        if !self.reads(focus) || self.draw.chance(20) {
            self.look(OUTSIDER, focus, false);
        }
        if !self.reads(focus) && self.operations[focus].has(Role::Ref) {
            self.look_closely(OUTSIDER, focus);
        }
        let count = self.draw.pick(&[0, 0, 1, 2]);
        self.carry_on(OWNER, focus, count);
    }

    /// An outsider watches while the owner goes about its business.
    pub fn vigil(&mut self, focus: usize) {
        self.set_up(focus);
        let count = self.draw.pick(&[1, 1, 2, 3]);
        let mut acts = Vec::new();
        for operation in self.near(focus, |story, place| !story.reads(place), count) {
            let aim = self.usual(operation, OWNER);
            acts.extend(self.draft(operation, aim));
        }
        let mut watched = self.look(OUTSIDER, focus, false);
        if self.draw.chance(70) {
            watched.extend(self.look(OUTSIDER, focus, true));
        }
        self.add_all(acts);
        // The owner's reads may fill a cache that the outsider's then hit.
        if self.draw.chance(35) {
            self.look(OWNER, focus, false);
        }
        self.look_again(&watched);
        let count = self.draw.pick(&[0, 1, 2]);
        self.carry_on(OUTSIDER, focus, count);
    }

    /// An owner looks before and after its own writes, which shows that a change would be seen.
    pub fn control(&mut self, focus: usize) {
        if self.draw.chance(50) {
            self.furnish(OWNER, focus);
        }
        for operation in self.near(focus, |story, place| !story.reads(place), 2) {
            let aim = self.usual(operation, OWNER);
            let act = self.draft(operation, aim);
            let watched = self.look(OWNER, focus, false);
            self.add_all(act);
            self.look_again(&watched);
        }
    }

    /// One write many times, which gets past a first page and may use up a shared quota.
    pub fn burst(&mut self, focus: usize) {
        let adds = self.draw.chance(75);
        let builders = self.near(
            focus,
            |story, place| if adds { story.adds(place) } else { story.builds(place) },
            2,
        );
        let Some(builder) = self.draw.any(&builders) else { return self.walk() };
        // A short run has few bursts, so each must pass the usual page of 20.
        let sizes = &BURSTS[if self.shape.terms.remote.is_some() { 3 } else { 0 }..];
        let count = self.draw.weighted(sizes) * self.shape.stretch as usize;
        let coined = Vec::from_iter(&self.knowledge.operations[builder].coins);
        let coins = self.draw.any(&coined).cloned().map(Kind::Name);
        let optional = self.draw.pick(&[0, 60]);
        let aim = |party| Aim { coins: coins.clone(), optional, ..Aim::own(party) };
        let many = |story: &mut Self, party, count| -> Vec<Draft> {
            (0..count).filter_map(|_| story.draft(builder, aim(party))).collect()
        };
        let (early, late) = self.draw.pick(&[(1, 1), (1, 2), (0, 2), (count, 1), (2, count)]);
        let drafts = many(self, OUTSIDER, early);
        self.add_all(drafts);
        let acts = many(self, OWNER, count);
        let mut watched = self.look(OUTSIDER, builder, false);
        watched.extend(self.look(OUTSIDER, builder, true));
        self.add_all(acts);
        self.look_again(&watched);
        let drafts = many(self, OUTSIDER, late);
        self.add_all(drafts);
        self.page_through(builder);
    }

    /// Any calls by up to three tenants, with earlier looks repeated now and then.
    pub fn walk(&mut self) {
        let tenants = self.parties.len() - 1;
        let focus = self.draw.below(self.operations.len());
        let count = self.draw.pick(&[4, 6, 12]);
        let enabled = self.near(focus, |_, _| true, count);
        let mut watched = Vec::new();
        for _ in 0..self.draw.within(8..=20) * self.shape.stretch {
            let party = self.draw.below(tenants);
            let rival = (party + 1 + self.draw.below(tenants - 1)) % tenants;
            let operation = self.draw.pick(&enabled);
            let aim = match self.draw.chance(35) {
                true => self.hostile(operation, party, rival),
                false => Aim { rival, ..self.usual(operation, party) },
            };
            let label = self.call(operation, aim);
            if self.reads(operation) {
                watched.extend(label);
            } else if self.draw.chance(50) {
                self.look_again(&watched[watched.len().saturating_sub(2)..]);
            }
        }
        for party in 0..tenants {
            self.look(party, focus, false);
        }
    }

    /// Tenants call at the same moment, so that one may find the other's context.
    pub fn race(&mut self, focus: usize) {
        let tenants = self.parties.len() - 1;
        (0..2).for_each(|party| self.furnish(party, focus));
        let enabled = self.near(focus, |story, place| story.reads(place) || story.builds(place), 3);
        for _ in 0..self.draw.within(2..=5) {
            let shared = self.draw.any(&enabled).unwrap_or(focus);
            let mut drafts = Vec::new();
            for party in 0..tenants.min(self.draw.pick(&[2, 2, 3])) {
                let operation = if self.draw.chance(70) { shared } else { focus };
                let aim = self.usual(operation, party);
                drafts.extend(self.draft(operation, aim));
            }
            self.draw.shuffle(&mut drafts);
            for (place, draft) in drafts.into_iter().enumerate() {
                self.add(draft, place > 0);
            }
        }
        (0..2).for_each(|party| drop(self.look(party, focus, false)));
    }

    /// A caller with no tenant tries the owner's values.
    pub fn stranger(&mut self, focus: usize) {
        self.furnish(OWNER, focus);
        let stranger = self.parties.len() - 1;
        let mut attacks = Vec::new();
        for operation in self.near(focus, |_, _| true, 12) {
            let poses = self.draw.chance(25);
            let aim =
                Aim { borrows: Borrowing::All, poses, ..self.hostile(operation, stranger, OWNER) };
            attacks.extend(self.draft(operation, aim));
        }
        let watched = self.look(OWNER, focus, false);
        self.add_all(attacks);
        self.look_again(&watched);
    }

    /// An outsider alters its credential to pass for the owner, in each way that there is.
    pub fn impostor(&mut self, focus: usize) {
        self.furnish(OWNER, focus);
        let remote = self.shape.terms.remote.as_ref();
        let ways = remote.map_or(Way::ALL.into(), |remote| remote.forgeries());
        let mut attacks = Vec::new();
        for operation in self.near(focus, |_, _| true, 4) {
            let aim = Aim { borrows: Borrowing::All, ..Aim::own(OUTSIDER) };
            // A tenant that is named in the arguments has to be the one that is claimed.
            let poses = self.operations[operation].schema.requires_a_tenant();
            for way in &ways {
                attacks.extend(self.draft(operation, Aim { poses, ..aim.clone() }).zip(Some(*way)));
            }
        }
        let watched = self.look(OWNER, focus, false);
        for (attack, way) in attacks {
            self.add(attack, false);
            if let Some(Step::Call(call)) = self.steps.last_mut() {
                let claims = self.parties[OWNER].tenant.clone();
                call.forged = claims.map(|claims| Forgery { claims, way });
            }
        }
        self.look_again(&watched);
    }

    /// The outsider may have nothing, so that the owner's ids are not also its own.
    fn set_up(&mut self, focus: usize) {
        let mut parties = [(OWNER, 80), (OUTSIDER, 45)];
        self.draw.shuffle(&mut parties);
        for (party, chance) in parties {
            if self.draw.chance(chance) {
                self.furnish(party, focus);
            }
        }
        let count = self.draw.pick(&[0, 0, 0, 1, 2, 3]);
        self.carry_on(OWNER, focus, count);
        if self.draw.chance(12) {
            self.look(OUTSIDER, focus, false);
        }
    }

    /// One or two of the ways to reach for a rival that the operation leaves open.
    fn hostile(&mut self, place: usize, party: usize, rival: usize) -> Aim {
        let operation = &self.operations[place];
        let has_names = operation.has(Role::Name) || operation.has(Role::Unique);
        let has_values = has_names || operation.has(Role::Ref);
        let share = |is_open: bool, share| if is_open { share } else { 0 };
        let has_a_pair = operation.schema.has_several_values();
        let borrows = self.draw.weighted(&[
            (
                1 + share(operation.has(Role::Tenant), 2) + share(operation.has(Role::Query), 3),
                Borrowing::None,
            ),
            (share(has_values, 7), Borrowing::All),
            (share(has_a_pair, 4), Borrowing::Some),
            (share(has_a_pair, 5), Borrowing::AllButTheFirst),
            (share(has_a_pair, 3), Borrowing::OnlyTheFirst),
            (share(has_names, 9) + share(has_names && has_a_pair, 9), Borrowing::ByName),
        ]);
        let has_a_query = operation.has(Role::Query);
        let poses =
            self.draw.chance(if borrows == Borrowing::None && !has_a_query { 85 } else { 25 });
        Aim { rival, borrows, poses, probes: true, coins: None, ..self.usual(place, party) }
    }

    /// A party's own writes.
    fn carry_on(&mut self, party: usize, focus: usize, count: usize) {
        for _ in 0..count {
            let writes = self.near(focus, |story, place| !story.reads(place), MAX_LOOKS);
            let Some(operation) = self.draw.any(&writes) else { return };
            let aim = self.usual(operation, party);
            self.call(operation, aim);
        }
    }

    /// Adds each read near an operation, and gives their labels. Whatever they need comes first,
    /// since a write of the party's own would part a look from its repetition.
    fn look(&mut self, party: usize, focus: usize, is_hostile: bool) -> Vec<String> {
        let mut drafts = Vec::new();
        for read in self.near(focus, Self::reads, MAX_LOOKS) {
            let operation = &self.operations[read];
            let takes_anything = !(operation.schema.roles(0) - Role::Text).is_empty();
            let aim = match is_hostile {
                true if !takes_anything => continue,
                true => self.hostile(read, party, usize::from(party == OWNER)),
                false => self.usual(read, party),
            };
            drafts.extend(self.draft(read, aim));
        }
        self.add_all(drafts)
    }

    /// The reads that have options, with all of them: one may expand what an id stands for.
    fn look_closely(&mut self, party: usize, focus: usize) {
        let has_options = |story: &Self, place: usize| {
            story.reads(place) && story.operations[place].schema.has_options()
        };
        for read in self.near(focus, has_options, 2) {
            for _ in 0..2 {
                self.call(read, Aim { optional: 100, ..Aim::own(party) });
            }
        }
    }

    /// Each listing's second page, for its owner and for the outsider.
    fn page_through(&mut self, focus: usize) {
        let is_numbered = |story: &Self, place: usize| {
            story.reads(place)
                && story.operations[place].schema.optional_keys().any(|key| names_a_page(key))
        };
        for listing in self.near(focus, is_numbered, 3) {
            for (party, is_modest) in
                [(OWNER, false), (OWNER, true), (OUTSIDER, false), (OUTSIDER, true)]
            {
                self.call(listing, Aim { is_modest, turns_a_page: true, ..Aim::own(party) });
            }
        }
        let cursors = &self.shape.terms.catalogue.cursors;
        let is_a_cursor =
            |kind: &Kind| kind.as_ref_kind().is_some_and(|kind| cursors.contains(kind));
        for listing in self.near(
            focus,
            |story, place| story.operations[place].takes.iter().any(is_a_cursor),
            3,
        ) {
            for (owner, outsider) in [(OWNER, OUTSIDER), (OUTSIDER, OWNER)] {
                let is_modest = self.draw.chance(50);
                self.call(listing, Aim { is_modest, ..Aim::own(owner) });
                // To borrow from oneself makes sure that the optional cursor is sent.
                for (party, borrows) in [
                    (outsider, Borrowing::All),
                    (outsider, Borrowing::Some),
                    (owner, Borrowing::All),
                ] {
                    self.call(listing, Aim { rival: owner, borrows, ..Aim::own(party) });
                }
            }
        }
    }

    fn add_all(&mut self, drafts: impl IntoIterator<Item = Draft>) -> Vec<String> {
        drafts.into_iter().map(|draft| self.add(draft, false)).collect()
    }

    fn look_again(&mut self, labels: &[String]) {
        self.steps.extend(labels.iter().cloned().map(Step::Again));
    }
}
