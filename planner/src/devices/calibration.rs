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
// How often each of the short kernels runs in a round.
const NTTS: u32 = 8;
const PAIRINGS: u32 = 16;
const MULTIPLICATIONS: u32 = 1 << 18;

/// The machine that the planner runs on, and how to measure it.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// How many cores run each kernel at once.
    pub threads: NonZeroUsize,
    /// The instructions that the kernels may use.
    pub isa: Isa,
    /// The least time for which each curve is measured.
    pub measuring_time: Duration,
}

impl Machine {
    /// Times the kernels on a curve.
    pub(super) fn measure(self, curve: Curve) -> Speeds {
        let cpu = proverd_cpu::Cpu::new(Cores::inline(), self.isa);
        let run = |program: &Program| drop(black_box(cpu.submit(program.clone(), &Cancel::default()).wait()));
        let program =
            |operator, log_len| benchmark::program(operator, curve, log_len).expect("these have benchmarks");
        let g1 = program(Operator::MsmG1, TIMED_LOG_LEN);
        let g2 = program(Operator::MsmG2, TIMED_LOG_LEN);
        let pairing = program(Operator::Pairing, 0);
        let ntts = with_curve!(curve, E => round_trips::<E>());
        let pairings = || (0..PAIRINGS).for_each(|_| run(&pairing));
        let multiplications = || with_curve!(curve, E => multiply::<<E as PairingCurve>::Fr>());

        let start = Instant::now();
        let mut rounds = Vec::new();
        while rounds.len() < LEAST_ROUNDS || start.elapsed() < self.measuring_time {
            rounds.push(Speeds {
                ntt: self.time(&|| run(&ntts)) / f64::from(NTTS),
                msm_g1: self.time(&|| run(&g1)),
                msm_g2: self.time(&|| run(&g2)),
                pairing: self.time(&pairings) / f64::from(PAIRINGS),
                multiplication: self.time(&multiplications) / f64::from(MULTIPLICATIONS),
            });
        }
        let mean = |kernel: fn(&Speeds) -> f64| rounds.iter().map(kernel).sum::<f64>() / rounds.len() as f64;
        Speeds {
            ntt: mean(|round| round.ntt),
            msm_g1: mean(|round| round.msm_g1),
            msm_g2: mean(|round| round.msm_g2),
            pairing: mean(|round| round.pairing),
            multiplication: mean(|round| round.multiplication),
        }
    }

    /// Runs `work` on every thread at once, and returns the mean seconds of one.
    fn time(self, work: &(dyn Fn() + Sync)) -> f64 {
        let start = processor_seconds();
        thread::scope(|scope| {
            for _ in 0..self.threads.get() {
                scope.spawn(work);
            }
        });
        (processor_seconds() - start) / self.threads.get() as f64
    }
}

fn processor_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Builds NTTs there and back, as in a proof, which never puts the coefficients in order.
fn round_trips<E: PairingCurve>() -> Program {
    let mut program = ProgramBuilder::<E>::default();
    let len = 1 << TIMED_LOG_LEN;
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
