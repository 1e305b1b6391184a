//! What can be known of a key from its header: what suits it, and what it takes to use it.

use proverd_algebra::Curve;

use crate::{
    ProofEncoding, Refusal, Result, Source,
    error::{refusal, refuse},
    formats::{calldata, r1cs::R1cs, wtns},
    kzg,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum System {
    #[default]
    Groth16,
    Plonk,
    /// Its key is a setup, which has no circuit.
    Kzg,
}

impl System {
    pub fn name(self) -> &'static str {
        match self {
            Self::Groth16 => "groth16",
            Self::Plonk => "plonk",
            Self::Kzg => "kzg",
        }
    }

    pub fn instead_of(self, input: &'static str, wanted: Self) -> Refusal {
        refusal!(ProtocolMismatch, input, "the {input}'s protocol is {}, not {}", self.name(), wanted.name())
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyInfo {
    pub system: System,
    pub curve: Curve,
    pub public_signals: u32,
    /// The next three are zero for a verifying key. A KZG setup has only a domain.
    pub wires: u32,
    pub domain_size: u32,
    /// Those of Groth16's matrices, or of PLONK's additions.
    pub coefficients: u64,
}

impl KeyInfo {
    pub(crate) fn verifying(system: System, curve: Curve, public_signals: u32) -> Self {
        Self { system, curve, public_signals, wires: 0, domain_size: 0, coefficients: 0 }
    }

    pub fn can_prove(&self) -> bool {
        self.wires > 0
    }

    /// Refuses a key that only verifies, and a KZG setup.
    pub fn require_proving(&self) -> Result<()> {
        if self.system == System::Kzg {
            return Err(kzg::setup_instead_of_key().into());
        } else if !self.can_prove() {
            refuse!(
                WrongFileKind,
                "key",
                "the key only verifies, as a verifying key does; proving needs the circuit's .zkey, or its arkworks proving key and its r1cs"
            );
        }
        Ok(())
    }

    /// Refuses an encoding that this key's proofs do not have.
    pub fn check_encoding(&self, encoding: ProofEncoding) -> Result<(), Refusal> {
        match (encoding, self.system) {
            (ProofEncoding::Evm, _) => calldata::require_curve(self.curve, "encoding"),
            (ProofEncoding::Arkworks, System::Plonk) => {
                refuse!(
                    ProtocolMismatch,
                    "encoding",
                    "the key's protocol is PLONK, for which arkworks has no encoding"
                )
            }
            _ => Ok(()),
        }
    }

    /// Refuses a witness whose header does not suit this key, without reading its values.
    pub fn check_witness_header(&self, witness: &dyn Source) -> Result<()> {
        self.require_proving()?;
        wtns::values_section(witness, self).map(drop)
    }

    /// Refuses an `.r1cs` whose header does not suit this key, without reading its constraints.
    pub fn check_r1cs_header(&self, r1cs: &dyn Source) -> Result<()> {
        self.require_proving()?;
        R1cs::open_for(self, r1cs).map(drop)
    }

    /// The size of a `.wtns` file for this key, and room for sections that are not read.
    pub fn max_witness_bytes(&self) -> u64 {
        32 * u64::from(self.wires) + (1 << 20)
    }

    /// An upper estimate of the memory that the loaded proving key holds.
    pub fn resident_bytes(&self) -> u64 {
        let (wires, domain) = (u64::from(self.wires), u64::from(self.domain_size));
        let g1 = 2 * self.curve.coordinate_bytes() as u64;
        if self.system == System::Kzg {
            // The Lagrange points, and the open setup that they keep alive.
            return domain * (g1 + 2 * 48 + 48) + (1 << 20);
        } else if self.system == System::Plonk {
            // Eight polynomials; five vectors at 4n points and four at 3n; twiddle factors both ways; wires.
            return domain * (g1 + (8 + 5 * 4 + 4 * 3) * 32 + 4 * 2 * 40 + 12)
                + self.coefficients * 40
                + (1 << 20);
        }
        // A, B (in G2) and L for each wire; H, two twiddle factors and two row starts for each row.
        wires * 4 * g1 + domain * (g1 + 2 * 40 + 8) + self.coefficients * 40 + (1 << 20)
    }

    /// An upper estimate of the memory that loading the key, or one proof, takes on top of that.
    pub fn working_bytes(&self, cores: usize) -> u64 {
        let (wires, domain) = (u64::from(self.wires), u64::from(self.domain_size));
        let longest_msm = wires.max(domain).min(1 << 22);
        // The file and its values, the polynomials that are alive at one time, and the MSMs' terms.
        let shared = wires * 2 * 32
            + match self.system {
                System::Groth16 => domain * 3 * 32 + longest_msm * 4 * 40,
                // The quotient has eight vectors at 3n points, beside the proof's own.
                System::Plonk => domain * (8 * 3 + 8) * 32,
                // A blob and its quotient, or the points of a setup that is being checked.
                System::Kzg => domain * (5 * 32 + 4 * 96),
            };
        let for_each_core = longest_msm * 12 + longest_msm.min(1 << 16) * 200 + (1 << 20);
        (shared + cores.min(64) as u64 * for_each_core).max(self.coefficients * 12)
    }
}
