//! The master key, which makes the keys and the ciphertexts of vectors.

use ark_ec::AffineRepr;
use proverd_algebra::{Point, Secret, bls12_381::derive_secret_key};
use proverd_engine::{InG1, InG2, Ran, Scalars};
use zeroize::Zeroizing;

use super::basis::{Basis, Vector};
use crate::{
    Host, Refusal, Result,
    bls::side::{Builder, Fr, Side},
    error::refuse,
    formats::ipe_file::{self, Kind, SEED_BYTES, Setup},
    limits::MAX_VECTOR_LEN,
    random,
};

/// The secret matrix B, as the seed that it is drawn from.
pub struct MasterKey {
    pub(super) setup: Setup,
    seed: Zeroizing<[u8; SEED_BYTES]>,
}

impl MasterKey {
    /// Draws a master key for vectors of `len` entries.
    pub fn generate(len: usize) -> Result<Self, Refusal> {
        if !(1..=MAX_VECTOR_LEN).contains(&len) {
            refuse!(LimitExceeded, "length", "the length must be from 1 to {MAX_VECTOR_LEN}");
        }
        Ok(Self { setup: Setup { id: *random::array(), len }, seed: random::array() })
    }

    /// Reads the file that [`Self::to_file`] gives.
    pub fn read(file: &[u8]) -> Result<Self, Refusal> {
        let (setup, seed) = ipe_file::read(file, Kind::MasterKey)?;
        Ok(Self { setup, seed: Zeroizing::new(seed.try_into().expect("the size was checked")) })
    }

    /// Returns the master key's file.
    pub fn to_file(&self) -> Zeroizing<Vec<u8>> {
        ipe_file::write(Kind::MasterKey, self.setup, &*self.seed)
    }

    /// Makes the key for x, and returns its file.
    pub fn key(&self, host: &Host, x: &[i64]) -> Result<(Zeroizing<Vec<u8>>, Ran)> {
        let x = self.scalars(x)?;
        let basis = self.basis();
        let determinant = basis.determinant();
        let x_b = basis.times(&host.cancel, &x)?;
        self.blind::<InG1>(host, Kind::Key, determinant, &x_b)
    }

    /// Encrypts y, and returns the file of its ciphertext.
    pub fn encrypt(&self, host: &Host, y: &[i64]) -> Result<(Zeroizing<Vec<u8>>, Ran)> {
        let y = self.scalars(y)?;
        let y_b_star = self.basis().dual_times(&host.cancel, &y)?;
        self.blind::<InG2>(host, Kind::Ciphertext, Secret::from_signed(1), &y_b_star)
    }

    fn basis(&self) -> Basis<'_> {
        Basis::new(&self.seed, self.setup.len)
    }

    /// Checks a vector, and takes its entries modulo the groups' order.
    fn scalars(&self, vector: &[i64]) -> Result<Vector, Refusal> {
        let len = vector.len();
        let wanted = self.setup.len;
        if len != wanted {
            refuse!(
                InputMismatch,
                "vector",
                "the vector has {len} entries, but the master key is for {wanted}"
            );
        }
        // The fold has no branch on any one entry.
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

    /// Returns the file of the generator times each scalar times one fresh random factor, α or β.
    fn blind<K: Side>(
        &self,
        host: &Host,
        kind: Kind,
        first: Secret<Fr>,
        rest: &[Fr],
    ) -> Result<(Zeroizing<Vec<u8>>, Ran)> {
        let factor = Secret(derive_secret_key(&random::array()));
        let scalars = [first.0].into_iter().chain(rest.iter().copied());
        let scalars = scalars.map(|scalar| (factor * Secret(scalar)).0).collect();
        let mut program = Builder::default();
        let scalars = program.input::<Scalars>(scalars);
        let generators = program.input::<K>(vec![Point::<K::Group>::generator(); 1 + rest.len()]);
        let points = program.secret_mul(generators, scalars);
        let points = program.output(points);
        let outcome = host.run(program)?;

        let mut body = Zeroizing::new(Vec::with_capacity((1 + rest.len()) * K::BYTES));
        for point in points.read(&outcome) {
            body.extend_from_slice(&K::compress(point));
        }
        Ok((ipe_file::write(kind, self.setup, &body), outcome.report.ran))
    }
}
