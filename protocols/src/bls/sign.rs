//! Secret keys, and what is made with them.

use ark_ff::BigInteger;
use proverd_algebra::{Secret, bls12_381::derive_secret_key};
use proverd_engine::{Buffer, InG1, InG2, Ran, Scalars};
use zeroize::Zeroizing;

use super::{
    ciphersuite::Ciphersuite,
    side::{Builder, Fr, Side},
};
use crate::{
    Host, Refusal, Result,
    error::refuse,
    formats::key_file,
    points::{SCALAR_BYTES, WhichGroup},
    random,
};

/// A BLS secret key: a scalar other than zero, which is wiped when it is dropped.
pub struct SecretKey(Zeroizing<Fr>);

impl SecretKey {
    /// Derives a new key from the operating system's randomness.
    pub fn generate() -> Self {
        let seed = random::array();
        Self(derive_secret_key(&seed).into())
    }

    /// Reads a file of 32 big-endian bytes, or of their hex.
    pub fn read(file: &[u8], input: &'static str) -> Result<Self, Refusal> {
        let bytes = key_file::read(file, input, &[SCALAR_BYTES])?;
        match Secret::<Fr>::from_be(&bytes) {
            None => refuse!(
                OutOfRange,
                input,
                "the {input} is out of range: as a big-endian number, it is not below the order of BLS12-381's groups"
            ),
            Some(scalar) if scalar.is_zero() => refuse!(KeyInvalid, input, "the {input} is zero"),
            Some(scalar) => Ok(Self(scalar.0.into())),
        }
    }

    /// Returns the key's file, a line of hex.
    pub fn to_file(&self) -> Zeroizing<Vec<u8>> {
        let bytes = Zeroizing::new(Secret(*self.0).integer().to_bytes_be());
        key_file::write(&bytes)
    }

    /// Computes the compressed public key in a group.
    pub fn public_key(&self, host: &Host, group: WhichGroup) -> Result<(Vec<u8>, Ran)> {
        match group {
            WhichGroup::G1 => self.times(host, InG1::generator),
            WhichGroup::G2 => self.times(host, InG2::generator),
        }
    }

    /// Multiplies the point that `base` adds to a program by the key, in constant time, and compresses it.
    fn times<K: Side>(
        &self,
        host: &Host,
        base: impl FnOnce(&mut Builder) -> Buffer<K>,
    ) -> Result<(Vec<u8>, Ran)> {
        let mut program = Builder::default();
        let base = base(&mut program);
        let scalar = program.input::<Scalars>(vec![*self.0]);
        let product = program.secret_mul(base, scalar);
        let product = program.output(product);
        let outcome = host.run(program)?;
        Ok((K::compress(&product.read(&outcome)[0]).to_vec(), outcome.report.ran))
    }
}

impl Ciphersuite {
    /// Signs a message, and returns the compressed signature.
    pub fn sign(&self, host: &Host, key: &SecretKey, message: &[u8]) -> Result<(Vec<u8>, Ran)> {
        let (prefix, mut ran) = if self.is_augmented() {
            key.public_key(host, self.key_group)?
        } else {
            (Vec::new(), Ran::default())
        };
        let message = [&prefix, message].concat();
        let (signature, signing) = match self.key_group {
            WhichGroup::G1 => key.times(host, |program| InG2::hash(program, &message, &self.tag)),
            WhichGroup::G2 => key.times(host, |program| InG1::hash(program, &message, &self.tag)),
        }?;
        ran.merge(&signing);
        Ok((signature, ran))
    }
}

#[cfg(test)]
mod tests {
    use blst::{min_pk, min_sig};
    use rand::{Rng, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn keys_and_signatures_are_blsts_in_both_groups() {
        let host = Host::for_tests();
        let mut rng = StdRng::seed_from_u64(1);
        for tag in ["A_POP_", "A_NUL_", "A_AUG_"] {
            macro_rules! compare {
                ($library:ident, $group:expr) => {
                    let theirs = $library::SecretKey::key_gen(&rng.r#gen::<[u8; 32]>(), &[]).unwrap();
                    let ours = SecretKey::read(&theirs.to_bytes(), "key").unwrap();
                    assert_eq!(*ours.to_file(), format!("{}\n", hex::encode(theirs.to_bytes())).as_bytes());
                    let public = theirs.sk_to_pk().compress();
                    let message = vec![7; rng.gen_range(0..99)];
                    assert_eq!(ours.public_key(&host, $group).unwrap().0, public);
                    let prefix = if tag.ends_with("_AUG_") { &public[..] } else { &[] };
                    let suite = Ciphersuite::new($group, tag.as_bytes()).unwrap();
                    let expected = theirs.sign(&message, tag.as_bytes(), prefix).compress();
                    assert_eq!(suite.sign(&host, &ours, &message).unwrap().0, expected);
                };
            }
            compare!(min_pk, WhichGroup::G1);
            compare!(min_sig, WhichGroup::G2);
        }
    }
}
