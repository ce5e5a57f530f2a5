//! The types and values that literals and array lengths get.

use vct_ir::hir::tables::View;

use crate::{HEADER, parse_valid};

#[test]
fn literals_take_their_types_from_what_is_around_them() {
    let cases = [
        ("1 + x", "u8"),
        ("(1 + 2) * x", "u8"),
        ("-(1)", "i32"),
        ("true ? 1 : x", "u8"),
        ("1 + 2.5", "f64"),
        ("1 << x", "i32"),
        ("null", "ptr"),
        ("true ? null : p", "*u8"),
        ("[1, x]", "[2]u8"),
        ("[1, 2.5]", "[2]f64"),
        ("(1, x, 1.0)", "(i32, u8, f64)"),
        ("@add_overflow(200, x)", "(u8, bool)"),
        ("@min(1, 2) + x", "u8"),
        ("@sqrt(4)", "f64"),
        ("@atomic_add(p, 200, relaxed)", "u8"),
        ("0x1f32", "i32"),
    ];
    for (expression, expected) in cases {
        let module = parse_valid(format!("{HEADER}fn f(x: u8, p: *u8) {{ let value = {expression}; }}"));
        let (snapshot, function) = (module.snapshot().unwrap(), module.find(None, "f").unwrap());
        let ty = snapshot.definition(function.id()).unwrap().body.locals.rows()[2].ty;
        assert_eq!(module.tables().describe_type(ty), expected, "{expression}");
    }
}

#[test]
fn numbers_are_rounded_once() {
    let cases: [(&str, &str, u128); 8] = [
        // Just above a tie in `f32`, and exactly on it once rounded to `f64`.
        ("f32", "1.00000005960464477539062500001", 0x3F80_0001),
        ("f32", "9007199791611905", 0x5A00_0001),
        ("f64", "0x1.8p3", 12f64.to_bits().into()),
        ("f64", "0x1.8", 1.5f64.to_bits().into()),
        ("f64", "-0.0", 1 << 63),
        ("f80", "0.1", 0x3FFB_CCCC_CCCC_CCCC_CCCD),
        ("i32", "-2_147_483_648", 0x8000_0000),
        ("u128", "0xFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFFF", u128::MAX),
    ];
    for (ty, number, expected) in cases {
        let module = parse_valid(format!("{HEADER}const C: {ty} = {number};"));
        let snapshot = module.snapshot().unwrap();
        let body = &snapshot.definition(module.find(None, "C").unwrap().id()).unwrap().body;
        assert!(matches!(body.view(body.root), View::Literal(bits) if bits == expected), "{number}");
    }
}

#[test]
fn array_lengths_are_evaluated_at_their_own_width() {
    let items = "const BYTE: u8 = 200; option SIGNED: i32 = -7; enum E: u8 { A = 3 } struct S { a: u8; b: u64; }";
    let cases = [
        ("BYTE + 100", 44),
        ("SIGNED / -2", 3),
        ("-(SIGNED >> 1)", 4),
        ("SIGNED as u8", 249),
        ("SIGNED < 0 && BYTE > 100 ? 5 : 1 / 0", 5),
        ("E::A as u64 * @size_of(S) + @offset_of(S, b)", 56),
        ("(2.5 * 3) as u8", 7),
        ("@max(BYTE, 7)", 200),
    ];
    for (length, expected) in cases {
        let module = parse_valid(format!("{HEADER}global g: [{length}]u8; {items}"));
        assert_eq!(module.size_of(module.item_type(module.find(None, "g").unwrap())), Some(expected), "{length}");
    }
}
