//! Groth16's [`Prover`], for a key of any toolchain: it reads the witness, and writes the proof.

use std::sync::Arc;

use proverd_algebra::{G1, PairingCurve};
use proverd_engine::Cores;

use super::files::read_witness;
use crate::{
    Host, KeyInfo, KeySources, ProofData, ProofEncoding, Proved, Prover, Result, Source,
    constraints::Constraints,
    formats::{arkworks, evm, r1cs::R1cs, snarkjs},
    groth16::{self, KeyExtras, ProvingKey},
};

/// Reads a list of points from a key file.
type ReadPoints<E> = fn(&Host, &dyn Source) -> Result<Vec<G1<E>>>;

/// A proving key, and what depends on the format of its file.
pub(super) struct Groth16Prover<E: PairingCurve> {
    pub info: KeyInfo,
    pub key: ProvingKey<E>,
    /// Goes back to the file for the points of B in G1.
    pub read_b_in_g1: ReadPoints<E>,
    /// What to tell the owner if the key turns out to be bad.
    pub advice: &'static str,
}

impl<E: PairingCurve> Prover for Groth16Prover<E> {
    fn prove(
        &self,
        host: &Host,
        sources: &KeySources,
        file: Arc<dyn Source>,
        encoding: ProofEncoding,
    ) -> Result<Proved> {
        self.info.check_encoding(encoding)?;
        let witness = read_witness::<E>(host, &self.info, file)?;
        let extras = FileExtras { prover: self, sources };
        let (proof, ran) = self.key.prove(host, &extras, &witness)?;

        let public = self.key.public_signals(&witness);
        let data = match encoding {
            ProofEncoding::Snarkjs => ProofData::Snarkjs(snarkjs::groth16::write_proof(&proof, public)),
            ProofEncoding::Evm => ProofData::Evm(evm::write_groth16(&proof, public)),
            ProofEncoding::Arkworks => ProofData::Arkworks(arkworks::write_proof(&proof, public)),
        };
        Ok(Proved { data, ran })
    }

    fn validate(&self, host: &Host, r1cs: Option<&dyn Source>) -> Result<()> {
        let Some(r1cs) = r1cs else { return Ok(()) };
        let constraints = R1cs::open_for(&self.info, r1cs)?;
        groth16::check_constraints(host, &self.key, &constraints)
    }
}

/// Fetches from a circuit's files what its loaded key does not hold.
struct FileExtras<'a, E: PairingCurve> {
    prover: &'a Groth16Prover<E>,
    sources: &'a KeySources,
}

impl<E: PairingCurve> KeyExtras<E> for FileExtras<'_, E> {
    fn b_in_g1(&self, host: &Host) -> Result<Vec<G1<E>>> {
        // The file may have left the local disk since the key was loaded, and the shared cores must not wait.
        let host = Host { cores: Cores::inline(), ..host.clone() };
        (self.prover.read_b_in_g1)(&host, &*self.sources.key)
    }

    fn constraints(&self) -> Result<Option<Box<dyn Constraints<E::Fr> + '_>>> {
        let Some(r1cs) = &self.sources.r1cs else { return Ok(None) };
        let constraints = R1cs::open_for(&self.prover.info, &**r1cs)?;
        Ok(Some(Box::new(constraints)))
    }

    fn advice(&self) -> &'static str {
        self.prover.advice
    }
}
