//! Builds a program through the Rust API and runs it: `cargo run --example factorial`.

use vct_codegen::config::{Config, Level};
use vct_codegen::context::Context;
use vct_codegen::diag::Diagnostics;
use vct_codegen::driver::{Build, Executable};
use vct_codegen::hir::{BinaryOp, Builtin, Item, Member, Module, Signature};

/// `fn factorial(n: u64) -> u64 { var product: u64 = 1; for (i: u64 in 1..n + 1) { product = product * i; } .. }`
fn factorial(module: &Module) -> Item {
    let u64 = module.unsigned_type(64);
    let function = module.declare_function("factorial", &Signature::new(&[Member::new("n", u64)]).result(u64));
    let mut builder = module.builder(function);
    let (n, product, i) = (builder.parameter(0), builder.new_var("product", u64), builder.new_let("i", u64));

    // A node has one parent, so each use of a value is a node of its own.
    let [first, low, step] = [1; 3].map(|one| builder.integer(u64, one));
    let [place, so_far, factor, n, result] = [product, product, i, n, product].map(|local| builder.local(local));
    let grown = builder.binary(BinaryOp::Multiply, so_far, factor);
    let assignment = builder.assign(place, grown);
    let (high, body) = (builder.binary(BinaryOp::Add, n, step), builder.block(&[assignment]));
    let statements = [
        builder.declare(product, Some(first)),
        builder.for_loop(i, low, high, body),
        builder.return_value(Some(result)),
    ];
    let body = builder.block(&statements);
    builder.finish(body);
    function
}

/// `fn main() -> i32 { @print(factorial(20)); return 0; }`
fn entry_point(module: &Module, factorial: Item) {
    let i32 = module.signed_type(32);
    let mut builder = module.builder(module.declare_function("main", &Signature::new(&[]).result(i32)));
    let (callee, twenty) = (builder.item(factorial), builder.integer(module.unsigned_type(64), 20));
    let call = builder.call(callee, &[twenty]);
    let (print, zero) = (builder.builtin(Builtin::Print, &[call]), builder.integer(i32, 0));
    let statements = [builder.evaluate(print), builder.return_value(Some(zero))];
    let body = builder.block(&statements);
    builder.finish(body);
}

fn compile() -> Result<Executable, Diagnostics> {
    let mut config = Config::new();
    config.set_level(Level::O2);
    let context = Context::new(config);
    let module = context.module("example")?;
    entry_point(&module, factorial(&module));

    // Any mistake above comes out here.
    let (executable, _report) = Build::new(context.config()).module(&module).executable()?;
    Ok(executable)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    compile()?.command().status()?;
    Ok(())
}

#[test]
fn prints_twenty_factorial() {
    assert_eq!(compile().unwrap().command().output().unwrap().stdout, b"2432902008176640000\n");
}
