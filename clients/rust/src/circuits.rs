//! Registered circuits: names for keys that have been uploaded and validated.

use std::time::Duration;

use proverd_proto::v1::{self, CircuitState, ErrorReason};

use crate::{
    client::{Client, MAX_PAGE_SIZE},
    error::Result,
};

/// The first wait for a validation. Each further wait is half as long again, up to [`LONGEST_POLL`].
const FIRST_POLL: Duration = Duration::from_millis(4);
const LONGEST_POLL: Duration = Duration::from_millis(250);

impl Client {
    /// Registers uploaded files under a name, and returns the circuit once the daemon has validated it.
    ///
    /// A circuit that fails its validation is not left behind.
    pub async fn add_circuit(&self, name: &str, files: v1::CircuitFiles) -> Result<v1::Circuit> {
        let key_sha256 = files.key_sha256.to_ascii_lowercase();
        let request = v1::CreateCircuitRequest { name: name.into(), files: Some(files) };
        let create = || async { self.circuits().create_circuit(request.clone()).await };
        let mut circuit = self.retry_through_cuts(create).await?;
        let mut pause = FIRST_POLL;
        while circuit.state() == CircuitState::Validating {
            tokio::time::sleep(pause).await;
            pause = LONGEST_POLL.min(pause * 3 / 2);
            circuit = match self.get_circuit(name).await {
                Ok(found) if found.files.as_ref().is_some_and(|files| files.key_sha256 == key_sha256) => {
                    found
                }
                Err(error) if error.reason != ErrorReason::NotFound => return Err(error),
                // Another caller has seen the validation fail, and has freed the name.
                _ => self.retry_through_cuts(create).await?,
            };
        }
        let Some(problem) = circuit.problem.take() else { return Ok(circuit) };
        if circuit.state() == CircuitState::Failed {
            // The refusal matters more than a failure to tidy up.
            let _ = self.circuits().delete_circuit(v1::DeleteCircuitRequest { name: name.into() }).await;
        }
        Err(problem.into())
    }

    /// Gives a circuit other files, and returns it once the daemon has validated them.
    pub async fn replace_circuit(&self, request: v1::ReplaceCircuitRequest) -> Result<v1::Circuit> {
        self.retry_through_cuts(|| async { self.circuits().replace_circuit(request.clone()).await }).await
    }

    /// Returns the circuit with this name.
    pub async fn get_circuit(&self, name: &str) -> Result<v1::Circuit> {
        let request = v1::GetCircuitRequest { name: name.into() };
        self.retry_through_cuts(|| async { self.circuits().get_circuit(request.clone()).await }).await
    }

    /// Lists all of the tenant's circuits.
    pub async fn list_circuits(&self) -> Result<Vec<v1::Circuit>> {
        let mut circuits = Vec::new();
        let mut page_token = String::new();
        loop {
            let request = v1::ListCircuitsRequest { page_size: MAX_PAGE_SIZE, page_token };
            let page = self.circuits().list_circuits(request).await?.into_inner();
            circuits.extend(page.circuits);
            page_token = page.next_page_token;
            if page_token.is_empty() {
                return Ok(circuits);
            }
        }
    }

    /// Returns the file of a circuit's verifying key.
    pub async fn export_verifying_key(&self, circuit: v1::CircuitRef) -> Result<Vec<u8>> {
        let request = v1::ExportVerifyingKeyRequest { circuit: Some(circuit) };
        // A proxy's page of HTML shows only once the stream is read, so the reading is repeated too.
        let download = || async {
            let mut chunks = self.circuits().export_verifying_key(request.clone()).await?.into_inner();
            let mut file = Vec::new();
            while let Some(chunk) = chunks.message().await? {
                file.extend(chunk.data);
            }
            Ok(tonic::Response::new(file))
        };
        self.retry_through_cuts(download).await
    }
}
