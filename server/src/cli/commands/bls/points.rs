//! `bls aggregate` and `bls hash`, which each print a point.

use clap::Args;
use proverd_proto::v1;

use super::suite::domain_tag;
use crate::{
    cli::{
        backend,
        group::Group,
        hex_values::{unhex, unhex_each},
        options::Options,
        print,
    },
    problem::Result,
};

/// The length of a compressed point of G1. One of G2 has twice that.
const G1_BYTES: usize = 48;

/// The arguments of `bls aggregate`.
#[derive(Args)]
pub struct Aggregate {
    #[arg(required = true, value_delimiter = ',')]
    points: Vec<String>,
}

/// The arguments of `bls hash`.
#[derive(Args)]
pub struct Hash {
    message: String,
    #[arg(long, default_value = "g2")]
    group: Group,
    /// The domain separation tag [default: the proof-of-possession suite's, as in Ethereum]
    #[arg(long, value_name = "TEXT")]
    tag: Option<String>,
}

/// Prints the sum of the points. The length of the first tells their group.
pub async fn aggregate(options: &Options, arguments: Aggregate) -> Result<()> {
    let points = unhex_each(&arguments.points, "point")?;
    let group = if points[0].len() <= G1_BYTES { v1::Group::G1 } else { v1::Group::G2 };
    let request = v1::AggregateSignaturesRequest { group: group.into(), points };
    let backend = backend::open(options).await?;
    let sum = backend.aggregate_signatures(request).await?;
    print::result(options, Some(hex::encode(sum.point).into()), &[])
}

/// Prints the point that the message hashes to.
pub async fn hash(options: &Options, arguments: Hash) -> Result<()> {
    let request = v1::HashToCurveRequest {
        group: arguments.group.to_api().into(),
        message: unhex(&arguments.message, "message")?,
        domain_tag: domain_tag(arguments.tag.as_deref(), arguments.group),
        encoding: v1::PointEncoding::Zcash.into(),
        nonuniform: false,
        device_kind: options.device_kind()?.into(),
    };
    let backend = backend::open(options).await?;
    let hashed = backend.hash_to_curve(request).await?;
    print::result(options, Some(hex::encode(hashed.point).into()), &hashed.ran)
}
