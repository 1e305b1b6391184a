use bytes::Bytes;
use proverd_proto::v1::{self, circuits_server::Circuits};
use tonic::{Request, Response, Streaming};

use super::{Api, Replies, Reply, TENANT, reply, uploads::describe};
use crate::{
    catalog::no_such_circuit,
    convert::{self, Page},
    problem::Result,
};

const EXPORT_CHUNK_BYTES: usize = 1 << 20;

#[tonic::async_trait]
impl Circuits for Api {
    async fn create_upload(&self, request: Request<v1::CreateUploadRequest>) -> Reply<v1::Upload> {
        reply(self.begin_upload(request.into_inner())).await
    }

    async fn write_upload(&self, request: Request<Streaming<v1::WriteUploadRequest>>) -> Reply<v1::Upload> {
        self.receive_upload(request.into_inner()).await.map(Response::new)
    }

    async fn get_upload(&self, request: Request<v1::GetUploadRequest>) -> Reply<v1::Upload> {
        Ok(Response::new(describe(self.find_upload(&request.get_ref().upload_id).await?)))
    }

    async fn delete_upload(&self, request: Request<v1::DeleteUploadRequest>) -> Reply<()> {
        reply(self.erase_upload(&request.get_ref().upload_id)).await
    }

    type DownloadArtifactStream = Replies<v1::DownloadArtifactResponse>;

    async fn download_artifact(
        &self,
        request: Request<v1::DownloadArtifactRequest>,
    ) -> Reply<Self::DownloadArtifactStream> {
        Ok(Response::new(self.send_artifact(request.into_inner()).await?))
    }

    async fn create_circuit(&self, request: Request<v1::CreateCircuitRequest>) -> Reply<v1::Circuit> {
        reply(self.register(request.into_inner())).await
    }

    async fn replace_circuit(&self, request: Request<v1::ReplaceCircuitRequest>) -> Reply<v1::Circuit> {
        reply(self.replace(request.into_inner())).await
    }

    async fn get_circuit(&self, request: Request<v1::GetCircuitRequest>) -> Reply<v1::Circuit> {
        let name = &request.get_ref().name;
        reply(async {
            convert::check_name(name)?;
            self.describe_circuit(
                &self.store.circuit(TENANT, name).await?.ok_or_else(|| no_such_circuit(name))?,
            )
        })
        .await
    }

    async fn list_circuits(
        &self,
        request: Request<v1::ListCircuitsRequest>,
    ) -> Reply<v1::ListCircuitsResponse> {
        let page = Page::new(request.get_ref().page_size, &request.get_ref().page_token)?;
        reply(async {
            let mut records =
                self.store.circuits_after(TENANT, page.after.as_deref().unwrap_or(""), page.size + 1).await?;
            let next_page_token = page.cut(&mut records, |record| &record.name);
            let circuits =
                records.iter().map(|record| self.describe_circuit(record)).collect::<Result<_>>()?;
            Ok(v1::ListCircuitsResponse { circuits, next_page_token })
        })
        .await
    }

    async fn delete_circuit(&self, request: Request<v1::DeleteCircuitRequest>) -> Reply<()> {
        let name = &request.get_ref().name;
        reply(async {
            convert::check_name(name)?;
            let deleted = self.store.delete_circuit(TENANT, name).await?;
            self.catalog.forget_bindings();
            if deleted { Ok(()) } else { Err(no_such_circuit(name)) }
        })
        .await
    }

    type ExportVerifyingKeyStream = Replies<v1::ExportVerifyingKeyResponse>;

    async fn export_verifying_key(
        &self,
        request: Request<v1::ExportVerifyingKeyRequest>,
    ) -> Reply<Self::ExportVerifyingKeyStream> {
        let (_, circuit) = self.catalog.resolve(TENANT, request.into_inner().circuit).await?;
        let file = Bytes::from(self.workshop.light(None, move |_| Ok(circuit.key.verifier.export())).await?);
        let chunks = file
            .chunks(EXPORT_CHUNK_BYTES)
            .map(|chunk| Ok(v1::ExportVerifyingKeyResponse { data: file.slice_ref(chunk) }));
        Ok(Response::new(Box::pin(futures::stream::iter(chunks.collect::<Vec<_>>()))))
    }
}
