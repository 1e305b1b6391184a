//! Commands and flags. They are a contract with users' scripts.

use std::{path::PathBuf, time::Duration};

use bytes::Bytes;
use clap::{Args, Parser, Subcommand, ValueEnum, builder::BoolishValueParser};
use proverd_engine::{Curve, DeviceKind};
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{CommitmentHash, Format, NamedHashes, System, TranscriptHash, operators};

use super::{
    admin::{RotateWitnessKey, TenantCommand, TokenCommand, WithStorage},
    plan::Plan,
    rtl::Schedule,
};
use crate::{
    convert,
    daemon::{Config, worker::WorkerConfig},
    problem::{Problem, Result},
};

/// Makes and verifies zero-knowledge proofs, as a gRPC daemon or by itself.
#[derive(Parser)]
#[command(
    name = "proverd",
    version,
    after_help = "In place of a file, - is the standard input or output.\nExit status: 0 done or valid, 1 invalid, 2 refused input or usage, 3 service fault."
)]
pub struct Cli {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Clone)]
pub struct Options {
    /// The daemon to use. Without one, a key file is used in-process, and all else goes to 127.0.0.1:50051
    #[arg(long, env = "PROVERD_SERVER", global = true, value_name = "URL", display_order = 100)]
    pub server: Option<String>,

    /// Whether that came from the flag, and not from the variable.
    #[arg(skip)]
    pub names_server: bool,

    /// Run on this kind of device only: cpu, rtl, fpga or tensor
    // A list of texts, because `serve` has a flag of the same name and clap gives both one value.
    #[arg(long, global = true, value_name = "KIND", display_order = 100)]
    device: Vec<String>,

    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,

    /// The toolchain that wrote a key or a proof [default: snarkjs]
    #[arg(long, global = true, display_order = 100)]
    format: Option<Toolchain>,

    /// The proof system that the key must have [default: the key's own]
    #[arg(long, global = true, display_order = 100)]
    system: Option<ProofSystem>,

    /// bn254, bls12-381 or bls12-377, where the files do not name it
    #[arg(long, global = true, display_order = 100)]
    pub curve: Option<Curve>,

    /// How gnark hashed its commitments [default: rfc9380; a proof that needs another is refused]
    #[arg(long, global = true, display_order = 100)]
    hash: Option<HashName>,

    /// How gnark's PLONK drew its challenges [default: sha256; a proof that needs the other is refused]
    #[arg(long, global = true, display_order = 100)]
    transcript: Option<TranscriptName>,

    /// Verify under this key even if anyone can forge its proofs
    #[arg(long, global = true, display_order = 100)]
    pub allow_forgeable_key: bool,

    /// Allow tokens without TLS beyond loopback, as behind a mesh that encrypts the calls
    #[arg(long, env = "PROVERD_ALLOW_PLAINTEXT", global = true, value_parser = BoolishValueParser::new(), display_order = 101)]
    pub allow_plaintext: bool,

    /// The daemon's token, unless PROVERD_TOKEN holds it
    #[arg(long, env = "PROVERD_TOKEN_FILE", global = true, value_name = "FILE", display_order = 101)]
    pub token_file: Option<PathBuf>,

    /// The authorities of an https daemon's certificate [default: the system's]
    #[arg(long, env = "PROVERD_SERVER_CA", global = true, value_name = "FILE", display_order = 101)]
    pub server_ca: Option<PathBuf>,

    /// A client certificate to show the daemon
    #[arg(long, env = "PROVERD_CLIENT_CERT", global = true, value_name = "FILE", display_order = 101)]
    pub client_cert: Option<PathBuf>,

