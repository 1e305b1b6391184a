//! From a circuit's name or digests to its open key, with no database access on the usual path.

mod bindings;
mod open_keys;

use std::sync::Arc;

use proverd_protocols::{KeySources, Source};
use proverd_scheduler::{CircuitName, Digest, Directory, Store, TenantName, Uploads, as_lookup};

pub use self::bindings::{Artifact, Binding};
use self::{
    bindings::{BindingCache, Query},
    open_keys::OpenKeys,
};
use crate::{
    cache_key::CacheKey,
    circuit::{Circuit, GeneratorFile},
    circuit_files::{CircuitFiles, CircuitRef},
    error::{Error, Result},
    reason::Reason,
    runtime::Runtime,
    stored::{FileLabel, FileRole, StoredFile},
};

/// What the stored record of a registered circuit says.
pub enum Registration {
    /// Its files are being checked.
    Validating,
    /// It can be used, and has these files.
    Ready(CircuitFiles),
    /// Its files were refused, with this message.
    Failed(String),
}

/// A function that reads the message of a stored circuit, whose format belongs to whoever wrote it.
pub type DecodeRegistration = fn(&[u8]) -> Result<Registration>;

/// Refuses a name under which no circuit is registered.
pub fn no_such_circuit(name: &CircuitName) -> Error {
    let message = format!("there is no circuit named {name}; `proverd circuit add` registers one");
    Error::new(Reason::NotFound, message)
}

/// Refuses the digest of a key that a circuit does not have, and has not kept.
pub fn no_such_key(name: &CircuitName) -> Error {
    let message =
        format!("no circuit named {name} has a key with that digest; `proverd circuit show` lists its keys");
    Error::new(Reason::NotFound, message)
}

/// Finds and opens the circuits that tenants have uploaded.
pub struct Catalog {
    store: Store,
    uploads: Uploads,
    directory: Arc<Directory>,
    runtime: Arc<Runtime>,
    decode_registration: DecodeRegistration,
    bindings: BindingCache,
    open_keys: OpenKeys,
}

impl Catalog {
    /// Makes a catalog with empty caches.
    pub fn new(
        store: Store,
        uploads: Uploads,
        directory: Arc<Directory>,
        runtime: Arc<Runtime>,
        decode_registration: DecodeRegistration,
    ) -> Self {
        let open_keys = OpenKeys::new(runtime.settings.machine.memory_budget());
        Self {
            store,
            uploads,
            directory,
            runtime,
            decode_registration,
            bindings: BindingCache::default(),
            open_keys,
        }
    }

    /// Forgets what names and digests stood for. It is to be called after a name or an upload has changed.
    pub fn forget_bindings(&self) {
        self.bindings.clear();
    }

    /// Finds a tenant's circuit and opens it. Returns its files too.
    pub async fn resolve(
        &self,
        tenant: &TenantName,
        reference: CircuitRef,
    ) -> Result<(Arc<Binding>, Circuit)> {
        let query = Query { tenant: tenant.clone(), reference };
        let binding = match self.bindings.get(&query) {
            Ok(binding) => binding,
            Err(miss) => {
                let found = as_lookup(tenant, self.look_up(tenant, &query.reference)).await;
                let binding = Arc::new(found.inspect_err(|_| self.bindings.remove(&query))?);
                self.bindings.insert(query, miss, binding.clone());
                binding
            }
        };
        let circuit = self.open(tenant, &binding).await?;
        Ok((binding, circuit))
    }

    async fn look_up(&self, tenant: &TenantName, reference: &CircuitRef) -> Result<Binding> {
        let (name, files) = match reference {
            CircuitRef::Files(files) => return self.bind(tenant, files.clone()).await,
            CircuitRef::Name(name) => {
                let record = self.store.circuit(tenant, name).await?;
                let record = record.ok_or_else(|| no_such_circuit(name))?;
                (name, self.registered_files(name, &record.message)?)
            }
            CircuitRef::NameAndKey(name, key_sha256) => {
                let message = self.store.circuit_with_key(tenant, name, key_sha256).await?;
                let files = self.registered_files(name, &message.ok_or_else(|| no_such_key(name))?)?;
                // Of an earlier key's files, only the key itself is kept.
                (name, CircuitFiles { r1cs_sha256: None, generator_sha256: None, ..files })
            }
        };
        let binding = self.bind(tenant, files).await?;
        Ok(Binding { name: Some(name.clone()), ..binding })
    }

