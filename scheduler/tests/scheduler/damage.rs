//! Stored artifacts that rot, shrink or vanish.

use std::fs;

use futures::FutureExt;
use proverd_scheduler::*;
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::common::*;

fn is_damaged<T>(result: Result<T>) -> bool {
    matches!(result, Err(Error::Damaged { .. }))
}

/// Reads the upload's record again.
async fn current(disk: &Disk, upload: &Upload) -> Upload {
    disk.uploads.get(&TENANT, &upload.id).await.unwrap()
}

#[tokio::test]
async fn any_range_of_a_sound_artifact_reads_as_it_was_written() {
    let disk = Disk::new().await;
    let bytes = noise(PART_BYTES + 200_001);
    let reader = disk.uploads.reader(&disk.put(&bytes, digest(&bytes)).await.unwrap()).unwrap();
    let mut rng = StdRng::seed_from_u64(1);
    let edges = [0, 65_535, 65_536, PART_BYTES - 1, PART_BYTES, reader.size() - 1];
    let offsets: Vec<_> = (0..40).map(|_| rng.gen_range(0..reader.size())).chain(edges).collect();
    for offset in offsets {
        let read = reader.read(offset, 1 << rng.gen_range(0..25)).await.unwrap();
        assert!(!read.is_empty() && bytes[offset as usize..].starts_with(&read), "at {offset}");
    }
}

#[tokio::test]
async fn every_kind_of_damage_is_noticed_before_and_after_a_restart_and_sending_mends_it() {
    let harms: [fn(&mut Vec<u8>); 4] =
        [|part| part[0] ^= 1, |part| part[150_000] ^= 0x80, |part| part.truncate(70_000), Vec::clear];
    let bytes = noise(200_000);
    for (harm, restarts) in
        harms.map(Some).into_iter().chain([None]).flat_map(|harm| [(harm, false), (harm, true)])
    {
        let mut disk = Disk::new().await;
        let upload = disk.put(&bytes, digest(&bytes)).await.unwrap();
        let part = disk.parts().remove(0);
        match harm {
            Some(harm) => {
                let mut harmed = bytes.clone();
                harm(&mut harmed);
                fs::write(&part, harmed).unwrap();
            }
            None => fs::remove_file(&part).unwrap(),
        }
        if restarts {
            disk.restart().await;
            assert!(is_damaged(disk.uploads.reader(&upload).unwrap().read(100_000, 1).await));
        }
        assert!(is_damaged(disk.content(&upload).await));
        let found = disk.uploads.artifact(&TENANT, &digest(&bytes).unwrap()).await.unwrap();
        assert!(!found.complete && is_damaged(disk.content(&found).await));

        let mended = disk.put(&bytes, digest(&bytes)).await.unwrap();
        assert!(mended.complete && mended.id == upload.id);
        assert_eq!(disk.content(&mended).await.unwrap(), bytes);
    }
}

#[tokio::test]
async fn a_recheck_finds_damage_that_no_read_has_met() {
    let disk = Disk::new().await;
    let bytes = noise(1000);
    disk.put(&bytes, digest(&bytes)).await.unwrap();
    assert!(disk.uploads.create_rechecked(&TENANT, 1000, digest(&bytes)).await.unwrap().complete);
    fs::write(&disk.parts()[0], [0; 1000]).unwrap();
    let again = disk.uploads.create_rechecked(&TENANT, 1000, digest(&bytes)).await.unwrap();
    assert_eq!((again.complete, again.committed), (false, 0));
}

#[tokio::test]
async fn a_check_that_its_caller_left_vouches_for_no_later_bytes() {
    let disk = Disk::new().await;
    let bytes = noise(2 * PART_BYTES);
    let upload = disk.uploads.create(&TENANT, bytes.len() as u64, digest(&bytes)).await.unwrap();
    let mut writer = disk.uploads.writer(upload.clone(), 0).unwrap();
    writer.write(&bytes).await.unwrap();
    assert!(writer.finish().now_or_never().is_none());
    eventually(async || current(&disk, &upload).await.complete).await;

    fs::remove_file(&disk.parts()[0]).unwrap();
    assert_eq!(disk.put(&vec![0; bytes.len()], digest(&bytes)).await, Err(Error::DigestMismatch));
}

#[tokio::test]
async fn a_file_that_was_only_away_is_kept_and_comes_back_by_itself() {
    let disk = Disk::new().await;
    let bytes = noise(PART_BYTES + 1);
    let upload = disk.put(&bytes, digest(&bytes)).await.unwrap();
    let part = disk.parts().remove(0);
    let away = disk.directory.path().join("away");
    fs::rename(&part, &away).unwrap();
    assert!(is_damaged(disk.content(&upload).await));
    assert_eq!(disk.parts().len(), 1, "the other part must stay");

    fs::rename(&away, &part).unwrap();
    eventually(async || disk.content(&current(&disk, &upload).await).await.is_ok_and(|read| read == bytes))
        .await;
    eventually(async || current(&disk, &upload).await.complete).await;
}
