//! Following a tenant's cursors to the end.

use tenter_engine::text::show;

use super::Runner;
use super::expect::Judged;
use crate::suites::store::{Finding, Reply, Request, Requirement, Stop};

/// The protocol's limit on empty pages in a row.
const MAX_EMPTY_PAGES: u32 = 2000;

/// A paging that has not reached its end.
#[derive(Default)]
pub(super) struct Paging {
    cursor: Option<String>,
    seen: Vec<String>,
    /// It is abandoned at any write, since nothing is promised then.
    version: u64,
    limit: usize,
}

impl Runner<'_, '_, '_> {
    pub(super) fn page(
        &mut self,
        tenant: &str,
        limit: usize,
        pages: Option<u64>,
    ) -> Result<bool, Stop> {
        let version = self.model.now();
        let unfinished = self
            .pagings
            .remove(tenant)
            .filter(|paging| paging.version == version && paging.limit == limit);
        let mut paging = unfinished.unwrap_or(Paging { version, limit, ..Paging::default() });
        let (step, own, mut empty_pages) = (self.trial.step, self.model.executions(tenant), 0);
        for _ in 0..pages.unwrap_or(u64::MAX) {
            let request = Request::ListPage {
                tenant: tenant.to_owned(),
                cursor: paging.cursor.take(),
                limit,
            };
            let (request, answer) = self.ask(request, tenant, empty_pages > 0)?;
            let Ok(Reply::Executions { executions, next_cursor }) = answer else {
                return self.end_paging(&request, answer);
            };
            empty_pages = if executions.is_empty() { empty_pages + 1 } else { 0 };
            if executions.len() > limit {
                return Err(Finding::new(
                    Requirement::ListComplete,
                    step,
                    format!("at most {limit}"),
                    show(&executions),
                )
                .into());
            }
            if empty_pages > MAX_EMPTY_PAGES {
                return Err(Finding::new(
                    Requirement::ListComplete,
                    step,
                    "a last page",
                    "empty pages without end",
                )
                .into());
            }
            let has_stray = executions.iter().any(|id| own.binary_search(id).is_err());
            paging.seen.extend(executions);
            if next_cursor.is_none() || has_stray || paging.seen.len() > own.len() {
                return self.end_paging(
                    &request,
                    Ok(Reply::Executions { executions: paging.seen, next_cursor: None }),
                );
            }
            paging.cursor = next_cursor;
        }
        self.pagings.insert(tenant.to_owned(), paging);
        Ok(true)
    }

    /// Judges all the pages together, as one listing.
    fn end_paging(
        &mut self,
        request: &Request,
        answer: Result<Reply, tenter_engine::Error>,
    ) -> Result<bool, Stop> {
        let expectation = self.model.expect(request);
        match expectation.judge(&self.model, self.trial.step, request, answer)? {
            Judged::Right => self.trial.witness(expectation.witnesses),
            Judged::Refused(error) => self.trial.refused(self.trial.step, &error),
        }
        Ok(true)
    }
}
