//! What verifying needs of a setup, which is τ in G2, and openings as claims.

use std::sync::{Arc, OnceLock};

use ark_ec::AffineRepr;
use ark_ff::Field;
use proverd_algebra::{Bls12_381, Curve, G1, G2};
use proverd_engine::Vector;

use super::{
    cells::{CELL_BYTES, Cell, CellKey, CellProver, Geometry, ProvedCells},
    compressed::{CompressedSetup, G2_POWER},
    domain::Domain,
    encoding::{Fr, challenge, read_scalar},
    known_points::KnownPoints,
    powers::g1_powers,
};
use crate::{
    Claim, Error, Host, KeySizes, Refusal, Result, Weakness,
    claim::{Anchor, Anchored, Equation},
    error::refuse,
    key_sizes::{FIXED_BYTES, SCALAR_BYTES},
    points::Layout,
    weakness::Guessable,
};

/// What an open setup holds for each root of its domain: two compressed points, one and a half scalars, and
/// the twiddle factors of two NTTs.
const BYTES_PER_ROOT: u64 = 2 * 48 + 48 + 64;
const COMPRESSED_G2_BYTES: u64 = 96;
/// Room for the Miller lines of four G2 points, and for the few points and scalars that cells need.
const LINE_BYTES: u64 = 160 << 10;

/// The size of a setup, from which follows what it takes to commit and to prove with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SetupInfo {
    /// The number of Lagrange points, and so of the scalars in a blob.
    pub domain_size: u32,
}

impl SetupInfo {
    /// The curve of every setup.
    pub const CURVE: Curve = Curve::Bls12_381;

    /// Measures a setup, and decompresses no point.
    pub(crate) fn of(setup: &CompressedSetup) -> Self {
        Self { domain_size: setup.lagrange.len() as u32 }
    }

    /// An upper estimate of the memory of the Lagrange points, and of the open setup that they keep alive.
    pub(crate) fn resident_bytes(self) -> u64 {
        let sizes = self.sizes();
        sizes.rows * (sizes.g1_bytes() + BYTES_PER_ROOT) + FIXED_BYTES
    }

    /// An upper estimate of the memory of a blob and its quotient, or of the points that are being checked.
    pub(crate) fn working_bytes(self, cores: usize) -> u64 {
        let sizes = self.sizes();
        let bytes_per_row = 5 * SCALAR_BYTES + 4 * sizes.g1_bytes();
        sizes.working_bytes(sizes.rows * bytes_per_row, cores)
    }

    /// The number of cells of a blob.
    pub fn cells(self) -> usize {
        2 * self.domain_size as usize * SCALAR_BYTES as usize / CELL_BYTES
    }

    /// An upper estimate of the memory of a [`CellProver`], and of the open setup that it keeps alive.
    pub fn cell_prover_bytes(self) -> u64 {
        u64::from(self.domain_size) * (CellProver::BYTES_PER_VALUE + BYTES_PER_ROOT) + FIXED_BYTES
    }

    /// An upper estimate of the memory that loading a [`CellProver`], or one blob's cells, takes beside it.
    pub fn cell_working_bytes(self, cores: usize) -> u64 {
        let sizes = self.sizes();
        sizes.working_bytes(sizes.rows * 16 * sizes.g1_bytes(), cores)
    }

    fn sizes(self) -> KeySizes {
        KeySizes {
            curve: Self::CURVE,
            wires: 0,
            rows: self.domain_size.into(),
            coefficients: 0,
            committed_wires: 0,
        }
    }
}

/// A trusted setup that is ready to verify openings. Most of its points are still compressed.
pub struct Setup {
    pub(super) compressed: CompressedSetup,
    pub(super) domain: Domain,
    /// G2's generator, with G1's as its base.
    one: Arc<Anchor<Bls12_381>>,
    minus_tau: Arc<Anchor<Bls12_381>>,
    /// `None` for a setup that is too small for cells.
    geometry: Option<Arc<Geometry>>,
    /// It is made when the first cell comes.
    cell_key: OnceLock<Result<Arc<CellKey>, Refusal>>,
}

/// A statement about a commitment, as bytes that have not been checked. Points are of G1, and compressed.
#[derive(Clone, Copy)]
pub struct Opening<'a> {
    /// A point.
    pub commitment: &'a [u8],
    /// What is to be shown, with its proofs.
    pub statement: Statement<'a>,
}

