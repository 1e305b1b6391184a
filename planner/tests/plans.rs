//! Whole plans, held to queueing theory, to the RTL's counter and to the laws that any queue obeys.

use std::{num::NonZeroUsize, path::Path, time::Duration};

use proptest::{prelude::*, test_runner::RngSeed};
use proverd_algebra::lanes::Isa;
use proverd_planner::{Machine, Report, Term};

const SPEEDS: &str =
    "{ ntt_ms = 4, msm_g1_ms = 80, msm_g2_ms = 200, pairing_ms = 1, multiplication_ns = 20 }";
const FREE_LINK: &str = "link_gb_per_second = 1e6\nlink_latency_ms = 0";

/// Writes a plan: its top-level keys, a host with stated speeds, and the other tables.
fn text(top: &str, cores: u32, rest: &str) -> String {
    format!("{top}\n[host]\ncores = {cores}\nspeeds.bn254 = {SPEEDS}\nspeeds.bls12-381 = {SPEEDS}\n{rest}")
}

fn try_plan(text: &str) -> Result<Report, String> {
    let machine = Machine { threads: NonZeroUsize::MIN, isa: Isa::best(), measuring_time: Duration::ZERO };
    proverd_planner::plan(text, Path::new(""), machine).map_err(|refusal| refusal.to_string())
}

fn plan(top: &str, cores: u32, rest: &str) -> Report {
    try_plan(&text(top, cores, rest)).unwrap()
}

/// Writes the table of a circuit that fills 2^log_len rows.
fn circuit(log_len: u32, per_second: f64) -> String {
    let constraints = (1 << log_len) - 1;
    format!("[[circuit]]\nname = 'c{log_len}'\nconstraints = {constraints}\nper_second = {per_second}\n")
}

/// The time of a proof on a host of one core, which is never idle while it has one.
fn service_seconds(log_len: u32) -> f64 {
    1.0 / plan("", 1, &circuit(log_len, 1e6)).capacity_per_second.value
}

/// The latency of a proof which meets no other.
fn lone_seconds(report: &Report) -> f64 {
    report.latency_against_load[0].latency_seconds.p50.value
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found / expected - 1.0).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}

/// Erlang's formula for the chance of waiting at most `wait` service times in M/D/1.
fn chance_of_waiting_at_most(wait: f64, load: f64) -> f64 {
    let term = |k: i32| {
        let x = load * (f64::from(k) - wait);
        x.powi(k) * (-x).exp() / (1..=k).map(f64::from).product::<f64>()
    };
    (1.0 - load) * (0..=wait as i32).map(term).sum::<f64>()
}

#[test]
fn one_proof_at_a_time_is_the_queue_m_d_1() {
    let service = service_seconds(12);
    for load in [0.3, 0.6, 0.75] {
        let report = plan("concurrent_proofs = 1", 1, &circuit(12, load / service));
        let latency = report.latency_seconds.unwrap();
        assert_near(latency.mean.value, service * (1.0 + load / (2.0 * (1.0 - load))), 0.04);
        assert_near(report.devices[0].utilisation.value, load, 0.005);
        for (percentile, beyond, tolerance) in [(latency.p90, 0.1, 0.15), (latency.p99, 0.01, 0.5)] {
            let wait = percentile.value / service - 1.0;
            assert_near(1.0 - chance_of_waiting_at_most(wait, load), beyond, tolerance);
        }
    }
}

#[test]
fn a_mix_of_circuits_waits_as_pollaczek_and_khinchine_say() {
    let mix = [(10, 2.0), (14, 0.8)].map(|(log_len, rate)| (log_len, rate, service_seconds(log_len)));
    let moment = |power| mix.iter().map(|&(_, rate, service)| rate * service.powi(power)).sum::<f64>();
    let wait = moment(2) / (2.0 * (1.0 - moment(1)));
    let report =
        plan("concurrent_proofs = 1", 1, &mix.map(|(log_len, rate, _)| circuit(log_len, rate)).concat());
    for (found, (.., service)) in report.circuits.iter().zip(mix) {
        assert_near(found.latency_seconds.unwrap().mean.value - service, wait, 0.06);
    }
}

/// A core that is shared equally gives a mean of S / (1 − ρ) for a proof whose steps come one after another.
/// A lone proof's programs run side by side, so this host is all but idle outside its serial check.
#[test]
fn many_proofs_at_a_time_share_a_core_as_in_m_g_1_ps() {
    let host = text("concurrent_proofs = 128", 1, &circuit(3, 0.15))
        .replace("pairing_ms = 1,", "pairing_ms = 1000,");
    let report = try_plan(&host).unwrap();
    let service = 1.0 / report.capacity_per_second.value;
    assert_near(report.latency_seconds.unwrap().mean.value, service / (1.0 - 0.15 * service), 0.04);
}

