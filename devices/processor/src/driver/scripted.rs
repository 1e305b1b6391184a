//! The operators that are scripts for the pairing engine, with the host between them: multiplication by a secret,
//! the blinding of a pairing, and the map to G1.

use ark_ff::UniformRand;
use proverd_algebra::{BaseField, Bls12_381, G1, G2, Group, PairingCurve, Point, Secret, jubjub};
use proverd_engine::{Cancel, Clocked, Data, EngineError, Kind};
use zeroize::Zeroizing;

use super::{chip::Chip, control::fault, transfer};
use crate::{
    compiler::{
        map,
        script::{Machine, Script},
        secret_mul::SecretMultiplier,
    },
    countermeasures::Countermeasures,
    lower::{self, L1Program},
};

/// Runs the scripts of one step on the device.
pub struct ScriptRunner<'a> {
    pub chip: &'a mut Chip,
    pub countermeasures: Countermeasures,
    /// The address of the room for an L1 program.
    pub l1_address: u64,
    /// The address of the scratch space.
    pub scratch: u64,
    pub cancel: &'a Cancel,
    /// The step's counters, to which each script adds its own.
    pub clocked: &'a mut Clocked,
}

impl Machine for ScriptRunner<'_> {
    type Error = EngineError;

    fn run<R: Copy + Eq, F: BaseField>(
        &mut self,
        script: &Script<R>,
        inputs: &[F],
    ) -> Result<Vec<F>, EngineError> {
        let mut l1 = L1Program::at(self.l1_address);
        let outputs = lower::script::lower(&mut l1, script, inputs, self.scratch);
        self.chip.port().write_memory(self.scratch, &l1.scratch).map_err(fault)?;
        *self.clocked += self.chip.execute(vec![l1], || Ok(self.cancel.check()?))?;
        transfer::read_entries(self.chip.port(), outputs.address, outputs.count).map_err(fault)
    }
}

/// Applies `mul` to each point and its scalar.
fn multiply_each<P: Send + Sync + 'static, S>(
    points: &Data,
    scalars: &[S],
    mut mul: impl FnMut(&P, &S) -> Result<P, EngineError>,
) -> Result<Data, EngineError> {
    let mut products = Vec::with_capacity(scalars.len());
    for (point, scalar) in points.values().iter().zip(scalars) {
        products.push(mul(point, scalar)?);
    }
    Ok(Data::new(products))
}

impl ScriptRunner<'_> {
    fn multiplier(&mut self) -> SecretMultiplier<'_, Self> {
        SecretMultiplier { countermeasures: self.countermeasures, machine: self }
    }

    fn secret_mul_in<E: PairingCurve, G: Group>(
        &mut self,
        points: &Data,
        scalars: &[G::ScalarField],
    ) -> Result<Data, EngineError> {
        let mut multiplier = self.multiplier();
        multiply_each::<Point<G>, _>(points, scalars, |point, scalar| multiplier.mul::<E, G>(point, scalar))
    }

    /// Multiplies each point by its secret scalar, in G1, G2 or Jubjub as `kind` says.
    pub fn secret_mul<E: PairingCurve>(
        &mut self,
        kind: Kind,
        points: &Data,
        scalars: &Data,
    ) -> Result<Data, EngineError> {
        match kind {
            Kind::G1 => self.secret_mul_in::<E, E::G1>(points, scalars.values()),
            Kind::G2 => self.secret_mul_in::<E, E::G2>(points, scalars.values()),
            _ => multiply_each::<jubjub::Point, _>(points, scalars.values(), |point, scalar| {
                self.multiplier().mul_jubjub(point, scalar)
            }),
        }
    }

    /// Turns each pair P, Q into aP and Q/a, for a random a. Those have the same pairing.
    pub fn blind<E: PairingCurve>(&mut self, g1: &Data, g2: &Data) -> Result<[Data; 2], EngineError> {
        let rng = &mut rand::thread_rng();
        let pair_count = g1.values::<G1<E>>().len().min(g2.values::<G2<E>>().len());
        let factors = Zeroizing::new(Vec::from_iter((0..pair_count).map(|_| E::Fr::rand(rng))));
        let inverses =
            Zeroizing::new(Vec::from_iter(factors.iter().map(|&factor| Secret(factor).invert().0)));
        let blinded_g1 = self.secret_mul_in::<E, E::G1>(g1, &factors)?;
        let blinded_g2 = self.secret_mul_in::<E, E::G2>(g2, &inverses)?;
        Ok([blinded_g1, blinded_g2])
    }

    /// Maps each element of `first` to G1 of BLS12-381, together with that of `second` at the same index.
    pub fn map_to_g1(&mut self, first: &Data, second: Option<&Data>) -> Result<Data, EngineError> {
        let elements = first.values::<<Bls12_381 as PairingCurve>::Fq>();
        let mut points = Vec::with_capacity(elements.len());
        for (index, &element) in elements.iter().enumerate() {
            let partner = second.map(|second| second.values()[index]);
            points.push(map::map_to_g1(self, element, partner)?);
        }
        Ok(Data::new(points))
    }
}
