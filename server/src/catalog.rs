//! From a circuit's name or digests to its open key, with no database access on the usual path.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use prost::Message;
use proverd_proto::v1::{self, CircuitState, ErrorReason, KeyFormat, circuit_ref::Reference};
use proverd_protocols::{Format, KeySources, Source};
use proverd_scheduler::{Directory, Store, Upload, Uploads};
use tokio::sync::OnceCell;

use crate::{
    convert,
    problem::{Problem, Result},
    stored::{self, Label},
    workshop::{Circuit, GeneratorFile, OpenKey, Workshop},
};

/// How long a change made by another replica can go unnoticed.
const BINDING_LIFETIME: Duration = Duration::from_secs(2);
const OPEN_KEY_BYTES: u64 = 32 << 20;

/// A circuit's files, checked to exist.
#[derive(Clone)]
pub struct Binding {
    /// For messages. Files that a request gives by their digests have none.
    pub name: Option<Arc<str>>,
    pub files: v1::CircuitFiles,
    pub key: Upload,
    pub r1cs: Option<Upload>,
    pub generator: Option<Upload>,
}

#[derive(Default)]
struct Bindings {
    by_reference: HashMap<(String, Reference), (Instant, Arc<Binding>)>,
    /// Counts local changes, so that a lookup which began before one is not kept.
    generation: u64,
}

type KeyCell = Arc<OnceCell<OpenKey>>;

pub struct Catalog {
    store: Store,
    uploads: Uploads,
    directory: Arc<Directory>,
    workshop: Arc<Workshop>,
    bindings: Mutex<Bindings>,
    keys: Mutex<HashMap<String, (Instant, KeyCell)>>,
}

/// All that decides what a key is once it has been read.
pub fn cache_key(tenant: &str, files: &v1::CircuitFiles) -> String {
    match files.format() {
        KeyFormat::Unspecified | KeyFormat::Snarkjs => format!("{}/{tenant}", files.key_sha256),
        KeyFormat::Eip4844Setup => format!("{}/setup/{tenant}", files.key_sha256),
        _ => {
            let v1::CircuitFiles {
                key_sha256,
                r1cs_sha256,
                format,
                curve,
                commitment_hash,
                transcript_hash,
                ..
            } = files;
            format!(
                "{key_sha256}/{format}/{curve}/{commitment_hash}/{transcript_hash}/{r1cs_sha256}/{tenant}"
            )
        }
    }
}

pub fn no_such_circuit(name: &str) -> Problem {
    Problem::new(
        ErrorReason::NotFound,
        format!("there is no circuit named {name}; `proverd circuit add` registers one"),
    )
}

impl Catalog {
    pub fn new(store: Store, uploads: Uploads, directory: Arc<Directory>, workshop: Arc<Workshop>) -> Self {
        Self { store, uploads, directory, workshop, bindings: Mutex::default(), keys: Mutex::default() }
    }

    /// To be called after a name or an upload has changed.
    pub fn forget_bindings(&self) {
        let mut bindings = self.bindings.lock();
        bindings.by_reference.clear();
        bindings.generation += 1;
    }

    pub async fn resolve(
        &self,
        tenant: &str,
        circuit: Option<v1::CircuitRef>,
    ) -> Result<(Arc<Binding>, Circuit)> {
        let reference =
            circuit.and_then(|circuit| circuit.reference).ok_or_else(|| Problem::missing("circuit"))?;
        let (place, asked_at) = ((tenant.to_owned(), reference), Instant::now());
        let (kept, generation) = {
            let bindings = self.bindings.lock();
            (
                bindings.by_reference.get(&place).filter(|(at, _)| at.elapsed() < BINDING_LIFETIME).cloned(),
                bindings.generation,
            )
        };
        let binding = match kept {
            Some((_, binding)) => binding,
            None => {
                let binding = Arc::new(self.look_up(tenant, &place.1).await?);
                let mut bindings = self.bindings.lock();
                bindings.by_reference.retain(|_, (at, _)| at.elapsed() < BINDING_LIFETIME);
                if bindings.generation == generation {
                    bindings.by_reference.insert(place, (asked_at, binding.clone()));
                }
                binding
            }
        };
        let circuit = self.open(tenant, &binding).await?;
        Ok((binding, circuit))
    }

