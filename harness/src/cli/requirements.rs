//! `tenter requirements`.

use serde_json::json;

use super::args::Format;
use crate::capability::Capabilities;
use crate::requirement::{Profile, Requirement};

pub(super) fn render(format: Format) -> String {
    let rows = Requirement::ALL.iter().map(|requirement| (*requirement, requirement.definition()));
    match format {
        Format::Text => rows
            .map(|(requirement, row)| {
                format!("{:<30} {} ({})\n", requirement.id(), row.rule, row.source)
            })
            .collect(),
        Format::Json => {
            let objects = rows.map(|(requirement, row)| {
                let profiles = Profile::ALL.into_iter().filter(|profile| profile.requires(requirement, Capabilities::ALL));
                let profiles: Vec<_> = profiles.map(|profile| profile.name(row.suite)).collect();
                json!({ "id": requirement.id(), "suite": row.suite, "rule": row.rule, "source": row.source, "profiles": profiles, "needs": row.needs })
            });
            format!("{:#}\n", objects.collect::<serde_json::Value>())
        }
    }
}
