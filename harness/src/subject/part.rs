//! An adapter that serves as one part of a larger subject, and is called in step.

use std::marker::PhantomData;
use std::sync::Mutex;
use std::time::Duration;

use super::{Adapter, Answer, Error, Hello, Link, Lost, Open, Protocol};
use crate::capability::Capabilities;
use crate::lock;

pub(crate) struct Part<P> {
    command: Vec<String>,
    timeout: Option<Duration>,
    pub hello: Hello,
    pub capabilities: Capabilities,
    /// `None` from its loss to the next case.
    adapter: Mutex<Option<Adapter>>,
    protocol: PhantomData<fn(P)>,
}

impl<P: Protocol> Part<P> {
    pub fn start(command: &[String], timeout: Option<Duration>) -> Result<Self, Lost> {
        let adapter =
            Adapter::start::<P>(command, timeout).map_err(|lost| Lost::Broken(lost.to_string()))?;
        let hello = Link::<P>::hello(&adapter).clone();
        let (capabilities, adapter) =
            (Capabilities::named(&hello.capabilities), Mutex::new(Some(adapter)));
        Ok(Self {
            command: command.to_vec(),
            timeout,
            hello,
            capabilities,
            adapter,
            protocol: PhantomData,
        })
    }

    pub fn open(&self, open: &Open) -> Result<(), Error> {
        let mut slot = lock(&self.adapter);
        let mut adapter =
            slot.take().map_or_else(|| Adapter::start::<P>(&self.command, self.timeout), Ok)?;
        Link::<P>::open(&mut adapter, open)?;
        *slot = Some(adapter);
        Ok(())
    }

    pub fn call(&self, request: &P::Request) -> Answer<P> {
        let mut slot = lock(&self.adapter);
        let mut adapter =
            slot.take().ok_or(Error::internal("the adapter was lost earlier in this case"))?;
        Link::<P>::send(&mut adapter, request);
        let answer = Link::<P>::receive(&mut adapter, request, self.timeout)
            .inspect_err(|_| Link::<P>::kill(&mut adapter))?;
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
