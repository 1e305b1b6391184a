//! Secret keys, and what is made with them.

use ark_ff::BigInteger;
use proverd_algebra::{Secret, bls12_381::derive_secret_key};
use proverd_engine::{Buffer, InG1, InG2, Ran, Scalars};
use rand::{RngCore, rngs::OsRng};
use zeroize::Zeroizing;

use super::{
    Ciphersuite,
    side::{Builder, Fr, Side},
};
use crate::{Host, Refusal, Result, error::refuse, formats::key_file, operators::WhichGroup};

/// A scalar other than zero.
pub struct SecretKey(Zeroizing<Fr>);

impl SecretKey {
    pub fn generate() -> Self {
        let mut seed = Zeroizing::new([0; 32]);
        OsRng.fill_bytes(&mut *seed);
        Self(derive_secret_key(&seed).into())
    }

    /// From a file of 32 big-endian bytes, or of their hex.
    pub fn read(file: &[u8], input: &'static str) -> Result<Self, Refusal> {
        match Secret::<Fr>::from_be(&key_file::read(file, input, &[32])?) {
            None => refuse!(
                OutOfRange,
                input,
                "the {input} is out of range: as a big-endian number, it is not below the order of BLS12-381's groups"
            ),
            Some(scalar) if scalar.is_zero() => refuse!(KeyInvalid, input, "the {input} is zero"),
            Some(scalar) => Ok(Self(scalar.0.into())),
        }
    }

    pub fn to_file(&self) -> Zeroizing<Vec<u8>> {
        key_file::write(&Zeroizing::new(Secret(*self.0).integer().to_bytes_be()))
    }

    pub fn public_key(&self, host: &Host, group: WhichGroup) -> Result<(Vec<u8>, Ran)> {
        match group {
            WhichGroup::G1 => self.times(host, InG1::generator),
            WhichGroup::G2 => self.times(host, InG2::generator),
        }
    }

    fn times<K: Side>(
        &self,
        host: &Host,
        base: impl FnOnce(&mut Builder) -> Buffer<K>,
    ) -> Result<(Vec<u8>, Ran)> {
        let mut program = Builder::default();
        let (base, scalar) = (base(&mut program), program.input::<Scalars>(vec![*self.0]));
        let product = program.secret_mul(base, scalar);
        let product = program.output(product);
        let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
        Ok((K::compress(&product.read(&outcome)[0]).to_vec(), outcome.report.ran))
    }
}

impl Ciphersuite {
    pub fn sign(&self, host: &Host, key: &SecretKey, message: &[u8]) -> Result<(Vec<u8>, Ran)> {
        let (prefix, mut ran) =
            if self.is_augmented() { key.public_key(host, self.key_group)? } else { Default::default() };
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
        let (host, mut rng) = (Host::for_tests(), StdRng::seed_from_u64(1));
        for tag in ["A_POP_", "A_NUL_", "A_AUG_"] {
            macro_rules! compare {
                ($library:ident, $group:expr) => {
                    let theirs = $library::SecretKey::key_gen(&rng.r#gen::<[u8; 32]>(), &[]).unwrap();
                    let ours = SecretKey::read(&theirs.to_bytes(), "key").unwrap();
                    assert_eq!(*ours.to_file(), format!("{}\n", hex::encode(theirs.to_bytes())).as_bytes());
                    let (public, message) = (theirs.sk_to_pk().compress(), vec![7; rng.gen_range(0..99)]);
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
