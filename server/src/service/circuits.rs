use bytes::Bytes;
use proverd_proto::v1::{self, circuits_server::Circuits};
use tonic::{Request, Response, Streaming};

use super::{Replies, Reply, Service, reply, uploads::describe};
use crate::{
    catalog::no_such_circuit,
    convert::{self, Page},
};

const EXPORT_CHUNK_BYTES: usize = 1 << 20;

#[tonic::async_trait]
impl Circuits for Service {
    async fn create_upload(&self, request: Request<v1::CreateUploadRequest>) -> Reply<v1::Upload> {
        let api = self.for_caller(&request)?;
        reply(api.begin_upload(request.into_inner())).await
    }

    async fn write_upload(&self, request: Request<Streaming<v1::WriteUploadRequest>>) -> Reply<v1::Upload> {
        let api = self.for_caller(&request)?;
        api.receive_upload(request.into_inner()).await.map(Response::new)
    }

    async fn get_upload(&self, request: Request<v1::GetUploadRequest>) -> Reply<v1::Upload> {
        let api = self.for_caller(&request)?;
        Ok(Response::new(describe(api.find_upload(&request.get_ref().upload_id).await?)))
    }

    async fn delete_upload(&self, request: Request<v1::DeleteUploadRequest>) -> Reply<()> {
        let api = self.for_caller(&request)?;
        reply(api.erase_upload(&request.get_ref().upload_id)).await
    }

    type DownloadArtifactStream = Replies<v1::DownloadArtifactResponse>;

    async fn download_artifact(
        &self,
        request: Request<v1::DownloadArtifactRequest>,
    ) -> Reply<Self::DownloadArtifactStream> {
        let api = self.for_caller(&request)?;
        Ok(Response::new(api.send_artifact(request.into_inner()).await?))
    }

    async fn create_circuit(&self, request: Request<v1::CreateCircuitRequest>) -> Reply<v1::Circuit> {
        let api = self.for_caller(&request)?;
        reply(api.register(request.into_inner())).await
    }

    async fn replace_circuit(&self, request: Request<v1::ReplaceCircuitRequest>) -> Reply<v1::Circuit> {
        let api = self.for_caller(&request)?;
        reply(api.replace(request.into_inner())).await
    }

    async fn get_circuit(&self, request: Request<v1::GetCircuitRequest>) -> Reply<v1::Circuit> {
        let api = self.for_caller(&request)?;
        let name = &request.get_ref().name;
        reply(async {
            convert::check_name(name)?;
            let record = api.store.circuit(&api.tenant, name).await?;
            api.describe_circuit(&record.ok_or_else(|| no_such_circuit(name))?).await
        })
        .await
    }

    async fn list_circuits(
        &self,
        request: Request<v1::ListCircuitsRequest>,
    ) -> Reply<v1::ListCircuitsResponse> {
        let api = self.for_caller(&request)?;
        let page = Page::new(request.get_ref().page_size, &request.get_ref().page_token)?;
        reply(async {
            let mut records = api
                .store
                .circuits_after(&api.tenant, page.after.as_deref().unwrap_or(""), page.size + 1)
                .await?;
            let next_page_token = page.cut(&mut records, |record| &record.name);
            let circuits = api.describe_circuits(&records).await?;
            Ok(v1::ListCircuitsResponse { circuits, next_page_token })
        })
        .await
    }

    async fn delete_circuit(&self, request: Request<v1::DeleteCircuitRequest>) -> Reply<()> {
        let api = self.for_caller(&request)?;
        let name = &request.get_ref().name;
        reply(async {
            convert::check_name(name)?;
            let deleted = api.store.delete_circuit(&api.tenant, name).await?;
            api.catalog.forget_bindings();
            if deleted { Ok(()) } else { Err(no_such_circuit(name)) }
        })
        .await
    }

    type ExportVerifyingKeyStream = Replies<v1::ExportVerifyingKeyResponse>;

    async fn export_verifying_key(
        &self,
        request: Request<v1::ExportVerifyingKeyRequest>,
    ) -> Reply<Self::ExportVerifyingKeyStream> {
        let api = self.for_caller(&request)?;
        let (_, circuit) = api.catalog.resolve(&api.tenant, request.into_inner().circuit).await?;
        let file = Bytes::from(api.workshop.light(None, move |_| Ok(circuit.key.verifier.export())).await?);
        let chunks = file
            .chunks(EXPORT_CHUNK_BYTES)
            .map(|chunk| Ok(v1::ExportVerifyingKeyResponse { data: file.slice_ref(chunk) }));
        Ok(Response::new(Box::pin(futures::stream::iter(chunks.collect::<Vec<_>>()))))
    }
}
