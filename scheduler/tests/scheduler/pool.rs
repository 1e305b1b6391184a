//! The pool, over devices that compute with the reference and misbehave on request.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use parking_lot::Mutex;
use proverd_algebra::{Bls12_381, Bn254, G1};
use proverd_engine::*;
use proverd_scheduler::{DeviceSpec, Error, Pool, Watchdog};

#[derive(Clone, Copy, PartialEq)]
enum Behaviour {
    Good,
    Errs,
    Panics,
    /// Until it is told to behave, whether cancelled or not.
    Hangs,
    Lies,
    Busy,
    ErrsOnce,
    /// As a worker that has never answered.
    Unknown,
}

#[derive(Clone)]
struct Mock {
    kind: DeviceKind,
    nanos_for_each_byte: u64,
    behaviour: Arc<Mutex<Behaviour>>,
    programs: Arc<AtomicUsize>,
}

impl Mock {
    fn new(kind: DeviceKind, nanos_for_each_byte: u64) -> Self {
        Self {
            kind,
            nanos_for_each_byte,
            behaviour: Arc::new(Mutex::new(Behaviour::Good)),
            programs: Arc::default(),
        }
    }
}

impl Engine for Mock {
    fn submit(&self, program: Program, _: &Cancel) -> Pending {
        let mock = self.clone();
        Pending::new(move || {
            mock.programs.fetch_add(1, SeqCst);
            while *mock.behaviour.lock() == Behaviour::Hangs {
                thread::sleep(Duration::from_millis(1));
            }
            let behaviour = *mock.behaviour.lock();
            let outputs = match behaviour {
                Behaviour::ErrsOnce => {
                    *mock.behaviour.lock() = Behaviour::Good;
                    return Err(EngineError::Fault("a spark".into()));
                }
                Behaviour::Errs => return Err(EngineError::Fault("smoke".into())),
                Behaviour::Busy => return Err(EngineError::Busy),
                Behaviour::Panics => panic!("as the test asked"),
                Behaviour::Lies if program.lone_msm_len().is_some() => {
                    reference::run(&program.msm_part(0, 2))
                }
                _ => reference::run(&program),
            };
            Ok(Outcome { outputs, report: Report::of(Ran::all_on(mock.kind, &program)) })
        })
    }
}

impl Device for Mock {
    fn info(&self) -> DeviceInfo {
        DeviceInfo {
            kind: self.kind,
            description: String::new(),
            memory_bytes: (self.kind != DeviceKind::Cpu).then_some(4 << 20),
        }
    }

    fn supports(&self, _: Curve, operator: Operator) -> bool {
        *self.behaviour.lock() != Behaviour::Unknown
            && (self.kind == DeviceKind::Cpu || operator == Operator::MsmG1)
    }

    fn cost(&self, program: &Program) -> Duration {
        Duration::from_nanos(self.nanos_for_each_byte * program.buffer_bytes())
    }
}

/// Waits for a condition. The limit only keeps a broken test from hanging.
fn wait_until(condition: impl Fn() -> bool) {
    for _ in 0..12_000 {
        if condition() {
            return;
        }
        thread::sleep(Duration::from_millis(5));
    }
    panic!("the condition never held");
}

fn is_quarantined(pool: &Pool) -> bool {
    pool.devices()[1].fault.is_some()
}

/// A pool, its CPU and its FPGA. By its model the CPU takes a second for a small MSM, and the FPGA this share
/// of it.
fn pool_with(share: f64, trust: Trust, timeout: Duration) -> (Pool, Mock, Mock) {
    let cpu = Mock::new(DeviceKind::Cpu, 1_000_000);
    let fpga = Mock::new(DeviceKind::Fpga, (1e6 * share) as u64);
    let spec = DeviceSpec { name: "fpga-0".into(), device: Arc::new(fpga.clone()), trust, is_tested: false };
    let pool = Pool::new(
        Arc::new(cpu.clone()),
        1,
        vec![spec],
        Watchdog { timeout, retest_delay: Duration::from_millis(5) },
        crate::common::metrics(),
    );
    wait_until(|| !is_quarantined(&pool));
    (pool, cpu, fpga)
}

