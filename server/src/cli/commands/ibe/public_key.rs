//! The master public key that a file is encrypted under, and the drand chain that it may belong to.

use std::path::Path;

use proverd_protocols::{
    formats::drand::{self, Chain},
    ibe::{self, Identity, file::Recipient},
    operators::WhichGroup,
};

use crate::{
    cli::files::secret,
    problem::{Problem, Result},
};

/// The argument that stands for drand's own chain.
const QUICKNET: &str = "quicknet";
/// Up to this length, an argument of hex digits is taken for a file's name.
const MAX_NAME_LEN: usize = 32;

/// A master public key.
pub struct PublicKey {
    pub group: WhichGroup,
    /// The key as a compressed point.
    pub point: Vec<u8>,
    /// The chain whose key it is, if that is known.
    pub chain: Option<Chain>,
}

fn looks_like_hex(text: &str) -> bool {
    text.len() > MAX_NAME_LEN && text.chars().all(|c| c.is_ascii_hexdigit() || c == 'x')
}

impl PublicKey {
    /// Reads an argument that is hex, a file of that or of a chain's JSON, or the word `quicknet`.
    pub fn read(argument: &Path) -> Result<Self> {
        let quicknet = Chain::quicknet();
        let text = argument.to_str().unwrap_or_default();
        if text == QUICKNET {
            return Ok(Self::of_chain(quicknet));
        }
        let file = if looks_like_hex(text) && !argument.exists() {
            Vec::from(text).into()
        } else {
            secret::read(argument, "public key")?
        };
        if let Some(chain) = Chain::read(&file)? {
            return Ok(Self::of_chain(chain));
        }
        let (group, point) = ibe::read_public_key(&file)?;
        if point == quicknet.public_key {
            return Ok(Self::of_chain(quicknet));
        }
        Ok(Self { group, point, chain: None })
    }

    fn of_chain(chain: Chain) -> Self {
        Self { group: chain.key_group, point: chain.public_key.clone(), chain: Some(chain) }
    }

    /// The recipient that a file names. A round needs a chain, from the key or from `--chain-hash`.
    pub fn recipient(&self, identity: Identity, chain_hash: Option<&str>) -> Result<Recipient> {
        let given_hash = chain_hash.map(drand::chain_hash).transpose()?;
        let own_hash = self.chain.as_ref().map(|chain| chain.hash);
        match (identity, given_hash.or(own_hash)) {
            (Identity::Named(name), None) => Ok(Recipient::Named(name)),
            (Identity::Named(_), Some(_)) => Err(Problem::bad_request(
                "identity",
                "a drand chain gives keys to rounds only, so nobody could open the file; use --round",
            )),
            (Identity::Round(_), None) => Err(Problem::bad_request(
                "chain_hash",
                "--round needs the chain's hash; give the chain's JSON as the public key, or add --chain-hash",
            )),
            (Identity::Round(round), Some(hash)) => {
                if own_hash.is_some_and(|own_hash| own_hash != hash) {
                    let message = "--chain-hash is not the hash of the public key's chain";
                    return Err(Problem::bad_request("chain_hash", message));
                }
                Ok(Recipient::Round(round, hash))
            }
        }
    }
}
