//! Arguments that fit an operation's schema, and serve a call's aim.

use std::collections::BTreeMap;

use enumset::EnumSet;

use super::story::{Aim, Borrowing, Draft, Story, Thing};
use super::texts;
use crate::suites::service::argument::{Argument, Hole};
use crate::suites::service::schema::{Array, Id, Member, Node, Object, Role, Schema, Slot};
use crate::suites::service::terms::Kind;
use crate::suites::service::words::names_a_page;

const USUAL_SCOPE_KEYS: [&str; 4] = ["tenant", "tenant_id", "owner", "user_id"];
/// Past either of these, a value gets only what it must have.
const MAX_FREE_DEPTH: usize = 6;
const MAX_FREE_PARTS: usize = 60;
/// A schema may demand arrays of arrays of thousands.
const MAX_PARTS: usize = 20_000;
/// A call may take this many different values of one kind and owner.
const MAX_OF_A_KIND: usize = 3;

pub(super) struct Filler<'f, 's, 'a, 'b> {
    pub story: &'f mut Story<'s, 'a, 'b>,
    pub aim: Aim,
    operation: usize,
    schema: &'s Schema,
    /// For each party, the values that go together for this call.
    things: BTreeMap<usize, Thing>,
    /// The refs and names so far, with their owners.
    taken: Vec<(usize, Kind, Argument)>,
    parts: usize,
}

impl Story<'_, '_, '_> {
    /// Chooses a call's arguments, and adds the calls that they need.
    pub fn draft(&mut self, operation: usize, aim: Aim) -> Option<Draft> {
        let (party, schema) = (aim.party, &self.operations[operation].schema);
        let (things, taken) = Default::default();
        let mut filler = Filler { story: self, aim, operation, schema, things, taken, parts: 0 };
        let args = filler.value(0, 0).filter(|args| matches!(args, Argument::Object(_)))?;
        let mut thing =
            filler.things.remove(&party).filter(|_| !filler.taken.is_empty()).unwrap_or_default();
        // Of a source and a target, the target is what a later look should be at.
        filler.taken.sort_by_key(|(owner, ..)| *owner == party);
        thing.extend(filler.taken.into_iter().map(|(_, kind, value)| (kind, value)));
        thing.retain(|kind, _| {
            kind.as_ref_kind().is_none_or(|kind| !self.shape.terms.catalogue.cursors.contains(kind))
        });
        Some(Draft { party, operation, args, thing })
    }
}

impl Filler<'_, '_, '_, '_> {
    fn value(&mut self, id: Id, depth: usize) -> Option<Argument> {
        self.parts += 1;
        self.schema.depth(id).filter(|_| self.parts <= MAX_PARTS)?;
        match self.schema.node(id) {
            Node::Never(_) => None,
            Node::Choice(choices) | Node::Samples(choices) => {
                self.story.draw.any(choices).map(Argument::Plain)
            }
            Node::Number(range) if self.aim.is_modest => {
                range.samples.first().cloned().map(Argument::Plain)
            }
            Node::Number(range) => self.story.draw.any(&range.samples).map(Argument::Plain),
            Node::Slot(slot) => self.slot(slot),
            Node::Array(array) => self.array(array, depth),
            Node::Object(object) => self.object(object, depth),
            Node::Either(branches) => {
                let mut branches = self.in_order_of_use(branches, depth).into_iter();
                branches.find_map(|branch| self.value(branch, depth + 1))
            }
        }
    }

    pub fn is_a_read(&self) -> bool {
        self.story.reads(self.operation)
    }

    fn is_free(&self, depth: usize) -> bool {
        depth < MAX_FREE_DEPTH && self.parts < MAX_FREE_PARTS
    }

