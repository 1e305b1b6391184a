//! What drand's HTTP API answers, in both of its versions: a chain's description, and a round's beacon.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, de::DeserializeOwned};
use zeroize::Zeroizing;

use super::{key_file, text};
use crate::{
    Refusal,
    error::{refusal, refuse},
    points::{COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES, WhichGroup},
};

/// The League of Entropy's chain for timelock encryption.
const QUICKNET: &str = r#"{
    "public_key": "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a",
    "hash": "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971",
    "schemeID": "bls-unchained-g1-rfc9380",
    "genesis_time": 1692803367,
    "period": 3
}"#;

/// The hash that names a chain.
pub type ChainHash = [u8; 32];

/// A drand chain to whose rounds a file can be encrypted.
pub struct Chain {
    /// The group of the public key. Beacons are in the other.
    pub key_group: WhichGroup,
    /// The master public key, a compressed point that is yet to be checked.
    pub public_key: Vec<u8>,
    /// The name by which a stanza refers to the chain.
    pub hash: ChainHash,
    schedule: Option<Schedule>,
}

/// When a chain's rounds come.
#[derive(Clone, Copy)]
struct Schedule {
    /// The Unix time of round 1.
    genesis_seconds: u64,
    period_seconds: u64,
}

/// The signature of a round, which is that round's key.
pub(crate) struct Beacon {
    /// The round, unless the file had the signature alone.
    pub round: Option<u64>,
    /// A compressed point that is yet to be checked.
    pub signature: Zeroizing<Vec<u8>>,
}

/// The fields of a chain's `/info`.
#[derive(Deserialize)]
struct ChainJson {
    public_key: String,
    #[serde(alias = "chain_hash")]
    hash: String,
    #[serde(alias = "schemeID")]
    scheme: Option<String>,
    genesis_time: Option<u64>,
    period: Option<u64>,
}

#[derive(Deserialize)]
struct BeaconJson {
    round: u64,
    signature: String,
}

/// Parses a file that is a JSON object, and returns `None` for any other.
///
/// serde's own message is left out of a refusal, since it may quote a value.
fn object<T: DeserializeOwned>(file: &[u8], input: &'static str, wanted: &str) -> Result<Option<T>, Refusal> {
    let Some(text) = key_file::text_of(file) else { return Ok(None) };
    if !text.starts_with('{') {
        return Ok(None);
    }
    match serde_json::from_str(&text) {
        Ok(object) => Ok(Some(object)),
        Err(error) if error.is_data() => {
            refuse!(WrongFileKind, input, "the {input} file is JSON, but it is not {wanted}")
        }
        Err(error) => refuse!(
            Malformed,
            input,
            "the {input} JSON is broken at line {}, column {}",
            error.line(),
            error.column()
        ),
    }
}

/// Reads a chain's hash from its hex.
pub fn chain_hash(hex: &str) -> Result<ChainHash, Refusal> {
    let bytes = text::hex(hex, "chain hash")?;
    bytes.try_into().map_err(|bytes: Vec<u8>| {
        refusal!(Malformed, "chain hash", "the chain hash has {} bytes; it should have 32", bytes.len())
    })
}

impl Chain {
    /// Returns the League of Entropy's chain for timelock encryption.
    pub fn quicknet() -> Self {
        Self::read(QUICKNET.as_bytes()).ok().flatten().expect("the built-in description is sound")
    }

    /// Reads a chain's `/info`. Returns `None` if the file is no JSON object.
    pub fn read(file: &[u8]) -> Result<Option<Self>, Refusal> {
        const INPUT: &str = "public key";
        let wanted = "the description of a drand chain, with its public_key and its hash";
        let Some(info) = object::<ChainJson>(file, INPUT, wanted)? else { return Ok(None) };
        // No beacon of another scheme would ever open the file.
        let key_group = match info.scheme.as_deref() {
            Some("bls-unchained-g1-rfc9380") => WhichGroup::G2,
            Some("pedersen-bls-unchained") => WhichGroup::G1,
            None | Some("pedersen-bls-chained") => refuse!(
                ProtocolMismatch,
                INPUT,
                "the drand chain names no unchained scheme, so nothing can be encrypted to its rounds; use quicknet"
            ),
            Some(_) => refuse!(
                ProtocolMismatch,
                INPUT,
                "the drand chain's scheme should be bls-unchained-g1-rfc9380 or pedersen-bls-unchained; use quicknet"
            ),
        };
        let public_key = text::hex(&info.public_key, INPUT)?;
        let hash = chain_hash(&info.hash)?;
        let schedule = match (info.genesis_time, info.period) {
            (Some(genesis_seconds), Some(period_seconds)) => {
                Some(Schedule { genesis_seconds, period_seconds })
            }
            _ => None,
        };
        Ok(Some(Self { key_group, public_key, hash, schedule }))
    }

    /// Refuses a round whose key is already public, as far as this machine's clock tells.
    pub fn require_future(&self, round: u64) -> Result<(), Refusal> {
        if self.time_of(round).is_some_and(|time| time <= SystemTime::now()) {
            refuse!(
                OutOfRange,
                "round",
                "round {round} has passed, so anyone could open the file now; name a later one, or add --force"
            );
        }
        Ok(())
    }

    /// Returns when a round comes, if the chain says so and the time can be represented.
    fn time_of(&self, round: u64) -> Option<SystemTime> {
        let Schedule { genesis_seconds, period_seconds } = self.schedule?;
        let since_genesis = round.checked_sub(1)?.checked_mul(period_seconds)?;
        let seconds = genesis_seconds.checked_add(since_genesis)?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
    }
}

impl Beacon {
    /// Reads a beacon's JSON, or a file of its signature alone.
    pub fn read(file: &[u8], input: &'static str) -> Result<Self, Refusal> {
        const LENGTHS: [usize; 2] = [COMPRESSED_G1_BYTES, COMPRESSED_G2_BYTES];
        let wanted = "a drand beacon, with its round and its signature";
        let Some(BeaconJson { round, signature }) = object(file, input, wanted)? else {
            return Ok(Self { round: None, signature: key_file::read(file, input, &LENGTHS)? });
        };
        let hex = Zeroizing::new(signature);
        Ok(Self { round: Some(round), signature: key_file::read(hex.as_bytes(), input, &LENGTHS)? })
    }
}
