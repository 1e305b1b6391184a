//! Admission by memory and slots, and the eviction of keys.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures::{FutureExt, poll};
use proverd_engine::{Cancel, Cancelled};
use proverd_scheduler::*;

use crate::common::metrics;

const CORES: usize = 2;
const MIB: u64 = 1 << 20;

fn demand(key: &str, key_bytes: u64, working_bytes: u64) -> Demand {
    Demand {
        tenant: Tenant::named("team"),
        slot: Slot::Compute,
        stage: Stage::Compute,
        key: (key_bytes > 0).then(|| KeyDemand { name: key.into(), bytes: key_bytes }),
        working_bytes,
        cost: 0,
        later_cost: 0,
        job_priority: None,
    }
}

fn generation(bytes: u64) -> Demand {
    Demand { slot: Slot::Generate, stage: Stage::Generate, ..demand("wasm", 10, bytes) }
}

fn brief(tenant: &str, slot: Slot, bytes: u64) -> Demand {
    Demand::brief(Tenant::named(tenant), slot, bytes)
}

/// The ticket of work that need not wait. Work that would have to wait leaves the line again.
fn admit_at_once(admission: &Arc<Admission>, demand: Demand) -> Option<Ticket> {
    admission.admit(demand).now_or_never().map(Result::unwrap)
}

/// Admits work that needs no wait, and loads its key of 30 bytes.
fn use_key(admission: &Arc<Admission>, key: &str) -> Ticket {
    let mut ticket = admission.admit(demand(key, 30, 10)).now_or_never().unwrap().unwrap();
    ticket.key::<_, Cancelled>(&Cancel::default(), || Ok(())).unwrap();
    ticket
}

#[test]
fn a_key_is_loaded_once_however_many_ask() {
    let admission = Admission::new(100, 8, CORES, metrics());
    let loads = AtomicUsize::new(0);
    let tickets: Vec<_> =
        (0..8).map(|_| admission.admit(demand("k", 50, 5)).now_or_never().unwrap().unwrap()).collect();
    // The first load fails, so a second caller has to take over.
    let load = || if loads.fetch_add(1, SeqCst) == 0 { Err(Cancelled) } else { Ok(42) };
    let results: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = tickets
            .into_iter()
            .map(|mut ticket| scope.spawn(move || ticket.key(&Cancel::default(), load)))
            .collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(loads.load(SeqCst), 2);
    assert_eq!(results.iter().filter(|result| **result == Ok(42)).count(), 7);
}

#[test]
fn the_idle_key_used_longest_ago_makes_room() {
    let admission = Admission::new(110, 8, CORES, metrics());
    let busy = use_key(&admission, "busy");
    for key in ["old", "recent", "old", "recent", "new"] {
        use_key(&admission, key);
    }
    assert_eq!(
        ["busy", "old", "recent", "new"].map(|key| admission.is_resident(&key.into())),
        [true, false, true, true]
    );
    drop(busy);
}

#[test]
fn a_key_counts_as_used_when_its_work_ends() {
    let admission = Admission::new(80, 8, CORES, metrics());
    let long = use_key(&admission, "long");
    drop(use_key(&admission, "short"));
    drop(long);
    drop(use_key(&admission, "new"));
    assert_eq!(["long", "short", "new"].map(|key| admission.is_resident(&key.into())), [true, false, true]);
}

#[tokio::test]
async fn large_work_is_not_overtaken_except_by_priority() {
    let admission = Admission::new(100, 8, CORES, metrics());
    assert!(matches!(
        admission.admit(demand("huge", 60, 41)).await,
        Err(Error::OverBudget { needed: 101, budget: 100 })
    ));
    let running = use_key(&admission, "a");
    let mut large = Box::pin(admission.admit(demand("b", 50, 40)));
    let mut small = Box::pin(admission.admit(demand("a", 30, 1)));
    assert!(poll!(&mut large).is_pending() && poll!(&mut small).is_pending());
    assert!(admission.admit(Demand { job_priority: Some(1), ..demand("a", 30, 1) }).now_or_never().is_some());
    drop(running);
    assert!(poll!(&mut small).is_pending());
    // Its key is never loaded, so all of its memory comes back.
    drop(large.await.unwrap());
    drop(small.await.unwrap());
    assert!(admission.admit(demand("c", 99, 1)).now_or_never().is_some());
}

#[tokio::test]
async fn a_caller_that_gives_up_leaves_the_line() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let running = use_key(&admission, "a");
    let mut first = Box::pin(admission.admit(demand("a", 30, 1)));
    let mut second = Box::pin(admission.admit(demand("a", 30, 1)));
    assert!(poll!(&mut first).is_pending() && poll!(&mut second).is_pending());
    drop((first, running));
    assert!(poll!(&mut second).is_ready());
}

