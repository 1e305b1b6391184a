//! The generated files against the ISA's description. With REGENERATE=1 these rewrite the files instead of failing.

use std::{env, fs, path::Path};

use proverd_processor::render;

/// `expected` makes the right text of the file from its present text.
fn check(path: &str, expected: impl Fn(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    let found = fs::read_to_string(&path).unwrap();
    let expected = expected(&found);
    if env::var_os("REGENERATE").is_some() {
        fs::write(path, expected).unwrap();
        return;
    }
    assert!(found == expected, "{} is out of date; run this test with REGENERATE=1", path.display());
}

#[test]
fn the_rtl_package_follows_the_description() {
    check("rtl/isa_pkg.sv", |_| render::package());
}

#[test]
fn the_manual_follows_the_description() {
    const MARK: &str = "<!-- All below is generated. -->\n";
    check("../../docs/processor-isa.md", |text| {
        let (introduction, _) = text.split_once(MARK).unwrap();
        [introduction, MARK, &render::tables()].concat()
    });
}
