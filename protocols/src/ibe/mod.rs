//! Boneh and Franklin's identity-based encryption on BLS12-381: FullIdent, with the hashes of drand's kyber.
//!
//! The master key s is a BLS key, and the key of an identity is its signature d = s·Q, where Q is the identity's
//! hash. With a random σ and r = H3(σ, M), a message M becomes
//!
//! U = r·g, V = σ ⊕ H2(e(r·Q, s·g)), W = M ⊕ H4(σ).
//!
//! e(d, U) gives σ back, and then M. Finding U again from those is what withstands chosen ciphertexts.

pub mod file;
#[cfg(test)]
mod tests;

use ark_ff::{BigInteger, Field};
use proverd_algebra::{Bls12_381, PairingCurve, Secret};
use proverd_engine::{InG1, InG2, Ran, Scalars};
use rand::{RngCore, rngs::OsRng};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use crate::{
    Host, Refusal, Result,
    bls::{
        Ciphersuite, SecretKey,
        side::{Builder, Fr, Side},
    },
    error::refuse,
    formats::{drand::Beacon, key_file},
    limits::{IBE_MESSAGE_BYTES, MAX_IDENTITY_BYTES},
    operators::WhichGroup,
};

type Fq12 = <Bls12_381 as PairingCurve>::Fq12;

#[derive(Clone)]
pub enum Identity {
    Named(Vec<u8>),
    /// A round of a drand chain.
    Round(u64),
}

impl Identity {
    /// The message that its key is the signature of.
    fn message(&self) -> Result<Vec<u8>, Refusal> {
        match self {
            Self::Named(name) if name.is_empty() => refuse!(Malformed, "identity", "the identity is empty"),
            Self::Named(name) if name.len() > MAX_IDENTITY_BYTES => refuse!(
                LimitExceeded,
                "identity",
                "the identity has {} bytes; the limit is {MAX_IDENTITY_BYTES}",
                name.len()
            ),
            Self::Named(name) => Ok(name.clone()),
            Self::Round(0) => refuse!(OutOfRange, "round", "there is no round 0; the first is 1"),
            Self::Round(round) => Ok(Sha256::digest(round.to_be_bytes()).to_vec()),
        }
    }
}

/// The tag with which drand signs.
fn tag(key_group: WhichGroup) -> &'static [u8] {
    match key_group {
        WhichGroup::G1 => b"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_NUL_",
        WhichGroup::G2 => b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_",
    }
}

/// The master public key's group, from a file of its compressed point alone.
pub fn read_public_key(file: &[u8]) -> Result<(WhichGroup, Vec<u8>), Refusal> {
    let bytes = key_file::read(file, "public key", &[InG1::BYTES, InG2::BYTES])?.to_vec();
    Ok((if bytes.len() == InG1::BYTES { WhichGroup::G1 } else { WhichGroup::G2 }, bytes))
}

pub struct Ciphertext {
    /// A compressed point of the master public key's group.
    pub u: Vec<u8>,
    pub v: Vec<u8>,
    pub w: Vec<u8>,
}

/// The key of one identity: a compressed point, of the group that the master public key is not in.
pub struct IdentityKey {
    point: Zeroizing<Vec<u8>>,
    /// Known if it came in a drand beacon.
    round: Option<u64>,
}

fn h2(value: &Fq12) -> Zeroizing<[u8; 32]> {
    let parts = Zeroizing::new(value.to_base_prime_field_elements().collect::<Vec<_>>());
    let bytes = parts.iter().rev().map(|&part| Zeroizing::new(Secret(part).integer().to_bytes_be()));
    let hash = bytes.fold(Sha256::new_with_prefix("IBE-H2"), |hash, part| hash.chain_update(&*part));
    Zeroizing::new(hash.finalize().into())
}

/// The number of tries shows in the time, but says nothing of the scalar that is kept.
fn h3(sigma: &[u8], message: &[u8]) -> Zeroizing<Fr> {
    let seed = Sha256::new_with_prefix("IBE-H3").chain_update(sigma).chain_update(message).finalize();
    let candidate = |counter: u16| {
        let mut bytes = Sha256::new_with_prefix(counter.to_le_bytes()).chain_update(seed).finalize();
        bytes[0] >>= 1;
        Secret::<Fr>::from_be(&bytes)
    };
    (1..u16::MAX).find_map(candidate).expect("nine tries in ten succeed").0.into()
}

fn h4(sigma: &[u8]) -> Zeroizing<[u8; 32]> {
    Zeroizing::new(Sha256::new_with_prefix("IBE-H4").chain_update(sigma).finalize().into())
}

fn masked(bytes: &[u8], mask: &[u8; 32]) -> Vec<u8> {
    bytes.iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect()
}

fn random_bytes(len: usize) -> Zeroizing<Vec<u8>> {
    let mut bytes = Zeroizing::new(vec![0; len]);
    OsRng.fill_bytes(&mut bytes);
    bytes
}

