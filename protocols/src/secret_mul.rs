//! A caller's point times a secret scalar, in constant time.

use ark_ec::AffineRepr;
use proverd_algebra::{
    Bls12_381, Curve, Group, PairingCurve, Point, PointError, PrimeLimbs, Secret, jubjub, with_curve,
};
use proverd_engine::{InG1, InG2, InJubjub, JubjubScalars, PointElement, ProgramBuilder, Ran, Scalars};
use zeroize::Zeroizing;

use crate::{
    Host, Result,
    error::{refusal, refuse},
    formats::key_file,
    points::{Layout, SCALAR_BYTES, WhichGroup},
};

/// Reads the secret scalar with `decode`, whose `byte_order` a refusal names.
fn read_scalar<F: PrimeLimbs>(
    file: &[u8],
    decode: fn(&[u8]) -> Option<Secret<F>>,
    byte_order: &str,
) -> Result<Zeroizing<F>> {
    let bytes = key_file::read(file, "scalar", &[SCALAR_BYTES])?;
    let Some(scalar) = decode(&bytes) else {
        refuse!(
            OutOfRange,
            "scalar",
            "the scalar is out of range: as a {byte_order} number, it is not below the group's order"
        );
    };
    Ok(scalar.0.into())
}

/// Multiplies a point of G1 or G2 by the big-endian scalar in a file.
///
/// The product has the point's encoding. With no point it is the generator's, compressed on the BLS curves.
pub fn in_pairing_group(
    host: &Host,
    curve: Curve,
    group: WhichGroup,
    scalar_file: &[u8],
    point: Option<&[u8]>,
) -> Result<(Vec<u8>, Ran)> {
    with_curve!(curve, E => match group {
        WhichGroup::G1 => multiply::<E, InG1, _>(host, scalar_file, point),
        WhichGroup::G2 => multiply::<E, InG2, _>(host, scalar_file, point),
    })
}

// `G` is named because the optimiser of rustc 1.95 overflows on `K::Group` here.
fn multiply<E: PairingCurve, K: PointElement<E, Group = G>, G: Group>(
    host: &Host,
    scalar_file: &[u8],
    point: Option<&[u8]>,
) -> Result<(Vec<u8>, Ran)> {
    let layouts: &[_] = if E::CURVE == Curve::Bn254 { &[Layout::Eip] } else { &[Layout::ZCASH, Layout::Eip] };
    let (layout, point) = match point {
        None => (layouts[0], Point::<G>::generator()),
        Some(bytes) => {
            let layout = layout_of_size::<G>(layouts, bytes.len())?;
            (layout, layout.read(bytes, "point", "the point")?)
        }
    };
    let scalar = read_scalar::<E::Fr>(scalar_file, Secret::from_be, "big-endian")?;
    let mut program = ProgramBuilder::<E>::default();
    let point = program.input::<K>(vec![point]);
    let scalar = program.input::<Scalars>(vec![*scalar]);
    let product = program.secret_mul(point, scalar);
    let product = program.output(product);
    let outcome = host.run(program)?;
    Ok((layout.write(&product.read(&outcome)[0]), outcome.report.ran))
}

/// Finds the layout in which a point has `len` bytes.
fn layout_of_size<G: Group>(layouts: &[Layout], len: usize) -> Result<Layout> {
    if let Some(&layout) = layouts.iter().find(|layout| layout.point_bytes::<G>() == len) {
        return Ok(layout);
    }
    let sizes: Vec<_> = layouts.iter().map(|layout| layout.point_bytes::<G>().to_string()).collect();
    let sizes = sizes.join(" or ");
    refuse!(Malformed, "point", "the point has {len} bytes; one of this group has {sizes}")
}

/// Multiplies a point of Jubjub by the scalar in a file. Both are in Zcash's encodings.
pub fn in_jubjub(host: &Host, scalar_file: &[u8], point: &[u8]) -> Result<(Vec<u8>, Ran)> {
    let Ok(point) = point.try_into() else {
        refuse!(Malformed, "point", "the point has {} bytes; one of Jubjub has 32", point.len());
    };
    let point = jubjub::decode(point).map_err(|error| match error {
        PointError::OffCurve => refusal!(NotOnCurve, "point", "the point is not on the curve"),
        PointError::OutsideSubgroup => refusal!(NotInSubgroup, "point", "the point is outside the subgroup"),
    })?;
    let scalar = read_scalar::<jubjub::Scalar>(scalar_file, Secret::from_le, "little-endian")?;
    let mut program = ProgramBuilder::<Bls12_381>::default();
    let point = program.input::<InJubjub>(vec![point]);
    let scalar = program.input::<JubjubScalars>(vec![*scalar]);
    let product = program.jubjub_mul(point, scalar);
    let product = program.output(product);
    let outcome = host.run(program)?;
    Ok((jubjub::encode(&product.read(&outcome)[0]).to_vec(), outcome.report.ran))
}
