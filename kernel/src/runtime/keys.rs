//! Crypto-shredding: a key for each subject, and erasure by destroying it (ADR 0111, D1).

use std::collections::HashMap;
use std::sync::Mutex;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use serde_json::{Value, json};
use zeroize::Zeroizing;

use crate::{Identity, lock};

const NONCE_BYTES: usize = 24;

/// Keeps the subjects' keys, away from the log. A subject is a pair of tenant and actor.
pub trait Keys: Send + Sync {
    /// The id of the subject's key, which is made on first use. It goes into the log, so it must
    /// not be derived from the subject, and must never be used again after a shred.
    fn key_id(&self, subject: &Identity) -> Option<String>;
    /// The key, unless it was shredded.
    fn key(&self, id: &str) -> Option<[u8; 32]>;
    /// Destroys the subject's key. Its executions are denied every effect from then on.
    fn shred(&self, subject: &Identity);
    /// Fills a buffer with cryptographically random bytes.
    fn fill_random(&self, buffer: &mut [u8]);
}

type Subject = (Option<String>, Option<String>);

/// Keys that last as long as the process.
pub struct MemoryKeys<R> {
    random: R,
    keys: Mutex<HashMap<Subject, SubjectKey>>,
}

struct SubjectKey {
    id: String,
    /// Boxed, so that a growing map leaves no copy behind.
    bytes: Box<Zeroizing<[u8; 32]>>,
}

impl<R: Fn(&mut [u8]) + Send + Sync> MemoryKeys<R> {
    /// Draws keys, their ids and nonces from `random`.
    pub fn new(random: R) -> Self {
        Self { random, keys: Mutex::default() }
    }
}

impl<R: Fn(&mut [u8]) + Send + Sync> Keys for MemoryKeys<R> {
    fn key_id(&self, subject: &Identity) -> Option<String> {
        let mut keys = lock(&self.keys);
        let key =
            keys.entry((subject.tenant.clone(), subject.actor.clone())).or_insert_with(|| {
                let (mut id, mut bytes) = ([0; 16], Box::new(Zeroizing::new([0; 32])));
                self.fill_random(&mut id);
                self.fill_random(bytes.as_mut_slice());
                SubjectKey { id: hex::encode(id), bytes }
            });
        Some(key.id.clone())
    }

    fn key(&self, id: &str) -> Option<[u8; 32]> {
        lock(&self.keys).values().find(|key| key.id == id).map(|key| **key.bytes)
    }

    fn shred(&self, subject: &Identity) {
        lock(&self.keys).remove(&(subject.tenant.clone(), subject.actor.clone()));
    }

    fn fill_random(&self, buffer: &mut [u8]) {
        (self.random)(buffer);
    }
}

/// Encrypts each member of a record's `identity`. Its name is bound in, so none can be swapped.
pub(super) fn seal(keys: &dyn Keys, identity: &Identity) -> Option<Value> {
    let id = keys.key_id(identity)?;
    let cipher = cipher(keys, &id)?;
    let mut sealed = json!(identity);
    for (name, member) in sealed.as_object_mut()? {
        let mut nonce = [0; NONCE_BYTES];
        keys.fill_random(&mut nonce);
        let payload = Payload { msg: member.as_str()?.as_bytes(), aad: name.as_bytes() };
        let bytes = [nonce.as_slice(), &cipher.encrypt(&nonce.into(), payload).ok()?].concat();
        *member = json!({ "$key": id, "$sealed": URL_SAFE_NO_PAD.encode(bytes) });
    }
    Some(sealed)
}

/// Decrypts a record's `identity` in place. A member that cannot be opened reads as shredded.
pub(super) fn unseal(keys: &dyn Keys, record: &mut Value) {
    let members = record.get_mut("identity").and_then(Value::as_object_mut).into_iter().flatten();
    for (name, member) in members.filter(|(_, member)| member.get("$sealed").is_some()) {
        *member =
            open(keys, name, member).map_or_else(|| json!({ "$shredded": true }), Value::String);
    }
}

fn open(keys: &dyn Keys, name: &str, member: &Value) -> Option<String> {
    let bytes = URL_SAFE_NO_PAD.decode(member.get("$sealed")?.as_str()?).ok()?;
    let (nonce, msg) = bytes.split_first_chunk::<NONCE_BYTES>()?;
    let cipher = cipher(keys, member.get("$key")?.as_str()?)?;
    String::from_utf8(cipher.decrypt(nonce.into(), Payload { msg, aad: name.as_bytes() }).ok()?)
        .ok()
}

fn cipher(keys: &dyn Keys, id: &str) -> Option<XChaCha20Poly1305> {
    XChaCha20Poly1305::new_from_slice(Zeroizing::new(keys.key(id)?).as_slice()).ok()
}
