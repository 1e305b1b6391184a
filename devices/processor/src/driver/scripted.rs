//! The operators that are scripts for the pairing engine, with the host between them: multiplication by a secret,
//! the blinding of a pairing, and the map to G1.

use ark_ff::UniformRand;
use proverd_algebra::{BaseField, Bls12_381, G1, G2, Group, PairingCurve, Point, Secret, jubjub};
use proverd_engine::{Cancel, Clocked, Data, EngineError, Kind};
use zeroize::Zeroizing;

use super::{Driver, control::fault, transfer};
use crate::{
    compiler::{
        ladder::Multiplier,
        map,
        script::{Machine, Script},
    },
    lower::{self, Routine},
};

pub struct Scripted<'a> {
    pub driver: &'a mut Driver,
    /// The addresses of the room for a routine, and of the scratch space.
    pub routine: u64,
    pub scratch: u64,
    pub cancel: &'a Cancel,
    pub clocked: &'a mut Clocked,
}

impl Machine for Scripted<'_> {
    type Error = EngineError;

    fn run<R: Copy + Eq, F: BaseField>(
        &mut self,
        script: &Script<R>,
        inputs: &[F],
    ) -> Result<Vec<F>, EngineError> {
        let mut routine = Routine::at(self.routine);
        let (outputs, count) = lower::script::lower(&mut routine, script, inputs, self.scratch);
        self.driver.port.write_memory(self.scratch, &routine.scratch).map_err(fault)?;
        *self.clocked += self.driver.execute(vec![routine], || Ok(self.cancel.check()?))?;
        transfer::read_entries(&mut *self.driver.port, outputs, count).map_err(fault)
    }
}

fn each<P: Send + Sync + 'static, S>(
    points: &Data,
    scalars: &[S],
    mut mul: impl FnMut(&P, &S) -> Result<P, EngineError>,
) -> Result<Data, EngineError> {
    let products = points.values().iter().zip(scalars).map(|(point, scalar)| mul(point, scalar));
    products.collect::<Result<Vec<_>, _>>().map(Data::new)
}

impl Scripted<'_> {
    fn mul_in<E: PairingCurve, G: Group>(
        &mut self,
        points: &Data,
        scalars: &[G::ScalarField],
    ) -> Result<Data, EngineError> {
        let mut multiplier = self.multiplier();
        each::<Point<G>, _>(points, scalars, |point, scalar| multiplier.mul::<E, G>(point, scalar))
    }

    fn multiplier(&mut self) -> Multiplier<'_, Self> {
        Multiplier { countermeasures: self.driver.countermeasures, machine: self }
    }

    pub fn mul<E: PairingCurve>(
        &mut self,
        kind: Kind,
        points: &Data,
        scalars: &Data,
    ) -> Result<Data, EngineError> {
        match kind {
            Kind::G1 => self.mul_in::<E, E::G1>(points, scalars.values()),
            Kind::G2 => self.mul_in::<E, E::G2>(points, scalars.values()),
            _ => each::<jubjub::Point, _>(points, scalars.values(), |point, scalar| {
                self.multiplier().mul_jubjub(point, scalar)
            }),
        }
    }

    /// aP and Q/a for each pair, with a random a, which have the same pairing.
    pub fn blind<E: PairingCurve>(&mut self, g1: &Data, g2: &Data) -> Result<[Data; 2], EngineError> {
        let (rng, pairs) = (&mut rand::thread_rng(), g1.values::<G1<E>>().iter().zip(g2.values::<G2<E>>()));
        let factors = Zeroizing::new(Vec::from_iter(pairs.map(|_| E::Fr::rand(rng))));
        let inverses =
            Zeroizing::new(Vec::from_iter(factors.iter().map(|&factor| Secret(factor).invert().0)));
        Ok([self.mul_in::<E, E::G1>(g1, &factors)?, self.mul_in::<E, E::G2>(g2, &inverses)?])
    }

    pub fn map_to_g1(&mut self, first: &Data, second: Option<&Data>) -> Result<Data, EngineError> {
        let elements = first.values::<<Bls12_381 as PairingCurve>::Fq>().iter().enumerate();
        let points =
            elements.map(|(index, &u)| map::map_to_g1(self, u, second.map(|all| all.values()[index])));
        points.collect::<Result<Vec<_>, _>>().map(Data::new)
    }
}