#[test]
fn replicas_multiply_the_capacity_and_keep_the_latency() {
    let one = plan("", 4, &circuit(14, 3.0));
    let ten = plan("replicas = 10", 4, &circuit(14, 30.0));
    assert_near(ten.capacity_per_second.value, 10.0 * one.capacity_per_second.value, 1e-9);
    assert_near(ten.latency_seconds.unwrap().p99.value, one.latency_seconds.unwrap().p99.value, 1e-9);
}

#[test]
fn overload_has_a_throughput_but_no_latency() {
    let report = plan("", 1, &circuit(14, 1.01 / service_seconds(14)));
    assert!(report.overloaded && report.latency_seconds.is_none());
    assert_eq!(report.throughput_per_second.value, report.capacity_per_second.value);
    assert_near(report.devices[0].utilisation.value, 1.0, 1e-6);
}

/// With the host's kernels this slow, the pool gives the card every program.
fn on_a_card(card: &str) -> Report {
    let rest = format!("[[processor]]\nclock_mhz = 1000\n{card}\n{}curve = 'bls12-381'", circuit(16, 1e6));
    let slow = text("concurrent_proofs = 8", 8, &rest).replace("= 80", "= 1e6").replace("= 200", "= 1e6");
    try_plan(&slow).unwrap()
}

/// The RTL counts 11,604,206 cycles for a proof of this size. Some points of that key are at infinity.
#[test]
fn a_processor_makes_proofs_at_the_rate_of_its_rtl() {
    assert_near(on_a_card(FREE_LINK).capacity_per_second.value, 1e9 / 11_604_206.0, 0.15);
}

/// Only its MSMs are shared out, and each core reduces buckets of its own.
#[test]
fn a_second_core_nearly_doubles_a_processor() {
    let capacity = |cores| on_a_card(&format!("cores = {cores}\n{FREE_LINK}")).capacity_per_second.value;
    assert!((1.5..2.0).contains(&(capacity(2) / capacity(1))));
}

#[test]
fn the_bottleneck_is_the_unit_that_is_starved() {
    let found = |report: Report| report.devices[1].bottleneck.as_ref().map(|found| (found.term, found.unit));
    assert_eq!(found(on_a_card(FREE_LINK)), Some((Term::Compute, "PEs")));
    assert_eq!(found(on_a_card("memory_gb_per_second = 1")), Some((Term::Memory, "DRAM")));
    // A proof sends five vectors of 2^16 scalars.
    let behind_a_slow_link = on_a_card("link_gb_per_second = 0.005");
    assert_near(behind_a_slow_link.capacity_per_second.value, 0.005e9 / f64::from((5 * 32) << 16), 0.02);
    assert_eq!(found(behind_a_slow_link), Some((Term::Memory, "link")));

    let tpu = |chip: &str| {
        found(plan("", 1, &format!("[[tpu]]\nchips = 8\n{FREE_LINK}\n{chip}\n{}", circuit(16, 1e6))))
    };
    assert_eq!(tpu(""), Some((Term::Layout, "XLU")));
    assert_eq!(tpu("shuffles_per_ns = 1000"), Some((Term::Compute, "VPU")));
    assert_eq!(tpu("matrix_tops = 1"), Some((Term::Compute, "MXU")));
    assert_eq!(tpu("memory_gb_per_second = 5"), Some((Term::Memory, "DRAM")));
}

#[test]
fn a_tpu_leaves_the_msm_in_g2_to_the_host() {
    let report =
        plan("concurrent_proofs = 4", 1, &format!("[[tpu]]\nchips = 8\n{FREE_LINK}\n{}", circuit(14, 1e6)));
    assert_near(report.capacity_per_second.value, 1.0 / 0.2, 0.06);
}

#[test]
fn a_device_that_is_too_small_gets_no_work() {
    let report =
        plan("", 1, &format!("[[processor]]\nclock_mhz = 1000\nmemory_gib = 0.001\n{}", circuit(15, 0.1)));
    assert!(report.devices[1].bottleneck.is_none());
    assert!(report.notes.iter().any(|note| note.contains("too large")));
}

/// Unsplit, a proof takes at least as long as its MSM in G2 on one device, which is over two fifths of it.
#[test]
fn the_pool_splits_an_msm_from_its_own_threshold() {
    let share_of_one_core = |constraints: u32| {
        let circuit =
            format!("[[circuit]]\nname = 'c'\nper_second = 0.001\nconstraints = 1024\nwires = {constraints}");
        let workers = format!("[[worker]]\ncount = 7\ncores = 1\n{FREE_LINK}\n{circuit}");
        lone_seconds(&plan("", 1, &workers)) / lone_seconds(&plan("", 1, &circuit))
    };
    assert!(share_of_one_core((1 << 16) - 1) > 0.5);
    assert!(share_of_one_core(1 << 16) < 0.4);
}

