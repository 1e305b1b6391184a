mod common;

use std::{sync::Arc, time::Duration};

use proverd_engine::*;
use proverd_scheduler::{Error, Pool};

/// Computes nothing, and reports that it ran.
struct Mock(DeviceKind, u64);

impl Engine for Mock {
    fn submit(&self, program: Program, _: &Cancel) -> Pending {
        let report = Report { ran: Ran::all_on(self.0, &program), elapsed: Duration::ZERO, cycles: None };
        Pending::new(|| Ok(Outcome { outputs: Vec::new(), report }))
    }
}

impl Device for Mock {
    fn info(&self) -> DeviceInfo {
        DeviceInfo { kind: self.0, description: String::new(), memory_bytes: None }
    }

    fn supports(&self, _: Curve, operator: Operator) -> bool {
        self.0 == DeviceKind::Cpu || operator == Operator::Ntt
    }

    fn cost(&self, _: &Program) -> Duration {
        Duration::from_secs(self.1)
    }
}

/// Where programs go when none has finished yet.
fn places(pool: &Pool, operators: &[Operator]) -> Vec<&'static str> {
    let submit =
        |&operator| pool.submit(benchmark::program(operator, Curve::Bn254, 1).unwrap(), &Cancel::default());
    let pending: Vec<_> = operators.iter().map(submit).collect();
    pending
        .into_iter()
        .map(|each| each.wait().unwrap().report.ran.0.values().flatten().next().unwrap().name())
        .collect()
}

#[test]
fn a_program_goes_where_it_finishes_first_unless_pinned() {
    use Operator::{MsmG1, Ntt};
    let pool = Pool::new(
        Arc::new(Mock(DeviceKind::Cpu, 5)),
        vec![Arc::new(Mock(DeviceKind::Fpga, 2))],
        common::metrics(),
    );
    assert_eq!(places(&pool, &[Ntt, Ntt, Ntt, Ntt, MsmG1]), ["fpga", "fpga", "cpu", "fpga", "cpu"]);
    let pinned = pool.pinned(Some(DeviceKind::Fpga)).unwrap();
    assert_eq!(places(&pinned, &[Ntt, Ntt, Ntt, MsmG1]), ["fpga", "fpga", "fpga", "cpu"]);
    assert_eq!(pool.pinned(Some(DeviceKind::Rtl)).err(), Some(Error::NoSuchDevice(DeviceKind::Rtl)));

    pool.set_draining("fpga-0", true).unwrap();
    assert_eq!(places(&pool, &[Ntt]), ["cpu"]);
    // Pinned work must not slip onto the CPU.
    assert!(
        pinned.submit(benchmark::program(Ntt, Curve::Bn254, 1).unwrap(), &Cancel::default()).wait().is_err()
    );
    assert!(matches!(pool.set_draining("cpu-0", true), Err(Error::WrongState(_))));
}
