//! Making proofs: admission, the resident key, and the phases.

use std::{io, sync::Arc};

use parking_lot::Mutex;
use proverd_engine::DeviceKind;
use proverd_protocols::{
    CommitmentHash, Format, Host, KeySources, ProofEncoding, Proved, Prover, open_prover,
};
use proverd_scheduler::{Demand, Ticket};

use super::generating::blame_generator;
use crate::{
    circuit::Circuit,
    door::WorkFiles,
    error::{Error, Result},
    phase::Phase,
    reason::Reason,
    runtime::Runtime,
    timeline::Timeline,
    witness::{Witness, WitnessForm},
};

/// The choices for one proof. The default suits a plain call.
#[derive(Clone, Debug, Default)]
pub struct ProveOptions {
    /// The kind of device that is to do the work, if it matters.
    pub pin: Option<DeviceKind>,
    /// How the proof is to be written. By default it is as the key's own toolchain writes it.
    pub encoding: Option<ProofEncoding>,
    /// The hash of gnark's commitments with which the witness was solved. By default it is the circuit's.
    pub commitment_hash: Option<CommitmentHash>,
    /// The priority of the job that the proof is for. A call has none.
    pub job_priority: Option<i32>,
}

impl ProveOptions {
    fn encoding_for(&self, circuit: &Circuit) -> ProofEncoding {
        self.encoding.unwrap_or(match circuit.sources.format {
            Format::Arkworks => ProofEncoding::Arkworks,
            Format::Gnark => ProofEncoding::Gnark,
            // Of the other formats, only snarkjs has keys that prove.
            _ => ProofEncoding::Snarkjs,
        })
    }

    /// Refuses a hash that the circuit has no use for, or with which its own verifier would not take the proof.
    fn check_commitment_hash(&self, circuit: &Circuit) -> Result<()> {
        let Some(asked) = self.commitment_hash else { return Ok(()) };
        let message = match circuit.sources.hashes.commitment {
            _ if circuit.sources.format != Format::Gnark => "--hash is only for gnark's keys".into(),
            Some(named) if named != asked => {
                format!(
                    "the proof is to be made with the hash {}, but the circuit names {}",
                    asked.name(),
                    named.name()
                )
            }
            _ => return Ok(()),
        };
        Err(Error::new(Reason::ProtocolMismatch, message).in_field("commitment_hash"))
    }
}

/// Whether work with a loaded key is given the circuit's r1cs.
#[derive(Clone, Copy)]
pub(super) enum R1csUse {
    Read,
    Withheld,
}

impl Runtime {
    /// Refuses a proof that could not be made whatever its witness.
    pub fn check_provable(&self, circuit: &Circuit, options: &ProveOptions) -> Result<()> {
        let key = circuit.key.header.require_proving()?;
        self.pool.check_pin(options.pin)?;
        key.check_encoding(options.encoding_for(circuit))?;
        options.check_commitment_hash(circuit)?;
        self.admission.check_fits(&self.key_demand(circuit, None))?;
        Ok(())
    }

    /// Makes a proof, and verifies it on the CPU before returning it. Dropping the future cancels it.
    ///
    /// Its phases and its programs are written to `timeline`.
    pub async fn prove(
        &self,
        circuit: &Circuit,
        witness: Witness,
        options: &ProveOptions,
        timeline: &Arc<Timeline>,
    ) -> Result<Proved> {
        self.check_provable(circuit, options)?;
        let host = self.observed_host(options.pin, timeline.clone())?;
        self.generate_and_prove(host, circuit, witness, options, timeline).await
    }

    /// Makes a host whose phases and programs are written to `timeline`.
    fn observed_host(&self, pin: Option<DeviceKind>, timeline: Arc<Timeline>) -> Result<Host> {
        let pool = self.pool.pinned(pin)?.observed_by(timeline.clone());
        let on_phase = Arc::new(move |phase| timeline.enter(Phase::Working(phase)));
        Ok(Host { on_phase, ..self.host_on(self.cores.clone(), pool) })
    }

