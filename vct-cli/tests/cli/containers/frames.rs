//! A reader says what a bad file is.

use std::fs;

use vct_codegen::config::Config;
use vct_codegen::container::{Kind, Unit};
use vct_codegen::context::Context;
use vct_codegen::diag::Code;

use super::{LIBRARIES, packages};

const MAGIC: usize = 8;
const VERSION: usize = 12;

fn read(kind: Kind, bytes: &[u8]) -> Result<(), Code> {
    match kind {
        Kind::Library => Context::new(Config::new()).add_library("file", bytes.to_vec()).map(drop),
        Kind::Unit => Unit::read("file", bytes).map(drop),
    }
    .map_err(|error| error.code())
}

fn samples() -> [(Kind, Vec<u8>); 2] {
    let sandbox = packages();
    sandbox.run(&format!("-O2 -llvm -S -emit-unit app.vct {LIBRARIES}")).succeeds();
    [(Kind::Library, sandbox.bytes("base.vctlib")), (Kind::Unit, sandbox.bytes("app.vctunit"))]
}

#[test]
fn truncation_at_any_length() {
    for (kind, bytes) in samples() {
        assert_eq!(read(kind, &bytes), Ok(()));
        for length in 0..bytes.len() {
            assert_eq!(read(kind, &bytes[..length]), Err(Code::TruncatedContainer), "{kind:?} at {length}");
        }
        assert_eq!(read(kind, &[&bytes[..], b"\n"].concat()), Err(Code::DamagedContainer));
    }
}

#[test]
fn a_flipped_bit_anywhere() {
    for (kind, bytes) in samples() {
        for (index, bit) in (0..bytes.len()).flat_map(|index| (0..8).map(move |bit| (index, bit))) {
            let mut flipped = bytes.clone();
            flipped[index] ^= 1 << bit;
            let expected = match index {
                0..MAGIC => Code::NotContainer,
                MAGIC..VERSION => Code::UnsupportedVersion,
                _ => Code::DamagedContainer,
            };
            assert_eq!(read(kind, &flipped), Err(expected), "{kind:?} at {index}, bit {bit}");
        }
    }
}

#[test]
fn nonsense_under_a_valid_checksum() {
    for kind in [Kind::Library, Kind::Unit] {
        for contents in [&[][..], &[0xff; 64], &[0; 24], b"vct 1; module m;"] {
            assert_eq!(read(kind, &kind.seal(contents)), Err(Code::MalformedContainer), "{kind:?} of {contents:?}");
        }
    }
}

#[test]
fn the_command_names_each_fault() {
    let sandbox = packages();
    sandbox.run(&format!("-emit-unit app.vct {LIBRARIES}")).succeeds();
    let (library, unit) = (sandbox.bytes("base.vctlib"), sandbox.bytes("app.vctunit"));
    let mut future = library.clone();
    future[MAGIC] = 9;
    let json = |name: &str| sandbox.run(&format!("-inspect {name}")).succeeds().into_bytes();
    for (name, bytes, phrase) in [
        ("x.vctlib", unit.clone(), "is a unit (.vctunit), not a library"),
        ("x.vctunit", library.clone(), "is a library (.vctlib), not a unit"),
        ("x.vctlib", json("base.vctlib"), "the JSON of `-inspect` cannot be read back"),
        ("x.vctunit", json("app.vctunit"), "is not a container"),
        ("x.vctlib", future, "version 9, and this release reads version 1"),
        ("x.vctunit", unit[..unit.len() / 2].to_vec(), "is truncated"),
        ("x.vct", library, "is a container, not the text of a module"),
    ] {
        fs::write(sandbox.path(name), bytes).unwrap();
        sandbox.run(&format!("hello.c {name}")).ends(1, &[name, phrase]);
    }
    sandbox.run("-inspect hello.c").ends(1, &["is not a container"]);
    assert!(!sandbox.path("a.out").exists());
}
