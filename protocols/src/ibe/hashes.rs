//! FullIdent's hashes H2, H3 and H4, as drand's kyber defines them. Their inputs and results are secret.

use ark_ff::{BigInteger, Field};
use proverd_algebra::{Bls12_381, PairingCurve, Secret};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::bls::side::Fr;

type Fq12 = <Bls12_381 as PairingCurve>::Fq12;

/// A hash that hides up to 32 bytes.
pub(super) struct Mask(Zeroizing<[u8; 32]>);

impl Mask {
    /// Returns `bytes` ⊕ the mask, which hides them or gives them back.
    pub fn apply(&self, bytes: &[u8]) -> Vec<u8> {
        bytes.iter().zip(self.0.iter()).map(|(byte, mask)| byte ^ mask).collect()
    }
}

/// Hashes a pairing's value to the mask of σ.
pub(super) fn h2(value: &Fq12) -> Mask {
    let coefficients = Zeroizing::new(value.to_base_prime_field_elements().collect::<Vec<_>>());
    let mut hash = Sha256::new_with_prefix("IBE-H2");
    for &coefficient in coefficients.iter().rev() {
        let bytes = Zeroizing::new(Secret(coefficient).integer().to_bytes_be());
        hash.update(&*bytes);
    }
    Mask(Zeroizing::new(hash.finalize().into()))
}

/// Hashes σ and the message to the scalar r, by trying one counter after another.
///
/// The number of tries shows in the time, but says nothing of the scalar that is kept.
pub(super) fn h3(sigma: &[u8], message: &[u8]) -> Zeroizing<Fr> {
    let seed = Sha256::new_with_prefix("IBE-H3").chain_update(sigma).chain_update(message).finalize();
    let candidate = |counter: u16| {
        let mut bytes = Sha256::new_with_prefix(counter.to_le_bytes()).chain_update(seed).finalize();
        bytes[0] >>= 1;
        Secret::<Fr>::from_be(&bytes)
    };
    let r = (1..u16::MAX).find_map(candidate).expect("nine tries in ten succeed");
    Zeroizing::new(r.0)
}

/// Hashes σ to the mask of the message.
pub(super) fn h4(sigma: &[u8]) -> Mask {
    let hash = Sha256::new_with_prefix("IBE-H4").chain_update(sigma);
    Mask(Zeroizing::new(hash.finalize().into()))
}
