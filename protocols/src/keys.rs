//! Keys of any curve behind one interface, for callers that know no mathematics.

use std::sync::Arc;

use proverd_algebra::{Curve, with_curve};
use proverd_engine::Ran;

use crate::{
    Host, Result, Source,
    error::refuse,
    formats::{FileKind, snarkjs, text, wtns, zkey},
    limits,
};

/// What a key's header says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyInfo {
    pub curve: Curve,
    pub public_signals: u32,
    /// The next three are zero for a verifying key.
    pub wires: u32,
    pub domain_size: u32,
    pub coefficients: u64,
}

impl KeyInfo {
    /// Reads the header of a `.zkey` or a `verification_key.json`, and checks the file's layout.
    pub fn read(key: &dyn Source) -> Result<Self> {
        match FileKind::of(key)? {
            FileKind::Zkey => Ok(zkey::Zkey::open(key)?.info),
            FileKind::Json => snarkjs::key_info(&key_text(key)?).map_err(Into::into),
            other => Err(other.instead_of("key", "a .zkey or a verification_key.json").into()),
        }
    }

    pub fn can_prove(&self) -> bool {
        self.wires > 0
    }

    /// Refuses a key that only verifies.
    pub fn require_proving(&self) -> Result<()> {
        if !self.can_prove() {
            refuse!(WrongFileKind, "key", "the key is a verifying key; proving needs the circuit's .zkey");
        }
        Ok(())
    }

    /// Refuses a witness whose header does not suit this key, without reading its values.
    pub fn check_witness_header(&self, witness: &dyn Source) -> Result<()> {
        self.require_proving()?;
        wtns::values_section(witness, self).map(drop)
    }

    /// Refuses an `.r1cs` whose header does not suit this key, without reading its constraints.
    pub fn check_r1cs_header(&self, r1cs: &dyn Source) -> Result<()> {
        self.require_proving()?;
        crate::groth16::open_r1cs(self, r1cs).map(drop)
    }

    /// The size of a `.wtns` file for this key, and room for sections that are not read.
    pub fn max_witness_bytes(&self) -> u64 {
        32 * u64::from(self.wires) + (1 << 20)
    }

    /// An upper estimate of the memory that the loaded proving key holds.
    pub fn resident_bytes(&self) -> u64 {
        let (wires, domain) = (u64::from(self.wires), u64::from(self.domain_size));
        let g1 = 2 * self.curve.coordinate_bytes() as u64;
        // A, B (in G2) and L for each wire; H, two twiddle factors and two row starts for each row.
        wires * 4 * g1 + domain * (g1 + 2 * 40 + 8) + self.coefficients * 40 + (1 << 20)
    }

    /// An upper estimate of the memory that loading the key, or one proof, takes on top of that.
    pub fn working_bytes(&self, cores: usize) -> u64 {
        let (wires, domain) = (u64::from(self.wires), u64::from(self.domain_size));
        let longest_msm = wires.max(domain).min(1 << 22);
        // The file, its values and three MSMs' terms; three polynomials and one MSM's terms.
        let shared = wires * 2 * 32 + domain * 3 * 32 + longest_msm * 4 * 40;
        let for_each_core = longest_msm * 12 + longest_msm.min(1 << 16) * 200 + (1 << 20);
        (shared + cores.min(64) as u64 * for_each_core).max(self.coefficients * 12)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warning {
    NoContribution,
}

impl Warning {
    pub fn message(self) -> &'static str {
        match self {
            Self::NoContribution => {
                "the key has no phase-2 contribution, so anyone can forge its proofs; \
                 run `snarkjs zkey contribute` before real use"
            }
        }
    }
}

/// A proof and its public signals, as snarkjs writes them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProofJson {
    pub proof: String,
    pub public: String,
}

#[derive(Debug)]
pub struct Proved {
    pub json: ProofJson,
    pub ran: Ran,
}

#[derive(Debug)]
pub struct Verdict {
    pub valid: bool,
    pub ran: Ran,
}

pub trait Verifier: Send + Sync {
    fn info(&self) -> KeyInfo;

    fn warnings(&self) -> Vec<Warning>;

    fn verify(&self, host: &Host, json: &ProofJson) -> Result<Verdict>;

    /// As snarkjs's `verification_key.json`.
    fn to_json(&self) -> String;
}

/// The files of a circuit. A prover goes back to them only on rare paths.
#[derive(Clone)]
pub struct KeySources {
    pub key: Arc<dyn Source>,
    pub r1cs: Option<Arc<dyn Source>>,
}

pub trait Prover: Send + Sync {
    /// A proof that has been verified, from a `.wtns` file.
    fn prove(&self, host: &Host, sources: &KeySources, witness: Arc<dyn Source>) -> Result<Proved>;

    /// Refuses an `.r1cs` file that is not the one that this key was made from.
    fn check_r1cs(&self, host: &Host, r1cs: &dyn Source) -> Result<()>;
}

fn key_text(key: &dyn Source) -> Result<String> {
    Ok(text::decode(&key.head(limits::MAX_KEY_JSON_BYTES + 1)?, "key", limits::MAX_KEY_JSON_BYTES)?)
}

/// Reads a `verification_key.json`, or that part of a `.zkey`.
pub fn open_verifier(host: &Host, key: &dyn Source) -> Result<Arc<dyn Verifier>> {
    let info = KeyInfo::read(key)?;
    with_curve!(info.curve, E => Ok(Arc::new(match info.can_prove() {
        true => zkey::Zkey::open(key)?.verifying_key::<E>(host)?,
        false => snarkjs::read_key::<E>(host, &key_text(key)?)?,
    })))
}

/// Reads and checks all of a `.zkey` that proving uses.
pub fn open_prover(host: &Host, key: &dyn Source) -> Result<Arc<dyn Prover>> {
    KeyInfo::read(key)?.require_proving()?;
    let zkey = zkey::Zkey::open(key)?;
    with_curve!(zkey.info.curve, E => Ok(Arc::new(zkey.proving_key::<E>(host)?)))
}
