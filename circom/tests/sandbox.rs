//! Modules that circom would never make. The black-box tests run those that it does.

use std::{path::Path, time::Duration};

use proverd_algebra::{Curve, lanes::Isa};
use proverd_circom::{Compiler, Generator, Limits};
use proverd_engine::{Cancel, EngineError};
use proverd_protocols::{Error, KeyHeader, KeyInfo, Reason, Refusal, Result, System};

const KEY: KeyInfo = KeyInfo {
    system: System::Groth16,
    curve: Curve::Bn254,
    public_signals: 0,
    wires: 1,
    domain_size: 2,
    coefficients: 0,
    committed_wires: 0,
};
const LIMITS: Limits = Limits { memory_bytes: 1 << 20, time: Duration::from_millis(100) };
/// Limits that no test reaches.
const AMPLE: Limits = Limits { memory_bytes: 8 << 30, time: Duration::from_secs(3600) };
/// The order of BN254, little-endian, as WebAssembly's text writes bytes.
const ORDER: &str =
    r"\01\00\00\f0\93\f5\e1\43\91\70\b9\79\48\e8\33\28\5d\58\81\81\b6\45\50\b8\29\a0\31\e1\72\4e\64\30";

/// A module in text whose one input is its witness. Setting that input runs `body`, and its message is the text at
/// 256.
fn module(imports: &str, body: &str, more: &str) -> String {
    format!(
        r#"(module
          (import "runtime" "exceptionHandler" (func $raise (param i32)))
          (import "runtime" "printErrorMessage" (func $complain))
          {imports}
          (memory (export "memory") 1)
          (data (i32.const 64) "{ORDER}")
          (global $next (mut i32) (i32.const 255))
          (func (export "getVersion") (result i32) i32.const 2)
          (func (export "getSharedRWMemoryStart") (result i32) i32.const 64)
          (func (export "getFieldNumLen32") (result i32) i32.const 8)
          (func (export "getRawPrime"))
          (func (export "getWitnessSize") (export "getInputSize") (result i32) i32.const 1)
          (func (export "getInputSignalSize") (param i32 i32) (result i32) i32.const 1)
          (func (export "init") (export "getWitness") (param i32))
          (func (export "getMessageChar") (result i32)
            (global.set $next (i32.add (global.get $next) (i32.const 1)))
            (i32.load8_u (global.get $next)))
          (func $set (export "setInputSignal") (param i32 i32 i32) {body})
          {more})"#
    )
}

fn compile(module: &[u8], limits: Limits, cancel: &Cancel) -> Result<Generator> {
    let program = Path::new(env!("CARGO_BIN_EXE_proverd-compiler"));
    let compiler = Compiler { program, threads: 1, limits, isa: Isa::best(), cache: None };
    Generator::compile(&compiler, &module.to_vec(), cancel)
}