fn fast_fpga(trust: Trust) -> (Pool, Mock) {
    let (pool, _, fpga) = pool_with(1e-6, trust, Duration::from_secs(1));
    (pool, fpga)
}

fn msm<E: proverd_algebra::PairingCurve>(bases: Vec<G1<E>>, needs: Trust) -> Program {
    let mut program = ProgramBuilder::<E>::default().needing(needs);
    let scalars = (1..=bases.len() as u64).map(Into::into).collect();
    let bases = program.resident(&Vector::<E, InG1>::new(bases));
    let scalars = program.input::<Scalars>(scalars);
    let sum = program.msm(bases, scalars);
    program.output(sum);
    program.finish()
}

fn small_msm(needs: Trust) -> Program {
    msm::<Bn254>(random::random_points(10, &mut rand::thread_rng()), needs)
}

/// Runs the program, checks the result, and names the kinds of device that ran it.
fn run(pool: &Pool, program: &Program) -> Result<String, EngineError> {
    let outcome = pool.submit(program.clone(), &Cancel::default()).wait()?;
    assert!(reference::matches(program, &outcome.outputs));
    Ok(outcome.report.ran.kinds.values().flatten().map(|kind| kind.name()).collect::<Vec<_>>().join(" "))
}

#[test]
fn a_device_gets_only_what_its_flags_allow_however_fast_it_is() {
    for (trust, expected) in [
        (Trust::default(), ["cpu", "cpu", "cpu"]),
        (Trust::SECRETS, ["fpga", "cpu", "cpu"]),
        (Trust::TRUSTED, ["cpu", "fpga", "cpu"]),
        (Trust::ALL, ["fpga", "fpga", "fpga"]),
    ] {
        for (needs, expected) in [Trust::SECRETS, Trust::TRUSTED, Trust::ALL].into_iter().zip(expected) {
            let (pool, _) = fast_fpga(trust);
            assert_eq!(run(&pool, &small_msm(needs)).unwrap(), expected);
            assert_eq!(
                run(&pool.pinned(Some(DeviceKind::Fpga)).unwrap(), &small_msm(needs)).is_ok(),
                expected == "fpga"
            );
        }
    }
}

#[test]
fn pinned_work_reaches_the_cpu_only_if_its_kind_lacks_the_operator() {
    let (pool, _, _) = pool_with(5.0, Trust::ALL, Duration::from_secs(60));
    let pinned = pool.pinned(Some(DeviceKind::Fpga)).unwrap();
    let program = small_msm(Trust::ALL);
    assert_eq!([run(&pool, &program).unwrap(), run(&pinned, &program).unwrap()], ["cpu", "fpga"]);
    assert_eq!(run(&pinned, &benchmark::program(Operator::Ntt, Curve::Bn254, 1).unwrap()).unwrap(), "cpu");
    assert_eq!(pool.pinned(Some(DeviceKind::Rtl)).err(), Some(Error::NoSuchDevice(DeviceKind::Rtl)));

    pool.set_draining(&"fpga-0".into(), true).unwrap();
    assert!(run(&pinned, &program).is_err());
    assert!(matches!(pool.set_draining(&"cpu-0".into(), true), Err(Error::WrongState(_))));
}

#[test]
fn a_large_msm_is_split_and_no_device_gets_more_than_it_holds() {
    let (pool, cpu, fpga) = pool_with(1.0, Trust::ALL, Duration::from_secs(60));
    let before = [&cpu, &fpga].map(|device| device.programs.load(SeqCst));
    // The whole is over the FPGA's memory, and a quarter is not.
    let program = msm::<Bn254>(random::random_points((1 << 16) + 3, &mut rand::thread_rng()), Trust::ALL);
    assert_eq!(run(&pool, &program).unwrap(), "cpu fpga");
    assert_eq!([cpu.programs.load(SeqCst) - before[0], fpga.programs.load(SeqCst) - before[1]], [2, 2]);
    assert_eq!(run(&pool.pinned(Some(DeviceKind::Fpga)).unwrap(), &program).unwrap(), "fpga");
}

