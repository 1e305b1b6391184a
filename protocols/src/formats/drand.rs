//! What drand's HTTP API answers, in both of its versions: a chain's description, and a round's beacon.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, de::DeserializeOwned};
use zeroize::Zeroizing;

use super::{key_file, text};
use crate::{
    Refusal,
    error::{refusal, refuse},
    operators::WhichGroup,
};

/// The League of Entropy's chain for timelock encryption.
const QUICKNET: &str = r#"{
    "public_key": "83cf0f2896adee7eb8b5f01fcad3912212c437e0073e911fb90022d3e760183c8c4b450b6a0a6c3ac6a5776a2d1064510d1fec758c921cc22b0e17e63aaf4bcb5ed66304de9cf809bd274ca73bab4af5a6e9c76a4bc09e76eae8991ef5ece45a",
    "hash": "52db9ba70e0cc0f6eaf7803dd07447a1f5477735fd3f661792ba94600c84e971",
    "schemeID": "bls-unchained-g1-rfc9380",
    "genesis_time": 1692803367,
    "period": 3
}"#;

pub type ChainHash = [u8; 32];

pub struct Chain {
    pub key_group: WhichGroup,
    pub public_key: Vec<u8>,
    pub hash: ChainHash,
    /// The time of round 1 and the time between rounds, in seconds.
    schedule: Option<(u64, u64)>,
}

pub(crate) struct Beacon {
    pub round: Option<u64>,
    pub signature: Zeroizing<Vec<u8>>,
}

/// `None` if the file is no JSON object. serde's own message is left out, since it may quote a value.
fn object<T: DeserializeOwned>(file: &[u8], input: &'static str, wanted: &str) -> Result<Option<T>, Refusal> {
    let Some(text) = key_file::text_of(file).filter(|text| text.starts_with('{')) else { return Ok(None) };
    serde_json::from_str(&text).map(Some).map_err(|error| match error.is_data() {
        true => refusal!(WrongFileKind, input, "the {input} file is JSON, but it is not {wanted}"),
        false => refusal!(
            Malformed,
            input,
            "the {input} JSON is broken at line {}, column {}",
            error.line(),
            error.column()
        ),
    })
}

pub fn chain_hash(hex: &str) -> Result<ChainHash, Refusal> {
    text::hex(hex, "chain hash")?.try_into().map_err(|bytes: Vec<u8>| {
        refusal!(Malformed, "chain hash", "the chain hash has {} bytes; it should have 32", bytes.len())
    })
}

impl Chain {
    pub fn quicknet() -> Self {
        Self::read(QUICKNET.as_bytes()).ok().flatten().expect("the built-in description is sound")
    }

    /// `None` if the file is no JSON object.
    pub fn read(file: &[u8]) -> Result<Option<Self>, Refusal> {
        #[derive(Deserialize)]
        struct Info {
            public_key: String,
            #[serde(alias = "chain_hash")]
            hash: String,
            #[serde(alias = "schemeID")]
            scheme: Option<String>,
            genesis_time: Option<u64>,
            period: Option<u64>,
        }
        const INPUT: &str = "public key";
        let wanted = "the description of a drand chain, with its public_key and its hash";
        let Some(info) = object::<Info>(file, INPUT, wanted)? else { return Ok(None) };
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
        let (public_key, hash) = (text::hex(&info.public_key, INPUT)?, chain_hash(&info.hash)?);
        Ok(Some(Self { key_group, public_key, hash, schedule: info.genesis_time.zip(info.period) }))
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

    fn time_of(&self, round: u64) -> Option<SystemTime> {
        let (genesis, period) = self.schedule?;
        let seconds = round.checked_sub(1)?.checked_mul(period)?.checked_add(genesis)?;
        SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))
    }
}

impl Beacon {
    /// From a beacon's JSON, or from a file of its signature alone.
    pub fn read(file: &[u8], input: &'static str) -> Result<Self, Refusal> {
        #[derive(Deserialize)]
        struct Fields {
            round: u64,
            signature: String,
        }
        let signature = |file: &[u8]| key_file::read(file, input, &[48, 96]);
        Ok(match object::<Fields>(file, input, "a drand beacon, with its round and its signature")? {
            Some(Fields { round, signature: hex }) => {
                Self { round: Some(round), signature: signature(Zeroizing::new(hex).as_bytes())? }
            }
            None => Self { round: None, signature: signature(file)? },
        })
    }
}
