//! The generated functions as Cranelift's IR, through its optimiser.

#![allow(unsafe_code, reason = "it calls generated code")]

use std::fmt::Write;
use std::mem;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use cranelift_codegen::Context;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self, AbiParam, InstBuilder, MemFlags, Value};
use cranelift_codegen::isa::{self, CallConv, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use memmap2::MmapMut;

use crate::tree::{Block, CELLS, Condition, Expression, Operator, Relation, Statement, VARIABLES};
use crate::{CALLS, Times};

type Entry = unsafe extern "sysv64" fn(u64, u64, *mut [u64; CELLS]) -> u64;

/// Its contexts are reused from function to function, as Cranelift advises.
pub struct Compiler<'a> {
    functions: &'a [Block],
    isa: OwnedTargetIsa,
    context: Context,
    builder_context: FunctionBuilderContext,
}

impl<'a> Compiler<'a> {
    pub fn new(functions: &'a [Block]) -> Result<Self> {
        let mut flags = settings::builder();
        flags.set("opt_level", "speed")?;
        // It is on by default, and ours is not.
        flags.set("enable_verifier", "false")?;
        let isa = isa::lookup_by_name("x86_64-unknown-linux-gnu")?.finish(settings::Flags::new(flags))?;
        Ok(Self { functions, isa, context: Context::new(), builder_context: FunctionBuilderContext::new() })
    }

    pub fn time(&mut self) -> Result<Times> {
        let mut times = Times::default();
        for body in self.functions {
            let start = Instant::now();
            self.translate(body);
            let translated = Instant::now();
            self.context.optimize(&*self.isa, &mut ControlPlane::default())?;
            times.optimiser += translated.elapsed();
            times.ssa += translated - start;
        }
        Ok(times)
    }

    /// A line for each call of the optimised machine code: its result and a hash of the cells.
    pub fn results(&mut self) -> Result<String> {
        let (mut lines, mut cells) = (String::new(), [0; CELLS]);
        for body in self.functions {
            self.translate(body);
            cranelift_codegen::verify_function(&self.context.func, &*self.isa)?;
            let compiled = self.context.compile(&*self.isa, &mut ControlPlane::default());
            let compiled = compiled.map_err(|error| anyhow!(error.inner))?;
            ensure!(compiled.buffer.relocs().is_empty(), "Cranelift's code needs linking");
            let mut memory = MmapMut::map_anon(compiled.code_buffer().len())?;
            memory.copy_from_slice(compiled.code_buffer());
            let code = memory.make_exec()?;
            // SAFETY: the mapping starts with a whole function of this signature, and outlives the calls.
            let entry = unsafe { mem::transmute::<*const u8, Entry>(code.as_ptr()) };
            for [a, b] in CALLS {
                // SAFETY: the generator keeps every index below `CELLS`, and the function touches nothing else.
                let result = unsafe { entry(a, b, &raw mut cells) };
                let hash = cells.iter().fold(0u64, |hash, &cell| hash.wrapping_mul(31).wrapping_add(cell));
                writeln!(lines, "{result} {hash}")?;
            }
        }
        Ok(lines)
    }

    fn translate(&mut self, body: &Block) {
        self.context.clear();
        let signature = &mut self.context.func.signature;
        signature.call_conv = CallConv::SystemV;
        signature.params.extend([AbiParam::new(I64); 3]);
        signature.returns.push(AbiParam::new(I64));

        let mut builder = FunctionBuilder::new(&mut self.context.func, &mut self.builder_context);
        let entry = builder.create_block();
        builder.append_block_params_for_function_params(entry);
        builder.switch_to_block(entry);
        builder.seal_block(entry);
        let [a, b, cells] = [0, 1, 2].map(|index| builder.block_params(entry)[index]);
        let zero = builder.ins().iconst(I64, 0);
        let variables = std::array::from_fn(|index| {
            let variable = builder.declare_var(I64);
            builder.def_var(variable, [a, b].get(index).copied().unwrap_or(zero));
            variable
        });
        let mut translator = Translator { builder, cells, variables, counters: Vec::new() };
        translator.block(body);

        let mut builder = translator.builder;
        let values = variables.map(|variable| builder.use_var(variable));
        let result = values[1..].iter().fold(values[0], |sum, &value| builder.ins().bxor(sum, value));
        builder.ins().return_(&[result]);
        builder.finalize();
    }
}

