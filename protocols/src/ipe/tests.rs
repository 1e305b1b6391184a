//! Inner products against plain integers, and every way to damage a file.

use ark_ec::{
    PrimeGroup,
    pairing::{Pairing, PairingOutput},
};
use proverd_algebra::{Bls12_381, PairingCurve};
use rand::{Rng, SeedableRng, rngs::StdRng};

use super::*;
use crate::{
    Error, Host, Reason,
    formats::ipe_file::{self, Kind},
};

fn files(master: &MasterKey, x: &[i64], y: &[i64]) -> [Vec<u8>; 2] {
    let host = Host::for_tests();
    [master.key(&host, x), master.encrypt(&host, y)].map(|made| made.unwrap().0.to_vec())
}

fn product(key: &[u8], ciphertext: &[u8], bound: u64) -> Result<i64, Reason> {
    match decrypt(&Host::for_tests(), key, ciphertext, bound) {
        Ok((product, _)) => Ok(product),
        Err(Error::Refused(refusal)) => Err(refusal.reason),
        Err(fault) => panic!("{fault}"),
    }
}

#[test]
fn random_vectors_give_their_inner_product() {
    let mut rng = StdRng::seed_from_u64(4);
    for len in [1, 2, 3, 8, 33] {
        let [x, y] = [(); 2].map(|()| (0..len).map(|_| rng.gen_range(-99..100) | 1).collect::<Vec<i64>>());
        let [key, ciphertext] = files(&MasterKey::generate(len).unwrap(), &x, &y);
        assert_eq!(product(&key, &ciphertext, 400_000), Ok(x.iter().zip(&y).map(|(x, y)| x * y).sum()));
    }
}

#[test]
fn the_widest_entries_and_zeros_are_exact() {
    let master = MasterKey::generate(2).unwrap();
    for (x, y, expected) in [
        ([i64::MIN, i64::MAX], [5, 5], Ok(-5)),
        ([0, 3], [1, 0], Ok(0)),
        ([i64::MIN, 0], [2, 0], Err(Reason::OutOfRange)),
    ] {
        let [key, ciphertext] = files(&master, &x, &y);
        assert_eq!(product(&key, &ciphertext, 9), expected);
    }
}

#[test]
fn the_logarithm_is_found_exactly_within_its_bound() {
    type Ark = <Bls12_381 as PairingCurve>::Ark;
    let base = PairingOutput::<Ark>::generator();
    for z in -20..=20i64 {
        let target = base * <Ark as Pairing>::ScalarField::from(z);
        for bound in 0..=17 {
            let found = logarithm::find_vartime(&Default::default(), &base.0, &target.0, bound).unwrap();
            assert_eq!(found, (z.unsigned_abs() <= bound).then_some(z), "within {bound}");
        }
    }
}

#[test]
fn no_byte_of_a_file_can_be_changed_or_cut() {
    let master = MasterKey::generate(2).unwrap();
    let mut rng = StdRng::seed_from_u64(5);
    let [key, ciphertext] = files(&master, &[1, 2], &[3, 4]);
    for (file, kind) in
        [(master.to_file().to_vec(), Kind::MasterKey), (key, Kind::Key), (ciphertext, Kind::Ciphertext)]
    {
        assert!(ipe_file::read(&file, kind).is_ok());
        for place in 0..file.len() {
            let mut altered = file.clone();
            altered[place] ^= rng.gen_range(1..=255);
            assert!(ipe_file::read(&altered, kind).is_err());
            assert!(ipe_file::read(&file[..place], kind).is_err());
        }
    }
}

#[test]
fn a_first_point_at_infinity_is_refused_under_a_good_checksum() {
    let master = MasterKey::generate(1).unwrap();
    let [key, ciphertext] = files(&master, &[1], &[1]);
    let infinities = |kind, size: usize| {
        ipe_file::write(kind, master.setup, &[&[0xc0], &vec![0; size - 1][..]].concat().repeat(2))
    };
    assert_eq!(product(&infinities(Kind::Key, 48), &ciphertext, 9), Err(Reason::KeyInvalid));
    assert_eq!(product(&key, &infinities(Kind::Ciphertext, 96), 9), Err(Reason::KeyInvalid));
}
