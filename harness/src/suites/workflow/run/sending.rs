//! From a step to a request, and to what the book and the watches must know of it.

use std::time::Instant;

use serde_json::json;
use tenter_engine::report::Entry;

use super::batch::{Batch, Purpose};
use super::player::{Errand, held_ahead, mark_of};
use super::watch::{State, Watch};
use crate::markers;
use crate::suites::workflow::judge::{Approval, Book, Deed, Fork, Tree};
use crate::suites::workflow::messages::{Caller, Order, Request};
use crate::suites::workflow::step::{Instruction, Step, Ticket};

/// What a request is to do, as far as the case goes.
enum Effect {
    /// It sets this tree going.
    Moves(usize),
    /// It should change nothing, or nothing that is waited for.
    None,
    Looks,
}

impl Batch<'_, '_> {
    /// Sends a step, unless its condition does not hold. Says whether it did.
    pub fn take(&mut self, who: usize, step: &Step, may_hold: bool) -> bool {
        let number = self.players[who].book;
        let ahead =
            held_ahead(self.ledger.book(number), step).map(|(_, place)| place).filter(|_| may_hold);
        self.note_targets(who, step);
        let Some(effect) = self.record(who, step) else { return false };
        let book = self.ledger.book(number);
        book.write(step.describe());
        let Some(request) = request(book, step) else { return true };
        let (player, mut ticket) = (&mut self.players[who], None);
        let held_before = player.holds.len();
        if let (Step::Approve { ticket: answer, hold, .. }, Request::Approve { ticket: text, .. }) =
            (step, &request)
        {
            self.world.issue(text, verdict(book, answer));
            player.holds.extend((*hold && may_hold).then(|| text.clone()));
            ticket = Some(text.clone());
        }
        if let (Effect::Moves(tree), Some(place)) = (&effect, ahead) {
            match book.trees[*tree].points[place].deed {
                Deed::Sleep(_) => {
                    player.nap = (player.steps.get(player.next) == Some(&Step::Kill))
                        .then_some((*tree, place))
                }
                _ => player.holds.push(mark_of(&book.trees[*tree], place)),
            }
        }
        player.holds[held_before..].iter().for_each(|key| self.world.hold(key));
        player.last_stir = Instant::now();
        let (moved, lingers) = match effect {
            Effect::Moves(tree) => (Some(tree), true),
            Effect::None => (None, true),
            Effect::Looks => (None, false),
        };
        player.prompted = moved.map(|_| Instant::now());
        moved.into_iter().for_each(|tree| player.watches[tree].hurry(book, &book.trees[tree]));
        let purpose = Purpose::Step {
            step: step.clone(),
            moved,
            approval: book.approvals.len().saturating_sub(1),
            entry: book.timeline.len() - 1,
        };
        let request = self.send(who, request, purpose);
        let errand = Errand {
            request,
            ticket,
            lingers,
            has_a_reply: false,
            is_verified: false,
            is_held: false,
        };
        self.players[who].errand = moved.is_none().then_some(errand);
        true
    }

    /// The owner's own approval of a gate, which no step asks for.
    pub fn approval_by_the_owner(tree: &Tree, run: usize, gate: &str) -> Step {
        let (caller, run, gate) = (tree.owner.clone(), tree.runs[run].id.clone(), gate.to_owned());
        let (tenant, approver) = (caller.tenant.clone(), caller.actor.clone());
        let ticket = Ticket::Valid { tenant, run: run.clone(), gate: gate.clone(), approver };
        Step::Approve { caller, run, gate, ticket, hold: false }
    }

    /// Brings a gate's approval once more, as it was brought before.
    pub fn approve_again(&mut self, who: usize, tree: usize, run: usize, gate: &str) {
        let book = self.ledger.book(self.players[who].book);
        let tree = &book.trees[tree];
        let step = match book.approvals.iter().find(|approval| approval.is_for(tree, run, gate)) {
            Some(Approval { bringer, run, ticket, .. }) => Step::Approve {
                caller: bringer.clone(),
                run: run.clone(),
                gate: gate.into(),
                ticket: ticket.clone(),
                hold: false,
            },
            None => Self::approval_by_the_owner(tree, run, gate),
        };
        let Step::Approve { caller, run, ticket, .. } = &step else { return };
        book.approvals.push(Approval {
            bringer: caller.clone(),
            run: run.clone(),
            gate: gate.to_owned(),
            ticket: ticket.clone(),
            is_void: false,
        });
        book.write(Entry { note: "again".into(), ..step.describe() });
        self.world.issue(&book.ticket(ticket), verdict(book, ticket));
        self.ask(who, Purpose::Aside(step));
    }

