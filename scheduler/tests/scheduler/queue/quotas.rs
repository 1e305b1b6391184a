//! Quotas under races, the counts that they rest on, and upkeep while the object store fails.

use std::time::Duration;

use futures::future::{join_all, try_join_all};
use proverd_scheduler::*;
use sqlx::{Connection, Executor as _, PgConnection};

use super::{Rig, inline, submission};
use crate::common::*;

/// How many callers race for a quota.
const RACERS: usize = 40;

fn team() -> Tenant {
    Tenant::named(&TENANT)
}

async fn set_quotas(disk: &Disk, tenant: Tenant) {
    disk.store.set_tenant(&tenant).await.unwrap();
    disk.tenants.refresh().await.unwrap();
}

async fn usage(disk: &Disk) -> Usage {
    disk.store.usage(&TENANT).await.unwrap()
}

fn new_job() -> NewJob {
    NewJob { id: JobId::generate(), tenant: TENANT.clone(), ..Default::default() }
}

async fn insert(disk: &Disk, new: NewJob) {
    disk.store.insert_job(&new, 3, u64::MAX).await.unwrap().unwrap();
}

async fn claim(disk: &Disk, tenant: &Tenant) -> Option<Job> {
    disk.store.claim_job(tenant, &Needs::default(), None, 0, 100).await.unwrap()
}

fn result_of(bytes: usize) -> Ending {
    Ending::Succeeded(Success { result: vec![0; bytes], upload: None })
}

