//! `proverd msm`: a multi-scalar multiplication.

use clap::Args;
use proverd_proto::v1;

use super::operands::Operands;
use crate::{
    cli::{group::Group, options::Options},
    convert::{self, Task},
    problem::Result,
};

/// The arguments of `msm`.
#[derive(Args)]
pub struct Msm {
    #[command(flatten)]
    operands: Operands,
    #[arg(long)]
    group: Group,
}

/// Prints the sum of the points times their scalars.
pub async fn run(options: &Options, arguments: Msm) -> Result<()> {
    let curve = options.required_curve()?;
    let request = v1::ComputeMsmRequest {
        curve: convert::curve(curve).into(),
        group: arguments.group.to_api().into(),
        encoding: v1::PointEncoding::Eip.into(),
        terms: None,
        device_kind: options.device_kind()?.into(),
    };
    arguments.operands.compute(options, Task::Msm(request)).await
}