    /// Returns the files in a circuit's stored message, or refuses a circuit that is not ready.
    fn registered_files(&self, name: &CircuitName, stored: &[u8]) -> Result<CircuitFiles> {
        let message = match (self.decode_registration)(stored)? {
            Registration::Ready(files) => return Ok(files),
            Registration::Failed(cause) => format!("the circuit {name} failed its validation: {cause}"),
            Registration::Validating => {
                format!("the circuit {name} is still being validated; wait until it is ready")
            }
        };
        Err(Error::new(Reason::WrongState, message).in_field("circuit"))
    }

    /// Checks the description of a circuit's files, and finds their uploads.
    pub async fn bind(&self, tenant: &TenantName, files: CircuitFiles) -> Result<Binding> {
        if files.curve.is_none() && !files.format().describes_its_keys() {
            return Err(Error::missing("curve"));
        }
        let key = self.find_artifact(tenant, "key_sha256", &files.key_sha256).await?;
        let r1cs = match &files.r1cs_sha256 {
            Some(digest) => Some(self.find_artifact(tenant, "r1cs_sha256", digest).await?),
            None => None,
        };
        let generator = match &files.generator_sha256 {
            Some(digest) => Some(self.find_artifact(tenant, "witness_generator_sha256", digest).await?),
            None => None,
        };
        Ok(Binding { name: None, files, key, r1cs, generator })
    }

    /// Finds a tenant's file by the digest that a request gave in `field`.
    pub async fn find_artifact(
        &self,
        tenant: &TenantName,
        field: &'static str,
        sha256: &Digest,
    ) -> Result<Artifact> {
        match self.uploads.artifact(tenant, sha256).await {
            Ok(upload) => Ok(Artifact { sha256: sha256.clone(), upload }),
            Err(error) => Err(Error::from(error).in_field(field)),
        }
    }

    /// Opens the key of a binding, unless it is open already, and checks it against its description.
    pub async fn open(&self, tenant: &TenantName, binding: &Binding) -> Result<Circuit> {
        let files = &binding.files;
        let open_file = |role, artifact: &Artifact| {
            let label = FileLabel { role, circuit: binding.name.clone() };
            StoredFile::open(&self.uploads, &artifact.upload, label)
        };
        let key_file = open_file(FileRole::Key, &binding.key)?;
        let generator = match &binding.generator {
            Some(wasm) => {
                let file = open_file(FileRole::Wasm, wasm)?;
                let cache_key = CacheKey::of_generator(tenant, &wasm.sha256);
                Some(GeneratorFile { cache_key, source: file.clone(), stored: Some(file) })
            }
            None => None,
        };
        let r1cs_file = binding.r1cs.as_ref().map(|r1cs| open_file(FileRole::R1cs, r1cs)).transpose()?;
        let sources = KeySources {
            key: key_file.clone(),
            r1cs: r1cs_file.clone().map(|file| file as Arc<dyn Source>),
            format: files.format(),
            curve: files.curve,
            kind: files.kind,
            hashes: files.hashes,
            trusted: files.trusted,
        };

        let cache_key = CacheKey::of_key(tenant, files);
        let tenant = self.directory.tenant(tenant);
        let open_key = async || {
            let key = self.runtime.open_stored_key(&tenant, sources.clone(), &key_file).await?;
            self.open_keys.charge(&tenant.name, &cache_key, key)
        };
        let cell = self.open_keys.cell(&tenant.name, &cache_key);
        let key = cell.get_or_try_init(open_key).await?.clone();
        // The key may have been opened for a request that described it differently.
        sources.check(&key.header)?;

        Ok(Circuit {
            tenant,
            key_sha256: Some(binding.key.sha256.clone()),
            allows_forgeable_key: files.allows_forgeable_key,
            key,
            sources,
            generator,
            stored_key: Some(key_file),
            stored_r1cs: r1cs_file,
            cache_key,
        })
    }
}