#[test]
fn the_constant_takes_a_row_in_groth16() {
    let described = |more: &str| {
        let circuit = format!("[[circuit]]\nname = 'c'\nper_second = 1\nconstraints = 1024\n{more}");
        plan("", 1, &circuit).circuits[0].description.clone()
    };
    assert_eq!(described(""), "groth16, bn254, 2^11 rows");
    assert_eq!(described("system = 'plonk'"), "plonk, bn254, 2^10 rows");
}

#[test]
fn bad_plans_are_refused_with_their_cause() {
    let good = circuit(10, 1.0);
    let cases = [
        (String::new(), "1 to 32 [[circuit]]"),
        (format!("{good}speed = 3"), "line 10 (`speed = 3`): unknown field `speed`"),
        (good.replace("= 1\n", "= 0\n"), "`per_second = 0`): it must be from 0.001 to 1000000"),
        (good.replace("= 1\n", "= nan\n"), "`per_second = nan`"),
        (good.replace("= 1\n", "= 1e300\n"), "`per_second = 1e300`"),
        (good.replace("1023", "10.5"), "a whole number from 1 to 134217727"),
        (good.replace("1023", "100_000_000\nsystem = 'plonk'"), "PLONK takes at most 67108864"),
        (good.replace("constraints = 1023", ""), "needs constraints or a key"),
        (good.replace("constraints = 1023", "key = '.'"), "not a file"),
        (good.replace("'c10'", "\"\\u001b[2J\""), "printable"),
        (format!("{good}key = 'a.zkey'"), "leave those out"),
        (format!("{good}curve = 'p256'"), "unknown curve"),
        (format!("{good}curve = 'bls12-377'"), "none for bls12-377"),
        (format!("{good}{good}"), "two circuits are named \"c10\""),
        (format!("{good}{}", circuit(11, 5000.0)), "too rare"),
        (format!("{good}[[processor]]"), "missing field `clock_mhz`"),
        (format!("{good}[[tpu]]\nname = 'cpu-0'"), "two devices"),
        (format!("{good}[[tpu]]\ncount = 1e12"), "from 1 to 64"),
        (format!("{good}[[tpu]]\ncount = 64\n[[tpu]]"), "add replicas"),
    ];
    for (rest, cause) in cases {
        let refusal = try_plan(&text("", 1, &rest)).unwrap_err();
        assert!(refusal.contains(cause), "{refusal}");
    }
}

/// Any power of ten that a plan may state, now and then.
fn amount() -> impl Strategy<Value = f64> {
    prop_oneof![(-3..=6).prop_map(|exponent| 10f64.powi(exponent)), 1.0..100.0]
}

prop_compose! {
    fn any_plan()(
        (replicas, slots, seed) in (prop_oneof![1..4, Just(10_000)], 1..6, 0..1000),
        (cores, log_len, is_plonk) in (1..64u32, 1..=26u32, prop::bool::weighted(0.25)),
        (kind, count, megahertz) in (0..4usize, 1..3, 1..2000),
        [rate, link, memory] in [amount(), amount(), amount()],
    ) -> String {
        let heads = ["[[worker]]\ncores = 3".into(), format!("[[processor]]\nclock_mhz = {megahertz}"), "[[tpu]]".into()];
        let device = heads.get(kind).map_or(String::new(), |head| {
            format!("{head}\ncount = {count}\nlink_gb_per_second = {link}\nmemory_gb_per_second = {memory}\n")
        });
        let system = if is_plonk { "system = 'plonk'" } else { "" };
        let top = format!("replicas = {replicas}\nconcurrent_proofs = {slots}\nseed = {seed}");
        text(&top, cores, &format!("{device}{}{system}", circuit(log_len, rate)))
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_plan_gives_figures_that_a_queue_could_have(text in any_plan()) {
        let report = try_plan(&text).unwrap();
        let offered = report.offered_per_second.value;
        let capacity = report.capacity_per_second.value;
        prop_assert!(capacity.is_finite() && capacity > 0.0);
        prop_assert!(report.throughput_per_second.value <= 1.01 * offered.min(capacity));
        prop_assert_eq!(report.latency_seconds.is_none(), offered >= capacity);
        for device in &report.devices {
            prop_assert!((0.0..1.000001).contains(&device.utilisation.value));
        }
        let points = report.latency_against_load.iter().map(|point| point.latency_seconds);
        for latency in points.chain(report.latency_seconds) {
            let times = [0.0, latency.p50.value, latency.p90.value, latency.p99.value, f64::MAX];
            prop_assert!(times.is_sorted() && times[1] > 0.0);
        }
        let drawn = report.svg();
        prop_assert!(!drawn.contains("NaN") && !drawn.contains("inf"));
    }
}
