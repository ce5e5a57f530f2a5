//! Gives `benches/embedding/jits.c` its Cranelift peer: a front end for the same trees, on `cranelift-jit`.
//!
//! `cargo xtask bench -m jit-cranelift` runs this with that file as a shared object, and the numbers of rounds and functions.

#![allow(unsafe_code, reason = "it shares trees and a callback with C")]

use std::cell::RefCell;
use std::ffi::{CString, c_int};
use std::process::ExitCode;
use std::{env, mem, slice};

use anyhow::{Result, bail, ensure};
use cranelift_codegen::Context;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, MemFlags, Value};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, default_libcall_names};

// These mirror `front_ends.h`.

const VARIABLES: usize = 6;
const RESULT: usize = 4;

#[repr(C)]
#[derive(Clone, Copy)]
#[allow(dead_code, reason = "C makes them")]
enum Kind {
    Number,
    Get,
    Binary,
    Load,
    Call,
    Set,
    Store,
    If,
    While,
    Both,
}

#[derive(Clone, Copy)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    And,
    Xor,
    ShiftRight,
    Less,
    Equal,
}

const OPERATORS: [Operator; 8] = {
    use Operator::*;
    [Add, Subtract, Multiply, And, Xor, ShiftRight, Less, Equal]
};

#[repr(C)]
struct Tree {
    kind: Kind,
    value: i64,
    children: [Option<&'static Tree>; 3],
}

impl Tree {
    fn child(&self, index: usize) -> &'static Tree {
        self.children[index].expect("its kind has that child")
    }
}

/// Its contexts are reused from function to function, as Cranelift advises.
struct Jit {
    module: JITModule,
    context: Context,
    builder_context: FunctionBuilderContext,
}

impl Jit {
    fn new() -> Result<Jit> {
        // The verifier is on by default, and ours is not.
        let flags = [("opt_level", "speed"), ("enable_verifier", "false")];
        let module = JITModule::new(JITBuilder::with_flags(&flags, default_libcall_names())?);
        Ok(Jit { context: module.make_context(), module, builder_context: FunctionBuilderContext::new() })
    }

    fn compile(&mut self, bodies: &[&Tree]) -> Result<*const u8> {
        let (mut signature, mut functions) = (self.module.make_signature(), Vec::new());
        signature.params.extend([AbiParam::new(I64); 3]);
        signature.returns.push(AbiParam::new(I64));
        for body in bodies {
            let function = self.module.declare_anonymous_function(&signature)?;
            self.context.func.signature.clone_from(&signature);
            let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
            let entry = builder.create_block();
            builder.append_block_params_for_function_params(entry);
            builder.switch_to_block(entry);
            let [cells, a, b] = [0, 1, 2].map(|index| builder.block_params(entry)[index]);
            let zero = builder.ins().iconst(I64, 0);
            let variables = std::array::from_fn(|index| {
                let variable = builder.declare_var(I64);
                builder.def_var(variable, [a, b].get(index).copied().unwrap_or(zero));
                variable
            });
            let mut translator =
                Translator { builder, module: &mut self.module, functions: &functions, cells, variables };
            translator.statement(body);
            let mut builder = translator.builder;
            let result = builder.use_var(variables[RESULT]);
            builder.ins().return_(&[result]);
            builder.seal_all_blocks();
            builder.finalize();
            self.module.define_function(function, &mut self.context)?;
            self.module.clear_context(&mut self.context);
            functions.push(function);
        }
        self.module.finalize_definitions()?;
        Ok(self.module.get_finalized_function(functions[functions.len() - 1]))
    }
}

struct Translator<'a> {
    builder: FunctionBuilder<'a>,
    module: &'a mut JITModule,
    functions: &'a [FuncId],
    cells: Value,
    variables: [Variable; VARIABLES],
}

