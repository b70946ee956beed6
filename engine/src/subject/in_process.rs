//! A subject that is called directly.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use super::{Answer, Handler, Hello, Link, Lost, Make, Open, Protocol};
use crate::text::{excerpt, name_of};

/// Lets another thread see that a call has not returned. A thread cannot be killed, so that is
/// the only way to report a hang in this process.
#[derive(Debug, Default)]
#[repr(align(128))]
pub struct Heartbeat(AtomicU64);

impl Heartbeat {
    /// A number for the call in progress, if there is one.
    pub fn current_call(&self) -> Option<u64> {
        Some(self.0.load(Ordering::Relaxed)).filter(|beats| beats % 2 == 1)
    }

    fn guard<T>(&self, call: impl FnOnce() -> T) -> Result<T, Lost> {
        self.0.fetch_add(1, Ordering::Relaxed);
        let result = catch_unwind(AssertUnwindSafe(call));
        self.0.fetch_add(1, Ordering::Relaxed);
        result.map_err(|panic| {
            let message = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref::<&str>().copied());
            Lost::Died(format!("it panicked: {}", excerpt(message.unwrap_or_default())))
        })
    }
}

pub(super) struct InProcess<P: Protocol> {
    handler: Box<dyn Handler<P>>,
    hello: Hello,
    terms: P::Terms,
    answers: VecDeque<Result<Answer<P>, Lost>>,
    heartbeat: Arc<Heartbeat>,
}

impl<P: Protocol> InProcess<P> {
    pub fn start(make: &Make<P>, heartbeat: Arc<Heartbeat>) -> Result<Self, Lost> {
        let handler = heartbeat
            .guard(make)
            .map_err(|lost| Lost::Broken(format!("the subject did not start: {lost}")))??;
        let mut hello = handler.hello();
        let beyond_reach: Vec<_> = P::NEED_A_PROCESS.iter().map(name_of).collect();
        hello.capabilities.retain(|name| !beyond_reach.contains(name));
        Ok(Self { terms: handler.terms(), handler, hello, answers: VecDeque::new(), heartbeat })
    }
}

impl<P: Protocol> Link<P> for InProcess<P> {
    fn hello(&self) -> &Hello {
        &self.hello
    }

    fn terms(&self) -> &P::Terms {
        &self.terms
    }

    fn open(&mut self, open: &Open) -> Result<(), Lost> {
        let opened = self.heartbeat.guard(|| self.handler.open(open));
        let opened = opened
            .map_err(|lost| lost.to_string())
            .and_then(|answer| answer.map_err(|error| excerpt(&error.to_string())));
        opened.map_err(|cause| Lost::Broken(format!("the subject failed on `open`: {cause}")))
    }

    fn send(&mut self, request: &P::Request) {
        if !matches!(self.answers.back(), Some(Err(_))) {
            self.answers.push_back(self.heartbeat.guard(|| self.handler.handle(request)));
        }
    }

    fn receive(
        &mut self,
        _request: &P::Request,
        _timeout: Option<Duration>,
    ) -> Result<Answer<P>, Lost> {
        self.answers.pop_front().unwrap_or_else(|| Err(Lost::Died("it panicked earlier".into())))
    }

    fn receive_any(
        &mut self,
        _requests: &[&P::Request],
        _wait: Duration,
    ) -> Result<Option<(usize, Answer<P>)>, Lost> {
        Ok(self.answers.pop_front().transpose()?.map(|answer| (0, answer)))
    }
}
