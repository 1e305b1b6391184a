//! The interface of a proving key, whatever its system, format and curve.

use std::sync::Arc;

use proverd_engine::Ran;

use crate::{Host, KeySources, ProofData, ProofEncoding, Result, Source};

/// The proving key of a circuit, loaded into memory.
pub trait Prover: Send + Sync {
    /// Makes a proof from a `.wtns` file, and verifies it. `sources` must be the files of this key.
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

/// A new proof that has been verified.
#[derive(Debug)]
pub struct Proved {
    /// The proof and its public signals.
    pub data: ProofData,
    /// Which devices ran which operators.
    pub ran: Ran,
}