    async fn generate_and_prove(
        &self,
        host: Host,
        circuit: &Circuit,
        mut witness: Witness,
        options: &ProveOptions,
        timeline: &Timeline,
    ) -> Result<Proved> {
        let is_generated = witness.form == WitnessForm::Inputs;
        if is_generated {
            let file = self.generate(&host, circuit, options.job_priority, witness.source).await?;
            witness.parked = Some(self.admission.park(file.len() as u64));
            witness.source = Arc::new(file);
            timeline.enter(Phase::Waiting);
        }
        let result = self.prove_or_explain(&host, circuit, witness, options).await;
        if is_generated { result.map_err(blame_generator) } else { result }
    }

    /// Proves from a `.wtns` file. Once the key is loaded, only the naming of a broken constraint waits for the
    /// r1cs to be fetched.
    async fn prove_or_explain(
        &self,
        host: &Host,
        circuit: &Circuit,
        witness: Witness,
        options: &ProveOptions,
    ) -> Result<Proved> {
        if let Some(r1cs) = &circuit.stored_r1cs
            && self.is_resident(&circuit.cache_key)
            && !r1cs.is_on_disk().await
        {
            // The bytes are shared, and stay charged to `witness`.
            let shared = Witness::in_memory(witness.form, witness.source.clone(), None);
            match self.prove_once(host, circuit, shared, options, R1csUse::Withheld).await {
                Err(error) if error.reason == Reason::WitnessUnsatisfied => {}
                result => return result,
            }
        }
        self.prove_once(host, circuit, witness, options, R1csUse::Read).await
    }

    async fn prove_once(
        &self,
        host: &Host,
        circuit: &Circuit,
        witness: Witness,
        options: &ProveOptions,
        r1cs_use: R1csUse,
    ) -> Result<Proved> {
        let encoding = options.encoding_for(circuit);
        let commitment_hash = options.commitment_hash.or(circuit.sources.hashes.commitment);
        // The prover frees the file as soon as it has read it, so there can be no second try after that.
        let witness = Mutex::new(Some(witness));
        let prove = move |host: &Host, prover: &dyn Prover, sources: &KeySources, ticket: &mut Ticket| {
            let lost_copy = || io::Error::other("a cached file of the circuit was damaged; try again");
            let Witness { source, memory, parked, .. } = witness.lock().take().ok_or_else(lost_copy)?;
            // From here on, the witness's memory counts as the proof's.
            drop(memory);
            drop(parked);
            let mut sources = sources.clone();
            sources.hashes.commitment = commitment_hash;
            let proved = prover.prove(host, &sources, source, encoding)?;
            ticket.complete();
            Ok(proved)
        };
        let demand = self.key_demand(circuit, options.job_priority);
        self.with_prover(host, circuit, demand, r1cs_use, prove).await
    }

    /// Waits for admission, and for the proving key to be in memory, and then runs `work`.
    ///
    /// `work` completes the ticket if it proves.
    pub(super) async fn with_prover<R: Send + 'static>(
        &self,
        host: &Host,
        circuit: &Circuit,
        demand: Demand,
        r1cs_use: R1csUse,
        work: impl Fn(&Host, &dyn Prover, &KeySources, &mut Ticket) -> proverd_protocols::Result<R>
        + Send
        + Sync
        + 'static,
    ) -> Result<R> {
        let mut files = WorkFiles { of_key: Vec::from_iter(circuit.stored_key.as_deref()), other: None };
        let sources_to_load = circuit.sources.clone();
        let mut sources_of_work = circuit.sources.clone();
        match r1cs_use {
            R1csUse::Read => files.other = circuit.stored_r1cs.as_deref(),
            R1csUse::Withheld => {
                files.of_key.extend(circuit.stored_r1cs.as_deref());
                sources_of_work.r1cs = None;
            }
        }
        let load_and_work = move |host: &Host, mut ticket: Ticket| {
            let prover = ticket.key(&host.cancel, || {
                let _phase = host.enter(proverd_protocols::Phase::LoadKey);
                open_prover(host, &sources_to_load)
            })?;
            work(host, &*prover, &sources_of_work, &mut ticket)
        };
        self.run_with_files(host, demand, files, load_and_work).await
    }
}
