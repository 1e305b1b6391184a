//! Registering the circuits that the config file declares.

use proverd_proto::{RETRY_DELAY, v1::ErrorReason};
use proverd_scheduler::{CircuitRecord, CircuitState, Digest, Error, OutsideFile, as_tenant};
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
    /// Binds each name to exactly the declared files. If one circuit is refused, it fails and binds none.
    pub async fn register_declared(&self, circuits: &[DeclaredCircuit]) -> Result<()> {
        let mut changed = Vec::new();
        for circuit in circuits {
            let context = self.for_tenant(&circuit.tenant);
            if let Some(ready) = through_outages(circuit, || context.validate_if_changed(circuit)).await? {
                changed.push((circuit, ready));
            }
        }
        for (circuit, ready) in changed {
            let context = self.for_tenant(&circuit.tenant);
            through_outages(circuit, || context.rebind(ready.clone())).await?;
        }
        Ok(())
    }
}

/// Repeats a step for a circuit until it passes, or fails for a cause that will not pass.
async fn through_outages<T, Step>(circuit: &DeclaredCircuit, step: impl Fn() -> Step) -> Result<T>
where
    Step: Future<Output = Result<T>>,
{
    loop {
        match as_tenant(&circuit.tenant, step()).await {
            Ok(done) => return Ok(done),
            Err(problem) if problem.is_outage || problem.reason == ErrorReason::Overloaded => {
                tracing::warn!(circuit = circuit.name.as_str(), cause = %problem, "a declared circuit must wait");
                sleep(RETRY_DELAY).await;
            }
            Err(problem) => {
                let message = format!("the declared circuit {} cannot be used: {problem}", circuit.name);
                return Err(Problem { message, private_message: None, ..problem });
            }
        }
    }
}

impl Context {
    /// Stores a circuit's files. Returns its validated record, unless its name is bound to them already.
    async fn validate_if_changed(&self, circuit: &DeclaredCircuit) -> Result<Option<CircuitRecord>> {
        for (sha256, file) in &circuit.sources {
            self.import(sha256, file).await?;
        }
        let wanted = self.new_record(circuit.name.clone(), Some(circuit.files.clone())).await?;
        if let Some(present) = self.store.circuit(&self.tenant, &circuit.name).await?
            && present.state == CircuitState::Ready
            && have_same_files(&present, &wanted)?
        {
            return Ok(None);
        }
        self.validate(&wanted).await.map(Some)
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
