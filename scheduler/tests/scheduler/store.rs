//! The state machine, with the time given by the test.

use proverd_scheduler::*;

use crate::common::*;

async fn insert(store: &Store, id: &str, priority: i32, deadline: Option<Millis>, attempts: u32) {
    let new = NewJob { id: id.into(), tenant: TENANT.clone(), priority, deadline, ..Default::default() };
    assert_eq!(store.insert_job(&new, attempts, u64::MAX).await.unwrap().unwrap().given, new);
}

async fn job(store: &Store, id: &str) -> Job {
    store.job(&TENANT, &id.into()).await.unwrap().unwrap()
}

/// Claims the tenant's next job, with a lease until `until`.
async fn claim(store: &Store, now: Millis, until: Millis) -> Option<Job> {
    store.claim_job(&Tenant::named(&TENANT), &Needs::default(), None, now, until).await.unwrap()
}

fn reason(job: Job) -> String {
    match job.ending {
        Some(Ending::Failed(failure)) => failure.reason.name().into(),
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
    while let Some(job) = claim(&store, 10, 20).await {
        order += &job.given.id;
    }
    assert_eq!(order, "bdaec");
}

#[tokio::test]
async fn a_superseded_attempt_can_write_nothing() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    insert(&store, "a", 0, None, 3).await;
    let first = claim(&store, 0, 100).await.unwrap();
    assert!(store.renew_lease(&first, 200).await.unwrap());
    assert_eq!(store.expire_jobs(150, 150).await.unwrap(), []);
    assert_eq!(store.expire_jobs(250, 250).await.unwrap().len(), 1);
    let second = claim(&store, 250, 400).await.unwrap();

    assert!(!store.renew_lease(&first, 900).await.unwrap());
    assert!(!store.requeue_job(&first, 0, true).await.unwrap());
    assert!(!store.end_job(&first, &succeeded(1), None, 300).await.unwrap());
    assert!(store.end_job(&second, &succeeded(2), None, 300).await.unwrap());
    assert!(!store.end_job(&second, &succeeded(3), None, 300).await.unwrap());
    assert_eq!(store.cancel_job(&TENANT, &"a".into(), 310).await.unwrap(), None);
    assert_eq!(job(&store, "a").await.ending, Some(succeeded(2)));
}

#[tokio::test]
async fn a_cancel_cannot_be_undone_by_the_attempt_under_way() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    insert(&store, "a", 0, None, 3).await;
    let attempt = claim(&store, 0, 100).await.unwrap();
    assert_eq!(store.cancel_job(&"another team".into(), &"a".into(), 5).await.unwrap(), None);
    assert!(store.cancel_job(&TENANT, &"a".into(), 5).await.unwrap().is_some());
    assert!(!store.requeue_job(&attempt, 0, false).await.unwrap());
    assert!(!store.end_job(&attempt, &succeeded(1), None, 6).await.unwrap());
    assert_eq!(job(&store, "a").await.state, JobState::Cancelled);
}

#[tokio::test]
async fn attempts_and_deadlines_run_out() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    insert(&store, "late", 1, Some(50), 2).await;
    insert(&store, "crashes", 0, None, 2).await;
    for time in [100, 200] {
        let job = claim(&store, time, time + 10).await.unwrap();
        assert_eq!(job.given.id.as_str(), "crashes");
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
    store.cancel_job(&TENANT, &"c".into(), 1).await.unwrap();
    let ids = async |tenant: &str, state, before: Option<&str>, limit| {
        let before = before.map(JobId::from);
        let jobs = store.list_jobs(&tenant.into(), state, before.as_ref(), limit).await.unwrap();
        jobs.into_iter().map(|job| String::from(job.given.id)).collect::<String>()
    };
    assert_eq!(ids(&TENANT, None, None, 3).await, "dcb");
    assert_eq!(ids(&TENANT, Some(JobState::Queued), Some("d"), 9).await, "ba");
    assert_eq!(ids("' OR 1 = 1 --", None, None, 9).await, "");
}

