//! An authorizer adapter. Replace the table with calls to your own authorizer.

use std::collections::BTreeMap;

use tenter::Error;
use tenter::authorizer::{Authorizer, Configuration, Effect};

#[derive(Default)]
struct MyAuthorizer {
    grants: BTreeMap<String, Vec<String>>,
}

impl Authorizer for MyAuthorizer {
    fn configure(&mut self, configuration: &Configuration) -> Result<(), Error> {
        self.grants = configuration.grants.clone();
        Ok(())
    }

    fn authorize(&mut self, effect: &Effect) -> Result<bool, Error> {
        let grants = self.grants.get(&effect.workflow_id);
        Ok(grants.is_some_and(|grants| grants.contains(&effect.tool_id)))
    }
}

fn main() -> std::io::Result<()> {
    tenter::authorizer::serve(MyAuthorizer::default())
}
