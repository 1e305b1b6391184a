//! The engine's conformance suite, on every backend that this CPU has.

use std::{num::NonZeroUsize, thread};

use proverd_algebra::lanes::Isa;
use proverd_cpu::Cpu;
use proverd_engine::{Cores, conformance};

fn check(isa: Isa, threads: usize) {
    let cores = Cores::new(NonZeroUsize::new(threads).unwrap()).unwrap();
    let cpu = Cpu::new(cores, isa);
    let cases = conformance::check(&cpu, 14).unwrap_or_else(|failures| panic!("{isa}: {failures:#?}"));
    assert!(cases > 1000, "{isa}: only {cases} cases ran");
}

#[test]
fn every_backend_matches_the_reference() {
    thread::scope(|scope| {
        // Thread counts differ so that sums are cut into tasks in different ways.
        for (isa, threads) in Isa::available().into_iter().rev().zip([2, 48, 1, 3].into_iter().cycle()) {
            scope.spawn(move || check(isa, threads));
        }
    });
}
