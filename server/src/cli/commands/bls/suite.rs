//! The flags that choose a ciphersuite.

use bytes::Bytes;
use clap::Args;

use crate::cli::group::Group;

/// Which group has the keys, and the tag that messages are hashed under.
#[derive(Args)]
pub struct Suite {
    /// The group of the public keys; signatures are in the other
    #[arg(long, value_name = "GROUP", default_value = "g1")]
    pub keys_in: Group,
    /// The domain separation tag [default: the proof-of-possession suite's, as in Ethereum]
    #[arg(long, value_name = "TEXT")]
    tag: Option<String>,
}

impl Suite {
    /// The tag of `--tag`, or else the default for the signatures' group.
    pub fn domain_tag(&self) -> Bytes {
        domain_tag(self.tag.as_deref(), self.keys_in.other())
    }
}

/// The given tag, or else that of the proof-of-possession suite for this group. With G2 it is Ethereum's.
pub fn domain_tag(given: Option<&str>, signature_group: Group) -> Bytes {
    let default = match signature_group {
        Group::G1 => "BLS_SIG_BLS12381G1_XMD:SHA-256_SSWU_RO_POP_",
        Group::G2 => "BLS_SIG_BLS12381G2_XMD:SHA-256_SSWU_RO_POP_",
    };
    given.unwrap_or(default).to_owned().into()
}
