//! Between the API's values and the engine's, and the checks on simple request fields.

use proverd_engine::{Curve, DeviceKind, Ran};
use proverd_proto::v1::{self, proof::Encoding, submit_job_request::Work};
use proverd_protocols::{
    BinaryProof, CommitmentHash, Format, NamedHashes, Phase, ProofData, ProofJson, System, TranscriptHash,
    Weakness,
    operators::{PointEncoding, WhichGroup},
};
use proverd_remote::names::{clock, curve_named, device_kind_named};
pub use proverd_remote::names::{curve, device_kind};
use proverd_scheduler::Millis;

use crate::{
    problem::{Problem, Result},
    workshop::Task,
};

const MAX_NAME_LEN: usize = 128;

pub fn given_curve(number: i32) -> Result<Option<Curve>> {
    known("curve", number).map(curve_named)
}

pub fn format(format: Format) -> v1::KeyFormat {
    match format {
        Format::Snarkjs => v1::KeyFormat::Snarkjs,
        Format::Gnark => v1::KeyFormat::Gnark,
        Format::Arkworks => v1::KeyFormat::Arkworks,
        Format::Eip4844 => v1::KeyFormat::Eip4844Setup,
    }
}

pub fn given_format(number: i32) -> Result<Format> {
    match known("format", number)? {
        v1::KeyFormat::Unspecified | v1::KeyFormat::Snarkjs => Ok(Format::Snarkjs),
        v1::KeyFormat::Gnark => Ok(Format::Gnark),
        v1::KeyFormat::Arkworks => Ok(Format::Arkworks),
        v1::KeyFormat::Eip4844Setup => Ok(Format::Eip4844),
    }
}

pub fn system(system: System) -> v1::ProofSystem {
    match system {
        System::Groth16 => v1::ProofSystem::Groth16,
        System::Plonk => v1::ProofSystem::Plonk,
        System::Kzg => v1::ProofSystem::Kzg,
    }
}

pub fn given_system(number: i32) -> Result<Option<System>> {
    Ok(match known("system", number)? {
        v1::ProofSystem::Unspecified => None,
        v1::ProofSystem::Groth16 => Some(System::Groth16),
        v1::ProofSystem::Plonk => Some(System::Plonk),
        v1::ProofSystem::Kzg => Some(System::Kzg),
    })
}

pub fn commitment_hash(hash: Option<CommitmentHash>) -> v1::CommitmentHash {
    match hash {
        None => v1::CommitmentHash::Unspecified,
        Some(CommitmentHash::Rfc9380) => v1::CommitmentHash::Rfc9380,
        Some(CommitmentHash::Keccak256) => v1::CommitmentHash::Keccak256,
        Some(CommitmentHash::Sha256) => v1::CommitmentHash::Sha256,
    }
}

pub fn transcript_hash(hash: Option<TranscriptHash>) -> v1::TranscriptHash {
    match hash {
        None => v1::TranscriptHash::Unspecified,
        Some(TranscriptHash::Sha256) => v1::TranscriptHash::Sha256,
        Some(TranscriptHash::Keccak256) => v1::TranscriptHash::Keccak256,
    }
}

pub fn given_hashes(files: &v1::CircuitFiles) -> Result<NamedHashes> {
    let commitment = match known("commitment_hash", files.commitment_hash)? {
        v1::CommitmentHash::Unspecified => None,
        v1::CommitmentHash::Rfc9380 => Some(CommitmentHash::Rfc9380),
        v1::CommitmentHash::Keccak256 => Some(CommitmentHash::Keccak256),
        v1::CommitmentHash::Sha256 => Some(CommitmentHash::Sha256),
    };
    let transcript = match known("transcript_hash", files.transcript_hash)? {
        v1::TranscriptHash::Unspecified => None,
        v1::TranscriptHash::Sha256 => Some(TranscriptHash::Sha256),
        v1::TranscriptHash::Keccak256 => Some(TranscriptHash::Keccak256),
    };
    Ok(NamedHashes { commitment, transcript })
}

pub fn group(field: &str, number: i32) -> Result<WhichGroup> {
    match known(field, number)? {
        v1::Group::Unspecified => Err(Problem::missing(field)),
        v1::Group::G1 => Ok(WhichGroup::G1),
        v1::Group::G2 => Ok(WhichGroup::G2),
    }
}

pub fn point_encoding(number: i32) -> Result<PointEncoding> {
    match known("encoding", number)? {
        v1::PointEncoding::Unspecified => Err(Problem::missing("encoding")),
        v1::PointEncoding::Eip => Ok(PointEncoding::Eip),
        v1::PointEncoding::Zcash => Ok(PointEncoding::Zcash),
    }
}

pub fn proof(data: ProofData) -> v1::Proof {
    let binary = |files: BinaryProof| v1::BinaryProof {
        proof: files.proof.into(),
        public_signals: files.public.into(),
    };
    let encoding = match data {
        ProofData::Snarkjs(json) => {
            Encoding::Snarkjs(v1::SnarkjsProof { proof_json: json.proof, public_json: json.public })
        }
        ProofData::Evm(words) => {
            Encoding::Evm(v1::EvmProof { proof: words.proof.into(), public_signals: words.public.into() })
        }
        ProofData::Gnark(files) => Encoding::Gnark(binary(files)),
        ProofData::Arkworks(files) => Encoding::Arkworks(binary(files)),
    };
    v1::Proof { encoding: Some(encoding) }
}

