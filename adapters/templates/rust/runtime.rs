//! A runtime adapter. It hands each request to the reference kernel: replace that with your own
//! runtime, and declare capabilities as it gains them.

use tenter::runtime::{Reference, Runtime};
use tenter::serde_json::Value;
use tenter::{Error, Open};

#[derive(Default)]
struct MyRuntime {
    kernel: Reference,
}

impl Runtime for MyRuntime {
    fn open(&mut self, open: &Open) -> Result<(), Error> {
        self.kernel.open(open)
    }

    fn handle(&mut self, request: &Value) -> Result<Value, Error> {
        self.kernel.handle(request)
    }
}

fn main() -> std::io::Result<()> {
    tenter::runtime::serve(MyRuntime::default())
}