#[tokio::test]
async fn calls_can_neither_shut_a_job_out_nor_starve_it() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let running = use_key(&admission, "a");
    let job = || Box::pin(admission.admit(Demand { job_priority: Some(-5), ..demand("a", 30, 1) }));
    let mut calls = Vec::new();
    let refusal = loop {
        let mut call = Box::pin(admission.admit(demand("a", 30, 1)));
        match poll!(&mut call) {
            std::task::Poll::Ready(result) => break result.err(),
            std::task::Poll::Pending => calls.push(call),
        }
    };
    assert_eq!(refusal, Some(Error::Overloaded));
    let mut late_job = job();
    assert!(poll!(&mut late_job).is_pending());
    drop(running);
    assert!(poll!(&mut late_job).is_ready());
}

#[tokio::test]
async fn a_tenant_that_has_had_its_turn_waits_for_the_others() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let running = use_key(&admission, "k");
    let mut urgent = Box::pin(admission.admit(Demand { job_priority: Some(1000), ..demand("k", 30, 10) }));
    let mut other =
        Box::pin(admission.admit(Demand { tenant: Tenant::named("other"), ..demand("k", 30, 10) }));
    assert!(poll!(&mut urgent).is_pending() && poll!(&mut other).is_pending());
    drop(running);
    assert!(poll!(&mut urgent).is_pending() && poll!(&mut other).is_ready());
}

#[tokio::test]
async fn a_witness_is_generated_while_every_slot_for_proofs_is_taken() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let proof = use_key(&admission, "k");
    let mut next_proof = Box::pin(admission.admit(demand("k", 30, 55)));
    assert!(poll!(&mut next_proof).is_pending());

    let first = admission.admit(generation(20)).now_or_never().unwrap().unwrap();
    let mut second = Box::pin(admission.admit(generation(20)));
    assert!(poll!(&mut second).is_pending());

    // With a slot free for it, the proof that came first waits only for memory, and is not passed again.
    drop((proof, first));
    assert!(poll!(&mut second).is_pending());
    let next_proof = next_proof.await.unwrap();
    assert!(poll!(&mut second).is_pending());
    drop(next_proof);
    second.await.unwrap();
}

#[tokio::test]
async fn generators_have_half_of_the_memory_and_one_that_waits_for_it_holds_up_no_proof() {
    let admission = Admission::new(200, 2, CORES, metrics());
    let first = admission.admit(generation(admission.generator_room(10))).await.unwrap();
    let mut second = Box::pin(admission.admit(generation(1)));
    assert!(poll!(&mut second).is_pending());
    let _proof = use_key(&admission, "k");
    drop(first);
    second.await.unwrap();
}

#[tokio::test]
async fn a_parked_witness_counts_but_cannot_keep_all_work_out() {
    let admission = Admission::new(100, 2, CORES, metrics());
    let parked = admission.park(70);
    let _proof = use_key(&admission, "k");
    let mut next = Box::pin(admission.admit(demand("k", 30, 10)));
    assert!(poll!(&mut next).is_pending());
    drop(parked);
    next.await.unwrap();
}

#[tokio::test]
async fn a_call_that_waits_for_a_generator_is_backlog_with_its_proof() {
    let metrics = metrics();
    let admission = Admission::new(100, 1, CORES, metrics.clone());
    let generation = || Demand { cost: 1_000_000, later_cost: 2_000_000, ..generation(1) };
    let mut running = admission.admit(generation()).await.unwrap();
    let mut waiting = Box::pin(admission.admit(generation()));
    assert!(poll!(&mut waiting).is_pending());
    assert!((metrics.waiting().backlog_seconds - 3.0).abs() < 1e-9);

    // However long it took, the pace has learnt from it.
    running.complete();
    drop(running);
    assert!((metrics.waiting().backlog_seconds - 3.0).abs() > 1e-9);
}

#[tokio::test]
async fn jobs_cannot_starve_their_tenants_calls() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let job = || Demand { job_priority: Some(1000), ..demand("a", 30, 1) };
    let running = admit_at_once(&admission, job()).unwrap();
    let mut next_job = Box::pin(admission.admit(job()));
    let mut call = Box::pin(admission.admit(demand("a", 30, 1)));
    assert!(poll!(&mut next_job).is_pending() && poll!(&mut call).is_pending());
    drop(running);
    assert!(poll!(&mut next_job).is_pending() && poll!(&mut call).is_ready());
}

