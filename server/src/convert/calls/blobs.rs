//! The calls for KZG commitments to blobs.

use proverd_proto::v1::{self, kzg_opening::Claim};
use proverd_protocols::kzg::versioned_hash;
use proverd_runtime::{Cell, Circuit, OpenBlobRequest, Opening, OpeningClaim, RecoverBlobRequest, Runtime};
use proverd_scheduler::Sender;

use crate::{
    convert::{
        circuits::key_sha256,
        fields::pin,
        proofs::{verify_response, verify_result},
        runs,
    },
    problem::{Problem, Result},
};

/// Commits to a blob.
pub async fn commit_to_blob(
    runtime: &Runtime,
    setup: &Circuit,
    request: v1::CommitToBlobRequest,
) -> Result<v1::CommitToBlobResponse> {
    let pin = pin(request.device_kind)?;
    let (commitment, ran) = runtime.commit_to_blob(setup, request.blob, pin).await?;
    Ok(v1::CommitToBlobResponse {
        versioned_hash: versioned_hash(&commitment).to_vec().into(),
        commitment: commitment.into(),
        key_sha256: key_sha256(setup),
        ran: runs::ran(&ran),
    })
}

/// Proves the value of a blob's polynomial at one place.
pub async fn open_blob(
    runtime: &Runtime,
    setup: &Circuit,
    request: v1::OpenBlobRequest,
) -> Result<v1::OpenBlobResponse> {
    let pin = pin(request.device_kind)?;
    let request = OpenBlobRequest { blob: request.blob, z: request.z, commitment: request.commitment, pin };
    let opened = runtime.open_blob(setup, request).await?;
    Ok(v1::OpenBlobResponse {
        proof: opened.proof.into(),
        evaluation: Some(v1::KzgEvaluation { z: opened.z.into(), y: opened.y.into() }),
        versioned_hash: versioned_hash(&opened.commitment).to_vec().into(),
        commitment: opened.commitment.into(),
        key_sha256: key_sha256(setup),
        ran: runs::ran(&opened.ran),
    })
}

/// Computes a blob's cells and their proofs.
pub async fn compute_cells(
    runtime: &Runtime,
    setup: &Circuit,
    request: v1::ComputeCellsRequest,
) -> Result<v1::ComputeCellsResponse> {
    let proved = runtime.compute_cells(setup, request.blob).await?;
    let numbered = (0..).zip(proved.cells.into_iter().zip(proved.proofs));
    let cells = numbered.map(|(index, (values, proof))| v1::KzgCell {
        index,
        values: values.into(),
        proof: proof.into(),
    });
    Ok(v1::ComputeCellsResponse {
        versioned_hash: versioned_hash(&proved.commitment).to_vec().into(),
        commitment: proved.commitment.into(),
        cells: cells.collect(),
        key_sha256: key_sha256(setup),
        ran: runs::ran(&proved.ran),
    })
}

/// Recovers a blob from its cells.
pub async fn recover_blob(
    runtime: &Runtime,
    setup: &Circuit,
    request: v1::RecoverBlobRequest,
) -> Result<v1::RecoverBlobResponse> {
    let pin = pin(request.device_kind)?;
    let request = RecoverBlobRequest { cells: cells(request.cells), commitment: request.commitment, pin };
    let recovered = runtime.recover_blob(setup, request).await?;
    Ok(v1::RecoverBlobResponse {
        blob: recovered.blob.into(),
        versioned_hash: versioned_hash(&recovered.commitment).to_vec().into(),
        commitment: recovered.commitment.into(),
        key_sha256: key_sha256(setup),
        ran: runs::ran(&recovered.ran),
    })
}

/// Verifies openings. Each gets the answer that it would get alone.
pub async fn verify_openings(
    runtime: &Runtime,
    sender: Sender,
    setup: &Circuit,
    request: v1::VerifyOpeningsRequest,
) -> Result<v1::VerifyOpeningsResponse> {
    let openings = runtime.accept_openings(setup, request.items.into_iter().map(opening).collect())?;
    let pin = pin(request.device_kind)?;
    let verdicts = runtime.verify_openings(sender, openings, pin).await?;
    let mut results = Vec::with_capacity(verdicts.len());
    for verdict in verdicts {
        let response = verdict.map(|verdict| verify_response(setup, &verdict));
        results.push(verify_result(response.map_err(Problem::from)));
    }
    Ok(v1::VerifyOpeningsResponse { results })
}

fn opening(item: v1::KzgOpening) -> Opening {
    let claim = item.claim.map(|claim| match claim {
        Claim::Evaluation(v1::KzgEvaluation { z, y }) => OpeningClaim::Evaluation { z, y },
        Claim::Blob(blob) => OpeningClaim::Blob(blob),
        Claim::Cells(given) => OpeningClaim::Cells(cells(given.cells)),
        Claim::BlobWithCellProofs(v1::KzgBlobWithCellProofs { blob, proofs }) => {
            OpeningClaim::BlobWithCellProofs { blob, proofs }
        }
    });
    Opening { commitment: item.commitment, proof: item.proof, claim }
}

fn cells(given: Vec<v1::KzgCell>) -> Vec<Cell> {
    given.into_iter().map(|v1::KzgCell { index, values, proof }| Cell { index, values, proof }).collect()
}
