//! The state machine, with the time given by the test.

mod common;

use common::*;
use proverd_scheduler::*;

async fn insert(store: &Store, id: &str, priority: i32, deadline: Option<Millis>, attempts: u32) {
    let new = NewJob { id: id.into(), tenant: TENANT.into(), priority, deadline, ..Default::default() };
    assert_eq!(store.insert_job(&new, attempts).await.unwrap().unwrap().given, new);
}

async fn job(store: &Store, id: &str) -> Job {
    store.job(TENANT, id).await.unwrap().unwrap()
}

fn reason(job: Job) -> String {
    match job.ending {
        Some(Ending::Failed(failure)) => failure.reason,
        other => panic!("{other:?}"),
    }
}

fn succeeded(result: u8) -> Ending {
    Ending::Succeeded(Success { result: vec![result], upload: None })
}

#[tokio::test]
async fn jobs_are_claimed_once_each_by_priority_and_then_age() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    for (id, priority) in [("a", 0), ("b", 5), ("c", -1), ("d", 5), ("e", 0)] {
        insert(&store, id, priority, None, 3).await;
    }
    let mut order = String::new();
    while let Some(job) = store.claim_job(10, 20).await.unwrap() {
        order += &job.given.id;
    }
    assert_eq!(order, "bdaec");
}

#[tokio::test]
async fn a_superseded_attempt_can_write_nothing() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    insert(&store, "a", 0, None, 3).await;
    let first = store.claim_job(0, 100).await.unwrap().unwrap();
    assert!(store.renew_lease(&first, 200).await.unwrap());
    assert_eq!(store.expire_jobs(150, 150).await.unwrap(), []);
    assert_eq!(store.expire_jobs(250, 250).await.unwrap().len(), 1);
    let second = store.claim_job(250, 400).await.unwrap().unwrap();

    assert!(!store.renew_lease(&first, 900).await.unwrap());
    assert!(!store.requeue_job(&first, 0, true).await.unwrap());
    assert!(!store.end_job(&first, &succeeded(1), 300).await.unwrap());
    assert!(store.end_job(&second, &succeeded(2), 300).await.unwrap());
    assert!(!store.end_job(&second, &succeeded(3), 300).await.unwrap());
    assert_eq!(store.cancel_job(TENANT, "a", 310).await.unwrap(), None);
    assert_eq!(job(&store, "a").await.ending, Some(succeeded(2)));
}

#[tokio::test]
async fn a_cancel_cannot_be_undone_by_the_attempt_under_way() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    insert(&store, "a", 0, None, 3).await;
    let attempt = store.claim_job(0, 100).await.unwrap().unwrap();
    assert_eq!(store.cancel_job("another team", "a", 5).await.unwrap(), None);
    assert!(store.cancel_job(TENANT, "a", 5).await.unwrap().is_some());
    assert!(!store.requeue_job(&attempt, 0, false).await.unwrap());
    assert!(!store.end_job(&attempt, &succeeded(1), 6).await.unwrap());
    assert_eq!(job(&store, "a").await.state, JobState::Cancelled);
}

#[tokio::test]
async fn attempts_and_deadlines_run_out() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    insert(&store, "late", 1, Some(50), 2).await;
    insert(&store, "crashes", 0, None, 2).await;
    for time in [100, 200] {
        assert_eq!(store.claim_job(time, time + 10).await.unwrap().unwrap().given.id, "crashes");
        store.expire_jobs(time + 20, time + 20).await.unwrap();
    }
    assert_eq!(reason(job(&store, "late").await), "DEADLINE_EXCEEDED");
    assert_eq!(reason(job(&store, "crashes").await), "ATTEMPTS_EXHAUSTED");
}

#[tokio::test]
async fn lists_go_by_page_state_and_tenant() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    for id in ["a", "b", "c", "d"] {
        insert(&store, id, 0, None, 1).await;
    }
    store.cancel_job(TENANT, "c", 1).await.unwrap();
    let ids = async |tenant, state, before, limit| {
        store
            .list_jobs(tenant, state, before, limit)
            .await
            .unwrap()
            .into_iter()
            .map(|job| job.given.id)
            .collect::<String>()
    };
    assert_eq!(ids(TENANT, None, None, 3).await, "dcb");
    assert_eq!(ids(TENANT, Some(JobState::Queued), Some("d"), 9).await, "ba");
    assert_eq!(ids("' OR 1 = 1 --", None, None, 9).await, "");
}

#[tokio::test]
async fn a_database_in_use_or_damaged_is_refused() {
    let disk = Disk::new().await;
    let refusal =
        async |name| Store::open_file(&disk.directory.path().join(name)).await.err().unwrap().to_string();
    assert!(refusal("db").await.contains("another proverd"));
    std::fs::write(disk.directory.path().join("junk"), [7; 4096]).unwrap();
    assert!(refusal("junk").await.contains("not a database"));
}
