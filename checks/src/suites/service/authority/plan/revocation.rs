//! A key is deleted, or an account is demoted and then removed. Nothing of it may go on working.

use super::attempts::pairs;
use super::keys::minted_at;
use super::{Actor, Grant, Planner};
use crate::suites::service::authority::claim::{Attempt, Claim, Means};
use crate::suites::service::authority::routes::{self, Purpose};
use crate::suites::service::authority::team::{ADMIN, Minter, OUTSIDER, Probe, Team};
use crate::suites::service::model::words::{OWNERS, owner_in};
use crate::suites::service::model::{Argument, Effect, Part, Shape, Step};
use crate::suites::service::plan::builder::Draft;

const MAX_PROBES: usize = 10;
/// Of the reads that a deleted key tries.
const MAX_KEY_PROBES: usize = 4;

type Round = Vec<(Probe, Attempt)>;

pub(super) fn cases(team: &Team) -> Vec<Vec<Step>> {
    let of_keys =
        team.minters.iter().map(|one| Planner::case(team, |plan| plan.delete_a_key(one)).0);
    let leavers =
        team.accounts.iter().filter(|one| team.account(**one).is_some_and(|one| one.revocable));
    of_keys
        .chain(leavers.map(|one| Planner::case(team, |plan| plan.demote_and_remove(*one)).0))
        .collect()
}

