//! Who may do what: grants, tokens, refs and the lifecycle policy.

mod access;
mod effects;
mod orchestration_ref;
mod secret;
mod token;

pub use access::{AccessPolicy, AccessRequest, Action, LifecycleAuthorizer, Scope, UnknownOwner};
pub use effects::{Authorizer, DelegationAuthorizer, Denial, DenyRule, EffectRequest, GrantTable};
pub use orchestration_ref::OrchestrationCodec;
pub use secret::Secret;
pub use token::{Token, TokenError};
