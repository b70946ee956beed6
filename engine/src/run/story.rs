//! Makes a shrunk failure easy to read: names that tell a story, and a hint that was put to a test.

use serde::Deserialize;
use serde_json::json;

use super::isolate::{self, Shown};
use super::shrink::Goal;
use super::{Session, Steps, Suite, names_in, rename};
use crate::subject::Lost;

/// The failure with the suite's cast in place of its simplest names, if it still fails so.
pub(super) fn retold<S: Suite>(
    session: &mut Session<S>,
    shown: Shown<S>,
    goal: &Goal<'_, S>,
) -> Result<Shown<S>, Lost> {
    let Some(steps) = recast::<S>(&shown.steps) else { return Ok(shown) };
    Ok(isolate::confirmed(session, Vec::new(), steps, goal)?.unwrap_or(shown))
}

/// That of the first guess whose predictions come true.
pub(super) fn hint<S: Suite>(
    session: &mut Session<S>,
    steps: &[S::Step],
    goal: &Goal<'_, S>,
) -> Result<Option<String>, Lost> {
    for guess in S::guesses(steps) {
        if goal.is_out_of_time() {
            break;
        }
        if goal.met_by(session, &guess.fails)?.is_some()
            && goal.met_by(session, &guess.passes)?.is_none()
        {
            // A run that was called off did not pass.
            return Ok((!session.is_out_of_time() && !goal.is_out_of_time()).then_some(guess.hint));
        }
    }
    Ok(None)
}

/// Each word such as `t1` is replaced within every name, so that related names stay related.
fn recast<S: Suite>(steps: &[S::Step]) -> Option<Steps<S>> {
    let mut json = json!(steps);
    let names = names_in(&json, S::NAME_FIELDS);
    let first_use = |word: &str| names.iter().position(|one| one.1.to_lowercase().contains(word));
    let mut roles = Vec::new();
    for (stem, cast) in S::CAST {
        let words = ('0'..='9').map(|digit| format!("{stem}{digit}"));
        let mut used: Vec<_> = words.filter_map(|word| Some((first_use(&word)?, word))).collect();
        used.sort();
        let free = cast.iter().filter(|role| first_use(role).is_none());
        roles.extend(used.into_iter().map(|(_, word)| word).zip(free));
    }
    rename(&mut json, S::NAME_FIELDS, |_, name| {
        roles.iter().fold(name.to_owned(), |name, (word, role)| {
            name.replace(word, role).replace(&word.to_uppercase(), &role.to_uppercase())
        })
    });
    Vec::deserialize(&json)
        .ok()
        .filter(|told: &Steps<S>| told != steps && S::validate(told).is_ok())
}
