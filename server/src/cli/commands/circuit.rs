//! `proverd circuit`: the circuits and KZG setups that are registered with a daemon.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use proverd_client::{Client, StoredCopy};
use proverd_proto::v1::{self, CircuitState, circuit_ref::Reference};
use proverd_protocols::{CommitmentHash, TranscriptHash};
use serde_json::{Value, json};

use crate::{
    cli::{
        files::{CircuitSources, Companions},
        options::Options,
        print::{self, if_not_empty},
        progress, remote,
    },
    convert::{
        self,
        json::{Fields, prefixed_hex, warning_reasons},
        plain_name,
    },
    problem::Result,
};

const COLUMNS: [&str; 7] = ["name", "state", "system", "curve", "wires", "public_signals", "created"];

/// The subcommands of `circuit`.
#[derive(Subcommand)]
pub enum CircuitCommand {
    /// Upload a key, and wait until the circuit is ready
    Add {
        name: String,
        /// A proving key, a verifying key for a circuit that only verifies, or a KZG setup
        key: PathBuf,
        #[command(flatten)]
        companions: Companions,
        #[command(flatten)]
        replacing: Replacing,
    },
    /// List the circuits
    List,
    /// Describe a circuit, and list its earlier keys; NAME@DIGEST describes one of those
    Show { name: String },
    /// Print a circuit's verifying key, in its own format, or the whole of a KZG setup; NAME@DIGEST prints an earlier key
    Export { name: String },
    /// Forget a circuit's earlier keys, or with NAME@DIGEST one of them
    Prune { name: String },
    /// Free a circuit's name, and forget its earlier keys
    Remove { name: String },
}

/// Whether `circuit add` may change a circuit that exists, and which of its files it then drops.
#[derive(Args, Clone, Copy, Default)]
pub struct Replacing {
    /// Give the circuit these files, once they have been validated. A .wasm or an r1cs that is not given is kept
    #[arg(long)]
    replace: bool,
    /// With --replace: do not keep the circuit's .wasm
    #[arg(long, requires = "replace", conflicts_with = "wasm")]
    drop_wasm: bool,
    /// With --replace: do not keep its r1cs
    #[arg(long, requires = "replace", conflicts_with = "r1cs")]
    drop_r1cs: bool,
}

/// Runs a subcommand of `circuit`.
pub async fn run(options: &Options, command: CircuitCommand) -> Result<()> {
    match command {
        CircuitCommand::Add { name, key, companions, replacing } => {
            proverd_runtime::parse_circuit_name(&name)?;
            let sources = CircuitSources::open(options, &key, &companions)?;
            let client = remote::connect(options).await?;
            let circuit = add(&client, name, sources, replacing).await?;
            print_circuit(options, &circuit)
        }
        CircuitCommand::List => {
            let client = remote::connect(options).await?;
            let circuits = client.list_circuits().await?;
            print::table(options, &COLUMNS, circuits.iter().map(circuit_fields))
        }
        CircuitCommand::Show { name } => {
            let client = remote::connect(options).await?;
            let circuit = client.get_circuit(&name).await?;
            print_circuit(options, &circuit)
        }
        CircuitCommand::Export { name } => {
            let client = remote::connect(options).await?;
            let circuit = v1::CircuitRef { reference: Some(Reference::Name(name)) };
            let file = client.export_verifying_key(circuit).await?;
            print::bytes(&file)
        }
        CircuitCommand::Prune { name } => {
            let client = remote::connect(options).await?;
            let pruned = client.circuits().prune_circuit(v1::PruneCircuitRequest { name }).await?;
            print_circuit(options, pruned.get_ref())
        }
        CircuitCommand::Remove { name } => {
            let client = remote::connect(options).await?;
            client.circuits().delete_circuit(v1::DeleteCircuitRequest { name }).await?;
            Ok(())
        }
    }
}