impl Translator<'_> {
    fn address(&mut self, tree: &Tree) -> Value {
        let index = self.value(tree.child(0));
        let offset = self.builder.ins().ishl_imm(index, 3);
        self.builder.ins().iadd(self.cells, offset)
    }

    fn value(&mut self, tree: &Tree) -> Value {
        match tree.kind {
            Kind::Number => self.builder.ins().iconst(I64, tree.value),
            Kind::Get => self.builder.use_var(self.variables[tree.value as usize]),
            Kind::Load => {
                let address = self.address(tree);
                self.builder.ins().load(I64, MemFlags::trusted(), address, 0)
            }
            Kind::Call => {
                let arguments = [self.cells, self.value(tree.child(0)), self.value(tree.child(1))];
                let callee = self.module.declare_func_in_func(self.functions[tree.value as usize], self.builder.func);
                let call = self.builder.ins().call(callee, &arguments);
                self.builder.inst_results(call)[0]
            }
            Kind::Binary => {
                let [left, right] = [0, 1].map(|index| self.value(tree.child(index)));
                let instruction = self.builder.ins();
                match OPERATORS[tree.value as usize] {
                    Operator::Add => instruction.iadd(left, right),
                    Operator::Subtract => instruction.isub(left, right),
                    Operator::Multiply => instruction.imul(left, right),
                    Operator::And => instruction.band(left, right),
                    Operator::Xor => instruction.bxor(left, right),
                    Operator::ShiftRight => instruction.sshr(left, right),
                    Operator::Less => instruction.icmp(IntCC::SignedLessThan, left, right),
                    Operator::Equal => instruction.icmp(IntCC::Equal, left, right),
                }
            }
            Kind::Set | Kind::Store | Kind::If | Kind::While | Kind::Both => unreachable!("it has no value"),
        }
    }

    fn arm(&mut self, start: Block, tree: &Tree, next: Block) {
        self.builder.switch_to_block(start);
        self.statement(tree);
        self.builder.ins().jump(next, &[]);
    }

    fn statement(&mut self, tree: &Tree) {
        match tree.kind {
            Kind::Set => {
                let value = self.value(tree.child(0));
                self.builder.def_var(self.variables[tree.value as usize], value);
            }
            Kind::Store => {
                let (address, value) = (self.address(tree), self.value(tree.child(1)));
                self.builder.ins().store(MemFlags::trusted(), value, address, 0);
            }
            Kind::Both => (0..2).for_each(|index| self.statement(tree.child(index))),
            Kind::If | Kind::While => {
                let [then, after] = [(); 2].map(|()| self.builder.create_block());
                let otherwise = tree.children[2].map(|arm| (self.builder.create_block(), arm));
                let test = matches!(tree.kind, Kind::While).then(|| self.builder.create_block());
                if let Some(test) = test {
                    self.builder.ins().jump(test, &[]);
                    self.builder.switch_to_block(test);
                }
                let holds = self.value(tree.child(0));
                self.builder.ins().brif(holds, then, &[], otherwise.map_or(after, |(block, _)| block), &[]);
                self.arm(then, tree.child(1), test.unwrap_or(after));
                otherwise.into_iter().for_each(|(block, arm)| self.arm(block, arm, after));
                self.builder.switch_to_block(after);
            }
            Kind::Number | Kind::Get | Kind::Binary | Kind::Load | Kind::Call => unreachable!("it is no statement"),
        }
    }
}

thread_local! {
    static JIT: RefCell<Jit> = RefCell::new(Jit::new().expect("Cranelift knows this machine"));
}

type Compiler = unsafe extern "C" fn(*const &'static Tree, c_int) -> *const u8;

unsafe extern "C" fn compile(bodies: *const &'static Tree, count: c_int) -> *const u8 {
    // SAFETY: C has so many trees.
    let bodies = unsafe { slice::from_raw_parts(bodies, count as usize) };
    JIT.with_borrow_mut(|jit| jit.compile(bodies)).expect("the functions are valid")
}

fn compare() -> Result<()> {
    let [library, rounds, functions] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        bail!("usage: cranelift-jit LIBRARY ROUNDS FUNCTIONS");
    };
    // SAFETY: the library is made from `jits.c`, where the function has this type.
    unsafe {
        let handle = libc::dlopen(CString::new(library.as_str())?.as_ptr(), libc::RTLD_NOW);
        ensure!(!handle.is_null(), "cannot open {library}");
        let compare_jits: unsafe extern "C" fn(Compiler, c_int, c_int) =
            mem::transmute(libc::dlsym(handle, c"compare_jits".as_ptr()));
        compare_jits(compile, rounds.parse()?, functions.parse()?);
    }
    Ok(())
}

fn main() -> ExitCode {
    vct_benches::exit(compare())
}
