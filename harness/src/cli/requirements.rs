//! `tenter requirements`.

use serde_json::{Value, json};
use tenter_engine::Listing;

use super::args::Format;
use crate::Suite;

pub(super) fn render(format: Format) -> String {
    let rows = Suite::ALL
        .iter()
        .flat_map(|&suite| suite.erased().requirements().into_iter().map(move |row| (suite, row)));
    match format {
        Format::Text => rows.map(|(_, row)| line(&row)).collect(),
        Format::Json => format!("{:#}\n", rows.map(object).collect::<Value>()),
    }
}

fn line(row: &Listing) -> String {
    format!("{:<30} {} ({})\n", row.id, row.rule, row.source)
}

fn object((suite, row): (Suite, Listing)) -> Value {
    json!({
        "id": row.id,
        "suite": suite,
        "rule": row.rule,
        "source": row.source,
        "profiles": row.profiles,
        "needs": row.needs,
    })
}
