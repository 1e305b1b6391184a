//! Boneh and Franklin's identity-based encryption on BLS12-381: FullIdent, with the hashes of drand's kyber.
//!
//! The master key s is a BLS key, and the key of an identity is its signature d = s·Q, where Q is the identity's
//! hash. With a random σ and r = H3(σ, M), a message M becomes
//!
//! U = r·g, V = σ ⊕ H2(e(r·Q, s·g)), W = M ⊕ H4(σ).
//!
//! e(d, U) gives σ back, and then M. Finding U again from those is what withstands chosen ciphertexts.

use proverd_engine::{InG1, InG2, Ran, Scalars};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::hashes::{h2, h3, h4};
use crate::{
    Host, Refusal, Result,
    bls::{
        Ciphersuite, SecretKey,
        side::{Builder, Side},
    },
    error::refuse,
    formats::{drand::Beacon, key_file},
    limits::{IBE_MESSAGE_BYTES, MAX_IDENTITY_BYTES},
    points::WhichGroup,
    random,
};

/// Whom a message is encrypted to.
#[derive(Clone)]
pub enum Identity {
    /// Any bytes, such as an address.
    Named(Vec<u8>),
    /// A round of a drand chain.
    Round(u64),
}

impl Identity {
    /// Returns the message that the identity's key is the signature of.
    fn signed_message(&self) -> Result<Vec<u8>, Refusal> {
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

/// An encrypted message.
pub struct Ciphertext {
    /// r·g, a compressed point of the master public key's group.
    pub u: Vec<u8>,
    /// σ under its mask, as long as the message.
    pub v: Vec<u8>,
    /// The message under its mask.
    pub w: Vec<u8>,
}

/// The secret key of one identity.
pub struct IdentityKey {
    /// d, compressed, in the group that the master public key is not in.
    point: Zeroizing<Vec<u8>>,
    /// Its round, which is known if the key came in a drand beacon.
    pub(super) round: Option<u64>,
}

/// The domain tag with which drand signs.
fn domain_tag(key_group: WhichGroup) -> &'static [u8] {
    match key_group {
        WhichGroup::G1 => b"BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_NUL_",
        WhichGroup::G2 => b"BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_NUL_",
    }
}

/// Reads a file of the master public key's compressed point, whose length tells its group.
pub fn read_public_key(file: &[u8]) -> Result<(WhichGroup, Vec<u8>), Refusal> {
    let point = key_file::read(file, "public key", &[InG1::BYTES, InG2::BYTES])?.to_vec();
    let group = if point.len() == InG1::BYTES { WhichGroup::G1 } else { WhichGroup::G2 };
    Ok((group, point))
}

/// Makes the key of an identity. `key_group` is that of the master public key.
pub fn extract(
    host: &Host,
    master: &SecretKey,
    key_group: WhichGroup,
    identity: &Identity,
) -> Result<(IdentityKey, Ran)> {
    let suite = Ciphersuite::new(key_group, domain_tag(key_group))?;
    let (d, ran) = suite.sign(host, master, &identity.signed_message()?)?;
    Ok((IdentityKey { point: d.into(), round: None }, ran))
}

/// Encrypts a short message to an identity, under the master public key.
pub fn encrypt(
    host: &Host,
    key_group: WhichGroup,
    public_key: &[u8],
    identity: &Identity,
    message: &[u8],
) -> Result<(Ciphertext, Ran)> {
    check_message_len(message.len())?;
    let identity = identity.signed_message()?;
    let tag = domain_tag(key_group);
    match key_group {
        WhichGroup::G1 => encrypt_in::<InG1>(host, public_key, &identity, tag, message),
        WhichGroup::G2 => encrypt_in::<InG2>(host, public_key, &identity, tag, message),
    }
}

fn check_message_len(len: usize) -> Result<(), Refusal> {
    let (least, most) = IBE_MESSAGE_BYTES.into_inner();
    if len > most {
        refuse!(
            LimitExceeded,
            "message",
            "the message has {len} bytes; the limit is {most}, so encrypt a key"
        );
    }
    // σ is as long as the message, and U confirms a guess of it.
    if len < least {
        refuse!(
            Malformed,
            "message",
            "the message has {len} bytes; under {least} it could be guessed, so pad it"
        );
    }
    Ok(())
}

/// Encrypts under a master public key in the group `K`.
fn encrypt_in<K: Side>(
    host: &Host,
    public_key: &[u8],
    identity: &[u8],
    tag: &[u8],
    message: &[u8],
) -> Result<(Ciphertext, Ran)> {
    let public_key = K::read_finite(public_key, "public_key", "the master public key")?;
    let sigma = random::bytes(message.len());

    let mut program = Builder::serial(host.has_one_core());
    let r = program.input::<Scalars>(vec![*h3(&sigma, message)]);
    let g = K::generator(&mut program);
    let q = K::Other::hash(&mut program, identity, tag);
    let u = program.secret_mul(g, r);
    let r_q = program.secret_mul(q, r);
    let public_key = program.input::<K>(vec![public_key]);
    let shared = K::pair(&mut program, public_key, r_q);
    let u = program.output(u);
    let shared = program.output(shared);
    let outcome = host.run(program)?;

    let ciphertext = Ciphertext {
        u: K::compress(&u.read(&outcome)[0]).to_vec(),
        v: h2(&shared.read(&outcome)[0]).apply(&sigma),
        w: h4(&sigma).apply(message),
    };
    Ok((ciphertext, outcome.report.ran))
}

impl IdentityKey {
    /// Reads a file of the point, or a drand beacon's JSON.
    pub fn read(file: &[u8]) -> Result<Self, Refusal> {
        let beacon = Beacon::read(file, "key")?;
        Ok(Self { point: beacon.signature, round: beacon.round })
    }

