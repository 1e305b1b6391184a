//! What the queue's statements cost as it grows, and the jobs a second that a store sustains.
//! It uses SQLite, or the PostgreSQL server of `TEST_POSTGRES`.

#[path = "../tests/scheduler/common/mod.rs"]
mod common;

use std::time::{Duration, Instant};

use common::{Disk, TENANT};
use futures::future::try_join_all;
use proverd_scheduler::*;
use tokio_util::sync::CancellationToken;

const SAMPLES: usize = 200;
const SUBMITTERS: usize = 16;
const JOBS_EACH: usize = 150;

/// Queues this many jobs.
async fn fill(store: &Store, count: usize) -> Result<()> {
    let insert = async |_| {
        for _ in 0..count / 20 {
            let new = NewJob {
                id: JobId::generate(),
                tenant: TENANT.clone(),
                spec: vec![0; 150],
                ..Default::default()
            };
            store.insert_job(&new, 5, u64::MAX).await?;
        }
        Ok(())
    };
    try_join_all((0..20).map(insert)).await.map(drop)
}

/// Prints the median time of `work` on a short queue and on a long one. The two stores take turns, so that a
/// machine whose speed drifts treats them alike.
async fn compare(name: &str, disks: &[Disk; 2], work: impl AsyncFn(&Store) -> Result<()>) -> Result<()> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..SAMPLES {
        for (disk, times) in disks.iter().zip(&mut times) {
            let start = Instant::now();
            work(&disk.store).await?;
            times.push(start.elapsed());
        }
    }
    let [short, long] = times.map(|mut times| *times.select_nth_unstable(SAMPLES / 2).1);
    println!("{name}: {short:.2?} with 1,000 queued, {long:.2?} with 100,000");
    Ok(())
}

async fn growth() -> Result<()> {
    let disks = [Disk::new().await, Disk::new().await];
    fill(&disks[0].store, 1000).await?;
    fill(&disks[1].store, 100_000).await?;
    let claim = async |store: &Store| {
        let tenant = Tenant::named(&store.waiting_tenants().await?[0]);
        store.next_jobs(&TENANT, &Needs::default(), now(), 16).await?;
        let job = store.claim_job(&tenant, &Needs::default(), None, now(), Millis::MAX).await?;
        assert!(job.is_some());
        Ok(())
    };
    compare("a claim", &disks, claim).await?;
    let submit = async |store: &Store| {
        let new = NewJob { id: JobId::generate(), tenant: TENANT.clone(), ..Default::default() };
        let job = store.insert_job(&new, 5, 200_000).await?;
        assert!(job.is_some());
        Ok(())
    };
    compare("a submission under a quota", &disks, submit).await?;
    for (name, state) in [("a page of 100", None), ("a page of the running ones", Some(JobState::Running))] {
        compare(name, &disks, async |store| store.list_jobs(&TENANT, state, None, 100).await.map(drop))
            .await?;
    }
    Ok(())
}

/// An executor whose jobs take no time.
struct Instantly;

impl Executor for Instantly {
    async fn execute(&self, _: &Job) -> Result<Success, AttemptError> {
        Ok(Success { result: vec![0; 1000], upload: None })
    }

    fn is_warm(&self, _: &TenantName, _: &[u8]) -> bool {
        true
    }
}

/// Prints the jobs a second from submission to their end. A witness is sealed, stored as a local file and
/// erased, which takes four more commits.
async fn throughput(has_witness: bool) -> Result<()> {
    let disk = Disk::new().await;
    let queue = disk.queue(QueueConfig { workers: 8, ..Default::default() });
    let stop = CancellationToken::new();
    let workers = tokio::spawn(queue.clone().run(Instantly, stop.clone(), stop.clone()));
    let start = Instant::now();
    let submit = async |_| {
        for _ in 0..JOBS_EACH {
            let witness = has_witness.then(|| WitnessInput::Inline(vec![0; 1000].into()));
            let submission = Submission {
                tenant: TENANT.clone(),
                request_id: None,
                request: Vec::new(),
                witness,
                compares_witness: true,
            };
            queue.submit(submission, Plan::default()).await?;
        }
        Ok::<_, Error>(())
    };
    try_join_all((0..SUBMITTERS).map(submit)).await?;
    while !disk.store.waiting_tenants().await?.is_empty() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    stop.cancel();
    workers.await?;
    let rate = (SUBMITTERS * JOBS_EACH) as f64 / start.elapsed().as_secs_f64();
    println!("{rate:.0} jobs a second {} a witness", if has_witness { "with" } else { "without" });
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    throughput(false).await?;
    throughput(true).await?;
    growth().await
}
