//! `proverd mul`: a point times a secret scalar.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use proverd_engine::Curve;
use proverd_protocols::{formats::text, operators::WhichGroup, secret_mul};

use crate::{
    cli::{files::secret, local::SecretRuntime, options::Options, print},
    convert,
    problem::{Problem, Result},
};

/// A value of `--group`.
#[derive(Clone, Copy, ValueEnum)]
enum Group {
    G1,
    G2,
    Jubjub,
}

impl Group {
    /// The group of the pairing that this is. Jubjub is none.
    fn of_pairing(self) -> Option<WhichGroup> {
        match self {
            Self::G1 => Some(WhichGroup::G1),
            Self::G2 => Some(WhichGroup::G2),
            Self::Jubjub => None,
        }
    }
}

/// The arguments of `mul`.
#[derive(Args)]
pub struct Mul {
    /// A file of 32 bytes in hex, big-endian but on Jubjub, or - for the standard input
    scalar: PathBuf,
    /// In hex, compressed or as in the EIPs; the product has the same encoding [default in G1 and G2: the generator]
    point: Option<String>,
    #[arg(long)]
    group: Group,
}

/// Prints the product, which is computed in this process and in constant time.
pub async fn run(options: &Options, arguments: Mul) -> Result<()> {
    let runtime = SecretRuntime::new(options)?;
    let scalar = secret::read(&arguments.scalar, "scalar")?;
    let point = arguments.point.map(|point| text::hex(&point, "point")).transpose()?;
    let (product, ran) = match arguments.group.of_pairing() {
        Some(group) => {
            let curve = options.required_curve()?;
            runtime
                .run(move |host| secret_mul::in_pairing_group(host, curve, group, &scalar, point.as_deref()))
                .await?
        }
        None => {
            options.check_curve(Curve::Bls12_381)?;
            let Some(point) = point else {
                return Err(Problem::bad_request("point", "Jubjub has no one generator, so give the point"));
            };
            runtime.run(move |host| secret_mul::in_jubjub(host, &scalar, &point)).await?
        }
    };
    // The product may be a shared secret, so its hex is made in constant time too.
    let product = base16ct::lower::encode_string(&product);
    print::result(options, Some(product.into()), &convert::ran(&ran))
}