fn generate(text: &str, cancel: &Cancel) -> Result<Vec<u8>> {
    let generator = compile(&wat::parse_str(text).unwrap(), AMPLE, &Cancel::default())?;
    generator.generate(&KEY, r#"{"x": 258}"#, LIMITS, cancel)
}

fn refusal(text: &str) -> Refusal {
    match generate(text, &Cancel::default()) {
        Err(Error::Refused(refusal)) => refusal,
        other => panic!("not a refusal: {other:?}"),
    }
}

#[test]
fn the_plain_module_gives_its_input_back() {
    let file = generate(&module("", "", ""), &Cancel::default()).unwrap();
    KeyHeader::Circuit(KEY).check_witness_header(&file).unwrap();
    assert_eq!(file[file.len() - 32..][..3], [2, 1, 0]);
}

#[test]
fn each_limit_is_named_when_it_is_hit() {
    let forever = "(loop br 0)";
    let grow = "(loop (drop (memory.grow (i32.const 1))) br 0)";
    for (text, reason, word) in [
        (module("", forever, ""), Reason::GeneratorTimedOut, "time limit of 100ms"),
        (module("", "", &format!("(func $s {forever}) (start $s)")), Reason::GeneratorTimedOut, "time limit"),
        (
            module("", "(loop call $complain (global.set $next (i32.const 255)) br 0)", ""),
            Reason::GeneratorTimedOut,
            "time limit",
        ),
        (module("", grow, ""), Reason::GeneratorOutOfMemory, "memory limit of 1.0 MiB"),
        (
            module("", "", "").replace(r#""memory") 1"#, r#""memory") 60000"#),
            Reason::GeneratorOutOfMemory,
            "memory limit",
        ),
        (
            module("", "(call $set (i32.const 0) (i32.const 0) (i32.const 0))", ""),
            Reason::GeneratorInvalid,
            "stack",
        ),
        (
            module("", "", "")
                .replace("(global.set $next (i32.add", "call $complain (global.set $next (i32.add")
                .replace("i32 i32 i32) )", "i32 i32 i32) call $complain)"),
            Reason::GeneratorInvalid,
            "stack",
        ),
        (
            module(
                "",
                "(loop (drop (table.grow (ref.null func) (i32.const 9999))) br 0)",
                "(table 1 funcref)",
            ),
            Reason::GeneratorInvalid,
            "table",
        ),
        (module("", "(drop (i32.load (i32.const -8)))", ""), Reason::GeneratorInvalid, "out of bounds"),
        (
            module("", "", "").replace("i32.const 64)\n", "i32.const -8)\n"),
            Reason::GeneratorInvalid,
            "out of bounds",
        ),
    ] {
        let refused = refusal(&text);
        assert!(refused.reason == reason && refused.message.contains(word), "{word}: {refused:?}");
    }
}

#[test]
fn nothing_can_be_imported_but_circom_s_runtime() {
    for import in [
        r#"(import "wasi_snapshot_preview1" "clock_time_get" (func (param i32 i64 i32) (result i32)))"#,
        r#"(import "runtime" "readFile" (func))"#,
    ] {
        let refused = refusal(&module(import, "", ""));
        assert!(
            refused.reason == Reason::GeneratorInvalid && refused.message.contains("import"),
            "{refused}"
        );
    }
}

#[test]
fn other_modules_are_named() {
    let first =
        r#"(module (import "env" "memory" (memory 1)) (func (export "getFrLen") (export "getNVars")))"#;
    assert!(refusal(first).message.contains("circom 1"));
    assert!(refusal("(module)").message.contains("no witness generator"));
    assert!(
        refusal(&module("", "", "").replace("i32.const 2)", "i32.const 3)")).message.contains("circom 3")
    );
    assert_eq!(
        refusal(&module("", "", "").replace(r"\01\00\00\f0", r"\03\00\00\f0")).reason,
        Reason::CurveMismatch
    );
    let whole = wat::parse_str(module("", "", "")).unwrap();
    let Err(Error::Refused(cut)) = compile(&whole[..whole.len() / 2], AMPLE, &Cancel::default()) else {
        panic!()
    };
    assert_eq!(cut.reason, Reason::Truncated);
}

#[test]
fn only_a_place_gets_out_in_a_message() {
    let said = |text: &str| {
        let data = format!(r#"(data (i32.const 256) "{text}")"#);
        refusal(&module("", "call $complain (call $raise (i32.const 4))", &data)).message
    };
    assert!(said("Error in template Bits_3 line: 38").ends_with("template Bits_3, line 38"));
    for text in ["the key is 777", "Error in template 777 line: 1", "Error in template A\\n777 line: 1"] {
        assert!(!said(text).contains("777"));
    }
}

#[test]
fn a_running_module_can_be_cancelled() {
    let cancel = Cancel::default();
    cancel.cancel();
    assert!(matches!(
        generate(&module("", "(loop br 0)", ""), &cancel),
        Err(Error::Engine(EngineError::Cancelled(_)))
    ));
}

#[test]
fn a_module_that_strains_the_compiler_hits_a_limit_too() {
    // Each local is alive in each block.
    let locals = 5000;
    let blocks = "(block (br_if 0 (local.get 0)))".repeat(20_000);
    let each = |code: &dyn Fn(usize) -> String| (3..locals).map(code).collect::<String>();
    let loads = each(&|i| format!("(local.set {i} (i32.load offset={i} (local.get 0)))"));
    let stores = each(&|i| format!("(i32.store offset={i} (local.get 1) (local.get {i}))"));
    let body = format!("(local {}) {loads} {blocks} {stores}", "i32 ".repeat(locals));
    let strain = wat::parse_str(module("", &body, "")).unwrap();
    for (limits, reason) in [
        (Limits { memory_bytes: 16 << 20, ..AMPLE }, Reason::GeneratorOutOfMemory),
        (Limits { time: Duration::from_secs(1), ..AMPLE }, Reason::GeneratorTimedOut),
    ] {
        let Err(Error::Refused(refused)) = compile(&strain, limits, &Cancel::default()) else {
            panic!("{reason:?}")
        };
        assert_eq!(refused.reason, reason);
    }
    let cancel = Cancel::default();
    cancel.cancel();
    assert!(matches!(compile(&strain, AMPLE, &cancel), Err(Error::Engine(EngineError::Cancelled(_)))));
}

#[test]
fn the_field_s_imports_hold_a_module_to_its_memory_its_field_and_its_time() {
    let import = r#"(import "bn254" "Power" (func $power (param i32 i32 i32)))"#;
    let power = |base: u32| format!("(call $power (i32.const 512) (i32.const {base}) (i32.const 1024))");
    let long = r"\00\00\00\00\00\00\00\80";
    let data = format!(
        r#"(data (i32.const 1024) "{long}\00{}") (data (i32.const 2048) "{long}{ORDER}") (data (i32.const 4096) "\03")"#,
        &ORDER[3..]
    );
    let refused = |body: &str| refusal(&module(import, body, &data));
    assert!(refused(&power(65536 - 39)).message.contains("out of bounds"));
    assert!(refused(&power(2048)).message.contains("outside its field"));
    // With no loop and no call of its own, the module never looks at the clock.
    let text = module(import, &power(4096).repeat(300), &data);
    let generator = compile(&wat::parse_str(text).unwrap(), AMPLE, &Cancel::default()).unwrap();
    let no_time = Limits { time: Duration::ZERO, ..LIMITS };
    let result = generator.generate(&KEY, r#"{"x": 1}"#, no_time, &Cancel::default());
    assert!(matches!(result, Err(Error::Refused(Refusal { reason: Reason::GeneratorTimedOut, .. }))));
}
