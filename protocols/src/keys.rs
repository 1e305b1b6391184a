//! Keys of any curve behind one interface, for callers that know no mathematics.

use std::sync::Arc;

use proverd_algebra::{Curve, PairingCurve, with_curve};
use proverd_engine::Ran;

use crate::{
    Claim, Host, ProofData, ProofEncoding, Refusal, Result, Source, claim,
    error::{refusal, refuse},
    formats::{FileKind, arkworks, gnark, snarkjs, text, wtns, zkey},
    groth16,
    limits::MAX_KEY_JSON_BYTES,
};

/// The toolchain that wrote a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Snarkjs,
    Gnark,
    Arkworks,
}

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
    /// Reads the key's header, and checks the file's layout.
    pub fn read(sources: &KeySources) -> Result<Self> {
        let key = &*sources.key;
        let info = match sources.format {
            Format::Snarkjs => match FileKind::of(key)? {
                FileKind::Zkey => zkey::Zkey::open(key)?.info,
                FileKind::Json => snarkjs::key_info(&key_text(key)?)?,
                other => {
                    let wanted =
                        "a .zkey or a verification_key.json, unless its format is given as gnark or arkworks";
                    return Err(other.instead_of("key", wanted).into());
                }
            },
            Format::Gnark => {
                with_curve!(sources.given_curve()?, E => gnark::key_info::<E>(&gnark_key(key)?)?)
            }
            Format::Arkworks => with_curve!(sources.given_curve()?, E => {
                arkworks::Key::open::<E>(key)?.info(E::CURVE, sources.r1cs.as_deref())
            }),
        };
        sources.check_curve(info.curve)?;
        Ok(info)
    }

    pub(crate) fn verifying(curve: Curve, public_signals: u32) -> Self {
        Self { curve, public_signals, wires: 0, domain_size: 0, coefficients: 0 }
    }

    pub fn can_prove(&self) -> bool {
        self.wires > 0
    }

    /// Refuses a key that only verifies.
    pub fn require_proving(&self) -> Result<()> {
        if !self.can_prove() {
            refuse!(
                WrongFileKind,
                "key",
                "the key only verifies, as a verifying key does; proving needs the circuit's .zkey, or its arkworks proving key and its r1cs"
            );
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
        groth16::open_r1cs(self, r1cs).map(drop)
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

#[derive(Debug)]
pub struct Proved {
    pub data: ProofData,
    pub ran: Ran,
}

pub trait Verifier: Send + Sync {
    fn warnings(&self) -> Vec<Warning>;

    /// An upper estimate, with what the CPU attaches to the key.
    fn resident_bytes(&self) -> u64;

    /// Checks all but the pairings.
    fn claim(&self, data: &ProofData) -> Result<Claim, Refusal>;

    /// Checks one proof by itself.
    fn verify(&self, host: &Host, data: &ProofData) -> Result<bool> {
        Ok(claim::check(&*host.engine, host.isa, &host.cancel, &[self.claim(data)?])?.valid[0])
    }

    /// The verifying key in its own format.
    fn export(&self) -> Vec<u8>;
}

/// The files of a circuit. A prover goes back to them only on rare paths.
#[derive(Clone)]
pub struct KeySources {
    pub key: Arc<dyn Source>,
    pub r1cs: Option<Arc<dyn Source>>,
    pub format: Format,
    /// Needed for a key that does not name its own, and otherwise checked.
    pub curve: Option<Curve>,
}

impl KeySources {
    pub fn snarkjs(key: Arc<dyn Source>, r1cs: Option<Arc<dyn Source>>) -> Self {
        Self { key, r1cs, format: Format::Snarkjs, curve: None }
    }

    pub fn check_curve(&self, found: Curve) -> Result<(), Refusal> {
        if self.curve.is_some_and(|given| given != found) {
            refuse!(CurveMismatch, "curve", "the key is for the curve {found}, not the one given");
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

    /// Refuses an `.r1cs` file that is not the one that this key was made from.
    fn check_r1cs(&self, host: &Host, r1cs: &dyn Source) -> Result<()>;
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
    with_curve!(info.curve, E => Ok(Arc::new(match sources.format {
        Format::Snarkjs if info.can_prove() => zkey::Zkey::open(key)?.verifying_key::<E>(host)?,
        Format::Snarkjs => snarkjs::read_key::<E>(host, &key_text(key)?)?,
        Format::Gnark => gnark::read_key::<E>(host, gnark_key(key)?)?,
        Format::Arkworks => arkworks::Key::open::<E>(key)?.verifying_key::<E>(host)?,
    })))
}

/// Reads and checks all of a key that proving uses.
pub fn open_prover(host: &Host, sources: &KeySources) -> Result<Arc<dyn Prover>> {
    let (info, key) = (KeyInfo::read(sources)?, &*sources.key);
    info.require_proving()?;
    with_curve!(info.curve, E => Ok(Arc::new(match (sources.format, &sources.r1cs) {
        (Format::Arkworks, Some(r1cs)) => groth16::arkworks::proving_key::<E>(host, info, key, &**r1cs)?,
        _ => zkey::Zkey::open(key)?.proving_key::<E>(host)?,
    })))
}
