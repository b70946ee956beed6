//! Measures how often, how soon and how briefly the generators show each fault.

use std::fmt;
use std::time::Duration;

use crate::faults::Label;
use crate::{Certify, InputError};

/// A fault must be found on this share of the seeds, and this share of finds must be minimal.
const TARGET_PERCENT: u64 = 95;

pub(super) struct Line {
    label: Label,
    seeds: u64,
    /// For each find: the steps until it, and its shrunk length.
    finds: Vec<(u64, u64)>,
}

/// Runs the default budget of generated cases for each seed, and stops at the first find.
pub(super) fn measure(label: Label, subject: &Certify, seeds: u64) -> Result<Line, InputError> {
    let mut finds = Vec::new();
    for seed in 1..=seeds {
        let certify = subject.clone().seed(seed).jobs(1).timeout(Duration::from_secs(5));
        let only = vec![label.requirement.into()];
        let report =
            certify.generated_only().fail_fast().with(|options| options.only = only).run()?;
        finds.extend(report.inner.failures.first().map(|failure| (report.steps(), failure.steps)));
    }
    Ok(Line { label, seeds, finds })
}

impl Line {
    fn is_found_enough(&self) -> bool {
        self.finds.len() as u64 * 100 >= self.seeds * TARGET_PERCENT
    }

    fn minimal_finds(&self) -> usize {
        self.finds.iter().filter(|(_, length)| *length <= self.label.minimum).count()
    }

    fn median(&self, of: fn(&(u64, u64)) -> u64) -> String {
        let mut values: Vec<u64> = self.finds.iter().map(of).collect();
        values.sort_unstable();
        values.get(values.len() / 2).map_or("-".into(), u64::to_string)
    }
}

pub(super) struct Matrix(pub Vec<Line>);

impl Matrix {
    pub fn meets_the_detection_target(&self) -> bool {
        self.0.iter().all(Line::is_found_enough)
    }
}

/// Markdown, which also reads well in a terminal.
impl fmt::Display for Matrix {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            out,
            "| {:<42} | {:<29} | Found | Median steps | Shrunk | Minimum | At minimum |",
            "Fault", "Requirement"
        )?;
        writeln!(
            out,
            "|{:-<44}|{:-<31}|------:|-------------:|-------:|--------:|-----------:|",
            "", ""
        )?;
        for line in &self.0 {
            let (found, until, shrunk) = (
                format!("{}/{}", line.finds.len(), line.seeds),
                line.median(|find| find.0),
                line.median(|find| find.1),
            );
            writeln!(
                out,
                "| {:<42} | {:<29} | {found:>5} | {until:>12} | {shrunk:>6} | {:>7} | {:>10} |",
                line.label.name,
                line.label.requirement,
                line.label.minimum,
                line.minimal_finds()
            )?;
        }
        let sum = |of: fn(&Line) -> usize| self.0.iter().map(of).sum::<usize>();
        let (finds, minimal) = (sum(|line| line.finds.len()), sum(Line::minimal_finds));
        writeln!(
            out,
            "\n{} of {} faults were found on at least {TARGET_PERCENT}% of the seeds.",
            sum(|line| line.is_found_enough().into()),
            self.0.len()
        )?;
        writeln!(
            out,
            "{minimal} of {finds} finds ({:.1}%) shrank to the known minimum.",
            minimal as f64 * 100.0 / finds.max(1) as f64
        )
    }
}