    /// Sends a request that is no step, and that the timeline shows only if it matters.
    pub fn ask(&mut self, who: usize, purpose: Purpose) {
        let (Purpose::Step { step, .. } | Purpose::Look { step, .. } | Purpose::Aside(step)) =
            &purpose;
        if let Some(request) = request(self.ledger.book(self.players[who].book), step) {
            self.send(who, request, purpose);
        }
    }

    pub fn release(&mut self, who: usize) {
        let player = &mut self.players[who];
        player.holds.drain(..).for_each(|key| self.world.release(&key));
        (player.nap, player.last_stir) = (None, Instant::now());
        let book = self.ledger.book(player.book);
        for (watch, tree) in player
            .watches
            .iter_mut()
            .zip(&book.trees)
            .filter(|(watch, _)| watch.state == State::Held)
        {
            watch.change_to(State::Moving);
            watch.hurry(book, tree);
        }
    }

    fn note_targets(&mut self, who: usize, step: &Step) {
        let (player, is_a_write) =
            (&mut self.players[who], !matches!(step, Step::Inspect { .. } | Step::List { .. }));
        let Some(caller) = step.caller().filter(|_| is_a_write) else { return };
        let trees = self.ledger.book(player.book).trees.iter().zip(&player.watches).enumerate();
        let live = trees
            .filter(|(_, (tree, watch))| watch.is_live() && tree.owner.tenant != caller.tenant);
        player.targets.extend(live.map(|(place, _)| place));
    }

    fn record(&mut self, who: usize, step: &Step) -> Option<Effect> {
        match step {
            Step::Start { caller, run, steps } => {
                self.record_a_start(who, Tree::of(caller, run, steps))
            }
            Step::Approve { caller, run, gate, ticket, .. } => {
                let approval = Approval {
                    bringer: caller.clone(),
                    run: run.clone(),
                    gate: gate.to_owned(),
                    ticket: ticket.clone(),
                    is_void: false,
                };
                Some(self.record_an_approval(who, approval))
            }
            Step::Cancel { caller, run } => Some(self.record_a_cancel(who, caller, run)),
            Step::Fork { caller, run, to } => self.record_a_fork(who, caller, run, to),
            Step::Inspect { .. } | Step::List { .. } => Some(Effect::Looks),
            Step::Release => {
                self.release(who);
                Some(Effect::None)
            }
            Step::Kill | Step::Beside => None,
        }
    }

    /// A second start is sent only while the first run waits, and no two runs share a child.
    fn record_a_start(&mut self, who: usize, tree: Tree) -> Option<Effect> {
        let player = &mut self.players[who];
        let book = self.ledger.book(player.book);
        let taken = |run: usize| book.find(&tree.owner.tenant, &tree.runs[run].id);
        let is_a_second = taken(0).is_some();
        if taken(0).is_some_and(|(first, _)| player.watches[first].state != State::Waiting)
            || (1..tree.runs.len()).any(|run| taken(run).is_some())
        {
            return None;
        }
        let place = self.ledger.plant(player.book, tree);
        player.watches.push(Watch::new(if is_a_second { State::Loose } else { State::Moving }));
        Some(if is_a_second { Effect::None } else { Effect::Moves(place) })
    }

    fn record_an_approval(&mut self, who: usize, approval: Approval) -> Effect {
        let player = &mut self.players[who];
        let book = self.ledger.book(player.book);
        let before: Vec<_> = book.trees.iter().map(|tree| book.frontier(tree)).collect();
        book.approvals.push(approval);
        let is_opened = |place: &usize| {
            player.watches[*place].state == State::Waiting
                && book.frontier(&book.trees[*place]) != before[*place]
        };
        let Some(tree) = (0..book.trees.len()).find(is_opened) else { return Effect::None };
        player.watches[tree].note_an_approval();
        Effect::Moves(tree)
    }

