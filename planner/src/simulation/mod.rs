//! Runs of a workload on one replica. A balancer that picks at random gives each a Poisson stream, so one
//! stands for all.

mod recipe;
mod replica;
mod station;

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use self::{recipe::Recipe, replica::Replica};
use crate::{big_t::Time, circuit::Circuit, devices::Fleet};

#[derive(Clone, Copy)]
struct Arrival {
    at: f64,
    circuit: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    /// A CPU's is summed over its cores.
    pub working: Time,
    /// The seconds of a remote device's link.
    pub transferring: f64,
}

pub struct Run {
    /// Until the last proof ended.
    pub seconds: f64,
    /// Of each proof, with its circuit.
    pub latencies: Vec<(usize, f64)>,
    pub usage: Vec<Usage>,
}

impl Run {
    pub fn proofs_per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.seconds
    }
}

pub struct Simulation<'a> {
    fleet: &'a Fleet,
    circuits: &'a [Circuit],
    recipes: Vec<Recipe>,
    concurrent_proofs: usize,
    seed: u64,
}

impl<'a> Simulation<'a> {
    pub fn new(fleet: &'a Fleet, circuits: &'a [Circuit], concurrent_proofs: usize, seed: u64) -> Self {
        let recipes = circuits.iter().map(|circuit| Recipe::new(circuit, fleet)).collect();
        Self { fleet, circuits, recipes, concurrent_proofs, seed }
    }

    pub fn outgrows_a_device(&self, circuit: usize) -> bool {
        self.recipes[circuit].outgrows_a_device
    }

    /// About this many proofs, in the workload's mix. At an infinite rate all wait from the start.
    ///
    /// Given their number, Poisson arrivals are uniform over the time. Drawing them so makes the rate and the
    /// mix exact, and runs at different rates differ by nothing else.
    pub fn run(&self, proofs: usize, per_second: f64) -> Run {
        let total: f64 = self.circuits.iter().map(|circuit| circuit.per_second).sum();
        let count = |circuit: &Circuit| (proofs as f64 * circuit.per_second / total).round() as usize;
        let mix = self
            .circuits
            .iter()
            .enumerate()
            .flat_map(|(index, circuit)| std::iter::repeat_n(index, count(circuit)));
        let (mut mix, mut rng) = (Vec::from_iter(mix), ChaCha8Rng::seed_from_u64(self.seed));
        mix.shuffle(&mut rng);
        let seconds = mix.len() as f64 / per_second;
        let arrive = |circuit| Arrival { at: seconds * rng.gen_range(0.0..1.0), circuit };
        let mut arrivals = Vec::from_iter(mix.into_iter().map(arrive));
        arrivals.sort_by(|a, b| a.at.total_cmp(&b.at));
        Replica::new(self.fleet, &self.recipes, self.concurrent_proofs, &arrivals).run()
    }
}