    /// Returns the key's file, a line of hex.
    pub fn to_file(&self) -> Zeroizing<Vec<u8>> {
        key_file::write(&self.point)
    }

    /// Opens U‖V‖W, and adds to `ran` what the devices did.
    ///
    /// Returns `None` if it was altered or is for another key, which cannot be told apart.
    pub(super) fn decrypt(
        &self,
        host: &Host,
        ciphertext: &[u8],
        ran: &mut Ran,
    ) -> Result<Option<Zeroizing<Vec<u8>>>> {
        if self.point.len() == InG2::BYTES {
            self.decrypt_in::<InG1>(host, ciphertext, ran)
        } else {
            self.decrypt_in::<InG2>(host, ciphertext, ran)
        }
    }

    /// Decrypts a ciphertext whose U is in the group `K`.
    fn decrypt_in<K: Side>(
        &self,
        host: &Host,
        ciphertext: &[u8],
        ran: &mut Ran,
    ) -> Result<Option<Zeroizing<Vec<u8>>>> {
        let d = K::Other::read_finite(&self.point, "key", "the key")?;
        let Some((u_bytes, v_and_w)) = ciphertext.split_at_checked(K::BYTES) else { return Ok(None) };
        let (v, w) = v_and_w.split_at(v_and_w.len() / 2);
        if v.len() != w.len() || !(1..=*IBE_MESSAGE_BYTES.end()).contains(&w.len()) {
            return Ok(None);
        }
        let Some(u) = K::uncompress(u_bytes) else { return Ok(None) };

        let mut program = Builder::default();
        let u = program.input::<K>(vec![u]);
        let d = program.input::<K::Other>(vec![d]);
        let shared = K::pair(&mut program, u, d);
        let shared = program.output(shared);
        let outcome = host.run(program)?;
        ran.merge(&outcome.report.ran);
        let sigma = Zeroizing::new(h2(&shared.read(&outcome)[0]).apply(v));
        let message = Zeroizing::new(h4(&sigma).apply(w));

        let mut program = Builder::default();
        let g = K::generator(&mut program);
        let r = program.input::<Scalars>(vec![*h3(&sigma, &message)]);
        let expected_u = program.secret_mul(g, r);
        let expected_u = program.output(expected_u);
        let outcome = host.run(program)?;
        ran.merge(&outcome.report.ran);
        let is_authentic = bool::from(K::compress(&expected_u.read(&outcome)[0]).ct_eq(u_bytes));
        Ok(is_authentic.then_some(message))
    }
}