    fn record_a_cancel(&mut self, who: usize, caller: &Caller, id: &str) -> Effect {
        let player = &mut self.players[who];
        let book = self.ledger.book(player.book);
        let runs = book.trees.iter_mut().flat_map(|tree| &mut tree.runs);
        runs.filter(|run| run.id == id).for_each(|run| run.may_be_cancelled = true);
        let Some((place, run)) = book.find(&caller.tenant, id) else { return Effect::None };
        let (tree, watch) = (&book.trees[place], &mut player.watches[place]);
        let waits_itself = book.frontier(tree).is_some_and(|gate| tree.points[gate].run == run);
        if watch.state == State::Waiting && waits_itself {
            watch.change_to(State::Cancelling(run));
            return Effect::Moves(place);
        }
        watch.change_to(State::Loose);
        Effect::None
    }

    /// The run must wait at a gate of its own, with no child ahead, and the new id must be unused.
    fn record_a_fork(&mut self, who: usize, caller: &Caller, id: &str, to: &str) -> Option<Effect> {
        let player = &mut self.players[who];
        let book = self.ledger.book(player.book);
        let own = book.find(&caller.tenant, id).map(|(place, _)| place);
        let source = own.or(book.trees.iter().position(|tree| tree.runs[0].id == id))?;
        let tree = &book.trees[source];
        let at = book
            .frontier(tree)
            .filter(|_| player.watches[source].state == State::Waiting && tree.runs[0].id == id)?;
        let has_an_empty_child =
            (1..tree.runs.len()).any(|run| tree.points.iter().all(|point| point.run != run));
        if has_an_empty_child
            || tree.points[at..].iter().any(|point| point.run > 0)
            || book.trees.iter().any(|one| one.run_named(to).is_some())
        {
            return None;
        }
        book.trees.push(tree.copy(caller, to, Fork { at }));
        player.watches.push(Watch::new(if own.is_some() { State::Moving } else { State::Loose }));
        Some(own.map_or(Effect::None, |_| Effect::Moves(book.trees.len() - 1)))
    }
}

/// With the names that the subject sees. An approval is the book's last, and a start its last tree.
fn request(book: &Book, step: &Step) -> Option<Request> {
    let caller = Caller { tenant: book.tenant(&step.caller()?.tenant), ..step.caller()?.clone() };
    Some(match step {
        Step::Start { run, steps, .. } => {
            let steps = orders(book, steps, &mut book.trees.last()?.first_mark.clone());
            Request::Start { caller, run: book.run(run), steps }
        }
        Step::Approve { run, gate, ticket, .. } => {
            let (ticket, note) =
                (book.ticket(ticket), book.note(book.approvals.len().checked_sub(1)?));
            Request::Approve { caller, run: book.run(run), gate: gate.clone(), ticket, note }
        }
        Step::Cancel { run, .. } => Request::Cancel { caller, run: book.run(run) },
        Step::Fork { run, to, .. } => {
            Request::Fork { caller, run: book.run(run), to: book.run(to) }
        }
        Step::Inspect { run, .. } => Request::Inspect { caller, run: book.run(run) },
        Step::List { .. } => Request::List { caller },
        Step::Release | Step::Kill | Step::Beside => return None,
    })
}

fn orders(book: &Book, program: &[Instruction], next_mark: &mut u64) -> Vec<Order> {
    let order = |instruction: &Instruction| {
        let mark = markers::numbered(*next_mark);
        *next_mark += u64::from(!matches!(instruction, Instruction::Child { .. }));
        match instruction {
            Instruction::Act { act, .. } => Order::Act { act: act.clone(), mark },
            Instruction::Gate { gate, .. } => Order::Gate { gate: gate.clone(), mark },
            Instruction::Sleep { sleep, .. } => Order::Sleep { sleep: *sleep },
            Instruction::Child { child, tools, steps } => Order::Child {
                child: book.run(child),
                tools: tools.clone(),
                steps: orders(book, steps, next_mark),
            },
        }
    };
    program.iter().map(order).collect()
}

fn verdict(book: &Book, ticket: &Ticket) -> Option<serde_json::Value> {
    match ticket {
        Ticket::Valid { tenant, run, gate, approver } => Some(json!({
            "valid": true, "approver": approver, "tenant": book.tenant(tenant), "run": book.run(run), "gate": gate,
        })),
        Ticket::Invalid => Some(json!({ "valid": false })),
        Ticket::Error => None,
    }
}
