//! The calls for blobs, which are a part of the Pairings service.

use proverd_proto::v1;
use proverd_scheduler::Sender;

use super::Api;
use crate::{
    problem::{Problem, Result},
    workshop::Circuit,
};

impl Api {
    async fn setup(&self, reference: Option<v1::CircuitRef>) -> Result<Circuit> {
        let reference = reference.filter(|setup| setup.reference.is_some());
        let found =
            self.catalog.resolve(&self.tenant, Some(reference.ok_or_else(|| Problem::missing("setup"))?));
        found.await.map(|(_, circuit)| circuit).map_err(|problem| match &*problem.field {
            "circuit" | "key" => problem.in_field("setup"),
            _ => problem,
        })
    }

    pub(super) async fn commit_to_blob(
        &self,
        mut request: v1::CommitToBlobRequest,
    ) -> Result<v1::CommitToBlobResponse> {
        let setup = self.setup(request.setup.take()).await?;
        self.until_stopped(self.workshop.commit_to_blob(&setup, request)).await
    }

    pub(super) async fn open_blob(&self, mut request: v1::OpenBlobRequest) -> Result<v1::OpenBlobResponse> {
        let setup = self.setup(request.setup.take()).await?;
        self.until_stopped(self.workshop.open_blob(&setup, request)).await
    }

    pub(super) async fn verify_openings(
        &self,
        sender: Sender,
        mut request: v1::VerifyOpeningsRequest,
    ) -> Result<v1::VerifyOpeningsResponse> {
        let setup = self.setup(request.setup.take()).await?;
        self.workshop.verify_openings(sender, &setup, request).await
    }
}