#[test]
fn a_device_that_fails_is_quarantined_until_it_passes_a_self_test() {
    for (behaviour, cause) in
        [(Behaviour::Errs, "smoke"), (Behaviour::Panics, "panicked"), (Behaviour::Hangs, "")]
    {
        let (pool, fpga) = fast_fpga(Trust::ALL);
        let program = small_msm(Trust::ALL);
        *fpga.behaviour.lock() = behaviour;
        assert_eq!(run(&pool, &program).unwrap(), "cpu");
        assert!(pool.devices()[1].fault.as_ref().unwrap().contains(cause));
        let pinned = pool.pinned(Some(DeviceKind::Fpga)).unwrap();
        let Err(EngineError::Fault(fault)) = run(&pinned, &program) else { panic!("not a fault") };
        assert!(fault.contains("fpga-0 is quarantined") && fault.contains(cause), "{fault}");

        *fpga.behaviour.lock() = Behaviour::Good;
        wait_until(|| !is_quarantined(&pool));
        assert_eq!(run(&pinned, &program).unwrap(), "fpga");
        assert!(pool.devices().iter().all(|device| device.active_programs == 0));
    }
}

#[test]
fn cancelling_does_not_wait_for_a_hung_device_or_blame_it() {
    let (pool, _, fpga) = pool_with(1e-6, Trust::ALL, Duration::from_secs(3600));
    let cancel = Cancel::default();
    let before = fpga.programs.load(SeqCst);
    *fpga.behaviour.lock() = Behaviour::Hangs;
    let pending = pool.submit(small_msm(Trust::ALL), &cancel);
    wait_until(|| fpga.programs.load(SeqCst) > before);
    cancel.cancel();
    assert!(matches!(pending.wait(), Err(EngineError::Cancelled(_))) && !is_quarantined(&pool));
    *fpga.behaviour.lock() = Behaviour::Good;
}

#[test]
fn a_liar_is_found_by_an_audit_but_not_on_points_outside_the_subgroup() {
    let (pool, fpga) = fast_fpga(Trust::ALL);
    let pinned = pool.pinned(Some(DeviceKind::Fpga)).unwrap();
    let cancel = Cancel::default();
    let audit =
        |program| pinned.submit(program, &cancel).wait().unwrap().report.audits[0].audit(&cancel).unwrap();
    assert_eq!(audit(small_msm(Trust::SECRETS)), Finding::Right);

    *fpga.behaviour.lock() = Behaviour::Lies;
    let outside = (1u64..).find_map(|x| G1::<Bls12_381>::get_point_from_x_unchecked(x.into(), true)).unwrap();
    assert_eq!(audit(msm::<Bls12_381>(vec![outside; 4], Trust::SECRETS)), Finding::BadInputs);
    assert!(!is_quarantined(&pool));
    assert_eq!(audit(small_msm(Trust::SECRETS)), Finding::Wrong);
    let before = fpga.programs.load(SeqCst);
    wait_until(|| fpga.programs.load(SeqCst) >= before + 2);
    assert!(is_quarantined(&pool), "it has lied in two self-tests");
}

#[test]
fn a_busy_device_is_passed_over_or_waited_for_and_not_blamed() {
    let (pool, fpga) = fast_fpga(Trust::ALL);
    let program = small_msm(Trust::ALL);
    *fpga.behaviour.lock() = Behaviour::Busy;
    assert_eq!(run(&pool, &program).unwrap(), "cpu");
    let pinned = pool.pinned(Some(DeviceKind::Fpga)).unwrap();
    let before = fpga.programs.load(SeqCst);
    let waiting = thread::spawn(move || run(&pinned, &program));
    wait_until(|| fpga.programs.load(SeqCst) > before + 1);
    assert!(!is_quarantined(&pool));
    *fpga.behaviour.lock() = Behaviour::Good;
    assert_eq!(waiting.join().unwrap().unwrap(), "fpga");
}

