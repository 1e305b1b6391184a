//! Writing, resuming, sealing and erasing uploads.

use proverd_scheduler::*;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::common::*;

#[tokio::test]
async fn any_chunking_and_any_interruption_store_the_same_bytes() {
    let disk = Disk::new().await;
    let mut rng = StdRng::seed_from_u64(1);
    for (len, is_witness) in [
        (0, true),
        (0, false),
        (1, true),
        (PART_BYTES, false),
        (2 * PART_BYTES + 5, false),
        (PART_BYTES + 1, true),
    ] {
        let bytes = noise(len);
        let mut upload =
            disk.uploads.create(&TENANT, len, digest(&bytes).filter(|_| !is_witness)).await.unwrap();
        while !upload.complete {
            let from = rng.gen_range(0..=upload.committed);
            let to = if rng.gen_ratio(1, 3) { len } else { rng.gen_range(from..=len) };
            let mut writer = disk.uploads.writer(upload, from).unwrap();
            for chunk in bytes[from as usize..to as usize].chunks(rng.gen_range(1000..10_000_000)) {
                writer.write(chunk).await.unwrap();
            }
            upload = writer.finish().await.unwrap();
        }
        assert!(disk.content(&upload).await.unwrap() == bytes, "{len} bytes");
    }
}

#[tokio::test]
async fn wrong_bytes_are_discarded_and_the_right_ones_can_follow() {
    let disk = Disk::new().await;
    let bytes = noise(1000);
    assert_eq!(disk.put(&[0; 1000], digest(&bytes)).await, Err(Error::DigestMismatch));
    assert!(disk.parts().is_empty());
    // A claim of another size must not block the digest either.
    let squatter = disk.uploads.create(&TENANT, 5, digest(&bytes)).await.unwrap();
    assert!(matches!(disk.uploads.writer(squatter.clone(), 1), Err(Error::BadRequest(_))));
    assert!(matches!(
        disk.uploads.writer(squatter, 0).unwrap().write(&bytes).await,
        Err(Error::BadRequest(_))
    ));
    let upload = disk.put(&bytes, digest(&bytes)).await.unwrap();
    assert_eq!(disk.uploads.artifact(&TENANT, &digest(&bytes).unwrap()).await.unwrap().id, upload.id);
    assert!(disk.uploads.artifact(&"another team".into(), &digest(&bytes).unwrap()).await.is_err());
}

#[tokio::test]
async fn a_slower_writer_cannot_change_a_complete_file() {
    let disk = Disk::new().await;
    let bytes = noise(1000);
    let early = disk.uploads.create(&TENANT, 1000, digest(&bytes)).await.unwrap();
    let mut late = disk.uploads.writer(early, 0).unwrap();
    let upload = disk.put(&bytes, digest(&bytes)).await.unwrap();
    late.write(&[0; 1000]).await.unwrap();
    assert_eq!(late.finish().await.unwrap().id, upload.id);
    assert_eq!(disk.content(&upload).await.unwrap(), bytes);
}

#[tokio::test]
async fn a_witness_is_sealed_and_its_damage_is_noticed() {
    let disk = Disk::new().await;
    let bytes = noise(1000);
    let upload = disk.put(&bytes, None).await.unwrap();
    let part = disk.parts().pop().unwrap();
    let mut sealed = std::fs::read(&part).unwrap();
    assert!(!sealed.windows(8).any(|window| window == &bytes[500..508]));
    sealed[100] ^= 1;
    std::fs::write(&part, sealed).unwrap();
    assert_eq!(disk.content(&upload).await, Err(Error::WitnessLost));
}

#[tokio::test]
async fn another_witness_key_is_refused_only_while_a_job_needs_the_old_one() {
    let disk = Disk::new().await;
    let witness = disk.put(b"secret", None).await.unwrap();
    let job = NewJob {
        id: "a".into(),
        tenant: TENANT.clone(),
        witness_upload: Some(witness.id.clone()),
        ..Default::default()
    };
    disk.store.insert_job(&job, 1, u64::MAX).await.unwrap();
    let objects = Objects::in_directory(disk.directory.path()).unwrap();
    let reopen = || {
        Uploads::new(disk.store.clone(), objects.clone(), disk.tenants.clone(), key("2"), Default::default())
    };
    assert!(matches!(reopen().await, Err(Error::Config(_))));
    assert!(!disk.uploads.erase(&witness.id).await.unwrap());
    disk.store.cancel_job(&TENANT, &"a".into(), 1).await.unwrap();
    assert_eq!(reopen().await.is_ok(), !disk.store.is_shared());
    assert_eq!(reseal(&disk.store, &key("2")).await, Ok(0));
    assert!(reopen().await.is_ok());
}

#[tokio::test]
async fn erasing_takes_the_draft_that_a_crash_left() {
    let disk = Disk::new().await;
    let bytes = noise(1000);
    let upload = disk.put(&bytes, digest(&bytes)).await.unwrap();
    std::fs::write(disk.parts()[0].with_file_name("000001#1"), "the draft of a part").unwrap();
    assert!(disk.uploads.erase(&upload.id).await.unwrap() && disk.parts().is_empty());
}

#[tokio::test]
async fn an_unfinished_upload_is_remembered_in_case_a_part_lands_after_its_erasure() {
    let disk = Disk::new().await;
    let finished = disk.put(b"witness", None).await.unwrap();
    let unfinished = disk.uploads.create(&TENANT, 1000, None).await.unwrap();
    for (upload, is_remembered) in [(finished, false), (unfinished, true)] {
        assert!(disk.uploads.erase(&upload.id).await.unwrap());
        assert_eq!(disk.uploads.get(&TENANT, &upload.id).await, Err(Error::NotFound("upload")));
        assert_eq!(disk.uploads.erase(&upload.id).await, Ok(is_remembered));
    }
    assert_eq!(disk.store.usage(&TENANT).await.unwrap().stored_bytes, 0);
}
