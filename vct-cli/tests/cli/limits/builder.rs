//! The limits as a front end meets them, with no parser in between.

use std::{io, thread};

use vct_codegen::config::{Backend, Config, Level};
use vct_codegen::context::Context;
use vct_codegen::driver::{Build, Product};
use vct_codegen::hir::{BinaryOp, Builder, Declaration, Member, Module, Node, Signature, Type, UnaryOp};
use vct_codegen::traits::{Trait, TraitKind};
use vct_ir::support::limits::{MAX_ALIGNMENT, MAX_LANES, MAX_OBJECT_BYTES};

use super::{ABSURD_DEPTH, CHAIN, DEEPEST, STACK_BYTES};

/// Builds, compiles and drops a module on a small stack, and gives its errors.
fn compile(fill: impl FnOnce(&Module) + Send) -> Result<(), String> {
    let work = || {
        let module = Context::new(Config::new()).module("m").unwrap();
        fill(&module);
        for (level, backend) in [(Level::O0, Backend::C), (Level::O2, Backend::Llvm)] {
            let mut config = Config::new();
            config.set_level(level).set_backend(backend);
            let built = Build::new(&config).module(&module).write_to(Product::Text, &mut io::sink());
            built.map_err(|errors| errors.to_string())?;
        }
        module.print(&mut io::sink()).map_err(|errors| errors.to_string())
    };
    thread::scope(|scope| {
        thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).unwrap().join().unwrap()
    })
}

/// Checks that `fill` works for `largest`, and that one error names `limit` for each of `refused`.
#[track_caller]
fn check(largest: usize, refused: &[usize], limit: &str, fill: impl Fn(&Module, usize) + Sync) {
    assert_eq!(compile(|module| fill(module, largest)), Ok(()));
    for &amount in refused {
        let errors = compile(|module| fill(module, amount)).expect_err("this is past the limit");
        assert!(errors.contains(limit) && errors.matches("error[").count() == 1, "{amount}: {errors:.2000}");
    }
}

#[track_caller]
fn check_nesting(levels_around: usize, fill: impl Fn(&Module, usize) + Sync) {
    let deepest = DEEPEST - levels_around;
    check(deepest, &[deepest + 1, ABSURD_DEPTH], "nesting limit of 2048", fill);
}

fn parameter(builder: &mut Builder<'_>) -> Node {
    let local = builder.parameter(0);
    builder.local(local)
}

/// Defines a function of `x` that returns what `depth` uses of `wrap` make of `x`.
fn wrapped(module: &Module, depth: usize, wrap: fn(&mut Builder<'_>, Node) -> Node) {
    let int = module.signed_type(32);
    let function =
        module.declare_function(Declaration::new("f").public(), &Signature::new(&[Member::new("x", int)]).result(int));
    let mut builder = module.builder(function);
    let innermost = parameter(&mut builder);
    let value = (0..depth).fold(innermost, |inner, _| wrap(&mut builder, inner));
    let statement = builder.return_value(Some(value));
    let body = builder.block(&[statement]);
    builder.finish(body);
}

fn global(module: &Module, ty: Type) {
    module.declare_global(Declaration::new("g").public(), ty);
}

#[test]
fn nesting_of_expressions_and_blocks() {
    check_nesting(1, |module, depth| wrapped(module, depth, |builder, inner| builder.unary(UnaryOp::Negate, inner)));
    check_nesting(1, |module, depth| {
        wrapped(module, depth, |builder, inner| {
            let x = parameter(builder);
            builder.binary(BinaryOp::Subtract, x, inner)
        });
    });
    check_nesting(1, |module, depth| {
        let mut builder = module.builder(module.declare_function(Declaration::new("f").public(), &Signature::new(&[])));
        let innermost = builder.block(&[]);
        let body = (0..depth).fold(innermost, |inner, _| builder.block(&[inner]));
        builder.finish(body);
    });
}

#[test]
fn nesting_of_types_and_records() {
    let wrappers: [fn(&Module, Type) -> Type; 4] = [
        |module, inner| module.pointer_type(inner),
        |module, inner| module.array_type(inner, 1),
        |module, inner| module.tuple_type(&[inner]),
        |module, inner| module.function_type(&Signature::new(&[]).result(inner)),
    ];
    for wrap in wrappers {
        check_nesting(0, |module, depth| global(module, (0..depth).fold(module.bool_type(), |ty, _| wrap(module, ty))));
    }
    check_nesting(0, |module, depth| {
        let outermost = module.declare_struct("S");
        let innermost =
            (1..depth).fold(outermost, |outer, _| module.declare_struct(Declaration::new("S").inside(outer)));
        module.declare_global(Declaration::new("g").public().inside(innermost), module.bool_type());
    });
}

#[test]
fn chains_are_not_nesting() {
    let subtract = |builder: &mut Builder<'_>, left| {
        let x = parameter(builder);
        builder.binary(BinaryOp::Subtract, left, x)
    };
    assert_eq!(compile(|module| wrapped(module, CHAIN, subtract)), Ok(()));
}

#[test]
fn sizes() {
    let (bytes, lanes, alignment) = (MAX_OBJECT_BYTES as usize, MAX_LANES as usize, MAX_ALIGNMENT as usize);
    check(bytes, &[bytes + 1, usize::MAX], "object size limit of 2147483647", |module, length| {
        global(module, module.array_type(module.bool_type(), length as u64));
    });
    check(bytes - 1, &[bytes], "object size limit of 2147483647", |module, length| {
        global(module, module.tuple_type(&[module.array_type(module.bool_type(), length as u64), module.bool_type()]));
    });
    check(255, &[256, bytes], "limit of 256 parts", |module, length| {
        let array = Member::new("a", module.array_type(module.bool_type(), length as u64));
        let parameters = [array.traits(module.traits(&[TraitKind::InRegisters.into()]))];
        module.declare_function(Declaration::new("f").external(), &Signature::new(&parameters));
    });
    check(lanes, &[lanes + 1, u32::MAX as usize], "limit of 128", |module, lanes| {
        global(module, module.vector_type(module.signed_type(8), lanes as u32));
    });
    check(alignment, &[alignment * 2, 1 << 63], "alignment limit of 268435456", |module, alignment| {
        let traits = module.traits(&[Trait::new(TraitKind::Align).integer(alignment as u64)]);
        module.declare_global(Declaration::new("g").public().traits(traits), module.bool_type());
    });
}