#[test]
fn a_hang_is_found_even_if_every_caller_gives_up_before_the_timeout() {
    let (pool, _, fpga) = pool_with(1e-6, Trust::ALL, Duration::from_secs(6));
    let cancel = Cancel::default();
    *fpga.behaviour.lock() = Behaviour::Hangs;
    let pending = pool.submit(small_msm(Trust::ALL), &cancel);
    thread::sleep(Duration::from_secs(1));
    cancel.cancel();
    drop(pending);
    assert!(is_quarantined(&pool));
    *fpga.behaviour.lock() = Behaviour::Good;
    wait_until(|| !is_quarantined(&pool));
}

#[test]
fn a_pinned_program_leaves_only_the_operators_that_its_kind_lacks_to_the_cpu() {
    let (pool, _) = fast_fpga(Trust::ALL);
    let mut program = ProgramBuilder::<Bn254>::default();
    let rng = &mut rand::thread_rng();
    let bases = program.resident(&Vector::<_, InG1>::new(random::random_points(4, rng)));
    let values = program.input::<Scalars>(random::random_scalars(4, rng));
    let squares = program.mul(values, values);
    let sum = program.msm(bases, squares);
    let first = program.slice(squares, 0..1);
    let product = program.scalar_mul(sum, first);
    let again = program.msm(product, first);
    for points in [sum, again, bases, again] {
        program.output(points);
    }
    // Vector operations, then MSMs, then scalar multiplications.
    assert_eq!(
        run(&pool.pinned(Some(DeviceKind::Fpga)).unwrap(), &program.finish()).unwrap(),
        "cpu fpga cpu"
    );
}

#[test]
fn pinned_work_waits_for_a_new_devices_first_self_test() {
    let cpu = Mock::new(DeviceKind::Cpu, 1);
    let fpga = Mock::new(DeviceKind::Fpga, 1);
    *fpga.behaviour.lock() = Behaviour::Hangs;
    let spec = DeviceSpec {
        name: "fpga-0".into(),
        device: Arc::new(fpga.clone()),
        trust: Trust::ALL,
        is_tested: false,
    };
    let pool = Pool::new(Arc::new(cpu), 1, vec![spec], Watchdog::default(), crate::common::metrics());
    let pending =
        pool.pinned(Some(DeviceKind::Fpga)).unwrap().submit(small_msm(Trust::ALL), &Cancel::default());
    assert_eq!(run(&pool, &small_msm(Trust::ALL)).unwrap(), "cpu");
    *fpga.behaviour.lock() = Behaviour::Good;
    assert_eq!(pending.wait().unwrap().report.ran.kinds[&Operator::MsmG1], [DeviceKind::Fpga].into());
}

#[test]
fn pinned_work_outlives_one_fault_of_its_only_device() {
    let (pool, fpga) = fast_fpga(Trust::ALL);
    *fpga.behaviour.lock() = Behaviour::ErrsOnce;
    assert_eq!(run(&pool.pinned(Some(DeviceKind::Fpga)).unwrap(), &small_msm(Trust::ALL)).unwrap(), "fpga");
}

#[test]
fn pinned_work_that_can_never_fit_is_refused() {
    let mut program = ProgramBuilder::<Bn254>::default();
    let bases = program.input::<InG1>(random::random_points(60_000, &mut rand::thread_rng()));
    let scalars = program.input::<Scalars>(vec![1.into(); 60_000]);
    let sum = program.msm(bases, scalars);
    program.output(sum);
    let pinned = fast_fpga(Trust::ALL).0.pinned(Some(DeviceKind::Fpga)).unwrap();
    assert!(matches!(run(&pinned, &program.finish()), Err(EngineError::TooLarge(_))));
}

