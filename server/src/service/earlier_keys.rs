//! A circuit with the keys that it had before: showing them, and pruning them.

use proverd_proto::v1;
use proverd_runtime::{no_such_circuit, no_such_key, parse_name_and_key};
use proverd_scheduler::{CircuitName, CircuitRecord};

use super::context::Context;
use crate::{
    convert,
    problem::{Problem, Result},
};

/// The most earlier keys that are listed. Older ones can still be named.
const MAX_LISTED: u32 = 1000;

impl Context {
    /// Returns the circuit that `NAME` or `NAME@DIGEST` stands for.
    pub(super) async fn get_circuit(&self, text: &str) -> Result<v1::Circuit> {
        let (name, key_sha256) = parse_name_and_key(text)?;
        let Some(key_sha256) = key_sha256 else { return self.circuit_named(&name).await };
        let message = self.store.circuit_with_key(&self.tenant, &name, &key_sha256).await?;
        let mut circuit: v1::Circuit = convert::decode_record(&message.ok_or_else(|| no_such_key(&name))?)?;
        // By its digest a key only verifies, and has no other file.
        circuit.can_prove = false;
        circuit.set_generator_runtime(v1::GeneratorRuntime::Unspecified);
        if let Some(files) = &mut circuit.files {
            files.r1cs_sha256.clear();
            files.witness_generator_sha256.clear();
        }
        Ok(circuit)
    }

    async fn circuit_named(&self, name: &CircuitName) -> Result<v1::Circuit> {
        let record = self.store.circuit(&self.tenant, name).await?;
        self.describe_with_earlier_keys(&record.ok_or_else(|| no_such_circuit(name))?).await
    }

    /// Writes a stored circuit as it is at this moment, and lists its earlier keys.
    pub(super) async fn describe_with_earlier_keys(&self, record: &CircuitRecord) -> Result<v1::Circuit> {
        let mut circuit = self.describe_circuit(record).await?;
        for message in self.store.earlier_keys(&self.tenant, &record.name, MAX_LISTED).await? {
            let earlier: v1::Circuit = convert::decode_record(&message)?;
            let key_sha256 = earlier.files.unwrap_or_default().key_sha256;
            circuit.earlier_keys.push(v1::EarlierKey { key_sha256, create_time: earlier.create_time });
        }
        Ok(circuit)
    }

    /// Forgets the earlier keys of `NAME`, or the one of `NAME@DIGEST`, and returns the circuit.
    pub(super) async fn prune_circuit(&self, text: &str) -> Result<v1::Circuit> {
        let (name, key_sha256) = parse_name_and_key(text)?;
        let pruned = self.store.prune_earlier_keys(&self.tenant, &name, key_sha256.as_ref()).await?;
        self.catalog.forget_bindings();
        if pruned > 0 {
            self.log_change("circuit pruned", &name, key_sha256.as_deref());
        }
        let circuit = self.circuit_named(&name).await?;
        match key_sha256 {
            Some(digest)
                if circuit.files.as_ref().is_some_and(|files| files.key_sha256 == digest.as_str()) =>
            {
                Err(Problem::bad_request("name", "that is the circuit's present key; replace it first"))
            }
            Some(_) if pruned == 0 => Err(no_such_key(&name).into()),
            _ => Ok(circuit),
        }
    }
}