/// Uploads and registers a circuit, and returns it once it is ready. A refused one is not left behind.
pub async fn add(
    client: &Client,
    name: String,
    sources: CircuitSources,
    replacing: Replacing,
) -> Result<v1::Circuit> {
    let files = remote::upload_circuit(client, sources, StoredCopy::Recheck).await?;
    let _spinner = progress::spinner("checking the key");
    if !replacing.replace {
        return Ok(client.add_circuit(&name, files).await?);
    }
    let request = v1::ReplaceCircuitRequest {
        name,
        files: Some(files),
        drop_r1cs: replacing.drop_r1cs,
        drop_witness_generator: replacing.drop_wasm,
    };
    Ok(client.replace_circuit(request).await?)
}

fn print_circuit(options: &Options, circuit: &v1::Circuit) -> Result<()> {
    print::warnings(&circuit.warnings);
    let mut fields = circuit_fields(circuit);
    let earlier_keys = circuit.earlier_keys.iter().map(|key| (&key.key_sha256, print::time(key.create_time)));
    if options.json {
        let keys =
            Vec::from_iter(earlier_keys.map(|(key, time)| json!({ "key_sha256": key, "created": time })));
        fields.push(("earlier_keys", only_if(!keys.is_empty(), keys)));
    } else {
        let line =
            |(key, time): (_, Value)| json!(format!("{key}, from {}", time.as_str().unwrap_or_default()));
        fields.extend(earlier_keys.map(|key| ("earlier_key", line(key))));
    }
    print::record(options, fields)
}

/// A field that is left out unless it applies.
fn only_if(applies: bool, value: impl Into<Value>) -> Value {
    if applies { value.into() } else { Value::Null }
}

fn circuit_fields(circuit: &v1::Circuit) -> Fields {
    let files = circuit.files.clone().unwrap_or_default();
    let problem = circuit.problem.clone().unwrap_or_default();
    let hashes = convert::given_hashes(&files).unwrap_or_default();
    let is_validated = matches!(circuit.state(), CircuitState::Ready | CircuitState::Damaged);
    let is_setup = files.system() == v1::ProofSystem::Kzg;
    let dialect = plain_name(circuit.dialect().as_str_name(), "KEY_FORMAT_");
    let wasm_runtime = plain_name(circuit.generator_runtime().as_str_name(), "GENERATOR_RUNTIME_");
    let hex_if_given = |bytes: &[u8]| only_if(!bytes.is_empty(), prefixed_hex(bytes));
    vec![
        ("name", json!(circuit.name)),
        ("state", json!(plain_name(circuit.state().as_str_name(), "CIRCUIT_STATE_"))),
        ("reason", if_not_empty(&problem.reason)),
        ("message", if_not_empty(&problem.message)),
        ("format", only_if(is_validated, plain_name(files.format().as_str_name(), "KEY_FORMAT_"))),
        ("system", only_if(is_validated, plain_name(files.system().as_str_name(), "PROOF_SYSTEM_"))),
        ("dialect", only_if(circuit.dialect != 0, dialect)),
        ("curve", only_if(is_validated, plain_name(files.curve().as_str_name(), "CURVE_"))),
        ("hash", json!(hashes.commitment.map(CommitmentHash::name))),
        ("transcript", json!(hashes.transcript.map(TranscriptHash::name))),
        ("program", hex_if_given(&files.program)),
        ("vk_root", hex_if_given(&files.vk_root)),
        ("control_root", hex_if_given(&files.control_root)),
        ("control_id", hex_if_given(&files.control_id)),
        ("allow_forgeable_key", only_if(files.allow_forgeable_key, true)),
        ("can_prove", only_if(is_validated, circuit.can_prove)),
        ("public_signals", only_if(is_validated && !is_setup, circuit.public_signals)),
        ("wires", only_if(circuit.can_prove && !is_setup, circuit.wires)),
        ("domain_size", only_if(circuit.can_prove, circuit.domain_size)),
        ("resident", only_if(circuit.can_prove, circuit.resident)),
        ("key_sha256", if_not_empty(&files.key_sha256)),
        ("r1cs_sha256", if_not_empty(&files.r1cs_sha256)),
        ("wasm_sha256", if_not_empty(&files.witness_generator_sha256)),
        ("wasm_runtime", only_if(circuit.generator_runtime != 0, wasm_runtime)),
        ("warnings", warning_reasons(&circuit.warnings)),
        ("created", print::time(circuit.create_time)),
    ]
}
