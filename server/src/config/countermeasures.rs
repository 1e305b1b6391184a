//! The processor's optional countermeasures, as a setting.

use clap::{Args, ValueEnum};
use proverd_processor::Countermeasures;

use crate::problem::{Problem, Result};

/// The values of `--countermeasures`.
#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Optional {
    /// An MSM over a witness takes the same cycles for any scalars
    PadMsm,
    /// The inputs of a secret pairing are multiplied by a random factor and its inverse
    BlindPairings,
}

/// The countermeasures that a processor takes beyond the usual ones.
#[derive(Args, Clone)]
pub struct Hardening {
    /// What an rtl or fpga device does against side channels, beyond the usual
    #[arg(long, env = "PROVERD_COUNTERMEASURES", value_name = "NAME", value_delimiter = ',')]
    countermeasures: Vec<Optional>,
}

impl Hardening {
    /// Returns the usual countermeasures, with those that were asked for.
    pub fn countermeasures(&self) -> Countermeasures {
        Countermeasures {
            pads_msms: self.countermeasures.contains(&Optional::PadMsm),
            blinds_pairings: self.countermeasures.contains(&Optional::BlindPairings),
            ..Countermeasures::USUAL
        }
    }

    /// Refuses countermeasures without a processor, since a server must not seem protected by a setting
    /// that none of its devices reads.
    pub fn check(&self, has_processor: bool) -> Result<()> {
        if has_processor || self.countermeasures.is_empty() {
            return Ok(());
        }
        Err(Problem::bad_config(
            "--countermeasures needs an rtl or fpga --device; a remote worker has its own setting",
        ))
    }
}