#[tokio::test]
async fn work_that_gives_up_just_as_it_is_admitted_leaves_nothing_behind() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let running = use_key(&admission, "a");
    let mut waiting = Box::pin(admission.admit(demand("b", 50, 40)));
    assert!(poll!(&mut waiting).is_pending());
    drop(running);
    drop(waiting);
    assert!(admit_at_once(&admission, demand("c", 99, 1)).is_some());
}

#[test]
fn a_flood_of_light_work_leaves_slots_for_other_tenants_and_other_kinds() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let flood = |tenant, slot| {
        Vec::from_iter(std::iter::from_fn(|| admit_at_once(&admission, brief(tenant, slot, 0))))
    };
    let floods = ["a", "b", "c", "d"].map(|tenant| flood(tenant, Slot::Light));
    assert_eq!(floods.each_ref().map(Vec::len), [2, 1, 1, 0]);
    assert!(!flood("a", Slot::VerifyingKey).is_empty());
    use_key(&admission, "k");
}

#[tokio::test]
async fn a_large_verifying_key_waits_for_memory_and_a_small_one_does_not() {
    let admission = Admission::new(100 * MIB, 1, CORES, metrics());
    let first = admit_at_once(&admission, brief("a", Slot::VerifyingKey, 60 * MIB)).unwrap();
    let mut over_the_budget = Box::pin(admission.admit(brief("a", Slot::VerifyingKey, 200 * MIB)));
    assert!(poll!(&mut over_the_budget).is_pending());
    assert!(admit_at_once(&admission, brief("b", Slot::VerifyingKey, MIB)).is_some());
    drop(first);
    over_the_budget.await.unwrap();
}

#[tokio::test]
async fn brief_work_passes_a_proof_that_waits_for_memory_but_cannot_starve_it() {
    let admission = Admission::new(100 * MIB, 2, CORES, metrics());
    let large_key = || brief("other", Slot::VerifyingKey, 20 * MIB);
    drop(admit_at_once(&admission, large_key()));
    let running = admit_at_once(&admission, demand("k", MIB, 50 * MIB)).unwrap();
    let mut next_proof = Box::pin(admission.admit(demand("k", MIB, 90 * MIB)));
    assert!(poll!(&mut next_proof).is_pending());

    let passing = admit_at_once(&admission, large_key()).unwrap();
    drop(running);
    assert!(admit_at_once(&admission, large_key()).is_none());
    drop(passing);
    next_proof.await.unwrap();
}

#[test]
fn a_result_that_is_being_stored_keeps_only_its_own_memory_and_no_slot_for_proofs() {
    let admission = Admission::new(100, 1, CORES, metrics());
    let mut storing =
        admit_at_once(&admission, Demand { slot: Slot::LongStorage, ..demand("", 0, 90) }).unwrap();
    storing.keep_only(20);
    assert!(admit_at_once(&admission, demand("k", 30, 51)).is_none());
    assert!(admit_at_once(&admission, demand("k", 30, 50)).is_some());
    drop(storing);
    assert!(admit_at_once(&admission, demand("k", 30, 70)).is_some());
}

#[tokio::test]
async fn witnesses_that_are_being_fetched_have_a_small_part_of_the_budget() {
    let admission = Admission::new(160 * MIB, 2, CORES, metrics());
    let first = admission.park_fetched(Stage::Compute, 6 * MIB).await;
    let mut larger_than_the_part = Box::pin(admission.park_fetched(Stage::Compute, 50 * MIB));
    assert!(poll!(&mut larger_than_the_part).is_pending());
    assert!(admission.park_fetched(Stage::Generate, MIB).now_or_never().is_some());
    drop(first);
    let _parked = larger_than_the_part.await;

    let _proof = use_key(&admission, "k");
    assert!(admit_at_once(&admission, demand("k", 30, 110 * MIB)).is_none());
}

#[tokio::test]
async fn work_that_needs_the_memory_of_a_hung_read_holds_back_only_other_reads() {
    let admission = Admission::new(100, 2, CORES, metrics());
    let of_other = |slot| Demand { tenant: Tenant::named("other"), slot, ..demand("small", 5, 5) };
    drop(admit_at_once(&admission, of_other(Slot::Compute)));
    let hung = admit_at_once(&admission, Demand { slot: Slot::LongStorage, ..demand("far", 40, 20) });
    let mut large = Box::pin(admission.admit(demand("large", 40, 20)));
    assert!(poll!(&mut large).is_pending());

    for _ in 0..3 {
        assert!(admit_at_once(&admission, of_other(Slot::Compute)).is_some());
    }
    assert!(admit_at_once(&admission, of_other(Slot::LongStorage)).is_none());
    drop(hung);
    large.await.unwrap();
}
