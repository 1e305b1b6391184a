//! `--identity` and `--round`, which say whose key opens a file.

use clap::{Args, value_parser};
use proverd_protocols::ibe::Identity;

/// Exactly one of the two flags.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct IdentityFlags {
    /// Any text, such as an address. It is taken byte for byte
    #[arg(long, value_name = "TEXT")]
    identity: Option<String>,
    /// A round of a drand chain
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    round: Option<u64>,
}

impl From<IdentityFlags> for Identity {
    fn from(flags: IdentityFlags) -> Self {
        match flags.round {
            Some(round) => Self::Round(round),
            None => Self::Named(flags.identity.unwrap_or_default().into()),
        }
    }
}
