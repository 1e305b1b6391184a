//! The flags that every command takes.

use std::path::PathBuf;

use clap::{
    Args, ValueEnum,
    builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser},
};
use proverd_engine::{Curve, DeviceKind};
use proverd_proto::v1::{self, ErrorReason};
use proverd_protocols::{
    CommitmentHash, Format, NamedHashes, Refusal, System, TranscriptHash, TrustedValues, Word,
    formats::{receipt, text},
};

use crate::{
    convert,
    problem::{Problem, Result},
};

/// The global flags, which may stand before or after a command's name.
#[derive(Args, Clone)]
pub struct Options {
    /// The daemon to use. Without one, a key file is used in-process, and all else goes to 127.0.0.1:50051
    #[arg(long, env = "PROVERD_SERVER", global = true, value_name = "URL", display_order = 100)]
    pub server: Option<String>,

    /// Whether `server` came from the flag, and not from the variable.
    #[arg(skip)]
    pub server_is_from_flag: bool,

    /// Run on this kind of device only: cpu, rtl, fpga or tensor
    // A list of texts, because `serve` has a flag of the same name and clap gives both one value.
    #[arg(long, global = true, value_name = "KIND", display_order = 100)]
    device: Vec<String>,

    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,

    /// The toolchain that wrote a key or a proof [default: snarkjs]
    #[arg(long, global = true, display_order = 100)]
    pub format: Option<Toolchain>,

    /// The proof system that the key must have [default: the key's own]
    #[arg(long, global = true, value_parser = system_parser(), display_order = 100)]
    pub system: Option<System>,

    /// bn254, bls12-381 or bls12-377, where the files do not name it
    #[arg(long, global = true, display_order = 100)]
    pub curve: Option<Curve>,

    /// How gnark hashed its commitments [default: rfc9380; a proof that needs another is refused]
    #[arg(long, global = true, display_order = 100)]
    hash: Option<HashName>,

    /// How gnark's PLONK drew its challenges [default: sha256; a proof that needs the other is refused]
    #[arg(long, global = true, display_order = 100)]
    transcript: Option<TranscriptName>,

    /// With --format sp1 or risc0: verify the receipts of this program only
    #[arg(long, global = true, value_name = "HEX", value_parser = parse_word, display_order = 100)]
    program: Option<Word>,

    /// With --format sp1, from version 6 on: VK_ROOT of that version's contract
    #[arg(long, global = true, value_name = "HEX", value_parser = parse_word, display_order = 100)]
    vk_root: Option<Word>,

    /// With --format risc0: CONTROL_ROOT of the version to be trusted
    #[arg(long, global = true, value_name = "HEX", value_parser = parse_word, display_order = 100)]
    control_root: Option<Word>,

