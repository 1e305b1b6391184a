//! The circuits that the config file declares, each in a `[[circuit]]` table.

use bytes::Bytes;
use proverd_proto::v1;
use proverd_protocols::formats::text;
use proverd_runtime::{parse_circuit_name, parse_digest, parse_tenant_name};
use proverd_scheduler::{CircuitName, Digest, OutsideFile, Tenant, TenantName};
use serde::Deserialize;

use super::parsers::path;
use crate::{
    convert,
    problem::{Problem, Result},
};

/// A circuit that the daemon registers as it starts.
#[derive(Clone)]
pub struct DeclaredCircuit {
    /// The tenant that it belongs to.
    pub tenant: TenantName,
    /// Its name.
    pub name: CircuitName,
    /// The digests of its files, and how its key is read.
    pub files: v1::CircuitFiles,
    /// Where the file with each of those digests is.
    pub sources: Vec<(Digest, OutsideFile)>,
}

/// A table as it is written. Its keys are the flags of `circuit add`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    name: String,
    tenant: Option<String>,
    key: File,
    wasm: Option<File>,
    r1cs: Option<File>,
    format: Option<String>,
    system: Option<String>,
    curve: Option<String>,
    hash: Option<String>,
    transcript: Option<String>,
    program: Option<String>,
    vk_root: Option<String>,
    control_root: Option<String>,
    control_id: Option<String>,
    #[serde(default)]
    allow_forgeable_key: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{ from = PATH, sha256 = DIGEST }")]
struct File {
    from: String,
    sha256: String,
}

impl File {
    fn source(&self) -> Result<(Digest, OutsideFile)> {
        let bad_place =
            |cause| Problem::bad_config(format!("from must be a path, or s3://BUCKET/KEY, but {cause}"));
        let file = match self.from.split_once("://") {
            None => OutsideFile::Local(path(&self.from).map_err(bad_place)?),
            Some(("s3", rest)) => {
                let (bucket, key) = rest.split_once('/').ok_or_else(|| bad_place("it has no key"))?;
                OutsideFile::InBucket { bucket: bucket.into(), key: key.into() }
            }
            Some(_) => return Err(bad_place("it is another kind of URL")),
        };
        Ok((parse_digest("sha256", &self.sha256)?, file))
    }
}

/// Reads a word such as `bls12-381` as a value of one of the API's enums, whose names start with `prefix`.
fn choice<T: Into<i32>>(
    key: &str,
    word: Option<String>,
    prefix: &str,
    find: fn(&str) -> Option<T>,
) -> Result<i32> {
    let Some(word) = word else { return Ok(0) };
    let found = find(&format!("{prefix}{}", word.to_uppercase().replace('-', "_")));
    found.map(Into::into).ok_or_else(|| Problem::bad_config(format!("{word:?} is no {key}")))
}

fn bytes(key: &'static str, hex: Option<String>) -> Result<Bytes> {
    let Some(hex) = hex else { return Ok(Bytes::new()) };
    // An empty `program`, as from a template with a missing value, must not come to mean any program.
    let bytes = text::hex(&hex, key)?;
    if bytes.is_empty() { Err(Problem::bad_config(format!("{key} is empty"))) } else { Ok(bytes.into()) }
}

impl DeclaredCircuit {
    /// Parses one table, written inline.
    pub(super) fn parse(text: &str) -> Result<Self> {
        let malformed = |error: toml::de::Error| Problem::bad_config(error.message());
        let table: Table = text.parse::<toml::Value>().map_err(malformed)?.try_into().map_err(malformed)?;
        let given = [Some(&table.key), table.wasm.as_ref(), table.r1cs.as_ref()];
        let sources = given.into_iter().flatten().map(File::source).collect::<Result<_>>()?;
        let files = v1::CircuitFiles {
            key_sha256: table.key.sha256,
            witness_generator_sha256: table.wasm.map(|file| file.sha256).unwrap_or_default(),
            r1cs_sha256: table.r1cs.map(|file| file.sha256).unwrap_or_default(),
            format: choice("format", table.format, "KEY_FORMAT_", v1::KeyFormat::from_str_name)?,
            system: choice("system", table.system, "PROOF_SYSTEM_", v1::ProofSystem::from_str_name)?,
            curve: choice("curve", table.curve, "CURVE_", v1::Curve::from_str_name)?,
            commitment_hash: choice(
                "hash",
                table.hash,
                "COMMITMENT_HASH_",
                v1::CommitmentHash::from_str_name,
            )?,
            transcript_hash: choice(
                "transcript",
                table.transcript,
                "TRANSCRIPT_HASH_",
                v1::TranscriptHash::from_str_name,
            )?,
            program: bytes("program", table.program)?,
            vk_root: bytes("vk-root", table.vk_root)?,
            control_root: bytes("control-root", table.control_root)?,
            control_id: bytes("control-id", table.control_id)?,
            allow_forgeable_key: table.allow_forgeable_key,
        };
        convert::given_files(files.clone())?;
        let tenant = parse_tenant_name(table.tenant.as_deref().unwrap_or(Tenant::DEFAULT))?;
        Ok(Self { tenant, name: parse_circuit_name(&table.name)?, files, sources })
    }
}

/// Refuses two circuits of one name, which would replace each other at every start.
pub(super) fn check_names_differ(circuits: &[DeclaredCircuit]) -> Result<()> {
    for (index, circuit) in circuits.iter().enumerate() {
        if circuits[..index].iter().any(|other| other.tenant == circuit.tenant && other.name == circuit.name)
        {
            return Err(Problem::bad_config(format!("the circuit {} is declared twice", circuit.name)));
        }
    }
    Ok(())
}
