//! The interface of a proving key, whatever its system, format and curve.

use std::sync::Arc;

use proverd_engine::Ran;

use crate::{Host, KeySources, ProofData, ProofEncoding, Result, Source, key_info::has_no_commitments};

/// The proving key of a circuit, loaded into memory.
pub trait Prover: Send + Sync {
    /// Makes a proof from a `.wtns` file, and verifies it. `sources` must be the files of this key, and
    /// name the hash of its commitments unless that is the default.
    fn prove(
        &self,
        host: &Host,
        sources: &KeySources,
        witness: Arc<dyn Source>,
        encoding: ProofEncoding,
    ) -> Result<Proved>;

    /// Computes one of gnark's commitments, by its index, from big-endian values for its private wires.
    fn commit(&self, _host: &Host, _index: u32, _values: &dyn Source) -> Result<Committed> {
        Err(has_no_commitments().into())
    }

    /// Makes the checks that are too slow for each loading of the key. Refuses an `.r1cs` file that
    /// is not the one that the key was made from.
    fn validate(&self, host: &Host, r1cs: Option<&dyn Source>) -> Result<()>;
}

/// A commitment that a solver has asked for.
#[derive(Debug)]
pub struct Committed {
    /// The point as gnark hashes it.
    pub point: Vec<u8>,
    /// Which devices ran which operators.
    pub ran: Ran,
}

/// A new proof that has been verified.
#[derive(Debug)]
pub struct Proved {
    /// The proof and its public signals.
    pub data: ProofData,
    /// Which devices ran which operators.
    pub ran: Ran,
}
