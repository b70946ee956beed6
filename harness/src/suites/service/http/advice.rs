//! The lines for the settings that may mend an operation. A word in capitals is the user's to fill in.

use serde_json::json;
use tenter_engine::report::Reach;

use super::inference::{Api, Route};

const MAX_GUESSES: usize = 3;

pub(super) fn lines(
    api: &Api,
    route: &Route,
    reach: &Reach,
    is_given: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let line = |name: &str, table: &str, key: &str, value: &str| {
        format!("operations.{}.{table}.{} = {}", json!(name), json!(key), json!(value))
    };
    let mut lines = Vec::new();
    for key in route.roles.keys() {
        for kind in
            route.kinds_under(key).filter(|kind| !is_given(kind) && !kind.ends_with("cursor"))
        {
            lines.push(match api.routes.iter().find(|one| one.creates && one.subject == kind) {
                Some(_) if reach.works => continue,
                Some(maker) => line(&maker.endpoint.name, "yields", kind, "$.PATH"),
                None => line(&reach.name, "roles", key, "ref:KIND"),
            });
        }
    }
    if let Some(refusal) = reach.refusal.as_ref().filter(|_| !reach.works) {
        let keys =
            route.endpoint.parameters.iter().map(|one| &one.key).chain(route.endpoint.fields());
        let blamed =
            keys.filter(|key| refusal.contains(*key) && route.kinds_under(key).next().is_none());
        lines.extend(blamed.take(MAX_GUESSES).map(|key| line(&reach.name, "values", key, "VALUE")));
    }
    lines.dedup();
    lines
}
