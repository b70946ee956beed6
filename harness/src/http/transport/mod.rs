//! Requests on their way to the service, and the credentials that go with them.

mod accounts;
mod auth_file;
mod client;
mod credentials;
mod curl;
mod forgery;
mod keys;
mod liveness;
mod login;
mod pace;
mod received;
mod redirect;
mod scrub;
mod secrecy;
mod sessions;
#[cfg(test)]
mod tests;
mod wire;

pub(super) use accounts::Accounts;
pub(crate) use auth_file::read_auth_file;
pub(super) use client::{Bounds, Client, Failure, MAX_REPLY_BYTES, check_host, is_loopback};
pub(crate) use credentials::{Credential, Supplier};
pub(crate) use forgery::forged;
pub(crate) use login::LoginSettings;
pub(super) use received::{Received, status_in};
pub(super) use secrecy::{is_a_marker, random_length};
pub(super) use wire::{Part, Payload, Wire};
