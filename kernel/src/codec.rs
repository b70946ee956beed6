//! The seam between a principal and its ref.

use crate::Principal;

/// Records a principal as an opaque ref (ADR 0111, D3). `None` means "not mine".
pub trait Codec: Send + Sync {
    /// The ref for a principal. It goes into the log, so it must hold no secret.
    fn to_ref(&self, principal: &Principal) -> Option<String>;
    /// The principal for a ref.
    fn restore(&self, reference: &str) -> Option<Principal>;
}
