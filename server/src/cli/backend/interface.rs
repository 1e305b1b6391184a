//! The calls that a command can make without knowing where they run.

use proverd_proto::v1::{self, job::Outcome};

use crate::{
    cli::{
        files::{CircuitSources, WitnessFile},
        progress::Bars,
    },
    convert::Task,
    problem::Result,
};

/// A daemon, or this process in its stead. Both take the API's requests and give the same answers.
#[tonic::async_trait(?Send)]
pub trait Backend {
    /// Makes the files of a circuit or a KZG setup usable, and returns what requests name them by.
    async fn load_circuit(&mut self, sources: CircuitSources) -> Result<v1::CircuitRef>;

    /// Finds the circuit that is registered under a name.
    async fn registered_circuit(&self, name: &str) -> Result<v1::Circuit>;

    /// Makes a proof in one call.
    async fn prove(
        &self,
        request: v1::ProveRequest,
        witness: WitnessFile,
        bars: Bars,
    ) -> Result<v1::ProveResponse>;

    /// Verifies one proof.
    async fn verify(&self, request: v1::VerifyRequest) -> Result<v1::VerifyResponse>;

    /// Verifies proofs together. Each gets the answer that it would get alone.
    async fn verify_batch(&self, requests: Vec<v1::VerifyRequest>)
    -> Result<Vec<Result<v1::VerifyResponse>>>;

    /// Runs a pairing, an MSM or an NTT on `input`, which stands for the task's payload.
    async fn compute(&self, task: Task, input: Vec<u8>) -> Result<Outcome>;

    /// Verifies BLS signatures.
    async fn verify_signatures(&self, request: v1::VerifySignaturesRequest) -> Result<v1::CheckResults>;

    /// Adds up BLS signatures or public keys.
    async fn aggregate_signatures(
        &self,
        request: v1::AggregateSignaturesRequest,
    ) -> Result<v1::AggregateSignaturesResponse>;

    /// Hashes a message to a point.
    async fn hash_to_curve(&self, request: v1::HashToCurveRequest) -> Result<v1::HashToCurveResponse>;

    /// Encrypts a short message, such as a file's key, to an identity or a round.
    async fn encrypt_to_identity(
        &self,
        request: v1::EncryptToIdentityRequest,
    ) -> Result<v1::EncryptToIdentityResponse>;

    /// Commits to a blob under a KZG setup.
    async fn commit_to_blob(&self, request: v1::CommitToBlobRequest) -> Result<v1::CommitToBlobResponse>;

    /// Proves a blob's value at one place.
    async fn open_blob(&self, request: v1::OpenBlobRequest) -> Result<v1::OpenBlobResponse>;

    /// Computes a blob's cells and their proofs.
    async fn compute_cells(&self, request: v1::ComputeCellsRequest) -> Result<v1::ComputeCellsResponse>;

    /// Recovers a blob from its cells.
    async fn recover_blob(&self, request: v1::RecoverBlobRequest) -> Result<v1::RecoverBlobResponse>;

    /// Verifies KZG openings. Each gets the answer that it would get alone.
    async fn verify_openings(&self, request: v1::VerifyOpeningsRequest)
    -> Result<v1::VerifyOpeningsResponse>;
}
