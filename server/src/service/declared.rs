//! Registering the circuits that the config file declares.

use proverd_proto::{RETRY_DELAY, v1::ErrorReason};
use proverd_scheduler::{CircuitState, Digest, Error, OutsideFile, as_tenant};
use tokio::time::sleep;

use super::{
    context::{Context, Service},
    registration::have_same_files,
};
use crate::{
    config::DeclaredCircuit,
    problem::{Problem, Result},
};

impl Service {
    /// Binds each name to exactly the declared files. It waits an outage out, and fails if a circuit is refused.
    pub async fn register_declared(&self, circuits: &[DeclaredCircuit]) -> Result<()> {
        for circuit in circuits {
            let context = self.for_tenant(&circuit.tenant);
            while let Err(problem) = as_tenant(&circuit.tenant, context.register_declared(circuit)).await {
                if !problem.is_outage && problem.reason != ErrorReason::Overloaded {
                    let message = format!("the declared circuit {} cannot be used: {problem}", circuit.name);
                    return Err(Problem { message, private_message: None, ..problem });
                }
                tracing::warn!(circuit = circuit.name.as_str(), cause = %problem, "a declared circuit must wait");
                sleep(RETRY_DELAY).await;
            }
        }
        Ok(())
    }
}

impl Context {
    async fn register_declared(&self, circuit: &DeclaredCircuit) -> Result<()> {
        for (sha256, file) in &circuit.sources {
            self.import(sha256, file).await?;
        }
        let wanted = self.new_record(circuit.name.clone(), Some(circuit.files.clone())).await?;
        if let Some(present) = self.store.circuit(&self.tenant, &circuit.name).await?
            && present.state == CircuitState::Ready
            && have_same_files(&present, &wanted)?
        {
            return Ok(());
        }
        let ready = self.validate(&wanted).await?;
        self.rebind(&ready).await
    }

    /// Stores a file as an artifact. One that is stored and sound already is not read, and need not be there.
    async fn import(&self, sha256: &Digest, file: &OutsideFile) -> Result<()> {
        let size = match self.uploads.artifact(&self.tenant, sha256).await {
            Ok(stored) => stored.size,
            Err(Error::NotFound(_) | Error::Damaged { .. }) => file.size().await?,
            Err(error) => return Err(error.into()),
        };
        let upload = self.uploads.create(&self.tenant, size, Some(sha256.clone())).await?;
        if upload.complete {
            return Ok(());
        }
        let other_digest = || {
            Problem::new(ErrorReason::DigestMismatch, format!("{file} does not have the SHA-256 {sha256}"))
        };
        if file.size().await? != size {
            return Err(other_digest());
        }

        let committed = upload.committed;
        let mut writer = self.uploads.writer(upload, committed)?;
        file.copy(committed, size, &mut writer).await?;
        match writer.finish().await {
            Err(Error::DigestMismatch) => Err(other_digest()),
            finished => Ok(finished.map(drop)?),
        }
    }
}