    async fn look_up(&self, tenant: &str, reference: &Reference) -> Result<Binding> {
        let name = match reference {
            Reference::Files(files) => return self.bind(tenant, files.clone()).await,
            Reference::Name(name) => name,
        };
        convert::check_name(name)?;
        let record = self.store.circuit(tenant, name).await?.ok_or_else(|| no_such_circuit(name))?;
        let circuit = v1::Circuit::decode(&record.message[..])?;
        let problem = match circuit.state() {
            CircuitState::Ready => {
                let binding = self.bind(tenant, circuit.files.unwrap_or_default()).await?;
                return Ok(Binding { name: Some(name.as_str().into()), ..binding });
            }
            CircuitState::Failed => {
                format!("failed its validation: {}", circuit.problem.unwrap_or_default().message)
            }
            _ => "is still being validated; wait until it is ready".into(),
        };
        Err(Problem::new(ErrorReason::WrongState, format!("the circuit {name} {problem}"))
            .in_field("circuit"))
    }

    /// Checks the fields, and finds the uploads.
    pub async fn bind(&self, tenant: &str, mut files: v1::CircuitFiles) -> Result<Binding> {
        let format = convert::given_format(files.format)?;
        convert::given_system(files.system)?;
        convert::given_hashes(&files)?;
        if convert::given_curve(files.curve)?.is_none() && matches!(format, Format::Gnark | Format::Arkworks)
        {
            return Err(Problem::missing("curve"));
        }
        let find = async |field, digest: &mut String| -> Result<Upload> {
            *digest = convert::digest(field, digest)?;
            self.uploads.artifact(tenant, digest).await.map_err(|error| Problem::from(error).in_field(field))
        };
        let key = find("key_sha256", &mut files.key_sha256).await?;
        let find_if_given = async |field, digest: &mut String| -> Result<_> {
            Ok(if digest.is_empty() { None } else { Some(find(field, digest).await?) })
        };
        let r1cs = find_if_given("r1cs_sha256", &mut files.r1cs_sha256).await?;
        let generator =
            find_if_given("witness_generator_sha256", &mut files.witness_generator_sha256).await?;
        Ok(Binding { name: None, files, key, r1cs, generator })
    }

    pub async fn open(&self, tenant: &str, binding: &Binding) -> Result<Circuit> {
        let files = &binding.files;
        let source = |role, upload: &Upload| {
            stored::source(&self.uploads, upload, Label { role, circuit: binding.name.clone() })
        };
        let source_if_given = |role, upload: &Option<Upload>| -> Result<Option<Arc<dyn Source>>> {
            upload.as_ref().map(|upload| Ok(source(role, upload)? as _)).transpose()
        };
        let key_file = source("key", &binding.key)?;
        let generator = source_if_given("wasm", &binding.generator)?;
        let sources = KeySources {
            key: key_file.clone(),
            r1cs: source_if_given("r1cs", &binding.r1cs)?,
            format: convert::given_format(files.format)?,
            curve: convert::given_curve(files.curve)?,
            system: convert::given_system(files.system)?,
            hashes: convert::given_hashes(files)?,
        };
        let cache_key = cache_key(tenant, files);
        let open_key = async || {
            key_file.prepare().await?;
            self.workshop.open_key(sources.clone()).await
        };
        let key = self.key_cell(&cache_key).get_or_try_init(open_key).await?.clone();
        sources.check(&key.info)?;
        let generator = generator.map(|source| GeneratorFile {
            cache_key: format!("generator/{}/{tenant}", files.witness_generator_sha256),
            source,
        });
        Ok(Circuit {
            tenant: self.directory.tenant(tenant),
            cache_key,
            key_sha256: binding.files.key_sha256.clone(),
            allows_forgeable_key: files.allow_forgeable_key,
            key,
            sources,
            generator,
        })
    }

    /// Makes room for a new key by dropping those that were used longest ago.
    fn key_cell(&self, cache_key: &str) -> KeyCell {
        let mut keys = self.keys.lock();
        if let Some((used_at, cell)) = keys.get_mut(cache_key) {
            *used_at = Instant::now();
            return cell.clone();
        }
        let bytes =
            |cell: &OnceCell<OpenKey>| cell.get().map_or(8 << 10, |key| key.verifier.resident_bytes());
        while keys.values().map(|(_, cell)| bytes(cell)).sum::<u64>() > OPEN_KEY_BYTES {
            let oldest = keys.values().map(|(used_at, _)| *used_at).min();
            keys.retain(|_, (used_at, _)| Some(*used_at) != oldest);
        }
        keys.entry(cache_key.into()).or_insert((Instant::now(), Arc::default())).1.clone()
    }
}