pub fn extract(
    host: &Host,
    master: &SecretKey,
    key_group: WhichGroup,
    identity: &Identity,
) -> Result<(IdentityKey, Ran)> {
    let (point, ran) =
        Ciphersuite::new(key_group, tag(key_group))?.sign(host, master, &identity.message()?)?;
    Ok((IdentityKey { point: point.into(), round: None }, ran))
}

pub fn encrypt(
    host: &Host,
    key_group: WhichGroup,
    public_key: &[u8],
    identity: &Identity,
    message: &[u8],
) -> Result<(Ciphertext, Ran)> {
    let (len, least, most) = (message.len(), IBE_MESSAGE_BYTES.start(), IBE_MESSAGE_BYTES.end());
    if len > *most {
        refuse!(
            LimitExceeded,
            "message",
            "the message has {len} bytes; the limit is {most}, so encrypt a key"
        );
    } else if len < *least {
        // σ is as long as the message, and U confirms a guess of it.
        refuse!(
            Malformed,
            "message",
            "the message has {len} bytes; under {least} it could be guessed, so pad it"
        );
    }
    let encrypt = match key_group {
        WhichGroup::G1 => encrypt_in::<InG1>,
        WhichGroup::G2 => encrypt_in::<InG2>,
    };
    encrypt(host, public_key, &identity.message()?, tag(key_group), message)
}

/// `K` is the group of the master public key.
fn encrypt_in<K: Side>(
    host: &Host,
    public_key: &[u8],
    identity: &[u8],
    tag: &[u8],
    message: &[u8],
) -> Result<(Ciphertext, Ran)> {
    let public_key = K::read_finite(public_key, "public_key", "the master public key")?;
    let (sigma, mut program) = (random_bytes(message.len()), Builder::serial(host.cores.count() == 1));
    let r = program.input::<Scalars>(vec![*h3(&sigma, message)]);
    let (g, q) = (K::generator(&mut program), K::Other::hash(&mut program, identity, tag));
    let (u, r_q) = (program.secret_mul(g, r), program.secret_mul(q, r));
    let public_key = program.input::<K>(vec![public_key]);
    let shared = K::pair(&mut program, public_key, r_q);
    let (u, shared) = (program.output(u), program.output(shared));
    let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
    let ciphertext = Ciphertext {
        u: K::compress(&u.read(&outcome)[0]).to_vec(),
        v: masked(&sigma, &h2(&shared.read(&outcome)[0])),
        w: masked(message, &h4(&sigma)),
    };
    Ok((ciphertext, outcome.report.ran))
}

impl IdentityKey {
    /// From a file of the point, or from a drand beacon's JSON.
    pub fn read(file: &[u8]) -> Result<Self, Refusal> {
        let Beacon { round, signature: point } = Beacon::read(file, "key")?;
        Ok(Self { point, round })
    }

    pub fn to_file(&self) -> Zeroizing<Vec<u8>> {
        key_file::write(&self.point)
    }

    /// Opens U‖V‖W. `None` if it was altered or is for another key, which cannot be told apart.
    fn decrypt(&self, host: &Host, ciphertext: &[u8], ran: &mut Ran) -> Result<Option<Zeroizing<Vec<u8>>>> {
        match self.point.len() {
            InG2::BYTES => self.decrypt_in::<InG1>(host, ciphertext, ran),
            _ => self.decrypt_in::<InG2>(host, ciphertext, ran),
        }
    }

    fn decrypt_in<K: Side>(
        &self,
        host: &Host,
        ciphertext: &[u8],
        ran: &mut Ran,
    ) -> Result<Option<Zeroizing<Vec<u8>>>> {
        let d = K::Other::read_finite(&self.point, "key", "the key")?;
        let Some((u_bytes, halves)) = ciphertext.split_at_checked(K::BYTES) else { return Ok(None) };
        let (v, w) = halves.split_at(halves.len() / 2);
        let is_sized = v.len() == w.len() && (1..=*IBE_MESSAGE_BYTES.end()).contains(&w.len());
        let Some(u) = K::uncompress(u_bytes).filter(|_| is_sized) else { return Ok(None) };

        let mut program = Builder::default();
        let (u, d) = (program.input::<K>(vec![u]), program.input::<K::Other>(vec![d]));
        let shared = K::pair(&mut program, u, d);
        let shared = program.output(shared);
        let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
        ran.merge(&outcome.report.ran);
        let sigma = Zeroizing::new(masked(v, &h2(&shared.read(&outcome)[0])));
        let message = Zeroizing::new(masked(w, &h4(&sigma)));

        let mut program = Builder::default();
        let (g, r) = (K::generator(&mut program), program.input::<Scalars>(vec![*h3(&sigma, &message)]));
        let expected = program.secret_mul(g, r);
        let expected = program.output(expected);
        let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
        ran.merge(&outcome.report.ran);
        Ok(bool::from(K::compress(&expected.read(&outcome)[0]).ct_eq(u_bytes)).then_some(message))
    }
}