    /// The roles that the aim depends on.
    fn wanted(&self) -> EnumSet<Role> {
        let Aim { borrows, poses, probes, .. } = self.aim;
        let wishes = [
            (Role::Ref.into(), ![Borrowing::None, Borrowing::ByName].contains(&borrows)),
            (Role::Name | Role::Unique, borrows != Borrowing::None),
            (Role::Tenant.into(), poses),
            (Role::Query.into(), probes),
        ];
        wishes
            .into_iter()
            .filter(|(_, is_wanted)| *is_wanted)
            .flat_map(|(roles, _)| roles)
            .collect()
    }

    fn in_order_of_use(&mut self, branches: &[Id], depth: usize) -> Vec<Id> {
        let mut branches: Vec<_> =
            branches.iter().copied().filter(|one| self.schema.depth(*one).is_some()).collect();
        self.story.draw.shuffle(&mut branches);
        if !self.is_free(depth) {
            return branches
                .into_iter()
                .min_by_key(|branch| self.schema.depth(*branch))
                .into_iter()
                .collect();
        }
        if self.story.draw.chance(85) || self.story.is_a_survey {
            let is_null = |branch| matches!(self.schema.node(branch), Node::Choice(only) if only.len() == 1 && only[0].is_null());
            let wanted = self.wanted();
            branches.sort_by_key(|branch| {
                let is_a_filler =
                    is_null(*branch) || matches!(self.schema.node(*branch), Node::Samples(_));
                (self.schema.roles(*branch).is_disjoint(wanted), is_a_filler)
            });
        }
        branches
    }

    fn array(&mut self, array: &Array, depth: usize) -> Option<Argument> {
        let has_refs = !self.schema.roles(array.rest).is_disjoint(Role::Ref | Role::Name);
        let wish = match self.aim.borrows {
            _ if !self.is_free(depth) => 0,
            Borrowing::Some | Borrowing::AllButTheFirst if has_refs => {
                self.story.draw.pick(&[2, 2, 3])
            }
            _ if self.story.is_a_survey => 1,
            _ => self.story.draw.weighted(&[(12, 1), (6, 2), (1, 3), (1, 0)]),
        };
        let mut items = Vec::new();
        let length = wish.max(array.first.len().min(wish * 8)).clamp(array.fewest, array.most);
        for _ in 0..length * if array.is_a_set { 8 } else { 1 } {
            let node = array.first.get(items.len()).copied().unwrap_or(array.rest);
            let Some(item) = (items.len() < length).then(|| self.value(node, depth + 1)).flatten()
            else {
                break;
            };
            if !array.is_a_set || !items.contains(&item) {
                items.push(item);
            }
        }
        // An empty list in place of refs that cannot be had would pass for a success.
        let is_starved = items.is_empty() && length > 0 && self.schema.depth(array.rest).is_some();
        (items.len() >= array.fewest && !is_starved).then_some(Argument::Array(items))
    }

    fn object(&mut self, object: &Object, depth: usize) -> Option<Argument> {
        let mut members = BTreeMap::new();
        let (required, mut optional): (Vec<_>, Vec<_>) =
            object.members.iter().partition(|member| member.required);
        for member in required {
            members.insert(member.key.clone(), self.value(member.node, depth + 1)?);
        }
        if object.fewest > 0 || object.most < object.members.len() {
            self.story.draw.shuffle(&mut optional);
        }
        for member in optional {
            if self.aim.turns_a_page && names_a_page(&member.key) {
                members.insert(member.key.clone(), Argument::Plain(2.into()));
            } else if members.len() < object.fewest
                || members.len() < object.most && self.includes(member, depth)
            {
                members.extend(
                    self.value(member.node, depth + 1).map(|value| (member.key.clone(), value)),
                );
            }
        }
        let is_a_bag = object.members.is_empty() && depth > 0 && self.is_free(depth);
        let is_a_filter = self.story.reads(self.operation);
        let wish =
            usize::from(is_a_bag && self.story.draw.chance(if is_a_filter { 20 } else { 75 }));
        for number in members.len()..object.fewest.max(wish).min(object.most) {
            let key = if number == 0 { "note".to_owned() } else { format!("note{number}") };
            members.extend(self.value(object.more, MAX_FREE_DEPTH).map(|value| (key, value)));
        }
        if object.takes_scope_keys
            && self.aim.poses
            && self.story.draw.chance(self.scope_chance(object, depth))
        {
            self.add_scope_keys(object, &mut members);
        }
        (members.len() >= object.fewest).then_some(Argument::Object(members))
    }

