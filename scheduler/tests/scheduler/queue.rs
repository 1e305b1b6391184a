//! Workers and the sweeper, with an executor that does what each job's spec says.

mod quotas;

use std::{sync::Arc, time::Duration};

use proverd_scheduler::*;
use tokio_util::sync::CancellationToken;

use crate::common::*;

#[derive(Clone, Default)]
struct Script {
    /// One more holder for each execution under way.
    under_way: Arc<()>,
    release: CancellationToken,
}

impl Executor for Script {
    fn is_warm(&self, _: &TenantName, _: &[u8]) -> bool {
        true
    }

    async fn execute(&self, job: &Job) -> Result<Success, AttemptError> {
        let _under_way = self.under_way.clone();
        match (&job.given.spec[..], job.attempt) {
            (b"refuse", _) => {
                return Err(AttemptError::Refused(Failure::new(FailureReason::from_name("NO"), "")));
            }
            (b"fault", _) | (b"flaky", ..3) => return Err(AttemptError::Fault("a cosmic ray".into())),
            (b"bug", _) => panic!("a bug"),
            (b"later", ..6) => return Err(AttemptError::NotNow("no room".into())),
            (b"hang", _) => self.release.cancelled().await,
            _ => {}
        }
        Ok(Success { result: b"done".to_vec(), upload: None })
    }
}

/// A queue on a new disk, and the handles that steer its workers.
struct Rig {
    disk: Disk,
    queue: Arc<Queue>,
    script: Script,
    drain: CancellationToken,
    abort: CancellationToken,
}

fn submission(request_id: Option<&str>, request: &str, witness: WitnessInput) -> Submission {
    Submission {
        tenant: TENANT.clone(),
        request_id: request_id.map(Into::into),
        request: request.into(),
        witness: Some(witness),
        compares_witness: true,
    }
}

fn inline(witness: &'static str) -> WitnessInput {
    WitnessInput::Inline(witness.into())
}

impl Rig {
    async fn new(adjust: impl FnOnce(&mut QueueConfig)) -> Self {
        let disk = Disk::new().await;
        let tick = Duration::from_millis(10);
        let mut config = QueueConfig { max_attempts: 3, backoff: tick, tick, ..Default::default() };
        adjust(&mut config);
        let queue = disk.queue(config);
        Self { disk, queue, script: Script::default(), drain: Default::default(), abort: Default::default() }
    }

    fn start(&self) -> tokio::task::JoinHandle<()> {
        tokio::spawn(self.queue.clone().run(self.script.clone(), self.drain.clone(), self.abort.clone()))
    }

    async fn submit(&self, spec: &str, deadline: Option<Millis>) -> JobId {
        let plan = Plan { spec: spec.into(), deadline, ..Default::default() };
        self.queue.submit(submission(None, "", inline("secret")), plan).await.unwrap().given.id
    }

    async fn reaches(&self, id: &JobId, state: JobState) -> Job {
        eventually(async || self.queue.get(&TENANT, id).await.unwrap().state == state).await;
        self.queue.get(&TENANT, id).await.unwrap()
    }

    async fn executions_become(&self, count: usize) {
        eventually(async || Arc::strong_count(&self.script.under_way) == 2 + count).await;
    }
}

#[tokio::test]
async fn faults_are_retried_refusals_are_not_and_every_witness_is_erased() {
    let rig = Rig::new(|_| ()).await;
    rig.start();
    let cases = [
        ("fine", 1, None),
        ("flaky", 3, None),
        ("later", 6, None),
        ("refuse", 1, Some("NO")),
        ("bug", 1, Some("INTERNAL")),
        ("fault", 3, Some("ATTEMPTS_EXHAUSTED")),
    ];
    for (spec, attempts, reason) in cases {
        let state = if reason.is_some() { JobState::Failed } else { JobState::Succeeded };
        let job = rig.reaches(&rig.submit(spec, None).await, state).await;
        assert_eq!(job.attempt, attempts, "{spec}");
        match job.ending.unwrap() {
            Ending::Succeeded(success) => assert_eq!(success.result, b"done"),
            Ending::Failed(failure) => assert_eq!(Some(failure.reason.name()), reason),
        }
    }
    eventually(async || rig.disk.parts().is_empty()).await;
}

