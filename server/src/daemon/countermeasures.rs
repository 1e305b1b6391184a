//! The processor's optional countermeasures, as a setting.

use clap::{Args, ValueEnum};
use proverd_processor::Countermeasures;

use super::config::invalid;
use crate::problem::Result;

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Optional {
    /// An MSM over a witness takes the same cycles for any scalars
    PadMsm,
    /// The inputs of a secret pairing are multiplied by a random factor and its inverse
    BlindPairings,
}

#[derive(Args, Clone)]
pub struct Hardening {
    /// What an rtl or fpga device does against side channels, beyond the usual
    #[arg(long, env = "PROVERD_COUNTERMEASURES", value_name = "NAME", value_delimiter = ',')]
    countermeasures: Vec<Optional>,
}

impl Hardening {
    pub fn countermeasures(&self) -> Countermeasures {
        Countermeasures {
            pads_msms: self.countermeasures.contains(&Optional::PadMsm),
            blinds_pairings: self.countermeasures.contains(&Optional::BlindPairings),
            ..Countermeasures::USUAL
        }
    }

    /// A server must not seem protected by a setting that none of its devices reads.
    pub fn check(&self, has_processor: bool) -> Result<()> {
        match has_processor || self.countermeasures.is_empty() {
            true => Ok(()),
            false => Err(invalid(
                "--countermeasures needs an rtl or fpga --device; a remote worker has its own setting",
            )),
        }
    }
}