struct Translator<'a> {
    builder: FunctionBuilder<'a>,
    cells: Value,
    variables: [Variable; VARIABLES],
    counters: Vec<Value>,
}

impl Translator<'_> {
    /// Goes on in a block whose predecessors are all known.
    fn enter(&mut self, block: ir::Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    fn block(&mut self, statements: &Block) {
        for statement in statements {
            match statement {
                Statement::Assign(variable, value) => {
                    let value = self.expression(value);
                    self.builder.def_var(self.variables[*variable], value);
                }
                Statement::Store { index, value } => {
                    let (address, value) = (self.address(index), self.expression(value));
                    self.builder.ins().store(MemFlags::trusted(), value, address, 0);
                }
                Statement::If(condition, arms) => self.branch(condition, arms),
                Statement::Loop(bound, body) => self.count(bound, body),
            }
        }
    }

    fn branch(&mut self, Condition(relation, operands): &Condition, arms: &[Block; 2]) {
        let code = match relation {
            Relation::Equal => IntCC::Equal,
            Relation::NotEqual => IntCC::NotEqual,
            Relation::Below => IntCC::UnsignedLessThan,
        };
        let [left, right] = operands.each_ref().map(|operand| self.expression(operand));
        let holds = self.builder.ins().icmp(code, left, right);
        let [then, otherwise, join] = [(); 3].map(|()| self.builder.create_block());
        self.builder.ins().brif(holds, then, &[], otherwise, &[]);
        for (block, arm) in [then, otherwise].into_iter().zip(arms) {
            self.enter(block);
            self.block(arm);
            self.builder.ins().jump(join, &[]);
        }
        self.enter(join);
    }

    fn count(&mut self, bound: &Expression, statements: &Block) {
        let (bound, zero) = (self.expression(bound), self.builder.ins().iconst(I64, 0));
        let [header, body, exit] = [(); 3].map(|()| self.builder.create_block());
        let counter = self.builder.append_block_param(header, I64);
        self.builder.ins().jump(header, &[zero.into()]);
        self.builder.switch_to_block(header);
        let goes_on = self.builder.ins().icmp(IntCC::UnsignedLessThan, counter, bound);
        self.builder.ins().brif(goes_on, body, &[], exit, &[]);

        self.enter(body);
        self.counters.push(counter);
        self.block(statements);
        self.counters.pop();
        let next = self.builder.ins().iadd_imm(counter, 1);
        self.builder.ins().jump(header, &[next.into()]);
        self.builder.seal_block(header);
        self.enter(exit);
    }

    fn address(&mut self, index: &Expression) -> Value {
        let index = self.expression(index);
        let offset = self.builder.ins().ishl_imm(index, 3);
        self.builder.ins().iadd(self.cells, offset)
    }

    fn expression(&mut self, tree: &Expression) -> Value {
        match tree {
            Expression::Constant(value) => self.builder.ins().iconst(I64, value.cast_signed()),
            Expression::Variable(variable) => self.builder.use_var(self.variables[*variable]),
            Expression::Counter(depth) => self.counters[*depth],
            Expression::Load(index) => {
                let address = self.address(index);
                self.builder.ins().load(I64, MemFlags::trusted(), address, 0)
            }
            Expression::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.expression(operand));
                let instruction = self.builder.ins();
                match operator {
                    Operator::Add => instruction.iadd(left, right),
                    Operator::Subtract => instruction.isub(left, right),
                    Operator::Multiply => instruction.imul(left, right),
                    Operator::And => instruction.band(left, right),
                    Operator::Or => instruction.bor(left, right),
                    Operator::Xor => instruction.bxor(left, right),
                    Operator::ShiftLeft => instruction.ishl(left, right),
                    Operator::ShiftRight => instruction.ushr(left, right),
                }
            }
        }
    }
}
