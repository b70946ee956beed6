//! An adapter for a policy with tenants. Replace the look-ups with calls to yours.

use tenter::authorizer::{Authorizer, Configuration, Effect};
use tenter::{Capability, Error};

#[derive(Default)]
struct MyPolicy(Configuration);

impl Authorizer for MyPolicy {
    fn capabilities(&self) -> &[Capability] {
        &[Capability::TenantGrants]
    }

    fn configure(&mut self, configuration: &Configuration) -> Result<(), Error> {
        self.0 = configuration.clone();
        Ok(())
    }

    fn authorize(&mut self, effect: &Effect) -> Result<bool, Error> {
        let tenant = effect.principal.as_ref().and_then(|one| one.identity.tenant.as_ref());
        let table = tenant.and_then(|tenant| self.0.tenant_grants.as_ref()?.get(tenant));
        let grants = table.and_then(|table| table.get(&effect.workflow_id));
        Ok(grants.is_some_and(|grants| grants.contains(&effect.tool_id)))
    }
}

fn main() -> std::io::Result<()> {
    tenter::authorizer::serve(MyPolicy::default())
}