/// What an opening says of its commitment.
#[derive(Clone, Copy)]
pub enum Statement<'a> {
    /// The committed polynomial is y at z.
    Evaluation { z: &'a [u8], y: &'a [u8], proof: &'a [u8] },
    /// The commitment is this blob's.
    Blob { blob: &'a [u8], proof: &'a [u8] },
    /// These cells are of the committed blob.
    Cells(&'a [Cell<'a>]),
    /// The commitment is this blob's, and the proofs are those of all its cells, in order.
    BlobWithCellProofs { blob: &'a [u8], proofs: &'a [&'a [u8]] },
}

impl Setup {
    /// Decompresses and checks the two points that verifying needs.
    pub fn new(compressed: CompressedSetup) -> Result<Self> {
        let power = |index: usize| -> Result<G2<Bls12_381>, Refusal> {
            Layout::ZCASH.read(
                &compressed.g2_powers[index],
                "setup",
                format_args!("{G2_POWER} {index} of the setup"),
            )
        };
        let first = power(0)?;
        let tau = power(1)?;
        let generator = G2::<Bls12_381>::generator();
        if first != generator {
            refuse!(KeyInvalid, "setup", "the setup's first G2 point is not the generator");
        }
        if tau.is_zero() || tau.x == generator.x {
            refuse!(
                KeyInvalid,
                "setup",
                "the setup's secret is 0, 1 or -1, so anyone could forge its proofs"
            );
        }
        Ok(Self {
            domain: Domain::new(compressed.lagrange.len()),
            geometry: Geometry::new(compressed.lagrange.len()).map(Arc::new),
            cell_key: OnceLock::new(),
            compressed,
            one: Anchor::new(generator, Vector::new(vec![G1::<Bls12_381>::generator()])),
            minus_tau: Anchor::bare(-tau),
        })
    }

    /// Its size.
    pub fn info(&self) -> SetupInfo {
        SetupInfo::of(&self.compressed)
    }

    /// τ times G2's generator.
    pub(super) fn tau_in_g2(&self) -> G2<Bls12_381> {
        -self.minus_tau.point()
    }

    /// Reads an opening and checks all but its pairings, which the claim holds.
    pub fn claim_of(&self, host: &Host, opening: Opening, known: &KnownPoints) -> Result<Claim> {
        let commitment = known.read(opening.commitment, "commitment")?;
        match opening.statement {
            Statement::Evaluation { z, y, proof } => {
                let z = read_scalar(z, "z")?;
                let y = read_scalar(y, "y")?;
                Ok(self.opens(commitment, z, y, known.read(proof, "proof")?))
            }
            Statement::Blob { blob: bytes, proof } => {
                let blob = self.domain.read_blob(bytes)?;
                let z = challenge(bytes, opening.commitment);
                Ok(self.opens(commitment, z, self.domain.evaluate(&blob, z), known.read(proof, "proof")?))
            }
            Statement::Cells(cells) => {
                Ok(self.cell_key(host)?.claim_of_cells(host, commitment, cells, known)?)
            }
            Statement::BlobWithCellProofs { blob, proofs } => {
                let values = self.domain.read_blob(blob)?.values();
                self.cell_key(host)?.claim_of_blob(host, commitment, &values, proofs, known)
            }
        }
    }

    /// Where the cells of its blobs lie. Refuses a setup that is too small to have any.
    pub(super) fn geometry(&self) -> Result<&Arc<Geometry>, Refusal> {
        self.geometry.as_ref().ok_or_else(Geometry::missing)
    }

    fn cell_key(&self, host: &Host) -> Result<Arc<CellKey>> {
        if let Some(settled) = self.cell_key.get() {
            return Ok(settled.clone()?);
        }
        let made = CellKey::new(&host.on_cpu(), self.geometry()?.clone(), &self.compressed, self.tau_in_g2());
        // A refusal is kept too, or else each cell would pay to find it again.
        let settled = match made {
            Ok(key) => Ok(Arc::new(key)),
            Err(Error::Refused(refusal)) => Err(refusal),
            Err(fault) => return Err(fault),
        };
        Ok(self.cell_key.get_or_init(|| settled).clone()?)
    }

    /// Checks the monomial points, and computes from them the tables that prove cells.
    pub fn load_cell_prover(&self, host: &Host) -> Result<CellProver> {
        let key = self.cell_key(host)?;
        let powers = g1_powers(&host.on_cpu(), &self.compressed.g1_powers, self.tau_in_g2())?;
        CellProver::new(host, key, &powers)
    }

    /// Computes a blob's commitment, its cells and their proofs. `prover` must be this setup's.
    pub fn prove_cells(&self, host: &Host, prover: &CellProver, blob: &[u8]) -> Result<ProvedCells> {
        prover.prove(host, self.domain.read_blob(blob)?.values())
    }

    /// The claim that commitment − y = (τ − z)·proof. With z moved to G1, all claims share their two G2 points.
    fn opens(&self, commitment: G1<Bls12_381>, z: Fr, y: Fr, proof: G1<Bls12_381>) -> Claim {
        let points = vec![(commitment, Fr::ONE), (proof, z)];
        let anchored = vec![
            Anchored { anchor: self.one.clone(), scalars: vec![-y], points },
            Anchored::point(&self.minus_tau, proof),
        ];
        Claim::new(vec![Equation { anchored, ..Equation::default() }])
    }

    /// Why anyone can forge this setup's proofs, if that shows. Finding out takes some milliseconds.
    pub fn weakness(&self) -> Option<Weakness> {
        let guessable = Guessable::multiples_of(self.one.point());
        guessable.contains(self.minus_tau.point()).then_some(Weakness::KnownTau)
    }

    /// An upper estimate of the setup's memory, with what the CPU attaches to it.
    pub fn resident_bytes(&self) -> u64 {
        let roots = self.domain.roots.len() as u64;
        let g2_powers = self.compressed.g2_powers.len() as u64;
        roots * BYTES_PER_ROOT + g2_powers * COMPRESSED_G2_BYTES + LINE_BYTES
    }

    /// All the points, as they were given.
    pub fn compressed(&self) -> &CompressedSetup {
        &self.compressed
    }
}
