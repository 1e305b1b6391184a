//! Giving a circuit another key, without losing the files that came with the old one.

use prost::Message;
use proverd_proto::v1;
use proverd_scheduler::CircuitState;

use super::Api;
use crate::{
    convert,
    problem::{Problem, Result},
};

/// The files that a circuit is to have, and which of them it only kept, by the names of their flags.
struct Merged {
    files: v1::CircuitFiles,
    kept: Vec<&'static str>,
}

fn merge(request: &v1::ReplaceCircuitRequest, present: v1::CircuitFiles) -> Result<Merged> {
    let mut files = request.files.clone().ok_or_else(|| Problem::missing("files"))?;
    let mut kept = Vec::new();
    let companions = [
        (
            "wasm",
            &mut files.witness_generator_sha256,
            present.witness_generator_sha256,
            request.drop_witness_generator,
        ),
        ("r1cs", &mut files.r1cs_sha256, present.r1cs_sha256, request.drop_r1cs),
    ];
    for (flag, digest, present_digest, is_dropped) in companions {
        if is_dropped && !digest.is_empty() {
            return Err(Problem::bad_request("files", format!("the {flag} is both given and dropped")));
        } else if !is_dropped && digest.is_empty() && !present_digest.is_empty() {
            *digest = present_digest;
            kept.push(flag);
        }
    }
    // Sending a key again says nothing new about its proofs. Another key's may be made with other hashes.
    if files.key_sha256.eq_ignore_ascii_case(&present.key_sha256) {
        if files.commitment_hash == 0 {
            files.commitment_hash = present.commitment_hash;
        }
        if files.transcript_hash == 0 {
            files.transcript_hash = present.transcript_hash;
        }
    }
    Ok(Merged { files, kept })
}

fn does_not_fit(kept: &[&str], cause: Problem) -> Problem {
    let flags =
        |prefix: &str| kept.iter().map(|flag| format!("--{prefix}{flag}")).collect::<Vec<_>>().join(" ");
    let message = format!(
        "the new key does not fit the {} that the circuit has, so nothing was replaced; give the new key's own \
         with {}, or do without by {}. The cause: {}",
        kept.join(" and "),
        flags(""),
        flags("drop-"),
        cause.message
    );
    Problem { message, ..cause }
}

impl Api {
    /// None for a name that is free, or whose files were refused.
    async fn present_files(&self, name: &str) -> Result<v1::CircuitFiles> {
        match self.store.circuit(&self.tenant, name).await? {
            Some(record) if record.state != CircuitState::Failed => {
                Ok(v1::Circuit::decode(&record.message[..])?.files.unwrap_or_default())
            }
            _ => Ok(v1::CircuitFiles::default()),
        }
    }

    pub(super) async fn replace(&self, request: v1::ReplaceCircuitRequest) -> Result<v1::Circuit> {
        let name = &request.name;
        convert::check_name(name)?;
        let Merged { files, kept } = merge(&request, self.present_files(name).await?)?;
        let validate = async |files| self.validated(&self.new_record(name.clone(), files).await?).await;
        let ready = match validate(Some(files)).await {
            Err(problem) if problem.is_refusal() && !kept.is_empty() => {
                // The kept files are at fault only if the given ones pass without them.
                validate(request.files.clone()).await?;
                return Err(does_not_fit(&kept, problem));
            }
            validated => validated?,
        };
        self.store.bind_circuit(&ready, true, 0).await?;
        self.catalog.forget_bindings();
        tracing::info!(circuit = ready.name, "circuit replaced");
        self.describe_circuit(&ready).await
    }
}
