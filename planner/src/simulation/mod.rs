//! Runs of a workload on one replica. A balancer that picks at random gives each a Poisson stream, so one
//! stands for all.

mod recipe;
mod replica;
mod run;
mod station;

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

pub use self::run::{Run, Usage};
use self::{recipe::Recipe, replica::Replica, run::Arrival};
use crate::{circuit::Circuit, devices::Fleet};

/// A workload on a fleet, ready to be run at any load.
pub struct Simulation<'a> {
    fleet: &'a Fleet,
    circuits: &'a [Circuit],
    recipes: Vec<Recipe>,
    concurrent_proofs: usize,
    seed: u64,
}

impl<'a> Simulation<'a> {
    /// Works out the costs of every circuit's proof on every device.
    pub fn new(fleet: &'a Fleet, circuits: &'a [Circuit], concurrent_proofs: usize, seed: u64) -> Self {
        let recipes = circuits.iter().map(|circuit| Recipe::new(circuit, fleet)).collect();
        Self { fleet, circuits, recipes, concurrent_proofs, seed }
    }

    /// Whether a program of this circuit is too large for the memory of some device.
    pub fn outgrows_a_device(&self, circuit: usize) -> bool {
        self.recipes[circuit].outgrows_a_device
    }

    /// Runs about this many proofs, in the workload's mix. At an infinite rate all wait from the start.
    ///
    /// Given their number, Poisson arrivals are uniform over the time. Drawing them so makes the rate and the
    /// mix exact, and runs at different rates differ by nothing else.
    pub fn run(&self, proofs: usize, per_second: f64) -> Run {
        let total: f64 = self.circuits.iter().map(|circuit| circuit.per_second).sum();
        let mut mix = Vec::new();
        for (index, circuit) in self.circuits.iter().enumerate() {
            let count = (proofs as f64 * circuit.per_second / total).round() as usize;
            mix.extend(std::iter::repeat_n(index, count));
        }
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        mix.shuffle(&mut rng);
        let seconds = mix.len() as f64 / per_second;
        let arrive = |circuit| Arrival { at: seconds * rng.gen_range(0.0..1.0), circuit };
        let mut arrivals = Vec::from_iter(mix.into_iter().map(arrive));
        arrivals.sort_by(|a, b| a.at.total_cmp(&b.at));
        Replica::new(self.fleet, &self.recipes, self.concurrent_proofs, &arrivals).run()
    }
}
