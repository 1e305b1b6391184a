//! Groth16's [`Prover`], for a key of any toolchain: it reads the witness, and writes the proof.

use std::sync::Arc;

use proverd_algebra::{G1, PairingCurve, PrimeLimbs};
use proverd_engine::{Cores, Report};

use super::files::read_witness;
use crate::{
    Committed, Host, KeyInfo, KeySources, Phase, ProofData, ProofEncoding, Proved, Prover, Result, Source,
    constraints::Constraints,
    error::refuse,
    formats::{arkworks, evm, gnark, r1cs::R1cs, snarkjs},
    gnark_hashes::raw_point,
    groth16::{self, KeyExtras, ProvingKey},
};

/// Reads a list of points from a key file.
type ReadPoints<E> = fn(&Host, &dyn Source) -> Result<Vec<G1<E>>>;
/// Opens the file of a key's constraints.
type OpenConstraints<F> = for<'a> fn(&KeyInfo, &'a dyn Source) -> Result<Box<dyn Constraints<F> + 'a>>;

/// Opens constraints that are in an `.r1cs` file.
pub(super) fn open_r1cs<'a, F: PrimeLimbs>(
    info: &KeyInfo,
    file: &'a dyn Source,
) -> Result<Box<dyn Constraints<F> + 'a>> {
    Ok(Box::new(R1cs::open_for(info, file)?))
}

/// A proving key, and what depends on the format of its file.
pub(super) struct Groth16Prover<E: PairingCurve> {
    pub info: KeyInfo,
    pub key: ProvingKey<E>,
    /// Goes back to the file for the points of B in G1.
    pub read_b_in_g1: ReadPoints<E>,
    pub open_constraints: OpenConstraints<E::Fr>,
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
        let hash = sources.hashes.expected().commitment;
        let (proof, commitments, ran) = self.key.prove(host, &extras, &witness, hash)?;

        let public = self.key.public_signals(&witness);
        let data = match encoding {
            ProofEncoding::Snarkjs => ProofData::Snarkjs(snarkjs::groth16::write_proof(&proof, public)),
            ProofEncoding::Evm => ProofData::Evm(evm::write_groth16(&proof, &commitments, public)),
            ProofEncoding::Arkworks => ProofData::Arkworks(arkworks::write_proof(&proof, public)),
            ProofEncoding::Gnark => {
                ProofData::Gnark(gnark::groth16::write_proof(&proof, &commitments, public))
            }
        };
        Ok(Proved { data, ran })
    }

    fn commit(&self, host: &Host, index: u32, values: &dyn Source) -> Result<Committed> {
        let count = self.key.commitments.len();
        let Some(bases) = self.key.commitments.get(index as usize) else {
            refuse!(
                OutOfRange,
                "index",
                "there is no commitment {index}: the key has {count}, counted from 0"
            );
        };
        let values = gnark::read_committed_values(host, values, bases.wires.len())?;
        let mut report = Report::default();
        let _phase = host.enter(Phase::Compute);
        let point = bases.commit(host, values, &mut report)?;
        Ok(Committed { point: raw_point(&point), ran: report.ran })
    }

    fn validate(&self, host: &Host, r1cs: Option<&dyn Source>) -> Result<()> {
        let Some(r1cs) = r1cs else { return Ok(()) };
        let constraints = (self.open_constraints)(&self.info, r1cs)?;
        groth16::check_constraints(host, &self.key, &*constraints)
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
        (self.prover.open_constraints)(&self.prover.info, &**r1cs).map(Some)
    }

    fn advice(&self) -> &'static str {
        self.prover.advice
    }
}
