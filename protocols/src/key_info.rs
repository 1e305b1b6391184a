//! What the header of a circuit's key tells: what suits the key, and what it takes to use it.

use proverd_algebra::Curve;

use crate::{
    KeySizes, ProofEncoding, Refusal, System, error::refusal, key_sizes::SCALAR_BYTES,
    proof_data::require_evm_curve,
};

/// Room in a `.wtns` file for its header, and for sections that are not read.
const SPARE_WITNESS_BYTES: u64 = 1 << 20;

/// The system, the curve and the sizes of a circuit's key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyInfo {
    pub system: System,
    pub curve: Curve,
    /// The number of public signals in each proof.
    pub public_signals: u32,
    /// The number of values in a witness. Zero for a key that only verifies.
    pub wires: u32,
    /// The number of rows, which is a power of two. Zero for a key that only verifies.
    pub domain_size: u32,
    /// The number of coefficients in Groth16's matrices, or in PLONK's additions. Zero for a key that only
    /// verifies.
    pub coefficients: u64,
    /// The number of private wires in gnark's commitments. Zero for a key that has none, or only verifies.
    pub committed_wires: u32,
}

impl KeyInfo {
    /// Describes a key that only verifies.
    pub(crate) fn verifying(system: System, curve: Curve, public_signals: u32) -> Self {
        Self { system, curve, public_signals, wires: 0, domain_size: 0, coefficients: 0, committed_wires: 0 }
    }

    /// Whether proofs can be made with this key.
    pub fn can_prove(&self) -> bool {
        self.wires > 0
    }

    /// Refuses an encoding that this key's proofs do not have.
    pub fn check_encoding(&self, encoding: ProofEncoding) -> Result<(), Refusal> {
        if !self.system.proving().is_some_and(|proving| proving.has_encoding(encoding)) {
            return Err(encoding.missing_for(self.system.title()));
        }
        if self.committed_wires > 0 && !matches!(encoding, ProofEncoding::Gnark | ProofEncoding::Evm) {
            return Err(encoding.missing_for("Groth16 with commitments"));
        }
        if encoding == ProofEncoding::Evm {
            require_evm_curve(self.curve, "encoding")?;
        }
        Ok(())
    }

    /// The largest `.wtns` file that is taken for this key.
    pub fn max_witness_bytes(&self) -> u64 {
        SCALAR_BYTES * u64::from(self.wires) + SPARE_WITNESS_BYTES
    }

    /// The most bytes that the values of one commitment can have. Refuses a key that has no commitments.
    pub fn max_committed_bytes(&self) -> Result<u64, Refusal> {
        if self.committed_wires == 0 {
            return Err(has_no_commitments());
        }
        Ok(SCALAR_BYTES * u64::from(self.committed_wires))
    }

    /// An upper estimate of the memory that the loaded proving key holds.
    pub fn resident_bytes(&self) -> u64 {
        self.system.proving().map_or(0, |proving| proving.resident_bytes(&self.sizes()))
    }

    /// An upper estimate of the memory that loading the key, or one proof, takes beside the key itself.
    pub fn working_bytes(&self, cores: usize) -> u64 {
        let sizes = self.sizes();
        let proving_bytes = self.system.proving().map_or(0, |proving| proving.proving_bytes(&sizes));
        sizes.working_bytes(proving_bytes, cores)
    }

    /// A number that is roughly in proportion to the time of one proof, among keys on the same curve.
    pub fn work_size(&self) -> u64 {
        self.system.proving().map_or(0, |proving| proving.work_size(&self.sizes()))
    }

    fn sizes(&self) -> KeySizes {
        KeySizes {
            curve: self.curve,
            wires: self.wires.into(),
            rows: self.domain_size.into(),
            coefficients: self.coefficients,
            committed_wires: self.committed_wires.into(),
        }
    }
}

/// The refusal to commit with a key that is not for that.
pub(crate) fn has_no_commitments() -> Refusal {
    refusal!(ProtocolMismatch, "key", "the key has no commitments; only a circuit of gnark's can have any")
}

/// The refusal to prove with a key that only verifies.
pub(crate) fn only_verifies() -> Refusal {
    refusal!(
        WrongFileKind,
        "key",
        "the key only verifies, as a verifying key does; proving needs the circuit's .zkey, or its proving key of arkworks or gnark and its r1cs"
    )
}
