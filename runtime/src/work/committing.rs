//! Computing a commitment for gnark's solver, with the resident key.

use proverd_protocols::{Committed, Host, KeySources, Prover};
use proverd_scheduler::{Demand, Ticket};

use super::proving::R1csUse;
use crate::{circuit::Circuit, cost, error::Result, request_memory::Reservation, runtime::Runtime};

impl Runtime {
    /// Computes the commitment of this index from big-endian `values`, which `memory` stands for. Dropping the future
    /// cancels it.
    pub async fn commit(
        &self,
        circuit: &Circuit,
        index: u32,
        values: Vec<u8>,
        memory: Reservation,
    ) -> Result<Committed> {
        // The memory stays that of a proof, since the key may have to be loaded.
        let demand = Demand { cost: cost::of_commitment(values.len()), ..self.key_demand(circuit, None) };
        self.admission.check_fits(&demand)?;
        let commit = move |host: &Host, prover: &dyn Prover, _: &KeySources, _: &mut Ticket| {
            let _held = &memory;
            prover.commit(host, index, &values)
        };
        self.with_prover(&self.host(None)?, circuit, demand, R1csUse::Withheld, commit).await
    }
}
