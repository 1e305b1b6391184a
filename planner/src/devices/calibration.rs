//! The speeds of this machine, from its kernels alone.
//!
//! Every core runs the same kernel at once, since cores that share a cache or a pipeline slow each other.
//! The time is the processor's, not the wall's, so other processes disturb it little. Neighbours on a shared
//! host do, in spells of seconds, so the kernels take turns for a while and their means count.

use std::{
    hint::black_box,
    num::NonZeroUsize,
    thread,
    time::{Duration, Instant},
};

use ark_ff::{FftField, Field};
use proverd_algebra::{PairingCurve, lanes::Isa, with_curve};
use proverd_engine::{
    Cancel, Cores, Curve, Direction, Domain, Engine, Operator, Program, ProgramBuilder, Scalars, benchmark,
};
use rustix::time::{ClockId, clock_gettime};

use super::cpu::{Speeds, TIMED_LOG_LEN};

const LEAST_ROUNDS: usize = 3;
const NTTS: u32 = 8;
const PAIRINGS: u32 = 16;
const MULTIPLICATIONS: u32 = 1 << 18;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub threads: NonZeroUsize,
    pub isa: Isa,
    /// For each curve.
    pub measuring_time: Duration,
}

impl Machine {
    pub(super) fn measure(self, curve: Curve) -> Speeds {
        let cpu = proverd_cpu::Cpu::new(Cores::inline(), self.isa);
        let run = |program: &Program| drop(black_box(cpu.submit(program.clone(), &Cancel::default()).wait()));
        let [g1, g2, pairing] =
            [(Operator::MsmG1, TIMED_LOG_LEN), (Operator::MsmG2, TIMED_LOG_LEN), (Operator::Pairing, 0)].map(
                |(operator, log_len)| {
                    benchmark::program(operator, curve, log_len).expect("these have benchmarks")
                },
            );
        let ntts = with_curve!(curve, E => round_trips::<E>());
        let (start, mut rounds) = (Instant::now(), Vec::new());
        while rounds.len() < LEAST_ROUNDS || start.elapsed() < self.measuring_time {
            rounds.push([
                self.time(&|| run(&ntts)) / f64::from(NTTS),
                self.time(&|| run(&g1)),
                self.time(&|| run(&g2)),
                self.time(&|| (0..PAIRINGS).for_each(|_| run(&pairing))) / f64::from(PAIRINGS),
                self.time(&|| with_curve!(curve, E => multiply::<<E as PairingCurve>::Fr>()))
                    / f64::from(MULTIPLICATIONS),
            ]);
        }
        let [ntt, msm_g1, msm_g2, pairing, multiplication] = std::array::from_fn(|kernel| {
            rounds.iter().map(|round| round[kernel]).sum::<f64>() / rounds.len() as f64
        });
        Speeds { ntt, msm_g1, msm_g2, pairing, multiplication }
    }

    fn time(self, work: &(dyn Fn() + Sync)) -> f64 {
        let start = processor_seconds();
        thread::scope(|scope| (0..self.threads.get()).for_each(|_| drop(scope.spawn(work))));
        (processor_seconds() - start) / self.threads.get() as f64
    }
}

fn processor_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// There and back, as in a proof, which never puts the coefficients in order.
fn round_trips<E: PairingCurve>() -> Program {
    let (mut program, len) = (ProgramBuilder::<E>::default(), 1 << TIMED_LOG_LEN);
    let domain = E::Fr::get_root_of_unity(len as u64).and_then(|root| Domain::plain(TIMED_LOG_LEN, root));
    let domain = domain.expect("every curve has a domain of this size");
    let powers = std::iter::successors(Some(E::Fr::GENERATOR), |power| Some(power.square()));
    let mut values = program.input::<Scalars>(powers.take(len).collect());
    for direction in [Direction::Inverse, Direction::Forward].into_iter().cycle().take(NTTS as usize) {
        values = program.ntt(values, &domain, direction);
    }
    program.output(values);
    program.finish()
}

fn multiply<F: FftField>() {
    let factor = black_box(F::TWO_ADIC_ROOT_OF_UNITY);
    black_box((0..MULTIPLICATIONS).fold(F::GENERATOR, |product, _| product * factor));
}
