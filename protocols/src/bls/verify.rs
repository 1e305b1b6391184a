//! Turns a signature into the claim that it is valid.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
};

use ark_ec::AffineRepr;
use proverd_algebra::{
    Bls12_381, G2, Group, Point,
    bls12_381::{hash_to_g1, hash_to_g2},
    to_affine_vartime,
};

use super::{
    ciphersuite::Ciphersuite,
    compressed::{self, G1Group, G2Group},
    scheme::Scheme,
};
use crate::{
    Claim, Refusal, Result,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    limits::{MAX_AUGMENTED_BYTES, MAX_SIGNERS},
    points::WhichGroup,
};

/// Each key with the hash of its message.
type KeysAndHashes<G, Hash> = Vec<(Point<G>, Hash)>;

/// What every signature in G1 is paired with.
static NEGATED_GENERATOR: LazyLock<Arc<Anchor<Bls12_381>>> =
    LazyLock::new(|| Anchor::bare(-G2::<Bls12_381>::generator()));

/// A signature, with the keys that are said to have made it together and what they signed.
pub struct Signed<'a, Bytes> {
    /// Compressed points of the ciphersuite's key group.
    pub public_keys: &'a [Bytes],
    /// One message for all keys, or one for each.
    pub messages: &'a [Bytes],
    /// A compressed point of the other group.
    pub signature: &'a [u8],
}

impl<Bytes: AsRef<[u8]>> Signed<'_, Bytes> {
    /// Whether two keys sign one message, which is what a key that cancels another needs.
    fn shares_a_message(&self) -> bool {
        let distinct: HashSet<&[u8]> = self.messages.iter().map(AsRef::as_ref).collect();
        distinct.len() < self.public_keys.len()
    }
}

impl Ciphersuite {
    /// Checks all but the pairings, and returns the claim that the signature is valid.
    pub fn claim<Bytes: AsRef<[u8]>>(&self, signed: &Signed<Bytes>) -> Result<Claim, Refusal> {
        self.check_counts(signed)?;
        let equation = match self.key_group {
            WhichGroup::G1 => {
                let signature = compressed::read::<G2Group>(signed.signature, "signature", "the signature")?;
                let Some(pairs) = self.keys_and_hashes::<G1Group, _, _>(signed, hash_to_g2)? else {
                    return Ok(Claim::FALSE);
                };
                Equation { pairs, signature: Some(signature), ..Equation::default() }
            }
            WhichGroup::G2 => {
                let signature = compressed::read::<G1Group>(signed.signature, "signature", "the signature")?;
                let Some(pairs) = self.keys_and_hashes::<G2Group, _, _>(signed, hash_to_g1)? else {
                    return Ok(Claim::FALSE);
                };
                Equation {
                    pairs: pairs.into_iter().map(|(key, hash)| (hash, key)).collect(),
                    anchored: vec![Anchored::point(&NEGATED_GENERATOR, signature)],
                    ..Equation::default()
                }
            }
        };
        Ok(Claim::new::<Bls12_381>(vec![equation]))
    }

    fn check_counts<Bytes: AsRef<[u8]>>(&self, signed: &Signed<Bytes>) -> Result<(), Refusal> {
        let keys = signed.public_keys.len();
        let messages = signed.messages.len();
        if keys == 0 {
            refuse!(Malformed, "public_keys", "a signature needs at least one public key");
        }
        if keys > MAX_SIGNERS {
            refuse!(
                LimitExceeded,
                "public_keys",
                "there are {keys} public keys; the limit is {MAX_SIGNERS}, so aggregate them first"
            );
        }
        if messages != 1 && messages != keys {
            refuse!(
                Malformed,
                "messages",
                "there are {messages} messages for {keys} public keys; give one, or one for each"
            );
        }
        if self.is_augmented()
            && let [message] = signed.messages
            && keys * message.as_ref().len() > MAX_AUGMENTED_BYTES
        {
            refuse!(
                LimitExceeded,
                "messages",
                "the message, hashed once for each key, is over the limit of {MAX_AUGMENTED_BYTES} bytes"
            );
        }
        Ok(())
    }

    /// Reads the keys, and hashes their messages. Returns `None` if no signature could be valid for them.
    fn keys_and_hashes<G: Group, Hash, Bytes: AsRef<[u8]>>(
        &self,
        signed: &Signed<Bytes>,
        hash: fn(&[u8], &[u8], bool) -> Hash,
    ) -> Result<Option<KeysAndHashes<G, Hash>>, Refusal> {
        let mut keys = Vec::with_capacity(signed.public_keys.len());
        for (index, key) in signed.public_keys.iter().enumerate() {
            keys.push(compressed::read::<G>(
                key.as_ref(),
                "public_keys",
                format_args!("public key {index}"),
            )?);
        }
        if self.scheme.is_none() && signed.shares_a_message() {
            refuse!(
                Malformed,
                "domain_tag",
                "two keys sign one message, but the domain tag names no scheme that keeps one key from cancelling \
                 another; its last field must be POP, AUG or NUL, as in …_POP_"
            );
        }
        if keys.iter().any(AffineRepr::is_zero) {
            return Ok(None);
        }
        if self.scheme == Some(Scheme::Basic) && signed.shares_a_message() {
            return Ok(None);
        }
        let is_augmented = self.is_augmented();
        if signed.messages.len() == 1 && !is_augmented {
            // All keys have one hash, so their sum takes one pairing.
            let sum = to_affine_vartime::<G>(&keys.iter().sum());
            if sum.is_zero() {
                return Ok(None);
            }
            keys = vec![sum];
        }
        let hashes = signed.public_keys.iter().zip(signed.messages.iter().cycle()).map(|(key, message)| {
            let prefix = if is_augmented { key.as_ref() } else { &[] };
            hash(&[prefix, message.as_ref()].concat(), &self.tag, true)
        });
        Ok(Some(keys.into_iter().zip(hashes).collect()))
    }
}
