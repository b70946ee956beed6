//! `tenter faults`, and serving a catalogued fault as an adapter.

use std::sync::Mutex;

use indicatif::ProgressBar;

use super::args::FaultArgs;
use super::built_in::{own_command, served};
use super::print;
use crate::engine::Target;
use crate::faults::{Fault, Matrix, catalogue, measure};
use crate::report::Exit;
use crate::subject::{Protocol, Source, serve};
use crate::{Certify, InputError, Suite, lock};

/// Exits with 1 if a fault is found on too few seeds.
pub(super) fn run(arguments: &FaultArgs) -> Result<Exit, InputError> {
    let filter = arguments.filter.as_deref().unwrap_or_default();
    let faults: Vec<_> = catalogue()
        .into_iter()
        .filter(|fault| fault.name.contains(filter) || fault.requirement.id().contains(filter))
        .collect();
    if faults.is_empty() {
        return Err(InputError(format!("no fault or requirement matches {filter:?}")));
    }
    let (bar, queue, lines) = (
        ProgressBar::new(faults.len() as u64),
        Mutex::new(faults.iter().enumerate()),
        Mutex::new(Vec::new()),
    );
    let work = || {
        while let Some((index, fault)) = { lock(&queue).next() } {
            let line = subject(fault).and_then(|subject| measure(fault, &subject, arguments.seeds));
            lock(&lines).push((index, line));
            bar.inc(1);
        }
    };
    std::thread::scope(|scope| {
        (0..std::thread::available_parallelism().map_or(1, usize::from))
            .for_each(|_| drop(scope.spawn(work)))
    });
    bar.finish_and_clear();
    let mut lines = std::mem::take(&mut *lock(&lines));
    lines.sort_by_key(|(index, _)| *index);
    let matrix = Matrix(lines.into_iter().map(|(_, line)| line).collect::<Result<_, _>>()?);
    print(&matrix.to_string())?;
    Ok(if matrix.meets_the_detection_target() { Exit::Passed } else { Exit::Violated })
}

fn subject(fault: &Fault) -> Result<Certify, InputError> {
    if fault.needs_a_process() {
        own_command(["serve", "store", "--fault", fault.name])
    } else {
        Ok(Certify::of(fault.target.clone()))
    }
}

pub(super) fn serve_fault(suite: Suite, name: &str) -> Result<Exit, InputError> {
    fn serve_source<P: Protocol>(source: &Source<P>) -> std::io::Result<()> {
        let Source::InProcess(make) = source else {
            return Err(std::io::Error::other("the fault is not in this process"));
        };
        serve(make().map_err(|lost| std::io::Error::other(lost.to_string()))?.as_mut())
    }
    let fault = catalogue()
        .into_iter()
        .find(|fault| fault.name == name && fault.requirement.definition().suite == suite);
    served(
        match fault
            .ok_or_else(|| {
                InputError(format!(
                    "the {suite} suite has no fault {name:?}; `tenter faults` lists them"
                ))
            })?
            .target
        {
            Target::Store(source) => serve_source(&source),
            Target::Authorizer(source) => serve_source(&source),
            Target::Runtime(source) => serve_source(&source),
        },
    )
}