/// The bytes are copied, since a slice would keep its whole message in memory while it waits.
pub fn proof_data(proof: Option<v1::Proof>) -> Result<ProofData> {
    let binary = |proof: &[u8], public: &[u8]| BinaryProof { proof: proof.into(), public: public.into() };
    Ok(match proof.and_then(|proof| proof.encoding).ok_or_else(|| Problem::missing("proof"))? {
        Encoding::Snarkjs(json) => {
            ProofData::Snarkjs(ProofJson { proof: json.proof_json, public: json.public_json })
        }
        Encoding::Evm(words) => ProofData::Evm(binary(&words.proof, &words.public_signals)),
        Encoding::Gnark(files) => ProofData::Gnark(binary(&files.proof, &files.public_signals)),
        Encoding::Arkworks(files) => ProofData::Arkworks(binary(&files.proof, &files.public_signals)),
    })
}

impl From<Task> for Work {
    fn from(task: Task) -> Self {
        match task {
            Task::Pairing(request) => Self::Pairing(request),
            Task::Msm(request) => Self::Msm(request),
            Task::Ntt(request) => Self::Ntt(request),
        }
    }
}

/// prost's own getters would read a number that they do not know as "not given".
pub fn known<E: TryFrom<i32>>(field: &str, number: i32) -> Result<E> {
    E::try_from(number)
        .map_err(|_| Problem::bad_request(field, format!("{number} is not a known value of {field}")))
}

pub fn pin(number: i32) -> Result<Option<DeviceKind>> {
    known("device_kind", number).map(device_kind_named)
}

pub fn ran(ran: &Ran) -> Vec<v1::OperatorRun> {
    let runs = ran.kinds.iter().map(|(operator, kinds)| v1::OperatorRun {
        operator: operator.name().into(),
        device_kinds: kinds.iter().map(|&kind| device_kind(kind).into()).collect(),
        clock: ran.clocked.get(operator).map(clock),
    });
    runs.collect()
}

pub fn merge_runs(all: &mut Vec<v1::OperatorRun>, more: &[v1::OperatorRun]) {
    for run in more {
        match all.iter_mut().find(|known| known.operator == run.operator) {
            None => all.push(run.clone()),
            Some(known) => {
                known.device_kinds.extend(&run.device_kinds);
                known.device_kinds.sort();
                known.device_kinds.dedup();
                // A batch's counts come with each of its verdicts, so they cannot be added up.
                known.clock = known.clock.or(run.clock);
            }
        }
    }
}

pub fn warning(weakness: Weakness) -> v1::Warning {
    v1::Warning { reason: "NO_CONTRIBUTION".into(), message: weakness.to_string() }
}

pub fn phase(phase: Phase) -> v1::Phase {
    match phase {
        Phase::LoadKey => v1::Phase::LoadKey,
        Phase::Generate => v1::Phase::Generate,
        Phase::Witness => v1::Phase::Witness,
        Phase::Evaluate => v1::Phase::Evaluate,
        Phase::Compute => v1::Phase::Compute,
        Phase::Blind => v1::Phase::Blind,
        Phase::Check => v1::Phase::Check,
    }
}

/// `PHASE_LOAD_KEY` without `PHASE_` becomes `load-key`.
pub fn plain_name(constant: &str, prefix: &str) -> String {
    constant.trim_start_matches(prefix).to_ascii_lowercase().replace('_', "-")
}

pub fn timestamp(time: Millis) -> prost_types::Timestamp {
    prost_types::Timestamp { seconds: time.div_euclid(1000), nanos: time.rem_euclid(1000) as i32 * 1_000_000 }
}

pub fn check_name(name: &str) -> Result<()> {
    check_name_of("circuit", name)
}

pub fn check_name_of(what: &str, name: &str) -> Result<()> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if name.len() > MAX_NAME_LEN
        || !name.starts_with(|c: char| c.is_ascii_alphanumeric())
        || !name.chars().all(is_allowed)
    {
        let rule = format!(
            "1 to {MAX_NAME_LEN} letters, digits, '-', '_' and '.', and starts with a letter or a digit"
        );
        return Err(Problem::bad_request("name", format!("a {what}'s name has {rule}")));
    }
    Ok(())
}

pub fn digest(field: &str, text: &str) -> Result<String> {
    if text.len() != 64 || !text.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(Problem::bad_request(field, format!("{field} must be a SHA-256 in 64 hex digits")));
    }
    Ok(text.to_ascii_lowercase())
}

/// One page of a list, whose items are ordered by a text key.
pub struct Page {
    pub size: u32,
    /// The key of the last item of the page before.
    pub after: Option<String>,
}

impl Page {
    pub fn new(size: i32, token: &str) -> Result<Self> {
        let size = match size {
            ..0 => return Err(Problem::bad_request("page_size", "page_size must not be negative")),
            0 => 100,
            _ => size.min(1000) as u32,
        };
        let key = hex::decode(token).ok().filter(|key| key.iter().all(u8::is_ascii_graphic));
        let key = key.and_then(|key| String::from_utf8(key).ok());
        let key =
            key.ok_or_else(|| Problem::bad_request("page_token", "page_token is not one that a list gave"))?;
        Ok(Self { size, after: (!key.is_empty()).then_some(key) })
    }

    /// Cuts `items` to the page's size. Returns the next page's token if any were cut off.
    pub fn cut<T>(&self, items: &mut Vec<T>, key: impl Fn(&T) -> &str) -> String {
        let has_more = items.len() > self.size as usize;
        items.truncate(self.size as usize);
        items.last().filter(|_| has_more).map(|last| hex::encode(key(last))).unwrap_or_default()
    }
}
