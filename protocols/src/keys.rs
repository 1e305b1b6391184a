//! Keys of any curve behind one interface, for callers that know no mathematics.

use std::sync::Arc;

use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::Ran;

use crate::{
    Claim, Host, KeyInfo, NamedHashes, ProofData, ProofEncoding, Refusal, Result, Source, System, Weakness,
    claim,
    error::{refusal, refuse},
    formats::{FileKind, arkworks, gnark, snarkjs, text, zkey},
    groth16, kzg,
    limits::MAX_KEY_JSON_BYTES,
};

/// The toolchain that wrote a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Snarkjs,
    Gnark,
    Arkworks,
    /// A KZG setup.
    Eip4844,
}

impl KeyInfo {
    /// Reads the key's header, and checks the file's layout.
    pub fn read(sources: &KeySources) -> Result<Self> {
        let key = &*sources.key;
        let info = match sources.format {
            Format::Snarkjs => match FileKind::of(key)? {
                FileKind::Zkey => zkey::key_info(key)?,
                FileKind::Json => snarkjs::key_info(&key_text(key)?)?,
                FileKind::KzgSetup => refuse!(
                    WrongFileKind,
                    "key",
                    "the key file is a KZG setup, so its format must be given as KEY_FORMAT_EIP4844_SETUP"
                ),
                other => {
                    let wanted =
                        "a .zkey or a verification_key.json, unless its format is given as gnark or arkworks";
                    return Err(other.instead_of("key", wanted).into());
                }
            },
            Format::Gnark => {
                let (curve, bytes) = (sources.given_curve()?, gnark_key(key)?);
                // A key of the other system is read too, only to be named for what it is.
                with_curve!(curve, E => match gnark::system_of_key(&bytes) {
                    System::Plonk => {
                        Self::verifying(System::Plonk, curve, gnark::plonk::read_key::<E>(bytes, sources.hashes)?.key.parts.public_signals)
                    }
                    _ => gnark::groth16::key_info::<E>(&bytes)?,
                })
            }
            Format::Arkworks => with_curve!(sources.given_curve()?, E => {
                arkworks::Key::open::<E>(key)?.info(E::CURVE, sources.r1cs.as_deref())
            }),
            Format::Eip4844 => kzg::Setup::key_info(key)?,
        };
        sources.check(&info)?;
        Ok(info)
    }
}

#[derive(Debug)]
pub struct Proved {
    pub data: ProofData,
    pub ran: Ran,
}

pub trait Verifier: Send + Sync {
    /// Why anyone can forge this key's proofs, if that shows. Finding out takes some milliseconds.
    fn weakness(&self) -> Option<Weakness>;

    /// An upper estimate, with what the CPU attaches to the key.
    fn resident_bytes(&self) -> u64;

    /// Checks all but the pairings.
    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal>;

    /// The verdict on a proof whose claim has failed. A proof of gnark's may have been made with other
    /// hashes than were expected, and is then not false.
    fn reconsider(&self, _host: &Host, _data: &ProofData) -> Result<bool> {
        Ok(false)
    }

    /// Checks one proof by itself.
    fn verify(&self, host: &Host, data: &ProofData) -> Result<bool> {
        Ok(claim::holds(host, self.claim(data)?)? || self.reconsider(host, data)?)
    }

    /// The verifying key in its own format.
    fn export(&self) -> Vec<u8>;

    fn as_setup(self: Arc<Self>) -> Option<Arc<kzg::Setup>> {
        None
    }
}

/// The files of a circuit. A prover goes back to them only on rare paths.
#[derive(Clone)]
pub struct KeySources {
    pub key: Arc<dyn Source>,
    pub r1cs: Option<Arc<dyn Source>>,
    pub format: Format,
    /// Needed for a key that does not name its own, and otherwise checked.
    pub curve: Option<Curve>,
    /// Checked if given. A key that does not name its own is otherwise Groth16's.
    pub system: Option<System>,
    /// Only for gnark's keys.
    pub hashes: NamedHashes,
}

impl KeySources {
    pub fn snarkjs(key: Arc<dyn Source>, r1cs: Option<Arc<dyn Source>>) -> Self {
        Self { key, r1cs, format: Format::Snarkjs, curve: None, system: None, hashes: NamedHashes::default() }
    }

