//! `proverd pairing`: a product of pairings.

use clap::Args;
use proverd_proto::v1;

use super::operands::Operands;
use crate::{
    cli::options::Options,
    convert::{self, Task},
    problem::Result,
};

/// The arguments of `pairing`.
#[derive(Args)]
pub struct Pairing {
    #[command(flatten)]
    operands: Operands,
    /// Print the product itself, in GT
    #[arg(long)]
    value: bool,
}

/// Prints whether the product is 1, or with `--value` the product.
pub async fn run(options: &Options, arguments: Pairing) -> Result<()> {
    let curve = options.required_curve()?;
    let request = v1::ComputePairingRequest {
        curve: convert::curve(curve).into(),
        encoding: v1::PointEncoding::Eip.into(),
        pairs: None,
        want_value: arguments.value,
        device_kind: options.device_kind()?.into(),
    };
    arguments.operands.compute(options, Task::Pairing(request)).await
}
