//! What the queue's statements cost as it grows, and the jobs a second that a store sustains.
//! It uses SQLite, or the PostgreSQL server of `TEST_POSTGRES`.

#[path = "../tests/common/mod.rs"]
mod common;

use std::time::{Duration, Instant};

use common::{Disk, TENANT};
use futures::future::try_join_all;
use proverd_scheduler::*;
use tokio_util::sync::CancellationToken;

const SAMPLES: usize = 200;
const SUBMITTERS: usize = 16;
const JOBS_EACH: usize = 150;

async fn fill(store: &Store, count: usize) -> Result<()> {
    let insert = async |_| {
        for _ in 0..count / 20 {
            let new = NewJob {
                id: uuid::Uuid::now_v7().to_string(),
                tenant: TENANT.into(),
                spec: vec![0; 150],
                ..Default::default()
            };
            store.insert_job(&new, 5).await?;
        }
        Ok(())
    };
    try_join_all((0..20).map(insert)).await.map(drop)
}

async fn median_millis(work: impl AsyncFn() -> Result<()>) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        let start = Instant::now();
        work().await?;
        times.push(start.elapsed());
    }
    times.sort();
    Ok(times[SAMPLES / 2].as_secs_f64() * 1e3)
}

async fn growth() -> Result<()> {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    for (added, queued) in [(1000, 1000), (99_000 + SAMPLES, 100_000)] {
        fill(&store, added).await?;
        let claim = median_millis(async || {
            let tenant = Tenant::named(&store.waiting_tenants().await?[0]);
            store.next_jobs(TENANT, now(), 16).await?;
            store.claim_job(&tenant, None, now(), Millis::MAX).await.map(|job| assert!(job.is_some()))
        });

        let claim = claim.await?;
        let all = median_millis(async || store.list_jobs(TENANT, None, None, 100).await.map(drop)).await?;
        let running = median_millis(async || {
            store.list_jobs(TENANT, Some(JobState::Running), None, 100).await.map(drop)
        })
        .await?;
        println!(
            "{queued:>6} queued: a claim {claim:.2} ms, a page of 100 {all:.2} ms, of the running ones {running:.2} ms"
        );
    }
    Ok(())
}

struct Instantly;

impl Executor for Instantly {
    async fn execute(&self, _: &Job) -> Result<Success, Setback> {
        Ok(Success { result: vec![0; 1000], upload: None })
    }

    fn is_warm(&self, _: &str, _: &[u8]) -> bool {
        true
    }
}

/// Each job has a small witness, which is sealed, stored and erased.
async fn throughput() -> Result<()> {
    let disk = Disk::new().await;
    let (queue, stop) =
        (disk.queue(QueueConfig { workers: 8, ..Default::default() }), CancellationToken::new());
    let (workers, start) =
        (tokio::spawn(queue.clone().run(Instantly, stop.clone(), stop.clone())), Instant::now());
    let submit = async |_| {
        for _ in 0..JOBS_EACH {
            let witness = Some(WitnessInput::Inline(vec![0; 1000].into()));
            queue
                .submit(
                    Submission { tenant: TENANT.into(), request_id: None, request: Vec::new(), witness },
                    Plan::default(),
                )
                .await?;
        }
        Ok::<_, Error>(())
    };
    try_join_all((0..SUBMITTERS).map(submit)).await?;
    while !disk.store.waiting_tenants().await?.is_empty() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    stop.cancel();
    workers.await?;
    println!("{:.0} jobs a second", (SUBMITTERS * JOBS_EACH) as f64 / start.elapsed().as_secs_f64());
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    growth().await?;
    throughput().await
}
