//! Function-hiding inner-product encryption on BLS12-381 (Kim, Lewi, Mandal, Montgomery, Roy and Wu, SCN 2018).
//!
//! The master key is an invertible matrix B, with B* = det B·(B⁻¹)ᵀ. For random α and β,
//!
//! the key of x is (K1, K2) = (α·det B·g1, α·x·B·g1), and the ciphertext of y is (C1, C2) = (β·g2, β·y·B*·g2).
//!
//! As B·B*ᵀ = det B·I, the product of the e(K2ᵢ, C2ᵢ) is e(K1, C1) to the power ⟨x, y⟩.

mod basis;
mod file;
mod logarithm;
#[cfg(test)]
mod tests;

use ark_ec::AffineRepr;
use proverd_algebra::{Point, Secret, bls12_381::derive_secret_key};
use proverd_engine::{InG1, InG2, Ran, Scalars};
use rand::{RngCore, rngs::OsRng};
use zeroize::Zeroizing;

pub(crate) use self::file::describe;
use self::{
    basis::{Basis, SEED_BYTES, Vector},
    file::{Kind, Setup},
};
use crate::{
    Host, Refusal, Result,
    bls::side::{Builder, Fr, Side},
    error::{refusal, refuse},
    limits::{MAX_INNER_PRODUCT, MAX_VECTOR_LEN},
};

pub struct MasterKey {
    setup: Setup,
    seed: Zeroizing<[u8; SEED_BYTES]>,
}

fn random<const N: usize>() -> Zeroizing<[u8; N]> {
    let mut bytes = Zeroizing::new([0; N]);
    OsRng.fill_bytes(&mut *bytes);
    bytes
}

impl MasterKey {
    /// For vectors of `len` entries.
    pub fn generate(len: usize) -> Result<Self, Refusal> {
        if !(1..=MAX_VECTOR_LEN).contains(&len) {
            refuse!(LimitExceeded, "length", "the length must be from 1 to {MAX_VECTOR_LEN}");
        }
        Ok(Self { setup: Setup { id: *random(), len }, seed: random() })
    }

    pub fn read(file: &[u8]) -> Result<Self, Refusal> {
        let (setup, seed) = file::read(file, Kind::MasterKey)?;
        Ok(Self { setup, seed: Zeroizing::new(seed.try_into().expect("the size was checked")) })
    }

    pub fn to_file(&self) -> Zeroizing<Vec<u8>> {
        file::write(Kind::MasterKey, self.setup, &*self.seed)
    }

    /// The file of the key for x.
    pub fn key(&self, host: &Host, x: &[i64]) -> Result<(Zeroizing<Vec<u8>>, Ran)> {
        let (x, basis) = (self.scalars(x)?, Basis::new(&self.seed, self.setup.len));
        self.blind::<InG1>(host, Kind::Key, basis.determinant(), &basis.times(&host.cancel, &x)?)
    }

    /// The file of the ciphertext of y.
    pub fn encrypt(&self, host: &Host, y: &[i64]) -> Result<(Zeroizing<Vec<u8>>, Ran)> {
        let (y, basis) = (self.scalars(y)?, Basis::new(&self.seed, self.setup.len));
        self.blind::<InG2>(
            host,
            Kind::Ciphertext,
            Secret::from_signed(1),
            &basis.dual_times(&host.cancel, &y)?,
        )
    }

    fn scalars(&self, vector: &[i64]) -> Result<Vector, Refusal> {
        let (len, wanted) = (vector.len(), self.setup.len);
        if len != wanted {
            refuse!(
                InputMismatch,
                "vector",
                "the vector has {len} entries, but the master key is for {wanted}"
            );
        }
        // Without a branch on any one entry.
        if vector.iter().fold(0, |bits, entry| bits | entry) == 0 {
            refuse!(
                OutOfRange,
                "vector",
                "the vector is all zeros, which anyone could see from its file; to hide it, give every vector one \
                 more entry: 1 on this side, and 0 on the other"
            );
        }
        Ok(Zeroizing::new(vector.iter().map(|&entry| Secret::from_signed(entry).0).collect()))
    }

    /// The generator times a fresh random factor times each of the scalars.
    fn blind<K: Side>(
        &self,
        host: &Host,
        kind: Kind,
        first: Secret<Fr>,
        rest: &[Fr],
    ) -> Result<(Zeroizing<Vec<u8>>, Ran)> {
        let (factor, mut program) = (Secret(derive_secret_key(&random())), Builder::default());
        let scalars = [first.0].into_iter().chain(rest.iter().copied());
        let scalars = program.input::<Scalars>(scalars.map(|scalar| (factor * Secret(scalar)).0).collect());
        let generators = program.input::<K>(vec![Point::<K::Group>::generator(); 1 + rest.len()]);
        let points = program.secret_mul(generators, scalars);
        let points = program.output(points);
        let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
        let mut body = Zeroizing::new(Vec::with_capacity((1 + rest.len()) * K::BYTES));
        points.read(&outcome).iter().for_each(|point| body.extend_from_slice(&K::compress(point)));
        Ok((file::write(kind, self.setup, &body), outcome.report.ran))
    }
}

fn points<K: Side>(host: &Host, body: &[u8], kind: Kind) -> Result<Vec<K::Value>> {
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

/// ⟨x, y⟩ from the files of a key and a ciphertext, if it is from −`bound` to `bound`.
pub fn decrypt(host: &Host, key: &[u8], ciphertext: &[u8], bound: u64) -> Result<(i64, Ran)> {
    if bound > MAX_INNER_PRODUCT {
        refuse!(LimitExceeded, "bound", "the bound is over the limit of {MAX_INNER_PRODUCT}");
    }
    let ((setup, key), (other, ciphertext)) =
        (file::read(key, Kind::Key)?, file::read(ciphertext, Kind::Ciphertext)?);
    if setup.len != other.len {
        let (len, other) = (setup.len, other.len);
        refuse!(
            KeyInvalid,
            "key",
            "the key is the wrong one: it is for {len} entries, and the ciphertext has {other}"
        );
    } else if setup.id != other.id {
        refuse!(
            KeyInvalid,
            "key",
            "the key is the wrong one: it and the ciphertext are of different master keys"
        );
    }
    let (k, c) = (points::<InG1>(host, key, Kind::Key)?, points::<InG2>(host, ciphertext, Kind::Ciphertext)?);
    let mut program = Builder::default();
    let [base, power] = [0..1, 1..k.len()].map(|part| {
        let (k, c) = (program.input(k[part.clone()].to_vec()), program.input(c[part].to_vec()));
        let product = program.secret_pairing(k, c);
        program.output(product)
    });
    let outcome = host.engine.submit(program.finish(), &host.cancel).wait()?;
    let found =
        logarithm::find_vartime(&host.cancel, &base.read(&outcome)[0], &power.read(&outcome)[0], bound)?;
    let product = found.ok_or_else(|| {
        refusal!(
            OutOfRange,
            "bound",
            "the inner product is out of range: it is not from -{bound} to {bound}; raise the bound"
        )
    })?;
    Ok((product, outcome.report.ran))
}