/// Has the object store refuse to write or remove any part, by putting a file in the place of its folder.
fn break_object_store(disk: &Disk) {
    let folder = disk.directory.path().join("objects");
    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::write(&folder, "").unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn submissions_that_race_on_two_replicas_fill_the_queue_exactly() {
    let disk = Disk::new().await;
    let replicas = [(); 2].map(|()| disk.queue(QueueConfig { max_queued: 5, ..Default::default() }));
    let submit =
        |index: usize| replicas[index % 2].submit(submission(None, "", inline("secret")), Plan::default());
    let answers = join_all((0..RACERS).map(submit)).await;
    let (accepted, refused): (Vec<_>, Vec<_>) = answers.into_iter().partition(Result::is_ok);
    assert_eq!(refused, vec![Err(Error::Overloaded); RACERS - 5]);
    assert_eq!(disk.parts().len(), 5);

    // Room that one replica makes is there at once for the other.
    let id = &accepted[0].as_ref().unwrap().given.id;
    replicas[0].cancel(&TENANT, id).await.unwrap();
    submit(1).await.unwrap();
    assert_eq!(submit(0).await, Err(Error::Overloaded));
}

#[tokio::test]
async fn a_repeated_request_finds_its_job_in_a_full_queue() {
    let rig = Rig::new(|config| config.max_queued = 1).await;
    let submit = || rig.queue.submit(submission(Some("once"), "", inline("secret")), Plan::default());
    let jobs = try_join_all((0..8).map(|_| submit())).await.unwrap();
    let later = submit().await.unwrap();
    assert!(jobs.iter().all(|job| job.given.id == later.given.id));
}

#[tokio::test(flavor = "multi_thread")]
async fn inserts_and_claims_that_race_stop_at_their_quotas() {
    let disk = Disk::new().await;
    for round in 1..=10 {
        let insert = async |_| disk.store.insert_job(&new_job(), 3, 5).await.unwrap();
        join_all((0..RACERS).map(insert)).await;
        let tenant = Tenant { max_running_jobs: Some(round), ..team() };
        let claimed = join_all((0..RACERS).map(|_| claim(&disk, &tenant))).await;
        assert_eq!(claimed.iter().flatten().count(), 1);
        assert_eq!(usage(&disk).await, Usage { queued_jobs: 4, running_jobs: round, stored_bytes: 0 });
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn uploads_and_results_that_race_share_the_stored_bytes() {
    let disk = Disk::new().await;
    set_quotas(&disk, Tenant { max_stored_bytes: Some(500), ..team() }).await;
    let mut attempts = Vec::new();
    for _ in 0..RACERS {
        insert(&disk, new_job()).await;
        attempts.extend(claim(&disk, &team()).await);
    }
    let store_100_bytes = async |index: usize| {
        if index.is_multiple_of(2) {
            disk.store.end_job(&attempts[index], &result_of(100), Some(500), 1).await.unwrap()
        } else {
            disk.uploads.create(&TENANT, 100, None).await.is_ok()
        }
    };
    let stored = join_all((0..RACERS).map(store_100_bytes)).await;
    assert_eq!(stored.into_iter().filter(|&fits| fits).count(), 5);
    assert_eq!(usage(&disk).await.stored_bytes, 500);
}

#[tokio::test]
async fn an_artifact_counts_once_and_another_size_of_its_digest_counts_again() {
    let disk = Disk::new().await;
    set_quotas(&disk, Tenant { max_stored_bytes: Some(100), ..team() }).await;
    let create = |size| disk.uploads.create(&TENANT, size, digest(b"any"));
    let uploads = try_join_all((0..RACERS).map(|_| create(100))).await.unwrap();
    assert!(uploads.iter().all(|upload| upload.id == uploads[0].id));
    assert_eq!(create(99).await, Err(Error::OverQuota { quota: 100 }));
    assert!(disk.uploads.erase(&uploads[0].id).await.unwrap());
    create(99).await.unwrap();
}

#[tokio::test]
async fn a_result_that_does_not_fit_fails_its_job_until_another_is_deleted() {
    let rig = Rig::new(|_| ()).await;
    // The witness "secret" has 6 bytes, and each result 4.
    set_quotas(&rig.disk, Tenant { max_stored_bytes: Some(6), ..team() }).await;
    rig.start();
    let first = rig.submit("fine", None).await;
    rig.reaches(&first, JobState::Succeeded).await;
    eventually(async || usage(&rig.disk).await.stored_bytes == 4).await;

    let submit_without_witness = async || {
        let request = Submission { witness: None, ..submission(None, "", inline("")) };
        rig.queue.submit(request, Plan::default()).await.unwrap().given.id
    };
    let failed = rig.reaches(&submit_without_witness().await, JobState::Failed).await;
    assert!(
        matches!(failed.ending, Some(Ending::Failed(failure)) if failure.reason == FailureReason::OverQuota)
    );
    rig.queue.delete(&TENANT, &first).await.unwrap();
    rig.reaches(&submit_without_witness().await, JobState::Succeeded).await;
}

#[tokio::test]
async fn the_counts_follow_each_change_of_a_job() {
    let disk = Disk::new().await;
    let counts = async || {
        let usage = usage(&disk).await;
        [usage.queued_jobs, usage.running_jobs, usage.stored_bytes]
    };
    insert(&disk, NewJob { tenant: "another team".into(), ..new_job() }).await;
    for deadline in [None, None, Some(500)] {
        insert(&disk, NewJob { deadline, ..new_job() }).await;
    }
    assert_eq!(counts().await, [3, 0, 0]);
    let attempt = claim(&disk, &team()).await.unwrap();
    assert_eq!(counts().await, [2, 1, 0]);
    disk.store.requeue_job(&attempt, 0, true).await.unwrap();
    assert_eq!(counts().await, [3, 0, 0]);
    claim(&disk, &team()).await.unwrap();
    disk.store.expire_jobs(600, 600).await.unwrap();
    assert_eq!(counts().await, [2, 0, 0]);
    let attempt = claim(&disk, &team()).await.unwrap();
    disk.store.end_job(&attempt, &result_of(7), None, 700).await.unwrap();
    assert_eq!(counts().await, [1, 0, 7]);
    let attempt = claim(&disk, &team()).await.unwrap();
    disk.store.cancel_job(&TENANT, &attempt.given.id, 800).await.unwrap();
    assert_eq!(counts().await, [0, 0, 7]);
}

#[tokio::test(flavor = "multi_thread")]
async fn replicas_sweep_more_jobs_of_several_tenants_than_one_statement_takes() {
    let rig = Rig::new(|config| config.retention = Duration::ZERO).await;
    let tenants = ["a", "b", "c"].map(TenantName::from);
    let late_jobs = tenants.iter().cycle().take(510).map(|tenant| NewJob {
        tenant: tenant.clone(),
        deadline: Some(1),
        ..new_job()
    });
    join_all(late_jobs.map(|new| insert(&rig.disk, new))).await;
    let other = rig.disk.queue(QueueConfig::default());
    tokio::spawn(other.run(rig.script.clone(), rig.drain.clone(), rig.abort.clone()));
    rig.start();
    for tenant in &tenants {
        eventually(async || rig.disk.store.list_jobs(tenant, None, None, 1).await.unwrap().is_empty()).await;
        assert_eq!(rig.disk.store.usage(tenant).await.unwrap(), Usage::default());
    }
}

#[tokio::test]
async fn jobs_end_while_submissions_wait_for_the_database() {
    let rig = Rig::new(|_| ()).await;
    let Some(url) = &rig.disk.url else { return };
    let id = rig.submit("fine", None).await;
    // It stands for another replica that is slow to commit a submission.
    let mut holder = PgConnection::connect(url).await.unwrap();
    holder.execute("BEGIN; SELECT is_within_quota('team', 'queued_jobs', 1, 1)").await.unwrap();
    let submit = |_| {
        let queue = rig.queue.clone();
        let request = Submission { witness: None, ..submission(None, "", inline("")) };
        tokio::spawn(as_tenant(&TENANT, async move { queue.submit(request, Plan::default()).await }))
    };
    let waiting: Vec<_> = (0..RACERS).map(submit).collect();
    tokio::task::yield_now().await;

    rig.start();
    rig.reaches(&id, JobState::Succeeded).await;
    assert!(waiting.iter().all(|call| !call.is_finished()));
    holder.close().await.unwrap();
    assert!(try_join_all(waiting).await.unwrap().iter().all(Result::is_ok));
}

#[tokio::test]
async fn a_submission_waits_for_another_only_near_the_quota() {
    let disk = Disk::new().await;
    let Some(url) = &disk.url else { return };
    let mut slow_replica = PgConnection::connect(url).await.unwrap();
    let setting = sqlx::query_scalar("SELECT current_setting('max_connections')::BIGINT");
    let max_connections: i64 = setting.fetch_one(&mut slow_replica).await.unwrap();
    let quota = max_connections as u64 + 5;
    let uncommitted = "BEGIN; SELECT is_within_quota('team', 'queued_jobs', 1, 1000000);
                       INSERT INTO tenant_usage (tenant, queued_jobs, running_jobs, stored_bytes) VALUES ('team', 1, 0, 0)";
    slow_replica.execute(uncommitted).await.unwrap();

    for _ in 0..6 {
        disk.store.insert_job(&new_job(), 3, quota).await.unwrap().unwrap();
    }
    let store = disk.store.clone();
    let rest = tokio::spawn(async move {
        let insert = async |_| store.insert_job(&new_job(), 3, quota).await.unwrap();
        join_all((0..quota).map(insert)).await.iter().flatten().count() as u64
    });
    let waiters = "SELECT COUNT(*) > 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted
                   AND database = (SELECT oid FROM pg_database WHERE datname = current_database())";
    eventually(async || sqlx::query_scalar(waiters).fetch_one(&mut slow_replica).await.unwrap()).await;
    let count = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM jobs");
    assert_eq!(count.fetch_one(&mut slow_replica).await.unwrap(), 6);

    slow_replica.execute("COMMIT").await.unwrap();
    assert_eq!(rest.await.unwrap(), quota - 7);
    assert_eq!(usage(&disk).await.queued_jobs, quota);
}

#[tokio::test]
async fn old_jobs_go_while_no_part_can_be_removed() {
    let rig = Rig::new(|config| config.retention = Duration::from_millis(100)).await;
    let id = rig.submit("fine", None).await;
    break_object_store(&rig.disk);
    rig.start();
    eventually(async || rig.queue.get(&TENANT, &id).await == Err(Error::NotFound("job"))).await;
    eventually(async || usage(&rig.disk).await == Usage::default()).await;
}

#[tokio::test]
async fn a_witness_that_could_not_be_written_holds_no_quota() {
    let rig = Rig::new(|_| ()).await;
    break_object_store(&rig.disk);
    let submitted = rig.queue.submit(submission(None, "", inline("secret")), Plan::default()).await;
    assert!(matches!(submitted, Err(Error::Storage(_))));
    eventually(async || usage(&rig.disk).await == Usage::default()).await;
}

#[tokio::test]
async fn a_file_counts_until_its_parts_are_gone() {
    let disk = Disk::new().await;
    let upload = disk.put(b"four", digest(b"four")).await.unwrap();
    break_object_store(&disk);
    assert!(matches!(disk.uploads.erase(&upload.id).await, Err(Error::Storage(_))));
    assert_eq!(usage(&disk).await.stored_bytes, 4);

    std::fs::remove_file(disk.directory.path().join("objects")).unwrap();
    assert!(disk.uploads.erase(&upload.id).await.unwrap());
    assert_eq!(usage(&disk).await.stored_bytes, 0);
}
