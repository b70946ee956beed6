//! The calls of a failing case, for a shell to make again with ids of its own.

use super::play::Play;
use super::script::Script;
use crate::suites::service::argument::Hole;
use crate::suites::service::messages::Invocation;
use crate::suites::service::remote::{Transcript, variable};

pub(super) fn of<'a>(script: &Script<'_>, play: &'a Play, last: usize) -> Transcript<'a> {
    let mut transcript = Transcript::default();
    let places: Vec<_> = play.sent().map(|(place, _)| place).filter(|one| *one <= last).collect();
    for (place, exchange) in play.sent().take(places.len()) {
        let variables = &mut transcript.variables;
        let mut fill = |hole: &Hole| {
            let Hole::From(source) = hole else { return play.cast.fill(script, hole) };
            let taken = exchange.taken.iter().find(|taken| taken.source == *source)?;
            let given = (places.binary_search(&taken.from).ok()?, taken.given.value.clone());
            let known = variables.iter().position(|known| *known == given);
            variables.extend(known.is_none().then_some(given));
            Some(variable(known.unwrap_or(variables.len() - 1)).into())
        };
        let args = script.line(place).and_then(|line| line.call.args.filled(&mut fill));
        let args = args.unwrap_or_else(|| exchange.invocation.args.clone());
        let invocation = Invocation { args, ..exchange.invocation.clone() };
        transcript.calls.push((invocation, exchange.answer.as_ref().ok()));
    }
    transcript
}
