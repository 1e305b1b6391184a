//! Finds an inner product from a key and a ciphertext.

use proverd_engine::{InG1, InG2, Ran};

use super::logarithm;
use crate::{
    Host, Refusal, Result,
    bls::side::{Builder, Side},
    error::refuse,
    formats::ipe_file::{self, Kind, Setup},
    limits::MAX_INNER_PRODUCT,
};

/// Computes ⟨x, y⟩ from the files of a key and a ciphertext, if it is from −`bound` to `bound`.
pub fn decrypt(host: &Host, key: &[u8], ciphertext: &[u8], bound: u64) -> Result<(i64, Ran)> {
    if bound > MAX_INNER_PRODUCT {
        refuse!(LimitExceeded, "bound", "the bound is over the limit of {MAX_INNER_PRODUCT}");
    }
    let (key_setup, key) = ipe_file::read(key, Kind::Key)?;
    let (ciphertext_setup, ciphertext) = ipe_file::read(ciphertext, Kind::Ciphertext)?;
    check_same_setup(key_setup, ciphertext_setup)?;
    let k = read_points::<InG1>(host, key, Kind::Key)?;
    let c = read_points::<InG2>(host, ciphertext, Kind::Ciphertext)?;

    let mut program = Builder::default();
    let k1 = program.input(k[..1].to_vec());
    let c1 = program.input(c[..1].to_vec());
    let base = program.secret_pairing(k1, c1);
    let base = program.output(base);
    let k2 = program.input(k[1..].to_vec());
    let c2 = program.input(c[1..].to_vec());
    let power = program.secret_pairing(k2, c2);
    let power = program.output(power);
    let outcome = host.run(program)?;

    let base = &base.read(&outcome)[0];
    let power = &power.read(&outcome)[0];
    let Some(product) = logarithm::find_vartime(&host.cancel, base, power, bound)? else {
        refuse!(
            OutOfRange,
            "bound",
            "the inner product is out of range: it is not from -{bound} to {bound}; raise the bound"
        );
    };
    Ok((product, outcome.report.ran))
}

fn check_same_setup(key: Setup, ciphertext: Setup) -> Result<(), Refusal> {
    if key.len != ciphertext.len {
        refuse!(
            KeyInvalid,
            "key",
            "the key is the wrong one: it is for {} entries, and the ciphertext has {}",
            key.len,
            ciphertext.len
        );
    }
    if key.id != ciphertext.id {
        refuse!(
            KeyInvalid,
            "key",
            "the key is the wrong one: it and the ciphertext are of different master keys"
        );
    }
    Ok(())
}

/// Decompresses the body of a key or a ciphertext, on all cores.
fn read_points<K: Side>(host: &Host, body: &[u8], kind: Kind) -> Result<Vec<K::Value>> {
    let read = |(index, bytes)| {
        let name = format!("point {index} of the {}", kind.input());
        // With K1 or C1 at infinity, every product would fit.
        if index == 0 {
            K::read_finite(bytes, kind.input(), &name)
        } else {
            K::read(bytes, kind.input(), &name)
        }
    };
    let points = host.cores.map(&host.cancel, body.chunks(K::BYTES).enumerate(), read)?;
    Ok(points.into_iter().collect::<Result<_, _>>()?)
}
