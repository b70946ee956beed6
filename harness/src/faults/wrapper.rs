//! A correct store or authorizer with a hook around each request.

use std::collections::HashMap;
use std::sync::Arc;

use crate::authorizer::{self, AuthorizerSuite};
use crate::engine::Target;
use crate::store::{Backed, StoreSuite};
use crate::subject::{Answer, Handler, Hello, Protocol, Source};
use crate::{Capability, Error, Open};

/// The correct subject, and what a hook may remember until the next case.
pub(super) struct Inner<P: Protocol> {
    subject: Box<dyn Handler<P>>,
    pub cache: HashMap<String, P::Reply>,
    /// The requests that it accepted.
    pub accepted: Vec<P::Request>,
    /// The last request, if it was turned down.
    pub failed: Option<P::Request>,
}

impl<P: Protocol<Reply: Clone>> Inner<P> {
    pub fn pass(&mut self, request: &P::Request) -> Answer<P> {
        self.subject.handle(request)
    }

    /// Answers from the cache if it has the key, and fills it if not.
    pub fn cached(&mut self, key: String, request: &P::Request) -> Answer<P> {
        if let Some(reply) = self.cache.get(&key) {
            return Ok(reply.clone());
        }
        self.pass(request).inspect(|reply| drop(self.cache.insert(key, reply.clone())))
    }
}

type Hook<P> = Arc<dyn Fn(&mut Inner<P>, <P as Protocol>::Request) -> Answer<P> + Send + Sync>;

struct Wrapper<P: Protocol> {
    inner: Inner<P>,
    hook: Hook<P>,
    without: &'static [Capability],
}

impl<P: Protocol> Handler<P> for Wrapper<P> {
    fn hello(&self) -> Hello {
        let mut hello = self.inner.subject.hello();
        hello
            .capabilities
            .retain(|name| self.without.iter().all(|dropped| dropped.name() != *name));
        hello
    }

    fn open(&mut self, open: &Open) -> Result<(), Error> {
        (self.inner.cache, self.inner.accepted, self.inner.failed) = Default::default();
        self.inner.subject.open(open)
    }

    fn handle(&mut self, request: &P::Request) -> Answer<P> {
        let answer = (self.hook)(&mut self.inner, request.clone());
        self.inner.failed = answer.is_err().then(|| request.clone());
        self.inner.accepted.extend(answer.is_ok().then(|| request.clone()));
        answer
    }
}

fn wrapped<P: Protocol>(
    make: impl Fn() -> Box<dyn Handler<P>> + Send + Sync + 'static,
    without: &'static [Capability],
    hook: Hook<P>,
) -> Source<P> {
    Source::in_process(move || Wrapper {
        inner: Inner { subject: make(), cache: HashMap::new(), accepted: Vec::new(), failed: None },
        hook: Arc::clone(&hook),
        without,
    })
}

pub(super) trait Wraps<P: Protocol>:
    Fn(&mut Inner<P>, P::Request) -> Answer<P> + Send + Sync + 'static
{
}
impl<P: Protocol, F: Fn(&mut Inner<P>, P::Request) -> Answer<P> + Send + Sync + 'static> Wraps<P>
    for F
{
}

/// A store in memory that also claims `more`, and does not offer `without`.
pub(super) fn store_with(
    more: &'static [Capability],
    without: &'static [Capability],
    hook: impl Wraps<StoreSuite>,
) -> Target {
    Target::Store(wrapped(
        move || Box::new(Backed::new("faulty", more, Backed::in_memory())),
        without,
        Arc::new(hook),
    ))
}

pub(super) fn store(hook: impl Wraps<StoreSuite>) -> Target {
    store_with(&[], &[], hook)
}

pub(super) fn authorizer_without(
    without: &'static [Capability],
    hook: impl Wraps<AuthorizerSuite>,
) -> Target {
    Target::Authorizer(wrapped(
        || Box::new(authorizer::Hosted(authorizer::Reference::default())),
        without,
        Arc::new(hook),
    ))
}

pub(super) fn authorizer(hook: impl Wraps<AuthorizerSuite>) -> Target {
    authorizer_without(&[], hook)
}
