use tokio::task::JoinHandle;

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// Holds a reservation for a client that moves `step_bytes` each `step`. It ends when it loses the memory.
fn client(held: Reservation, step_bytes: usize, step: Duration) -> JoinHandle<()> {
    tokio::spawn(async move {
        held.account().record_progress(step_bytes);
        while held.account().wait_outside(sleep(step)).await.is_ok() {
            held.account().record_progress(step_bytes);
        }
    })
}

#[test]
fn each_greedy_tenant_leaves_half_of_what_it_found() {
    let memory = RequestMemory::new(160);
    let take_all =
        |tenant: &str| Vec::from_iter((0..).map_while(|_| memory.reserve(&tenant.into(), 10).ok()));
    let taken = ["a", "b", "c"].map(take_all);
    assert_eq!(taken.each_ref().map(Vec::len), [8, 4, 2]);
    drop(taken);
    assert_eq!(take_all(Tenant::DEFAULT).len(), 16);
    let _huge = memory.reserve(&"a".into(), 1000).unwrap();
    assert_eq!([take_all("a").len(), take_all("b").len()], [0, 4]);
}

#[test]
fn calls_that_store_leave_room_for_work() {
    for (tenant, room) in [(Tenant::DEFAULT.into(), 40), ("a".into(), 20)] {
        for bytes in [10, 1000] {
            let memory = RequestMemory::new(160);
            let store = || memory.account(&tenant, Purpose::Storing).reserve(bytes).ok();
            let stuck = Vec::from_iter(std::iter::from_fn(store));
            assert_eq!(stuck.iter().map(|held| held.bytes).sum::<u64>(), 3 * room);
            assert!(memory.reserve(&tenant, room).is_ok());
        }
    }
}

#[test]
fn a_call_that_is_alone_is_never_refused() {
    let memory = RequestMemory::new(160);
    let account = memory.account(&"a".into(), Purpose::Work);
    let _held = [70, 70, 1000].map(|bytes| account.reserve(bytes).unwrap());
    assert!(memory.reserve(&"b".into(), 80).is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_trickling_client_keeps_its_memory_only_until_it_is_needed() {
    let memory = RequestMemory::new(100);
    let tenant = Tenant::DEFAULT.into();
    let trickling = [(); 2].map(|()| client(memory.reserve(&tenant, 50).unwrap(), 100, 2 * SECOND));
    sleep(GRACE - SECOND).await;
    assert!(memory.reserve(&tenant, 10).is_err());

    sleep(601 * SECOND).await;
    assert!(!trickling.iter().any(JoinHandle::is_finished));
    let taken = memory.reserve(&tenant, 10).unwrap();
    sleep(SECOND).await;
    assert_eq!(trickling.iter().filter(|client| client.is_finished()).count(), 1);

    drop(taken);
    assert_eq!(memory.usage.lock().free, 50);
}

#[tokio::test(start_paused = true)]
async fn a_steady_client_keeps_its_memory_however_large_its_chunks() {
    let memory = RequestMemory::new(100);
    let tenant = Tenant::DEFAULT.into();
    let _steady = client(memory.reserve(&tenant, 100).unwrap(), 1 << 20, 15 * SECOND);
    for _ in 0..600 {
        sleep(SECOND).await;
        assert!(memory.reserve(&tenant, 10).is_err());
    }
}

#[tokio::test(start_paused = true)]
async fn a_fast_start_does_not_pay_for_a_trickle() {
    let memory = RequestMemory::new(100);
    let tenant = Tenant::DEFAULT.into();
    let held = memory.reserve(&tenant, 100).unwrap();
    held.account().record_progress(1 << 30);
    let _trickling = client(held, 1, 2 * SECOND);
    sleep(GRACE + 2 * SECOND).await;
    assert!(memory.reserve(&tenant, 10).is_ok());
}

#[tokio::test(start_paused = true)]
async fn a_greedy_tenant_cannot_take_from_the_slow_client_of_a_modest_one() {
    let memory = RequestMemory::new(170);
    let slow = client(memory.reserve(&"modest".into(), 10).unwrap(), 0, 60 * SECOND);
    sleep(2 * GRACE).await;
    let taken = Vec::from_iter((0..).map_while(|_| memory.reserve(&"greedy".into(), 10).ok()));
    sleep(SECOND).await;
    assert_eq!(taken.len(), 8);
    assert!(!slow.is_finished());
}

#[tokio::test(start_paused = true)]
async fn only_as_many_calls_wait_for_memory_as_there_are_permits() {
    let memory = RequestMemory::new(100);
    let tenant = Tenant::DEFAULT.into();
    let waiters = Semaphore::new(1);
    let all = memory.reserve(&tenant, 100).unwrap();
    let ask = async || memory.account(&tenant, Purpose::Work).reserve_or_wait(10, &waiters).await.is_ok();
    let give_back = async {
        sleep(MAX_WAIT_FOR_MEMORY / 2).await;
        drop(all);
    };
    assert_eq!(tokio::join!(biased; ask(), ask(), give_back), (true, false, ()));
}
