//! `mul`: a point times a secret scalar.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use proverd_engine::Curve;
use proverd_protocols::{formats::text, operators::WhichGroup, secret_mul};

use super::{
    args::Options,
    print,
    secrets::{self, Local},
};
use crate::{
    convert,
    problem::{Problem, Result},
};

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    G1,
    G2,
    Jubjub,
}

#[derive(Args)]
pub struct Mul {
    /// A file of 32 bytes in hex, big-endian but on Jubjub, or - for the standard input
    scalar: PathBuf,
    /// In hex, compressed or as in the EIPs; the product has the same encoding [default in G1 and G2: the generator]
    point: Option<String>,
    #[arg(long)]
    group: Group,
}

pub async fn run(options: &Options, Mul { scalar, point, group }: Mul) -> Result<()> {
    let (local, scalar) = (Local::new(options)?, secrets::read(&scalar, "scalar")?);
    let point = point.map(|point| text::hex(&point, "point")).transpose()?;
    let (product, ran) = match group {
        Group::Jubjub => {
            options.check_curve(Some(Curve::Bls12_381))?;
            let missing = || Problem::bad_request("point", "Jubjub has no one generator, so give the point");
            let point = point.ok_or_else(missing)?;
            local.run(move |host| secret_mul::in_jubjub(host, &scalar, &point)).await?
        }
        Group::G1 | Group::G2 => {
            let curve = options.required_curve()?;
            let group = if matches!(group, Group::G1) { WhichGroup::G1 } else { WhichGroup::G2 };
            local
                .run(move |host| secret_mul::in_pairing_group(host, curve, group, &scalar, point.as_deref()))
                .await?
        }
    };
    // The product may be a shared secret.
    print::result(options, Some(base16ct::lower::encode_string(&product).into()), &convert::ran(&ran))
}