    fn includes(&mut self, member: &Member, depth: usize) -> bool {
        let (roles, is_a_read) = (self.schema.roles(member.node), self.story.reads(self.operation));
        let chance = match self.aim.optional {
            _ if !self.is_free(depth) => 0,
            asked if self.story.is_a_survey && !self.aim.is_modest => asked.min(30),
            asked if self.story.is_a_survey => asked,
            _ if !roles.is_disjoint(self.wanted()) => 80,
            asked
                if !self.story.knowledge.operations[self.operation]
                    .trusted_keys
                    .contains(&member.key) =>
            {
                asked / 6
            }
            _ if self.aim.is_modest
                && matches!(self.schema.node(member.node), Node::Number(_) | Node::Either(_))
                && roles.is_empty() =>
            {
                80
            }
            _ if roles.contains(Role::Text) && !is_a_read => 85,
            asked if roles.contains(Role::Query) => asked.max(50),
            asked if roles.contains(Role::Ref) => asked / 2,
            asked => asked,
        };
        self.story.draw.chance(chance)
    }

    /// An unknown key beside the declared ones gets many calls refused, which would shield a bag inside.
    fn scope_chance(&self, object: &Object, depth: usize) -> u32 {
        let has_more_below =
            object.members.iter().any(|one| self.schema.roles(one.node).contains(Role::Tenant));
        if has_more_below && depth < MAX_FREE_DEPTH { 30 } else { 100 }
    }

    /// A subject may refuse one reserved key and overlook another, so they also come one at a time.
    fn add_scope_keys(&mut self, object: &Object, members: &mut BTreeMap<String, Argument>) {
        let learned: Vec<&str> =
            self.story.knowledge.scope_keys.iter().map(String::as_str).collect();
        let all = [learned.as_slice(), &USUAL_SCOPE_KEYS].concat();
        let keys = match self.story.draw.weighted(&[(3, 0), (3, 1), (3, 2)]) {
            0 if !learned.is_empty() => vec![self.story.draw.pick(&learned)],
            0 | 1 => vec![self.story.draw.pick(&all)],
            _ => all,
        };
        let Some(rival) = self.tenant(self.aim.rival) else { return };
        for key in
            keys.into_iter().filter(|key| object.members.iter().all(|member| member.key != *key))
        {
            if members.len() < object.most {
                members.insert(key.to_owned(), rival.clone());
            }
        }
    }

    pub fn tenant(&self, party: usize) -> Option<Argument> {
        self.story.parties[party].tenant.clone().map(|tenant| Hole::Tenant(tenant).into())
    }

    fn slot(&mut self, slot: &Slot) -> Option<Argument> {
        let Aim { party, rival, poses, .. } = self.aim;
        match slot.role {
            Role::Text => texts::marker(self, slot),
            Role::Query => texts::query(self, slot),
            Role::Tenant => {
                let named = self.tenant(party).filter(|_| !poses).or(self.tenant(rival))?;
                Some(texts::in_the_type_of(slot, named))
            }
            Role::Ref | Role::Name | Role::Unique => {
                let kind = Kind::of(slot)?;
                let owner = if self.borrows(slot) { rival } else { party };
                let value = self.value_of(owner, &kind, slot)?;
                self.taken.push((owner, kind, value.clone()));
                if slot.role == Role::Ref {
                    Some(value)
                } else {
                    texts::name(self, slot, value, owner)
                }
            }
        }
    }