    /// Refuses a key that is not on the curve or of the system that was given, or has no use for a named hash.
    pub fn check(&self, found: &KeyInfo) -> Result<(), Refusal> {
        if self.curve.is_some_and(|given| given != found.curve) {
            refuse!(CurveMismatch, "curve", "the key is for the curve {}, not the one given", found.curve);
        }
        let is_unnamed = matches!(self.format, Format::Gnark | Format::Arkworks);
        let given = self.system.or(is_unnamed.then_some(System::Groth16));
        if let Some(given) = given.filter(|&given| given != found.system) {
            return Err(found.system.instead_of("key", given));
        }
        let is_gnark = self.format == Format::Gnark;
        if self.hashes.commitment.is_some() && !is_gnark {
            refuse!(ProtocolMismatch, "commitment_hash", "--hash is only for gnark's keys");
        }
        if self.hashes.transcript.is_some() && !(is_gnark && found.system == System::Plonk) {
            refuse!(ProtocolMismatch, "transcript_hash", "--transcript is only for gnark's PLONK keys");
        }
        Ok(())
    }

    fn given_curve(&self) -> Result<Curve, Refusal> {
        self.curve.ok_or_else(|| {
            refusal!(
                CurveMismatch,
                "curve",
                "a gnark or arkworks key does not name its curve, so that must be given"
            )
        })
    }
}

pub trait Prover: Send + Sync {
    /// A proof that has been verified, from a `.wtns` file.
    fn prove(
        &self,
        host: &Host,
        sources: &KeySources,
        witness: Arc<dyn Source>,
        encoding: ProofEncoding,
    ) -> Result<Proved>;

    /// Makes the checks that are too slow for each loading of the key. Refuses an `.r1cs` file that
    /// is not the one that the key was made from.
    fn validate(&self, host: &Host, r1cs: Option<&dyn Source>) -> Result<()>;
}

pub(crate) fn check_public_count(expected: usize, given: usize) -> Result<(), Refusal> {
    if given != expected {
        refuse!(
            PublicCountMismatch,
            "public",
            "the key has {expected} public signals but {given} were given"
        );
    }
    Ok(())
}

fn key_text(key: &dyn Source) -> Result<String> {
    Ok(text::decode(&key.head(MAX_KEY_JSON_BYTES + 1)?, "key", MAX_KEY_JSON_BYTES)?)
}

fn gnark_key(key: &dyn Source) -> Result<Vec<u8>> {
    if key.size() > MAX_KEY_JSON_BYTES {
        refuse!(
            LimitExceeded,
            "key",
            "the key is over the limit of {MAX_KEY_JSON_BYTES} bytes; of gnark's keys, only verifying keys are read"
        );
    }
    Ok(key.head(MAX_KEY_JSON_BYTES)?)
}

/// Reads a verifying key, or that part of a proving key.
pub fn open_verifier(host: &Host, sources: &KeySources) -> Result<Arc<dyn Verifier>> {
    let (info, key) = (KeyInfo::read(sources)?, &*sources.key);
    with_curve!(info.curve, E => Ok(match (sources.format, info.system, info.can_prove()) {
        (Format::Eip4844, ..) | (_, System::Kzg, _) => Arc::new(kzg::Setup::open(key)?),
        (Format::Snarkjs, System::Groth16, true) => Arc::new(zkey::groth16::Zkey::open(key)?.verifying_key::<E>(host)?),
        (Format::Snarkjs, System::Groth16, false) => Arc::new(snarkjs::groth16::read_key::<E>(host, &key_text(key)?)?),
        (Format::Snarkjs, System::Plonk, true) => Arc::new(zkey::plonk::Zkey::open(key)?.verifying_key::<E>()?),
        (Format::Snarkjs, System::Plonk, false) => Arc::new(snarkjs::plonk::read_key::<E>(&key_text(key)?)?),
        (Format::Gnark, System::Groth16, _) => Arc::new(gnark::groth16::read_key::<E>(host, gnark_key(key)?, sources.hashes)?),
        (Format::Gnark, System::Plonk, _) => Arc::new(gnark::plonk::read_key::<E>(gnark_key(key)?, sources.hashes)?),
        (Format::Arkworks, ..) => Arc::new(arkworks::Key::open::<E>(key)?.verifying_key::<E>(host)?),
    }))
}

/// Reads and checks all of a key that proving uses.
pub fn open_prover(host: &Host, sources: &KeySources) -> Result<Arc<dyn Prover>> {
    let (info, key) = (KeyInfo::read(sources)?, &*sources.key);
    info.require_proving()?;
    with_curve!(info.curve, E => Ok(match (sources.format, info.system, &sources.r1cs) {
        (Format::Arkworks, _, Some(r1cs)) => Arc::new(groth16::arkworks::proving_key::<E>(host, info, key, &**r1cs)?),
        (_, System::Groth16, _) => Arc::new(zkey::groth16::Zkey::open(key)?.proving_key::<E>(host)?),
        (_, System::Plonk, _) => Arc::new(zkey::plonk::Zkey::open(key)?.proving_key::<E>(host)?),
        (_, System::Kzg, _) => return Err(kzg::setup_instead_of_key().into()),
    }))
}
