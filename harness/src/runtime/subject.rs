//! A workflow runtime written in Rust.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Host, Reply, Request, RuntimeSuite};
use crate::store::Backed;
use crate::subject::{Handler, Hello, subject_trait};
use crate::{Capability, Error, Open};

subject_trait! {
    /// The `runtime` protocol as a trait. Its messages grow with its capabilities, so they stay JSON:
    /// read the members that you support into types of your own.
    Runtime, AsyncRuntime;
    required {
        /// Begins a case: empties the stores, and sets the clock to 0.
        fn open(open: &Open) -> ();
        /// Answers a request with what would stand at `ok`.
        fn handle(request: &Value) -> Value;
    }
    optional {}
}

/// Serves a runtime as an adapter on standard input and output.
pub fn serve(runtime: impl Runtime) -> std::io::Result<()> {
    crate::subject::serve(&mut Hosted(runtime))
}

/// The reference kernel on a store in memory, with every capability.
pub struct Reference(Host);

impl Default for Reference {
    fn default() -> Self {
        Self(Host::new("tenter-kernel on memory", Backed::in_memory()))
    }
}

impl Runtime for Reference {
    fn capabilities(&self) -> &[Capability] {
        &self.0.capabilities
    }

    fn open(&mut self, open: &Open) -> Result<(), Error> {
        self.0.open(open)
    }

    fn handle(&mut self, request: &Value) -> Result<Value, Error> {
        self.0
            .handle(&Request::deserialize(request).map_err(Error::internal)?)
            .map(|reply| json!(reply))
    }
}

pub(crate) struct Hosted<T>(pub T);

impl<T: Runtime> Handler<RuntimeSuite> for Hosted<T> {
    fn hello(&self) -> Hello {
        let (name, version) = self.0.name();
        Hello::new(name, version, self.0.capabilities())
    }

    fn open(&mut self, open: &Open) -> Result<(), Error> {
        self.0.open(open)
    }

    fn handle(&mut self, request: &Request) -> Result<Reply, Error> {
        serde_json::from_value(self.0.handle(&json!(request))?)
            .map_err(|error| Error::Internal(format!("the reply has the wrong shape: {error}")))
    }
}
