//! Modules that only the builder can make still print as text that means the same.

use vct_ir::hir::{BinaryOp, Declaration, FloatType, Member, Signature};

use crate::context;
use crate::round_trip::assert_round_trips;

#[test]
fn missing_clashing_and_reserved_names_are_replaced() {
    let module = context().module("fn").unwrap();
    let int = module.signed_type(32);
    let record = module.declare_struct("a b");
    module.define_record(record, &[Member::new("", int), Member::new("field1", int)]);
    let global = module.declare_global("x", module.item_type(record));
    let function = module.declare_function("i32", &Signature::new(&[Member::new("x", int), int.into()]).result(int));
    let shadow = module.declare_global(Declaration::new("x").inside(function).external(), int);

    let mut builder = module.builder(function);
    builder.locate("front.c", 1, 2);
    let (parameter, inner) = (builder.parameter(0), builder.new_let("x", int));
    let (one, other) = (builder.new_label(""), builder.new_label(""));
    let whole = builder.item(global);
    let field = builder.field(whole, 0);
    let declaration = builder.declare(inner, Some(field));
    let (left, right) = (builder.local(parameter), builder.item(shadow));
    let sum = builder.binary(BinaryOp::Add, left, right);
    let exit = builder.return_value(Some(sum));
    let statements = [builder.labeled(one, declaration), builder.labeled(other, exit)];
    let root = builder.block(&statements);
    builder.finish(root);

    let text = assert_round_trips(&module).replace("#[loc(\"front.c\", 1, 2)] ", "");
    let expected = "
fn `i32`(x_2: i32, v1: i32) -> i32 {
    #[link_name(\"x\")]
    extern global x_1: i32;
    'label1: let x_3 = (x).field2;
    'label2: return (x_2 + x_1);
}
";
    assert!(text.ends_with(expected), "{text}");
}

#[test]
fn floats_keep_every_bit() {
    let module = context().module("floats").unwrap();
    let mut random = 0x2545_F491_4F6C_DD1D_9E37_79B9_7F4A_7C15u128;
    for &format in FloatType::ALL {
        let (ty, sign) = (module.float_type(format), 1u128 << (format.bits() - 1));
        let edges = [0, 1, sign, sign - 1, u128::MAX, sign >> 1, 0x7F80_0000, 0x7FF0 << 48, 0x7FFF << 112, 1 << 63];
        let scattered = (0..200).map(|_| {
            random = random.wrapping_mul(0x2360_ED05_1FC6_5DA4_4385_DF64_9FCC_F645).wrapping_add(1);
            random.rotate_left(64)
        });
        let mut builder = module.builder(module.declare_global(format.spelling(), module.array_type(ty, 210)));
        let elements: Vec<_> = edges.into_iter().chain(scattered).map(|bits| builder.from_bits(ty, bits)).collect();
        let root = builder.array(module.array_type(ty, 210), &elements);
        builder.finish(root);
    }
    assert_round_trips(&module);
}

#[test]
fn a_module_with_errors_is_not_printed() {
    let module = context().module("broken").unwrap();
    module.declare_function("promised", &Signature::new(&[]));
    let mut out = Vec::new();
    assert!(module.print(&mut out).unwrap_err().to_string().contains("never defined"));
    assert!(out.is_empty());
}
