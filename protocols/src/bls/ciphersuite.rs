//! What signer and verifier must agree on: the group of the keys, and the domain tag.

use super::{hash::check_tag, scheme::Scheme};
use crate::{Refusal, points::WhichGroup};

/// A way of signing. Its methods make signatures, and turn them into claims.
pub struct Ciphersuite {
    /// The group of the public keys. Signatures are in the other.
    pub(super) key_group: WhichGroup,
    pub(super) tag: Vec<u8>,
    /// The scheme that the tag names, if it names one.
    pub(super) scheme: Option<Scheme>,
}

impl Ciphersuite {
    /// Checks the tag's length, and finds the scheme that it names.
    pub fn new(key_group: WhichGroup, tag: &[u8]) -> Result<Self, Refusal> {
        check_tag(tag)?;
        Ok(Self { key_group, tag: tag.into(), scheme: Scheme::of_tag(tag) })
    }

    /// Whether each key is put before its message.
    pub(super) fn is_augmented(&self) -> bool {
        self.scheme == Some(Scheme::Augmented)
    }
}
