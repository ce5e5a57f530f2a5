//! `include/vctc.h` is what cbindgen makes of this crate. `cargo xtask header` runs this test to rewrite it.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

use anyhow::{Result, anyhow, ensure};
use heck::ToShoutySnakeCase;
use vct::enumerations;
use vct_fixtures::UPDATE_HEADER_VARIABLE;
use vct_fixtures::process::check_same;

/// cbindgen does not expand macros or read tables, so the enums are spelt out for it.
fn enums_as_rust() -> Result<String> {
    let mut text = String::new();
    for enumeration in enumerations::ALL {
        writeln!(text, "///{}\n#[repr(u32)]\npub enum {} {{", enumeration.doc, enumeration.name)?;
        for constant in (enumeration.constants)() {
            if !constant.doc.is_empty() {
                writeln!(text, "/// {}", constant.doc)?;
            }
            writeln!(text, "{}_{} = {},", enumeration.prefix, constant.variant.to_shouty_snake_case(), constant.value)?;
        }
        writeln!(text, "}}")?;
    }
    Ok(text)
}

fn generate(root: &Path) -> Result<String> {
    let folder = tempfile::tempdir()?;
    let enums = folder.path().join("enums.rs");
    fs::write(&enums, enums_as_rust()?)?;
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).map_err(|error| anyhow!(error))?;
    let builder = cbindgen::Builder::new().with_config(config).with_src(enums).with_src(root.join("src/lib.rs"));
    let mut header = Vec::new();
    builder.generate()?.write(&mut header);
    // Rust shares these between threads by reference, but to C, `const` would say that a call does not change them.
    let unshare = |header: String, name: &str| header.replace(&format!("const {name} *"), &format!("{name} *"));
    Ok(["vct_context", "vct_module", "vct_build", "vct_jit"].into_iter().fold(String::from_utf8(header)?, unshare))
}

/// Each prototype, struct and constant, without comments or layout.
fn promises(header: &str) -> BTreeSet<String> {
    let (mut promises, mut pending) = (BTreeSet::new(), String::new());
    for line in header.lines().map(str::trim_end).filter(|line| !line.trim_start().starts_with("//")) {
        let words = line.split_whitespace().collect::<Vec<_>>().join(" ");
        if words.starts_with("VCT_") || words.starts_with('#') {
            promises.insert(words);
        } else {
            pending += &words.replace(", ", ",");
            if line.ends_with(';') && pending.matches('{').count() <= pending.matches('}').count() {
                promises.insert(std::mem::take(&mut pending));
            }
        }
        if line.starts_with("extern \"C\"") {
            pending.clear();
        }
    }
    promises
}

#[test]
fn the_header_is_current_and_keeps_its_promises() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let path = root.join("include/vctc.h");
    let (committed, fresh) = (fs::read_to_string(&path)?, generate(root)?);
    let broken: Vec<_> = promises(&committed).difference(&promises(&fresh)).cloned().collect();
    ensure!(broken.is_empty(), "programs rely on these, which would change or go:\n{}", broken.join("\n"));
    if env::var_os(UPDATE_HEADER_VARIABLE).is_some() {
        return Ok(fs::write(path, fresh)?);
    }
    check_same(fresh.as_bytes(), committed.as_bytes()).map_err(|error| anyhow!("run `cargo xtask header`: {error}"))
}

#[test]
fn a_changed_value_field_or_parameter_breaks_a_promise() {
    let header = "enum e {\n  // Doc.\n  VCT_A = 1,\n};\ntypedef struct s {\n  int a;\n} s;\nint f(int a,\n  int b);\n";
    let keeps = |from: &str, to: &str| promises(header).is_subset(&promises(&header.replace(from, to)));
    assert!(keeps("Doc", "Other") && keeps("a,\n ", "a,") && keeps("1,", "1,\n  VCT_B = 2,"));
    assert!(!keeps("= 1", "= 2") && !keeps("int a;", "int a;\n  int b;") && !keeps("int b", "long b"));
}
