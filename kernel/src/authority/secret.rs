//! The key that signs tokens.

use std::fmt;

use hmac::{Hmac, Mac};
use sha2::Sha256;

/// An HMAC-SHA256 key. It keeps only the keyed hash state, and never shows it.
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

impl Secret {
    /// Takes the bytes as they are. Use at least 32 random ones.
    #[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        Self(Hmac::new_from_slice(bytes.as_ref()).expect("any key length"))
    }

    pub(super) fn sign(&self, text: &str) -> [u8; 32] {
        self.0.clone().chain_update(text).finalize().into_bytes().into()
    }

    /// Compares in constant time, and only a tag of full length.
    pub(super) fn signed(&self, text: &str, tag: &[u8]) -> bool {
        self.0.clone().chain_update(text).verify_slice(tag).is_ok()
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}