    /// Its private key
    #[arg(long, env = "PROVERD_CLIENT_KEY", global = true, value_name = "FILE", display_order = 101)]
    pub client_key: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Toolchain {
    Snarkjs,
    Gnark,
    Arkworks,
}

#[derive(Clone, Copy, ValueEnum)]
enum HashName {
    Rfc9380,
    Keccak256,
    Sha256,
}

#[derive(Clone, Copy, ValueEnum)]
enum TranscriptName {
    Sha256,
    Keccak256,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ProofSystem {
    Groth16,
    Plonk,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum WhichGroup {
    G1,
    G2,
}

impl From<WhichGroup> for i32 {
    fn from(group: WhichGroup) -> Self {
        if group == WhichGroup::G1 { v1::Group::G1 } else { v1::Group::G2 }.into()
    }
}

impl From<WhichGroup> for operators::WhichGroup {
    fn from(group: WhichGroup) -> Self {
        if group == WhichGroup::G1 { Self::G1 } else { Self::G2 }
    }
}

impl Options {
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref().filter(|url| !url.is_empty())
    }

    /// The daemon of `--server` alone, for a secret that a variable left in a shell must not send away.
    pub fn named_server(&self) -> Option<&str> {
        self.server().filter(|_| self.names_server)
    }

    pub fn format(&self) -> Format {
        match self.format {
            None | Some(Toolchain::Snarkjs) => Format::Snarkjs,
            Some(Toolchain::Gnark) => Format::Gnark,
            Some(Toolchain::Arkworks) => Format::Arkworks,
        }
    }

    pub fn names_format(&self) -> bool {
        self.format.is_some()
    }

    pub fn system(&self) -> Option<System> {
        self.system.map(|system| if system == ProofSystem::Plonk { System::Plonk } else { System::Groth16 })
    }

    pub fn hashes(&self) -> NamedHashes {
        let commitment = self.hash.map(|name| match name {
            HashName::Rfc9380 => CommitmentHash::Rfc9380,
            HashName::Keccak256 => CommitmentHash::Keccak256,
            HashName::Sha256 => CommitmentHash::Sha256,
        });
        let transcript = self.transcript.map(|name| match name {
            TranscriptName::Sha256 => TranscriptHash::Sha256,
            TranscriptName::Keccak256 => TranscriptHash::Keccak256,
        });
        NamedHashes { commitment, transcript }
    }

    pub fn required_curve(&self) -> Result<Curve> {
        self.curve.ok_or_else(|| {
            Problem::bad_request("curve", "--curve is required: bn254, bls12-381 or bls12-377")
        })
    }

    /// Refuses a `--curve` other than the one that the work is on.
    pub fn check_curve(&self, actual: Option<Curve>) -> Result<()> {
        match self.curve.zip(actual).filter(|(given, actual)| given != actual) {
            Some((given, actual)) => {
                Err(Problem::new(ErrorReason::CurveMismatch, format!("the curve is {actual}, not {given}")))
            }
            None => Ok(()),
        }
    }

    pub fn pin(&self) -> Result<Option<DeviceKind>> {
        match &self.device[..] {
            [] => Ok(None),
            [kind] => kind.parse().map(Some).map_err(|problem| Problem::bad_request("device", problem)),
            _ => Err(Problem::bad_request("device", "--device can be given once")),
        }
    }

    /// The pin as a request's `device_kind`.
    pub fn device_kind(&self) -> Result<i32> {
        Ok(self.pin()?.map_or(0, |kind| convert::device_kind(kind).into()))
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the daemon
    Serve(Box<Config>),
    /// Offer this machine's device to daemons elsewhere
    Worker(Box<WorkerConfig>),
    #[command(flatten)]
    Client(ClientCommand),
}

#[derive(Subcommand)]
pub enum ClientCommand {
    /// Start a daemon, then prove and verify a built-in circuit over gRPC
    Demo,
    /// Register circuits with the daemon
    #[command(subcommand)]
    Circuit(CircuitCommand),
    /// Make a proof; takes the arguments of rapidsnark and of `snarkjs groth16 prove` or `plonk prove`
    Prove(Prove),
    /// Compute a witness here, and show the circuit's log(); takes the arguments of `snarkjs wtns calculate`
    Witness(super::witness::Witness),
    /// Print whether a proof is valid or invalid; takes the arguments of `snarkjs groth16 verify` or `plonk verify`
    Verify(Verify),
    /// Verify the proof on each line of a file, and print an answer for each
    VerifyBatch(VerifyBatch),
    /// Print whether a product of pairings is 1, as EIP-197 and EIP-2537 do
    Pairing {
        #[command(flatten)]
        operands: Operands,
        /// Print the product itself, in GT
        #[arg(long)]
        value: bool,
    },
    /// Print the sum of points times scalars, as EIP-196 and EIP-2537 do
    Msm {
        #[command(flatten)]
        operands: Operands,
        #[arg(long)]
        group: WhichGroup,
    },
    /// Print a point times a secret scalar, in constant time
    Mul(super::mul::Mul),
    /// Make, verify and aggregate BLS signatures on BLS12-381
    #[command(subcommand)]
    Bls(BlsCommand),
    /// Commit to blobs, and prove and verify their openings, as in EIP-4844
    #[command(subcommand)]
    Kzg(super::kzg::KzgCommand),
    /// Encrypt files to an identity, or until a round of drand
    #[command(subcommand)]
    Ibe(super::ibe::IbeCommand),
    /// Encrypt vectors so that a key reveals only an inner product
    #[command(subcommand)]
    Ipe(super::ipe::IpeCommand),
    /// Print the arguments of snarkjs's Solidity verifier
    Calldata { public: PathBuf, proof: PathBuf },
    /// Follow the daemon's durable jobs
    #[command(subcommand)]
    Job(JobCommand),
    /// List the daemon's devices
    Devices {
        /// First stop giving this device work
        #[arg(long, value_name = "NAME")]
        drain: Option<String>,
        /// First give this device work again
        #[arg(long, value_name = "NAME", conflicts_with = "drain")]
        resume: Option<String>,
    },
    /// Issue and revoke API tokens, in the daemon's database
    Token(WithStorage<TokenCommand>),
    /// Set tenants' shares and quotas, in the daemon's database
    Tenant(WithStorage<TenantCommand>),
    /// Seal all stored witnesses under the first of the witness keys
    RotateWitnessKey(RotateWitnessKey),
    /// Make a single-party key, for development only
    Setup { r1cs: PathBuf, zkey: PathBuf },
    /// Time one operator in-process, and check its result
    Bench(Bench),
    /// Predict what a fleet would deliver under a workload
    Plan(Plan),
    /// Build the crypto-processor's simulator, or try its compiler
    #[command(subcommand)]
    Rtl(RtlCommand),
    /// Install the worker for TPUs
    #[command(subcommand)]
    Tensor(super::tensor::TensorCommand),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum RtlCommand {
    /// Build it with Verilator, for --device rtl, and print its path
    Build,
    /// Compile the pairing for a pipeline, check it, and print each routine's cycles
    Schedule(Schedule),
}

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
    /// Describe a circuit
    Show { name: String },
    /// Print a circuit's verifying key, in its own format, or the whole of a KZG setup
    Export { name: String },
    /// Free a circuit's name
    Remove { name: String },
}

#[derive(Args, Clone, Copy, Default)]
pub struct Replacing {
    /// Give the circuit these files, once they have been validated. A .wasm or an r1cs that is not given is kept
    #[arg(long)]
    pub replace: bool,
    /// With --replace: do not keep the circuit's .wasm
    #[arg(long, requires = "replace", conflicts_with = "wasm")]
    pub drop_wasm: bool,
    /// With --replace: do not keep its r1cs
    #[arg(long, requires = "replace", conflicts_with = "r1cs")]
    pub drop_r1cs: bool,
}

/// The files that may come with a proving key's.
#[derive(Args, Default)]
pub struct Companions {
    /// circom's witness generator, so that proofs can be made from an input.json
    #[arg(long, value_name = "FILE")]
    pub wasm: Option<PathBuf>,
    /// The circuit's .r1cs, so that a bad witness is refused with the constraint that it breaks
    #[arg(long, value_name = "FILE")]
    pub r1cs: Option<PathBuf>,
}

#[derive(Args)]
pub struct Prove {
    /// A registered name, a .zkey, or an arkworks proving key
    pub circuit: PathBuf,
    /// A .wtns file, or an input.json for a circuit with a witness generator
    pub witness: PathBuf,
    /// Where to write the proof
    #[arg(required_unless_present = "detach")]
    pub proof: Option<PathBuf>,
    /// Where to write the public signals
    #[arg(required_unless_present = "detach")]
    pub public: Option<PathBuf>,
    #[command(flatten)]
    pub companions: Companions,
    /// Submit a durable job, print its id, and do not wait
    #[arg(long, conflicts_with_all = ["proof", "public"], help_heading = "As a job")]
    pub detach: bool,
    /// Makes the command safe to repeat: the same id gives the same job
    #[arg(long, value_name = "ID", help_heading = "As a job")]
    pub request_id: Option<String>,
    /// From -1000 to 1000; higher runs first [default: 0]
    #[arg(long, value_name = "N", allow_negative_numbers = true, help_heading = "As a job")]
    pub priority: Option<i32>,
    /// Fail the job if it has not ended within this time, such as 10m
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, help_heading = "As a job")]
    pub deadline: Option<Duration>,
}

#[derive(Args)]
pub struct Verify {
    /// A registered name, or a verifying or proving key
    pub circuit: PathBuf,
    #[arg(required_unless_present = "calldata")]
    pub public: Option<PathBuf>,
    #[arg(required_unless_present = "calldata")]
    pub proof: Option<PathBuf>,
    /// In place of those two: a Solidity verifier's arguments, or the hex of a call to it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["public", "proof"])]
    pub calldata: Option<PathBuf>,
}

#[derive(Args)]
pub struct VerifyBatch {
    /// A registered name, or a verifying or proving key
    pub circuit: PathBuf,
    /// Lines of {"proof": …, "public": […]}, or - for the standard input
    pub file: PathBuf,
}

#[derive(Args)]
pub struct Operands {
    /// Hex, or - for the standard input
    pub file: PathBuf,
    /// Submit a durable job, print its id, and do not wait
    #[arg(long)]
    pub detach: bool,
}

#[derive(Args)]
pub struct Suite {
    /// The group of the public keys; signatures are in the other
    #[arg(long, value_name = "GROUP", default_value = "g1")]
    pub keys_in: WhichGroup,
    /// The domain separation tag [default: the proof-of-possession suite's, as in Ethereum]
    #[arg(long, value_name = "TEXT")]
    pub tag: Option<String>,
}

/// The proof-of-possession suite for signatures in this group. With G2 it is Ethereum's.
pub fn domain_tag(given: Option<&str>, signature_group: WhichGroup) -> Bytes {
    let group = if signature_group == WhichGroup::G1 { "G1" } else { "G2" };
    given.map_or_else(|| format!("BLS_SIG_BLS12381{group}_XMD:SHA-256_SSWU_RO_POP_"), String::from).into()
}

impl Suite {
    pub fn domain_tag(&self) -> Bytes {
        let signature_group = if self.keys_in == WhichGroup::G1 { WhichGroup::G2 } else { WhichGroup::G1 };
        domain_tag(self.tag.as_deref(), signature_group)
    }
}

/// Every public key, message and signature is hex.
#[derive(Subcommand)]
pub enum BlsCommand {
    #[command(flatten)]
    WithKey(super::sign::SignCommand),
    /// Print whether a signature is valid or invalid
    Verify {
        /// For an aggregate signature, all keys with commas between them
        pubkey: String,
        /// What all keys signed, or a message for each with commas between them
        message: String,
        signature: String,
        #[command(flatten)]
        suite: Suite,
    },
    /// Verify the signature on each line of a file, and print an answer for each
    VerifyBatch {
        /// Lines of {"pubkey": …, "message": …, "signature": …}, or - for the standard input
        file: PathBuf,
        #[command(flatten)]
        suite: Suite,
    },
    /// Print the sum of signatures, or of public keys
    Aggregate {
        #[arg(required = true, value_delimiter = ',')]
        points: Vec<String>,
    },
    /// Print the point that RFC 9380 hashes a message to
    Hash {
        message: String,
        #[arg(long, default_value = "g2")]
        group: WhichGroup,
        /// The domain separation tag [default: the proof-of-possession suite's, as in Ethereum]
        #[arg(long, value_name = "TEXT")]
        tag: Option<String>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Subcommand)]
pub enum JobCommand {
    /// List jobs, newest first
    List {
        /// Only jobs in this state
        #[arg(long)]
        state: Option<JobState>,
        /// The most jobs to list
        #[arg(long, value_name = "N", default_value = "100")]
        limit: usize,
    },
    /// Describe a job
    Show { id: String },
    /// End a job, and stop its work
    Cancel { id: String },
    /// Wait for a job to end, and write its proof or print its result
    Wait {
        id: String,
        #[arg(requires = "public")]
        proof: Option<PathBuf>,
        public: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum BenchOperator {
    Ntt,
    MsmG1,
    MsmG2,
    Pairing,
}

#[derive(Args)]
pub struct Bench {
    pub operator: BenchOperator,

    /// The size is 2^N elements or pairs [default: 16, or 0 for a pairing]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=24))]
    pub log_n: Option<u32>,
    /// Timed runs after one warm-up; the median counts
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=1000))]
    pub runs: u32,
}
