//! The thorough check that a circuit gets once, when it is registered.

use proverd_protocols::{Host, KeyHeader, KeySources, Prover};
use proverd_scheduler::Ticket;

use super::{generating::GeneratorArithmetic, proving::R1csUse};
use crate::{circuit::Circuit, error::Result, runtime::Runtime};

impl Runtime {
    /// Checks all that [`Self::open_key`] did not. Returns how the witness generator computes, if
    /// there is one.
    pub async fn validate(&self, circuit: &Circuit) -> Result<Option<GeneratorArithmetic>> {
        let header = &circuit.key.header;
        let is_for_proving =
            header.can_prove() || circuit.sources.r1cs.is_some() || circuit.generator.is_some();
        if !is_for_proving {
            match header {
                KeyHeader::Setup(_) => self.validate_setup(circuit).await?,
                // A verifying key was checked in full when it was opened.
                KeyHeader::Circuit(_) => {}
            }
            return Ok(None);
        }

        header.require_proving()?;
        let host = self.host(None)?;
        let mut arithmetic = None;
        if circuit.generator.is_some() {
            arithmetic = Some(self.validate_generator(&host, circuit).await?);
        }
        let validate_key = |host: &Host, prover: &dyn Prover, sources: &KeySources, _: &mut Ticket| {
            prover.validate(host, sources.r1cs.as_deref())
        };
        self.with_prover(&host, circuit, self.key_demand(circuit, None), R1csUse::Read, validate_key).await?;
        Ok(arithmetic)
    }
}