impl Planner<'_> {
    fn delete_a_key(&mut self, minter: &Minter) -> Option<()> {
        let mut probes = self.record_probes();
        probes.retain(|probe| self.endpoint(probe.operation).reads());
        probes.truncate(MAX_KEY_PROBES);
        let (admin, grant) = (Actor::of(ADMIN), self.grants(minter.operation).swap_remove(0));
        let key = self.key(&admin, minter, &grant)?;
        let deletion = self.deletion(minter)?;
        if probes.is_empty() {
            return self.read_the_profile_around(deletion, &key);
        }
        let before = self.round(&key, ADMIN, &probes);
        let revocation = self.send(&admin, deletion);
        self.try_after_revocation(&revocation, &[(key, before)], &probes);
        Some(())
    }

    /// Where there are no records to read. A caller without a credential has no profile.
    fn read_the_profile_around(&mut self, deletion: Draft, key: &Actor) -> Option<()> {
        let (admin, read) = (Actor::of(ADMIN), self.plain_reads().into_iter().next()?);
        let anonymous = self.builder.add(read.anonymous(), Part::Setup);
        let outside = vec![self.builder.case.calls[anonymous].label.clone()];
        let attempt = |plan: &mut Self| Attempt {
            call: plan.send(key, read.clone()),
            control: Some(plan.send(&admin, read.clone())),
            outside: outside.clone(),
            ..Attempt::default()
        };
        let (before, revocation) = (attempt(self), self.send(&admin, deletion));
        let early = vec![self.send(key, read.clone())];
        self.claim(Claim::Grace { revocation: revocation.clone(), early });
        let after = attempt(self);
        self.claim(Claim::Revoked { before, revocation, after });
        Some(())
    }

    /// Of the key that the last call minted.
    fn deletion(&mut self, minter: &Minter) -> Option<Draft> {
        let (record, minting) =
            (self.last_made(ADMIN, ADMIN, minter.operation), self.builder.case.calls.len() - 1);
        let is_its_delete = |one: &usize| self.endpoint(*one).effect == Effect::Delete;
        let learned = self
            .working()
            .filter(is_its_delete)
            .find(|one| self.kind_of(*one) == Some(minter.operation));
        if let Some(operation) = learned {
            return self.draft(ADMIN, operation, self.recipe(operation)?, (ADMIN, &record.scope));
        }
        let address = self.endpoint(minter.operation).route.as_ref()?.address() + "/{}";
        let operation = self.builder.catalogue.at(&address).iter().copied().find(is_its_delete)?;
        let field = self.endpoint(operation).required().max_by_key(|field| field.segment())?;
        let id = self.builder.from(minting, String::new(), Some(minter.id.clone()?));
        self.about_with(ADMIN, operation, ADMIN, Some((&field.path, id)))
    }

    fn demote_and_remove(&mut self, account: usize) {
        let session = Actor::of(account);
        let open = self.team.open.get(&account).map_or(&[][..], Vec::as_slice);
        let probes = self.spread(open, MAX_PROBES);
        let keys = Vec::from_iter(self.own_key(&session, false));
        let service_account = self.own_key(&session, true);
        let removal = self.removal(account);
        // A search often has a check of its own, so no read is left out.
        let mut lasting = open.to_vec();
        lasting.retain(|one| {
            one.kind.is_some() && (probes.contains(one) || self.endpoint(one.operation).reads())
        });
        let holders =
            [session.clone()].into_iter().chain(keys.iter().cloned()).chain(service_account);
        let holders = Vec::from_iter(
            holders
                .map(|one| (self.round(&one, ADMIN, &lasting), one))
                .map(|(round, one)| (one, round)),
        );
        self.demote(&session, &keys, &probes);
        if let Some(removal) = removal {
            let revocation = self.send(&Actor::of(ADMIN), removal);
            self.try_after_revocation(&revocation, &holders, &lasting);
        }
    }

    /// The widest that an account which is no administrator can expect to be given.
    fn own_key(&mut self, session: &Actor, is_of_a_robot: bool) -> Option<Actor> {
        let own =
            self.team.minters.iter().filter(|one| {
                routes::is_about_robots(self.endpoint(one.operation)) == is_of_a_robot
            });
        let minter = own.min_by_key(|one| self.kind_of(one.operation).is_some())?;
        let grants = self.grants(minter.operation);
        let is_modest = |one: &&Grant| matches!(one, Grant::One(scope) if routes::rank(scope) < 3);
        self.key(session, minter, grants.iter().find(is_modest).or(grants.first())?)
    }

    fn demote(&mut self, session: &Actor, keys: &[Actor], probes: &[Probe]) -> Option<()> {
        let (mut change, field) =
            self.role_changes(session.party).into_iter().next().filter(|_| !keys.is_empty())?;
        let lowest = match &field.form {
            Shape::Choice(all) => {
                all.iter().filter(|one| !one.is_null()).min_by_key(|one| routes::rank(one))?.clone()
            }
            _ => "viewer".into(),
        };
        change.args.set(&field.path, Argument::Plain(lowest));
        let demotion = self.send(&Actor::of(ADMIN), change);
        self.wait_out(&demotion, keys, probes);
        let denied = self.round(session, ADMIN, probes);
        for key in keys {
            let (after, steps) =
                (self.round(key, ADMIN, probes), [minted_at(key), vec![demotion.clone()]].concat());
            self.claim_bounds(Means::OldKey, (&denied, &after), &steps);
        }
        Some(())
    }

    /// The call that takes an account out of the widest thing that it is a member of.
    fn removal(&mut self, account: usize) -> Option<Draft> {
        let stated = self
            .team
            .terms
            .policy
            .remove
            .as_ref()
            .and_then(|one| self.builder.catalogue.place_of(one));
        let mut all = stated.map_or(self.with_purpose(Purpose::Removal), |stated| vec![stated]);
        all.sort_by_cached_key(|operation| {
            let endpoint = self.endpoint(*operation);
            let owners = endpoint.required().filter_map(|field| owner_in(&endpoint.noun_at(field)));
            owners.filter_map(|owner| OWNERS[..10].iter().position(|one| *one == owner)).max()
        });
        all.into_iter().find_map(|operation| self.about(ADMIN, operation, account))
    }

    /// Every probe is tried early, since the grace is waited for only if one of them still works.
    fn wait_out(&mut self, revocation: &str, actors: &[Actor], probes: &[Probe]) {
        let rounds = actors.iter().flat_map(|actor| self.round(actor, ADMIN, probes));
        let early = rounds.map(|(_, attempt)| attempt.call).collect();
        self.claim(Claim::Grace { revocation: revocation.to_owned(), early });
    }

    /// Each holder comes with what it got before.
    fn try_after_revocation(
        &mut self,
        revocation: &str,
        holders: &[(Actor, Round)],
        probes: &[Probe],
    ) {
        let actors = Vec::from_iter(holders.iter().map(|(actor, _)| actor.clone()));
        self.wait_out(revocation, &actors, probes);
        for (actor, before) in holders {
            let after = self.round_and(actor, ADMIN, probes, |plan, aim, attempt| {
                let is_a_read = plan.endpoint(aim.operation).reads();
                let outsider =
                    is_a_read.then(|| plan.call(&Actor::of(OUTSIDER), aim.operation, aim.record));
                attempt.outside.extend(outsider.flatten());
            });
            for (_, before, after) in pairs(before, &after) {
                self.claim(Claim::Revoked { before, revocation: revocation.to_owned(), after });
            }
        }
    }
}
