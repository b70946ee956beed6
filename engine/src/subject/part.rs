//! An adapter that serves as one part of a larger subject, and is called in step.

use std::sync::Mutex;
use std::time::Duration;

use super::{Adapter, Answer, Error, Hello, Link, Lost, Open, Protocol};
use crate::lock;
use crate::requirement::Capability;
use crate::set::Set;

pub struct Part<P: Protocol> {
    command: Vec<String>,
    timeout: Option<Duration>,
    pub hello: Hello,
    pub terms: P::Terms,
    pub capabilities: Set<P::Capability>,
    /// `None` from its loss to the next case.
    adapter: Mutex<Option<Adapter<P>>>,
}

impl<P: Protocol> Part<P> {
    pub fn start(command: &[String], timeout: Option<Duration>) -> Result<Self, Lost> {
        let adapter =
            Adapter::<P>::start(command, timeout).map_err(|lost| Lost::Broken(lost.to_string()))?;
        Ok(Self {
            command: command.to_vec(),
            timeout,
            hello: adapter.hello().clone(),
            terms: adapter.terms().clone(),
            capabilities: Capability::named(&adapter.hello().capabilities),
            adapter: Mutex::new(Some(adapter)),
        })
    }

    pub fn open(&self, open: &Open) -> Result<(), Error> {
        let mut slot = lock(&self.adapter);
        let mut adapter =
            slot.take().map_or_else(|| Adapter::<P>::start(&self.command, self.timeout), Ok)?;
        adapter.open(open)?;
        *slot = Some(adapter);
        Ok(())
    }

    pub fn call(&self, request: &P::Request) -> Answer<P> {
        let mut slot = lock(&self.adapter);
        let mut adapter =
            slot.take().ok_or(Error::internal("the adapter was lost earlier in this case"))?;
        adapter.send(request);
        let answer =
            adapter.receive(request, self.timeout).inspect_err(|lost| adapter.abandon(lost))?;
        *slot = Some(adapter);
        answer
    }
}

/// A part's crash is a crash of the whole. Its other troubles leave the whole without a verdict.
impl From<Lost> for Error {
    fn from(lost: Lost) -> Self {
        match lost {
            Lost::Died(_) | Lost::Hung(_) => {
                Self::Internal(format!("the adapter under the kernel: {lost}"))
            }
            _ => Self::Unavailable(lost.to_string()),
        }
    }
}
