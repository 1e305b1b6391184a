//! Admission by memory and slots, and the eviction of keys.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use futures::{FutureExt, poll};
use proverd_engine::{Cancel, Cancelled};
use proverd_scheduler::*;

use crate::common::metrics;

fn demand(key: &str, key_bytes: u64, working_bytes: u64) -> Demand {
    Demand {
        tenant: Tenant::named("team"),
        stage: Stage::Compute,
        key: key.into(),
        key_bytes,
        working_bytes,
        cost: 0,
        later_cost: 0,
        job_priority: None,
    }
}

/// Admits work that needs no wait, and loads its key of 30 bytes.
fn use_key(admission: &Arc<Admission>, key: &str) -> Ticket {
    let mut ticket = admission.admit(demand(key, 30, 10)).now_or_never().unwrap().unwrap();
    ticket.key::<_, Cancelled>(&Cancel::default(), || Ok(())).unwrap();
    ticket
}

#[test]
fn a_key_is_loaded_once_however_many_ask() {
    let admission = Admission::new(100, 8, metrics());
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
    let admission = Admission::new(110, 8, metrics());
    let busy = use_key(&admission, "busy");
    for key in ["old", "recent", "old", "recent", "new"] {
        use_key(&admission, key);
    }
    assert_eq!(
        ["busy", "old", "recent", "new"].map(|key| admission.is_resident(key)),
        [true, false, true, true]
    );
    drop(busy);
}

#[test]
fn a_key_counts_as_used_when_its_work_ends() {
    let admission = Admission::new(80, 8, metrics());
    let long = use_key(&admission, "long");
    drop(use_key(&admission, "short"));
    drop(long);
    drop(use_key(&admission, "new"));
    assert_eq!(["long", "short", "new"].map(|key| admission.is_resident(key)), [true, false, true]);
}

#[tokio::test]
async fn large_work_is_not_overtaken_except_by_priority() {
    let admission = Admission::new(100, 8, metrics());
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
    let admission = Admission::new(100, 1, metrics());
    let running = use_key(&admission, "a");
    let mut first = Box::pin(admission.admit(demand("a", 30, 1)));
    let mut second = Box::pin(admission.admit(demand("a", 30, 1)));
    assert!(poll!(&mut first).is_pending() && poll!(&mut second).is_pending());
    drop((first, running));
    assert!(poll!(&mut second).is_ready());
}

#[tokio::test]
async fn calls_can_neither_shut_a_job_out_nor_starve_it() {
    let admission = Admission::new(100, 1, metrics());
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
    let admission = Admission::new(100, 1, metrics());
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
    let admission = Admission::new(100, 1, metrics());
    let generation = |bytes| Demand { stage: Stage::Generate, ..demand("wasm", 10, bytes) };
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
    let admission = Admission::new(200, 2, metrics());
    let generation = |bytes| Demand { stage: Stage::Generate, ..demand("wasm", 10, bytes) };
    let first = admission.admit(generation(admission.generator_room(10))).await.unwrap();
    let mut second = Box::pin(admission.admit(generation(1)));
    assert!(poll!(&mut second).is_pending());
    let _proof = use_key(&admission, "k");
    drop(first);
    second.await.unwrap();
}

#[tokio::test]
async fn a_parked_witness_counts_but_cannot_keep_all_work_out() {
    let admission = Admission::new(100, 2, metrics());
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
    let admission = Admission::new(100, 1, metrics.clone());
    let generation =
        || Demand { stage: Stage::Generate, cost: 1_000_000, later_cost: 2_000_000, ..demand("wasm", 10, 1) };
    let mut running = admission.admit(generation()).await.unwrap();
    let mut waiting = Box::pin(admission.admit(generation()));
    assert!(poll!(&mut waiting).is_pending());
    assert!((metrics.waiting().backlog_seconds - 3.0).abs() < 1e-9);

    // However long it took, the pace has learnt from it.
    running.complete();
    drop(running);
    assert!((metrics.waiting().backlog_seconds - 3.0).abs() > 1e-9);
}