#[tokio::test]
async fn a_cancel_and_a_deadline_stop_the_work_without_waiting_for_the_lease() {
    let rig = Rig::new(|config| config.lease = Duration::from_secs(86_400)).await;
    rig.start();
    let id = rig.submit("hang", None).await;
    rig.executions_become(1).await;
    assert!(matches!(rig.queue.delete(&TENANT, &id).await, Err(Error::WrongState(_))));
    assert_eq!(rig.queue.cancel(&TENANT, &id).await.unwrap().state, JobState::Cancelled);
    rig.executions_become(0).await;

    rig.reaches(&rig.submit("hang", Some(now() + 300)).await, JobState::Failed).await;
    rig.executions_become(0).await;
    eventually(async || rig.disk.parts().is_empty()).await;
}

#[tokio::test]
async fn a_job_that_outlasts_its_lease_renews_it() {
    let rig = Rig::new(|config| config.lease = Duration::from_secs(2)).await;
    rig.start();
    let id = rig.submit("hang", None).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    rig.script.release.cancel();
    assert_eq!(rig.reaches(&id, JobState::Succeeded).await.attempt, 1);
}

#[tokio::test]
async fn a_drain_finishes_what_runs_and_an_abort_hands_it_back() {
    for aborts in [false, true] {
        let rig = Rig::new(|config| config.workers = 1).await;
        let workers = rig.start();
        let running = rig.submit("hang", None).await;
        let waiting = rig.submit("fine", None).await;
        rig.executions_become(1).await;
        rig.drain.cancel();
        if aborts {
            rig.abort.cancel()
        } else {
            rig.script.release.cancel()
        }
        workers.await.unwrap();
        let job = rig.queue.get(&TENANT, &running).await.unwrap();
        assert_eq!(
            (job.state, job.attempts_left),
            if aborts { (JobState::Queued, 3) } else { (JobState::Succeeded, 2) }
        );
        assert_eq!(rig.queue.get(&TENANT, &waiting).await.unwrap().attempt, 0);
    }
}

#[tokio::test]
async fn a_request_id_names_one_request() {
    let rig = Rig::new(|_| ()).await;
    let submit =
        |request, witness| rig.queue.submit(submission(Some("once"), request, witness), Plan::default());
    let racers = futures::future::join_all((0..8).map(|_| submit("request", inline("secret")))).await;
    let id = racers[0].clone().unwrap().given.id;
    assert!(racers.into_iter().all(|job| job.unwrap().given.id == id));
    assert_eq!(submit("other", inline("secret")).await, Err(Error::RequestIdConflict));
    assert_eq!(submit("request", inline("other")).await, Err(Error::RequestIdConflict));
    assert_eq!(rig.disk.parts().len(), 1);

    rig.queue.cancel(&TENANT, &id).await.unwrap();
    let uploaded = WitnessInput::Upload(rig.disk.put(b"secret", None).await.unwrap().id);
    let repeat = submission(Some("once"), "request", uploaded);
    let found = rig.queue.find_repeat(&repeat).await.unwrap().unwrap();
    assert_eq!(found.given.id, id);
}

#[tokio::test]
async fn a_witness_serves_one_job_and_a_full_queue_refuses() {
    let rig = Rig::new(|config| config.max_queued = 2).await;
    let upload = rig.disk.put(b"secret", None).await.unwrap().id;
    let submit = |witness| rig.queue.submit(submission(None, "", witness), Plan::default());
    submit(WitnessInput::Upload(upload.clone())).await.unwrap();
    assert!(matches!(submit(WitnessInput::Upload(upload)).await, Err(Error::WrongState(_))));
    submit(inline("second")).await.unwrap();
    assert_eq!(submit(inline("third")).await, Err(Error::Overloaded));
}