    fn borrows(&mut self, slot: &Slot) -> bool {
        match self.aim.borrows {
            Borrowing::None => false,
            Borrowing::All => true,
            Borrowing::Some => self.story.draw.chance(50),
            Borrowing::AllButTheFirst => !self.taken.is_empty(),
            Borrowing::OnlyTheFirst => self.taken.is_empty(),
            // Of a source and a target, either may be the one that is checked.
            Borrowing::ByName if self.schema.has_several_values() => {
                slot.role != Role::Ref && self.story.draw.chance(55)
            }
            Borrowing::ByName => slot.role != Role::Ref,
        }
    }

    /// One that the party has, is given now, or coins. A second of one kind differs from the first.
    fn value_of(&mut self, owner: usize, kind: &Kind, slot: &Slot) -> Option<Argument> {
        let same = self.taken.iter().filter(|(party, own, _)| *party == owner && own == kind);
        let used: Vec<_> = same.map(|(.., value)| value.clone()).collect();
        let is_own_name = slot.role != Role::Ref && owner == self.aim.party;
        let coins_it = self.story.knowledge.operations[self.operation].coins.contains(&slot.kind);
        // The second name of a write is most often a target that must not exist yet.
        let is_a_target =
            !used.is_empty() && !self.story.reads(self.operation) && self.story.draw.chance(65);
        if is_own_name && (self.aim.coins.as_ref() == Some(kind) || is_a_target) {
            return Some(texts::coin(self, slot, kind, owner));
        }
        if used.is_empty()
            && let Some(value) = self.thing(owner).get(kind)
        {
            return Some(value.clone());
        }
        if self.unused(owner, kind, &used).is_none()
            && used.len() < MAX_OF_A_KIND
            && !(is_own_name && coins_it)
        {
            self.story.supply(owner, kind);
            self.things.remove(&owner);
        }
        let found = self.unused(owner, kind, &used).or(used.last().cloned());
        found.or_else(|| (slot.role != Role::Ref).then(|| texts::coin(self, slot, kind, owner)))
    }

    /// The party's thing that has the most of what the operation takes, and mostly its latest such.
    fn thing(&mut self, owner: usize) -> &Thing {
        if !self.things.contains_key(&owner) {
            let operation = &self.story.operations[self.operation];
            // A child is made with its parent, so it has to be there before either is chosen.
            let has = |story: &Story<'_, '_, '_>, kind| {
                story.parties[owner].things.iter().any(|thing| thing.contains_key(kind))
            };
            let is_all_its_own = matches!(
                (self.aim.borrows, owner == self.aim.party),
                (Borrowing::None, _) | (_, false)
            );
            for kind in operation
                .requires
                .iter()
                .filter(|kind| is_all_its_own && kind.as_ref_kind().is_some())
            {
                if !has(self.story, kind) {
                    self.story.supply(owner, kind);
                }
            }
            let things = &self.story.parties[owner].things;
            let overlap =
                |thing: &&Thing| thing.keys().filter(|kind| operation.takes.contains(kind)).count();
            let most = things.iter().map(|thing| overlap(&thing)).max().filter(|most| *most > 0);
            let best: Vec<_> = things.iter().filter(|thing| Some(overlap(thing)) == most).collect();
            let is_the_latest = self.story.is_a_survey || self.story.draw.chance(75);
            let chosen =
                if is_the_latest { best.last().copied() } else { self.story.draw.any(&best) };
            self.things.insert(owner, chosen.cloned().unwrap_or_default());
        }
        &self.things[&owner]
    }

    fn unused(&self, owner: usize, kind: &Kind, used: &[Argument]) -> Option<Argument> {
        let mut values =
            self.story.parties[owner].things.iter().rev().filter_map(|thing| thing.get(kind));
        values.find(|value| !used.contains(value)).cloned()
    }
}