#[tokio::test]
async fn a_database_in_use_or_damaged_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let open = async |name, opener| Store::open_file(&folder.path().join(name), opener).await;
    let _in_use =
        [open("db", Opener::Daemon).await.unwrap(), open("db", Opener::Administrator).await.unwrap()];
    let refusal = async |name| open(name, Opener::Daemon).await.err().unwrap().to_string();
    assert!(refusal("db").await.contains("another proverd"));
    std::fs::write(folder.path().join("junk"), [7; 4096]).unwrap();
    assert!(refusal("junk").await.contains("not a database"));
}

#[tokio::test(flavor = "multi_thread")]
async fn workers_that_race_never_claim_one_job_twice() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    let ids: Vec<_> = (0..200).map(|number| format!("{number:03}")).collect();
    for id in &ids {
        insert(&store, id, 0, None, 3).await;
    }
    let workers = (0..8).map(|_| {
        let store = store.clone();
        let mut claimed = Vec::new();
        tokio::spawn(async move {
            while let Some(job) = claim(&store, 0, 100).await {
                claimed.push(String::from(job.given.id));
            }
            claimed
        })
    });
    let mut claimed = futures::future::try_join_all(workers).await.unwrap().concat();
    claimed.sort();
    assert_eq!(claimed, ids);
}

#[tokio::test]
async fn a_claim_keeps_to_its_tenant_its_choice_and_its_quota() {
    let Disk { store, directory: _keep, .. } = Disk::new().await;
    for (id, tenant) in [("a", "Zoo"), ("b", "team"), ("c", "team"), ("d", "team"), ("e", "ant")] {
        store
            .insert_job(&NewJob { id: id.into(), tenant: tenant.into(), ..Default::default() }, 1, u64::MAX)
            .await
            .unwrap();
    }
    assert_eq!(store.waiting_tenants().await.unwrap(), ["Zoo", "ant", "team"].map(TenantName::from));
    let next = store.next_jobs(&TENANT, &Needs::default(), 0, 2).await.unwrap();
    assert_eq!(next.iter().map(|job| &*job.id).collect::<String>(), "bc");
    let tenant = Tenant { max_running_jobs: Some(2), ..Tenant::named(&TENANT) };
    let claim = async |id: Option<&str>| {
        let id = id.map(JobId::from);
        let job = store.claim_job(&tenant, &Needs::default(), id.as_ref(), 0, 100).await.unwrap();
        job.map(|job| String::from(job.given.id)).unwrap_or_default()
    };
    assert_eq!(
        [
            claim(Some("a")).await,
            claim(Some("c")).await,
            claim(Some("c")).await,
            claim(None).await,
            claim(None).await
        ],
        ["", "c", "", "b", ""]
    );
}

#[tokio::test]
async fn tenants_and_tokens_reach_the_directory() {
    let disk = Disk::new().await;
    let tenant = Tenant { share: 3, max_stored_bytes: Some(1 << 40), ..Tenant::named(&TENANT) };
    disk.store.set_tenant(&tenant).await.unwrap();
    let (token, secret) =
        issue_token(&disk.store, &TENANT, Role::Prove, "'; DROP TABLE tokens; --", None).await.unwrap();
    let holder = async |secret: &str| {
        let found = disk.tenants.find_holder(&TokenHash::of(secret)).await.unwrap();
        found.map(|holder| (holder.tenant, holder.role))
    };
    assert_eq!(
        [holder(&secret).await, holder(&secret[1..]).await],
        [Some((TENANT.clone(), Role::Prove)), None]
    );
    assert_eq!(
        [disk.tenants.tenant(&TENANT), disk.tenants.tenant(&"new".into())],
        [tenant, Tenant::named("new")]
    );
    assert_eq!(disk.store.tokens(false).await.unwrap(), std::slice::from_ref(&token));

    assert!(disk.store.revoke_token(&token.id, 5).await.unwrap());
    disk.tenants.refresh().await.unwrap();
    assert_eq!(holder(&secret).await, None);
}