#[tokio::test]
async fn old_jobs_and_unused_files_go_and_what_is_in_use_stays() {
    let rig = Rig::new(|config| config.retention = Duration::from_millis(100)).await;
    let mut files = Vec::new();
    for content in [b"named", b"taken", b"stray"] {
        files.push(rig.disk.put(content, digest(content)).await.unwrap().id);
    }
    let circuit = CircuitRecord {
        tenant: TENANT.clone(),
        name: "c".into(),
        key_upload: files[0].clone(),
        r1cs_upload: None,
        generator_upload: None,
        state: CircuitState::Ready,
        message: vec![],
        binding: "1".into(),
    };
    rig.disk.store.bind_circuit(&circuit, false, 0).await.unwrap();
    let plan = Plan { spec: "hang".into(), key_upload: Some(files[1].clone()), ..Default::default() };
    rig.queue.submit(submission(None, "", inline("secret")), plan).await.unwrap();
    let ended = rig.submit("fine", None).await;
    rig.start();

    let exists = async |index: usize| rig.disk.uploads.get(&TENANT, &files[index]).await.is_ok();
    eventually(async || {
        rig.queue.get(&TENANT, &ended).await == Err(Error::NotFound("job")) && !exists(2).await
    })
    .await;
    assert!(exists(0).await && exists(1).await);
    rig.script.release.cancel();
    eventually(async || rig.disk.parts().len() == 1).await;
    assert!(exists(0).await);
}

#[tokio::test]
async fn a_tenant_with_a_long_queue_and_a_high_priority_keeps_no_other_waiting() {
    let rig = Rig::new(|config| config.workers = 1).await;
    let greedy_tenant = TenantName::from("greedy");
    for _ in 0..5 {
        let plan = Plan { spec: "hang".into(), priority: 1000, ..Default::default() };
        let greedy = Submission { tenant: greedy_tenant.clone(), ..submission(None, "", inline("secret")) };
        rig.queue.submit(greedy, plan).await.unwrap();
    }
    let modest = rig.submit("fine", None).await;
    rig.start();
    rig.executions_become(1).await;
    let first = &rig.disk.store.list_jobs(&greedy_tenant, Some(JobState::Running), None, 9).await.unwrap()[0];
    rig.script.release.cancel();
    let started = rig.reaches(&modest, JobState::Succeeded).await.started_at;
    eventually(async || {
        rig.disk.store.list_jobs(&greedy_tenant, Some(JobState::Succeeded), None, 9).await.unwrap().len() == 5
    })
    .await;
    let greedy = rig.disk.store.list_jobs(&greedy_tenant, None, None, 9).await.unwrap();
    assert!(greedy.iter().all(|job| job.given.id == first.given.id || job.started_at >= started));
}

/// The other replica never looks unprompted, so only a notification can tell it of anything.
#[tokio::test]
async fn replicas_wake_each_other() {
    let rig = Rig::new(|_| ()).await;
    if rig.disk.url.is_none() {
        return;
    }
    let hour = Duration::from_secs(3600);
    let other = rig.disk.queue(QueueConfig { tick: hour, lease: hour, ..Default::default() });
    tokio::spawn(other.run(rig.script.clone(), rig.drain.clone(), rig.abort.clone()));
    for _ in 0..3 {
        let id = rig.submit("hang", None).await;
        rig.executions_become(1).await;
        rig.queue.cancel(&TENANT, &id).await.unwrap();
        rig.executions_become(0).await;
    }
}

#[tokio::test]
async fn jobs_from_inputs_and_other_jobs_do_not_hold_each_other_up() {
    for (hanging, workers, other) in
        [(Stage::Generate, 2, Stage::Compute), (Stage::Compute, 1, Stage::Generate)]
    {
        let rig = Rig::new(|config| config.workers = 1).await;
        let submit = async |spec: &str, first_stage| {
            let plan = Plan { spec: spec.into(), first_stage, ..Default::default() };
            rig.queue.submit(submission(None, "", inline("secret")), plan).await.unwrap().given.id
        };
        rig.start();
        for _ in 0..4 {
            submit("hang", hanging).await;
        }
        rig.executions_become(workers).await;
        rig.reaches(&submit("fine", other).await, JobState::Succeeded).await;
    }
}