    /// With --format risc0: BN254_CONTROL_ID of that version
    #[arg(long, global = true, value_name = "HEX", value_parser = parse_word, display_order = 100)]
    control_id: Option<Word>,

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

/// A value of `--format`.
#[derive(Clone, Copy, ValueEnum)]
pub enum Toolchain {
    Snarkjs,
    Gnark,
    Arkworks,
    Bellman,
    Sp1,
    Risc0,
}

impl From<Toolchain> for Format {
    fn from(toolchain: Toolchain) -> Self {
        match toolchain {
            Toolchain::Snarkjs => Self::Snarkjs,
            Toolchain::Gnark => Self::Gnark,
            Toolchain::Arkworks => Self::Arkworks,
            Toolchain::Bellman => Self::Bellman,
            Toolchain::Sp1 => Self::Sp1,
            Toolchain::Risc0 => Self::Risc0,
        }
    }
}

/// A value of `--hash`.
#[derive(Clone, Copy, ValueEnum)]
enum HashName {
    Rfc9380,
    Keccak256,
    Sha256,
}

/// A value of `--transcript`.
#[derive(Clone, Copy, ValueEnum)]
enum TranscriptName {
    Sha256,
    Keccak256,
}

/// Parses `--system`, which takes the name of any proof system that the protocols list.
fn system_parser() -> impl TypedValueParser<Value = System> {
    let names = System::ALL.iter().map(|system| system.name());
    PossibleValuesParser::new(names).try_map(|name| {
        System::ALL
            .iter()
            .copied()
            .find(|system| system.name() == name)
            .ok_or("there is no such proof system")
    })
}

fn parse_word(digits: &str) -> Result<Word, Refusal> {
    receipt::word(&text::hex(digits, "value")?, "value")
}

/// The encoding that `--format` asks for. Without the flag, the key's format decides.
fn proof_encoding(format: Option<Toolchain>) -> Result<v1::ProofEncoding> {
    match format {
        None => Ok(v1::ProofEncoding::Unspecified),
        Some(Toolchain::Snarkjs) => Ok(v1::ProofEncoding::Snarkjs),
        Some(Toolchain::Arkworks) => Ok(v1::ProofEncoding::Arkworks),
        Some(Toolchain::Gnark) => Ok(v1::ProofEncoding::Gnark),
        Some(Toolchain::Bellman | Toolchain::Sp1 | Toolchain::Risc0) => {
            Err(Problem::bad_request("format", "proofs of bellman, SP1 and RISC Zero are only verified"))
        }
    }
}

impl Options {
    /// A request for a proof as the flags want it, with no circuit and no witness.
    pub fn prove_request(&self) -> Result<v1::ProveRequest> {
        let mut request = v1::ProveRequest::default();
        request.set_device_kind(self.device_kind()?);
        request.set_encoding(proof_encoding(self.format)?);
        Ok(request)
    }

    /// The daemon of `--server` or of its variable. An empty value names none.
    pub fn server(&self) -> Option<&str> {
        self.server.as_deref().filter(|url| !url.is_empty())
    }

    /// The daemon of `--server` alone. A variable that was left in a shell must not send a secret away.
    pub fn server_from_flag(&self) -> Option<&str> {
        if self.server_is_from_flag { self.server() } else { None }
    }

    /// The format of a key file: that of `--format`, whose documented default is snarkjs.
    pub fn key_format(&self) -> Format {
        self.format.unwrap_or(Toolchain::Snarkjs).into()
    }

    /// The hashes of `--hash` and `--transcript`.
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

    /// What the flags say is trusted in a zkVM's receipts.
    pub fn trusted_values(&self) -> TrustedValues {
        let Self { program, vk_root, control_root, control_id, .. } = *self;
        TrustedValues { program, vk_root, control_root, control_id }
    }

    /// The curve of `--curve`, for a command that has no other way to know it.
    pub fn required_curve(&self) -> Result<Curve> {
        self.curve.ok_or_else(|| {
            Problem::bad_request("curve", "--curve is required: bn254, bls12-381 or bls12-377")
        })
    }

    /// Refuses a `--curve` other than the one that the work is on.
    pub fn check_curve(&self, actual: Curve) -> Result<()> {
        match self.curve {
            Some(given) if given != actual => {
                Err(Problem::new(ErrorReason::CurveMismatch, format!("the curve is {actual}, not {given}")))
            }
            _ => Ok(()),
        }
    }

    /// The kind of device that `--device` pins the work to.
    pub fn pin(&self) -> Result<Option<DeviceKind>> {
        match &self.device[..] {
            [] => Ok(None),
            [kind] => kind.parse().map(Some).map_err(|problem| Problem::bad_request("device", problem)),
            _ => Err(Problem::bad_request("device", "--device can be given once")),
        }
    }

    /// The pin as a request's `device_kind`.
    pub fn device_kind(&self) -> Result<v1::DeviceKind> {
        Ok(self.pin()?.map_or(v1::DeviceKind::Unspecified, convert::device_kind))
    }
}
