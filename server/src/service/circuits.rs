//! The Circuits service: uploads, and the names that are bound to them.

use futures::stream;
use proverd_proto::v1::{self, circuits_server::Circuits};
use proverd_runtime::{Account, no_such_circuit, parse_circuit_name};
use proverd_scheduler::{CircuitName, TenantName};
use tonic::{Request, Response, Streaming};

use super::{
    context::{Context, Service},
    inbox::Inbox,
    rpc::{Reply, ReplyStream, reply},
    uploads::describe_upload,
};
use crate::{convert::Page, problem::Result};

const EXPORT_CHUNK_BYTES: usize = 1 << 20;

impl Context {
    async fn list_circuits(&self, request: v1::ListCircuitsRequest) -> Result<v1::ListCircuitsResponse> {
        let page = Page::new(request.page_size, &request.page_token)?;
        let after = page.after.as_deref().map(CircuitName::from);
        // One more than the page holds shows whether there is a next one.
        let mut records = self.store.circuits_after(&self.tenant, after.as_ref(), page.size + 1).await?;
        let next_page_token = page.cut(&mut records, |record| &record.name);
        let circuits = self.describe_circuits(&records).await?;
        Ok(v1::ListCircuitsResponse { circuits, next_page_token })
    }

    async fn delete_circuit(&self, name: &str) -> Result<()> {
        let name = parse_circuit_name(name)?;
        let is_deleted = self.store.delete_circuit(&self.tenant, &name).await?;
        self.catalog.forget_bindings();
        if !is_deleted {
            return Err(no_such_circuit(&name).into());
        }
        self.log_change("circuit removed", &name, None);
        Ok(())
    }

    async fn export_verifying_key(
        &self,
        request: v1::ExportVerifyingKeyRequest,
        account: &Account,
    ) -> Result<ReplyStream<v1::ExportVerifyingKeyResponse>> {
        let circuit = self.open_circuit(request.circuit).await?;
        let file = self.runtime.export_verifying_key(&circuit).await?;
        let file = account.reserve(file.len() as u64)?.attach(file);
        let mut chunks = Vec::new();
        for chunk in file.chunks(EXPORT_CHUNK_BYTES) {
            chunks.push(Ok(v1::ExportVerifyingKeyResponse { data: file.slice_ref(chunk) }));
        }
        Ok(Box::pin(stream::iter(chunks)))
    }
}

impl Service {
    /// Lists the first page of a tenant's circuits, for the status page.
    pub async fn first_circuits(&self, tenant: &TenantName) -> Result<v1::ListCircuitsResponse> {
        self.for_tenant(tenant).list_circuits(v1::ListCircuitsRequest::default()).await
    }
}

#[tonic::async_trait]
impl Circuits for Service {
    async fn create_upload(&self, request: Request<v1::CreateUploadRequest>) -> Reply<v1::Upload> {
        let context = self.for_caller(&request)?;
        reply(context.begin_upload(request.into_inner()).await)
    }

    async fn write_upload(&self, request: Request<Streaming<v1::WriteUploadRequest>>) -> Reply<v1::Upload> {
        let context = self.for_caller(&request)?;
        let upload = context.receive_upload(request.into_inner()).await?;
        Ok(Response::new(upload))
    }

    async fn get_upload(&self, request: Request<v1::GetUploadRequest>) -> Reply<v1::Upload> {
        let context = self.for_caller(&request)?;
        let upload = context.find_upload(&request.get_ref().upload_id).await?;
        Ok(Response::new(describe_upload(upload)))
    }

    async fn delete_upload(&self, request: Request<v1::DeleteUploadRequest>) -> Reply<()> {
        let context = self.for_caller(&request)?;
        reply(context.erase_upload(&request.get_ref().upload_id).await)
    }

    type DownloadArtifactStream = ReplyStream<v1::DownloadArtifactResponse>;

    async fn download_artifact(
        &self,
        request: Request<v1::DownloadArtifactRequest>,
    ) -> Reply<Self::DownloadArtifactStream> {
        let context = self.for_caller(&request)?;
        reply(context.send_artifact(request.into_inner()).await)
    }

    async fn create_circuit(&self, request: Request<v1::CreateCircuitRequest>) -> Reply<v1::Circuit> {
        let context = self.for_caller(&request)?;
        reply(context.register(request.into_inner()).await)
    }

    async fn replace_circuit(&self, request: Request<v1::ReplaceCircuitRequest>) -> Reply<v1::Circuit> {
        let context = self.for_caller(&request)?;
        reply(context.replace(request.into_inner()).await)
    }

    async fn get_circuit(&self, request: Request<v1::GetCircuitRequest>) -> Reply<v1::Circuit> {
        let context = self.for_caller(&request)?;
        let found = context.get_circuit(&request.get_ref().name).await;
        reply(found.map_err(|problem| context.unless_still_loading(problem)))
    }

    async fn list_circuits(
        &self,
        request: Request<v1::ListCircuitsRequest>,
    ) -> Reply<v1::ListCircuitsResponse> {
        let context = self.for_caller(&request)?;
        reply(context.list_circuits(request.into_inner()).await)
    }

    async fn prune_circuit(&self, request: Request<v1::PruneCircuitRequest>) -> Reply<v1::Circuit> {
        let context = self.for_caller(&request)?;
        let name = request.into_inner().name;
        reply(context.to_its_end(|context| async move { context.prune_circuit(&name).await }).await)
    }

    async fn delete_circuit(&self, request: Request<v1::DeleteCircuitRequest>) -> Reply<()> {
        let context = self.for_caller(&request)?;
        let name = request.into_inner().name;
        reply(context.to_its_end(|context| async move { context.delete_circuit(&name).await }).await)
    }

    type ExportVerifyingKeyStream = ReplyStream<v1::ExportVerifyingKeyResponse>;

    async fn export_verifying_key(
        &self,
        request: Request<v1::ExportVerifyingKeyRequest>,
    ) -> Reply<Self::ExportVerifyingKeyStream> {
        let context = self.for_caller(&request)?;
        let account = Inbox::of(&request)?.account().clone();
        reply(context.export_verifying_key(request.into_inner(), &account).await)
    }
}
