//! `input.json` against plain big integers.

use ark_bn254::Fr;
use ark_ff::PrimeField;
use num_bigint::{BigInt, BigUint, Sign};
use proptest::{prelude::*, test_runner::RngSeed};
use proverd_protocols::{Reason, Refusal, formats::inputs};

fn read(text: &str) -> Result<Vec<(String, Vec<BigUint>)>, Refusal> {
    let values = |signal: &inputs::Signal| {
        signal.values::<Fr>().map(|value| value.map(Into::into)).collect::<Result<_, _>>()
    };
    inputs::read(text)?.iter().map(|signal| Ok((signal.name.clone(), values(signal)?))).collect()
}

#[test]
fn a_bus_s_fields_get_circom_s_names() {
    let signals =
        read(r#"{"line": {"ends": [[{"x": 1}, {"x": [2, 3]}]]}, "n\u0061me": [], "p.y": 4}"#).unwrap();
    let lengths = Vec::from_iter(signals.iter().map(|(name, values)| (&name[..], values.len())));
    assert_eq!(lengths, [("line.ends[0][0].x", 1), ("line.ends[0][1].x", 2), ("name", 0), ("p.y", 1)]);
}

#[test]
fn javascript_s_other_spellings_are_read_where_they_are_exact() {
    let text = r#"{"x": [true, false, "0b101", "0O17", "+2", " 7\n", "\u0039", 1e3, 2.50E1, 4.0, -0.0, 0e999, 1e22]}"#;
    let expected = [1, 0, 5, 15, 2, 7, 9, 1000, 25, 4, 0, 0, 10u128.pow(22)].map(BigUint::from);
    assert_eq!(read(text).unwrap()[0].1, expected);
    assert_eq!(read(r#"{"x": -1e3}"#).unwrap(), read(r#"{"x": "-1000"}"#).unwrap());
}

#[test]
fn what_is_no_whole_number_is_refused_and_never_quoted() {
    let long = format!("\"{}\"", "7".repeat(300));
    for value in [
        "7.5",
        "7e-1",
        "7e30",
        "7e999",
        "7e-999",
        "7.000000000000000000001",
        "9007199254740997.0",
        "null",
        r#""""#,
        r#""7,7""#,
        r#""[7]""#,
        r#""7 7""#,
        r#""7_7""#,
        r#""+-7""#,
        r#""7e3""#,
        r#""0b7""#,
        r#""true""#,
        r#""0x""#,
        r#"[1, {"x": 7}]"#,
        &long,
    ] {
        let refused = read(&format!(r#"{{"key": {value}}}"#)).unwrap_err();
        assert!(refused.message.contains("\"key\""), "{refused}");
        assert!(refused.message.contains("number"), "{refused}");
        assert!(!refused.message.contains('7'), "{refused}");
    }
    assert!(!read(r#"{"key": 777 "#).unwrap_err().message.contains("777"));
    assert!(read(r#"{"a": {"b": 1}, "a.b": 2}"#).unwrap_err().message.contains("twice"));
    assert!(read(r#"{"a": [1, 2], "a[1].b": 2}"#).unwrap_err().message.contains("twice"));
    for item in [",0", ",{}"] {
        assert_eq!(
            read(&format!(r#"{{"a": [{{}}{}]}}"#, item.repeat(70_000))).unwrap_err().reason,
            Reason::LimitExceeded
        );
    }
    assert_eq!(read("[1]").unwrap_err().reason, Reason::Malformed);
    let deep = r#"{"a":"#.repeat(100_000) + "1" + &"}".repeat(100_000);
    assert_eq!(read(&deep).unwrap_err().reason, Reason::LimitExceeded);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn numbers_are_exact_in_any_spelling_and_nesting(
        numbers in prop::collection::vec((prop::collection::vec(any::<u8>(), 0..48), any::<bool>(), 0..5, 0..3usize), 0..12),
    ) {
        let order = BigInt::from(BigUint::from(Fr::MODULUS));
        let (texts, expected): (Vec<_>, Vec<_>) = numbers.iter().map(|(bytes, is_negative, spelling, depth)| {
            let magnitude = BigUint::from_bytes_be(bytes);
            let sign = if *is_negative { "-" } else { "" };
            let text = match spelling {
                0 => format!("{sign}{magnitude}"),
                1 => format!("\"{sign}{magnitude}\""),
                2 => format!("\"{sign}0b{magnitude:b}\""),
                3 => format!("\" {sign}0o{magnitude:o}\""),
                _ => format!("\"{sign}0x{magnitude:X}\""),
            };
            let value = BigInt::from_biguint(if *is_negative { Sign::Minus } else { Sign::Plus }, magnitude);
            let (_, reduced) = ((value % &order + &order) % &order).into_parts();
            let nested = "[ ".repeat(*depth) + &text + &"]".repeat(*depth);
            (nested, reduced)
        }).unzip();
        let text = format!("\u{feff}{{\r\n\"x\": [{}]\r\n}}\r\n", texts.join(",\r\n\t"));
        prop_assert_eq!(read(&text).unwrap(), [("x".to_owned(), expected)]);
    }
}
