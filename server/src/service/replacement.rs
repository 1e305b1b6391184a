//! Giving a circuit another key, without losing the files that came with the old one.

use prost::Message;
use proverd_proto::v1;
use proverd_runtime::{FileRole, parse_circuit_name};
use proverd_scheduler::{CircuitName, CircuitRecord, CircuitState, as_tenant};

use super::{context::Context, state::ReplacementKey};
use crate::{
    convert,
    problem::{Problem, Result},
};

/// The files that a circuit is to have.
struct Merged {
    files: v1::CircuitFiles,
    /// Those that the request did not give, and that the circuit keeps.
    kept: Vec<FileRole>,
}

/// Adds to a request's files those that the circuit has, and that the request neither gives nor drops.
fn merge(request: &v1::ReplaceCircuitRequest, present: v1::CircuitFiles) -> Result<Merged> {
    let mut files = request.files.clone().ok_or_else(|| Problem::missing("files"))?;
    let mut kept = Vec::new();
    let mut merge_file = |role: FileRole, digest: &mut String, present_digest: String, is_dropped: bool| {
        let is_given = !digest.is_empty();
        if is_given && is_dropped {
            return Err(Problem::bad_request(
                "files",
                format!("the {} is both given and dropped", role.name()),
            ));
        }
        if !is_given && !is_dropped && !present_digest.is_empty() {
            *digest = present_digest;
            kept.push(role);
        }
        Ok(())
    };
    merge_file(
        FileRole::Wasm,
        &mut files.witness_generator_sha256,
        present.witness_generator_sha256,
        request.drop_witness_generator,
    )?;
    merge_file(FileRole::R1cs, &mut files.r1cs_sha256, present.r1cs_sha256, request.drop_r1cs)?;

    // A replacement that is silent about the program must not open the circuit to all programs.
    if files.program.is_empty() && !present.program.is_empty() {
        if files.format != present.format {
            let message = "the circuit trusts only one program, so a key of another format needs its own --program; \
                           to trust all programs, remove the circuit first";
            return Err(Problem::bad_request("program", message));
        }
        files.program = present.program;
    }

    // Sending a key again says nothing new about its proofs. Another key's may be made with other hashes.
    if files.key_sha256.eq_ignore_ascii_case(&present.key_sha256) {
        if files.commitment_hash == i32::from(v1::CommitmentHash::Unspecified) {
            files.commitment_hash = present.commitment_hash;
        }
        if files.transcript_hash == i32::from(v1::TranscriptHash::Unspecified) {
            files.transcript_hash = present.transcript_hash;
        }
    }
    Ok(Merged { files, kept })
}

/// Explains that a new key was refused only because of the files that the circuit would keep.
fn does_not_fit(kept: &[FileRole], cause: Problem) -> Problem {
    let list = |prefix: &str, separator: &str| {
        let names: Vec<String> = kept.iter().map(|role| format!("{prefix}{}", role.name())).collect();
        names.join(separator)
    };
    let message = format!(
        "the new key does not fit the {} that the circuit has, so nothing was replaced; give the new \
         key's own with {}, or do without by {}. The cause: {}",
        list("", " and "),
        list("--", " "),
        list("--drop-", " "),
        cause.message
    );
    Problem { message, ..cause }
}

impl Context {
    /// Validates other files, and only then binds the name to them.
    ///
    /// The validation of a large key outlasts a proxy's timeout, so it goes on for the call's repeat. The
    /// binding does not, since a replacement that was given up must not undo a later one.
    pub(super) async fn replace(&self, request: v1::ReplaceCircuitRequest) -> Result<v1::Circuit> {
        let name = parse_circuit_name(&request.name)?;
        let present = self.present_files(&name).await?;
        let merged = merge(&request, present)?;
        let key = ReplacementKey {
            tenant: self.tenant.clone(),
            request: request.encode_to_vec(),
            files: merged.files.encode_to_vec(),
        };
        let files = merged.files.clone();
        let context = self.clone();
        let validation = async move {
            let _place = context.take_validation_place()?;
            let validating = context.validate_merged(&name, request.files, merged);
            let ended = context.stopping.run_until_cancelled(validating).await;
            ended.unwrap_or_else(|| Err(Problem::draining()))
        };
        let validated = self.replacements.join_or_start(key, as_tenant(&self.tenant, validation)).await?;
        // The files may have been erased and sent again since, under other ids.
        let found = self.new_record(validated.name, Some(files)).await?;
        let ready = CircuitRecord { state: validated.state, message: validated.message, ..found };
        self.rebind(ready.clone()).await?;
        self.describe_with_earlier_keys(&ready).await
    }

    /// Binds a name to a record that is ready, whatever it was bound to.
    pub(super) async fn rebind(&self, ready: CircuitRecord) -> Result<()> {
        let was_bound = self.store.circuit(&ready.tenant, &ready.name).await?.is_some();
        let bind_and_log = |context: Self| async move {
            // A record that is ready has no validation to hold a lease for.
            context.store.bind_circuit(&ready, true, 0).await?;
            context.catalog.forget_bindings();
            context.log_binding(if was_bound { "circuit replaced" } else { "circuit added" }, &ready);
            Ok(())
        };
        self.to_its_end(bind_and_log).await
    }

    /// Returns the record of a circuit with the merged files, or says which of them are at fault.
    async fn validate_merged(
        &self,
        name: &CircuitName,
        given: Option<v1::CircuitFiles>,
        merged: Merged,
    ) -> Result<CircuitRecord> {
        let Merged { files, kept } = merged;
        match self.ready_record(name, Some(files)).await {
            Err(problem) if problem.is_refusal() && !kept.is_empty() => {
                // The kept files are at fault only if the given ones pass without them.
                self.ready_record(name, given).await?;
                Err(does_not_fit(&kept, problem))
            }
            validated => validated,
        }
    }

    /// Returns the files that a name is bound to. There are none if it is free, or if its files were refused.
    async fn present_files(&self, name: &CircuitName) -> Result<v1::CircuitFiles> {
        match self.store.circuit(&self.tenant, name).await? {
            Some(record) if record.state != CircuitState::Failed => {
                let circuit: v1::Circuit = convert::decode_record(&record.message)?;
                Ok(circuit.files.unwrap_or_default())
            }
            _ => Ok(v1::CircuitFiles::default()),
        }
    }

    async fn ready_record(
        &self,
        name: &CircuitName,
        files: Option<v1::CircuitFiles>,
    ) -> Result<CircuitRecord> {
        let record = self.new_record(name.clone(), files).await?;
        self.validate(&record).await
    }
}