#[test]
fn a_worker_that_never_answered_does_not_hold_up_what_the_pinned_kind_lacks() {
    let [cpu, fpga, unknown] =
        [DeviceKind::Cpu, DeviceKind::Fpga, DeviceKind::Tensor].map(|kind| Mock::new(kind, 1));
    *unknown.behaviour.lock() = Behaviour::Unknown;
    let spec = |name: &str, mock| DeviceSpec {
        name: name.into(),
        device: Arc::new(mock),
        trust: Trust::ALL,
        is_tested: false,
    };
    let others = vec![spec("fpga-0", fpga), spec("remote-0", unknown)];
    let pool = Pool::new(Arc::new(cpu), 1, others, Watchdog::default(), crate::common::metrics());
    let ntt = benchmark::program(Operator::Ntt, Curve::Bn254, 1).unwrap();
    assert_eq!(run(&pool.pinned(Some(DeviceKind::Fpga)).unwrap(), &ntt).unwrap(), "cpu");
}

#[test]
fn time_spent_behind_long_work_is_not_held_against_the_device() {
    let (pool, _, fpga) = pool_with(1e-3, Trust::ALL, Duration::from_secs(3));
    let pinned = pool.pinned(Some(DeviceKind::Fpga)).unwrap();
    let cancels = [(); 2].map(|()| Cancel::default());
    // By its model these take 3 s and 1 ms.
    let long = msm::<Bn254>(random::random_points(30_000, &mut rand::thread_rng()), Trust::ALL);
    *fpga.behaviour.lock() = Behaviour::Hangs;
    let queue = [pinned.submit(long, &cancels[0]), pinned.submit(small_msm(Trust::ALL), &cancels[1])];
    thread::sleep(Duration::from_millis(500));
    for (pending, cancel) in queue.into_iter().zip(cancels) {
        cancel.cancel();
        assert!(matches!(pending.wait(), Err(EngineError::Cancelled(_))) && !is_quarantined(&pool));
    }
    *fpga.behaviour.lock() = Behaviour::Good;
}

#[test]
fn serial_work_goes_to_an_accelerator_only_while_that_is_idle() {
    let (pool, _, fpga) = pool_with(1e-6, Trust::ALL, Duration::from_secs(60));
    let mut program = ProgramBuilder::<Bn254>::serial(true);
    let bases = program.input::<InG1>(random::random_points(10, &mut rand::thread_rng()));
    let scalars = program.input::<Scalars>(vec![2.into(); 10]);
    let sum = program.msm(bases, scalars);
    program.output(sum);
    let serial = program.finish();
    assert_eq!(run(&pool, &serial).unwrap(), "fpga");

    let before = fpga.programs.load(SeqCst);
    *fpga.behaviour.lock() = Behaviour::Hangs;
    let long = pool.submit(small_msm(Trust::ALL), &Cancel::default());
    wait_until(|| fpga.programs.load(SeqCst) > before);
    assert_eq!((run(&pool, &serial).unwrap(), is_quarantined(&pool)), ("cpu".into(), false));
    *fpga.behaviour.lock() = Behaviour::Good;
    long.wait().unwrap();
}

#[test]
fn a_panic_on_the_cpu_is_a_bug_and_no_fault_of_a_device() {
    // The FPGA is the slower of the two, so the program goes to the CPU.
    let (pool, cpu, _) = pool_with(10.0, Trust::ALL, Duration::from_secs(600));
    *cpu.behaviour.lock() = Behaviour::Panics;
    let program = msm::<Bn254>(random::random_points(1000, &mut rand::thread_rng()), Trust::ALL);
    let result = pool.submit(program, &Cancel::default()).wait();
    assert!(matches!(result, Err(EngineError::Panicked)));
}
