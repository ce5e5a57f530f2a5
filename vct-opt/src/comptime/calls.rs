//! The calls that need more than a new frame: through pointers, to variadic functions, and to the run-time support.

use std::io::Write;

use smallvec::SmallVec;
use vct_ir::support::table::Id;
use vct_ir::target::CAbi;
use vct_ir::vir::locations::{Bank, Location, Placer};
use vct_ir::vir::{Passing, Signature, SymbolId, SymbolKind, Ty};

use super::bytecode::{CodeId, Instruction, Target, words};
use super::fault::{Fault, Stop, Trace};
use super::machine::{Frame, Machine};
use super::memory::{Memory, Role};
use super::{operations, printf};
use crate::lower::Plan;
use crate::lower::plan::runtime::{MESSAGE_OFFSET, POSITION_OFFSET, Runtime, place_fields};

/// Leaving the instruction loop takes about as long as this many steps.
const CALL_COST: u64 = 32;

/// Where `@print` writes, if it may.
pub type Console<'a> = Option<&'a mut (dyn Write + 'a)>;

impl Machine {
    /// Makes the call that the innermost frame has stopped at.
    pub fn call(&mut self, plan: &Plan<'_>, console: &mut Console<'_>) -> Result<(), Stop> {
        let caller = self.frames[self.frames.len() - 1];
        let code = &self.codes[caller.code.index()];
        let Instruction::GeneralCall { is_tail, signature, operands, to } = code.instructions[caller.next.index()]
        else {
            unreachable!("the machine stopped at a call")
        };
        let values = code.lists[operands.range()].iter().map(|operand| self.registers[caller.base + operand.index()]);
        let mut arguments: SmallVec<[u64; 8]> = values.collect();
        let (callee, results) = (self.callee(plan, arguments.remove(0))?, caller.base + to.index());
        let signature = plan.program.pools.signature(signature);
        self.allowance.steps = self.allowance.steps.saturating_sub(CALL_COST);
        if let Some(runtime) = plan.runtime_of(callee) {
            let result = self.call_runtime(runtime, &arguments, console)?;
            if !signature.results.is_empty() {
                self.registers[results] = result;
            }
            if let Some(frame) = self.frames.last_mut() {
                frame.next = Target::new(frame.next.index() + 1);
            }
            return Ok(());
        }
        let code = self.code_for(plan, callee)?;
        let own = plan.program.pools.signature(self.codes[code.index()].signature);
        if !can_call(signature, own) {
            return Err(Fault::Undefined("called a function through a pointer of another type").into());
        }
        if is_tail {
            self.frames.pop();
            self.memory.cut_stack(caller.stack_height);
            return self.enter(Frame { code, next: Target::new(0), ..caller }, &arguments);
        }
        let stack_height = self.memory.stack.len();
        if own.fixed.is_some() {
            let list = start_list(&mut self.memory, signature.parameters, own.parameters.len(), &arguments)?;
            arguments.truncate(self.codes[code.index()].parameter_words - 1);
            arguments.push(list);
        }
        self.enter(Frame { code, next: Target::new(0), base: self.top(), results, stack_height }, &arguments)
    }

    fn callee(&self, plan: &Plan<'_>, address: u64) -> Result<SymbolId, Fault> {
        let is_function = |symbol| matches!(plan.program.symbol(symbol).kind, SymbolKind::Function { .. });
        match self.memory.identify(address) {
            Some((Role::Unloaded(symbol), 0)) if is_function(symbol) || plan.runtime_of(symbol).is_some() => Ok(symbol),
            _ if address == 0 => Err(Fault::Undefined("called a null pointer")),
            _ => Err(Fault::Undefined("called a wild pointer")),
        }
    }

    fn code_for(&self, plan: &Plan<'_>, function: SymbolId) -> Result<CodeId, Stop> {
        let lack = || if plan.has_body(function) { Stop::NeedsCode(function) } else { Fault::Extern(function).into() };
        self.code_of[function.index()].some().ok_or_else(lack)
    }

    fn call_runtime(&mut self, runtime: Runtime, arguments: &[u64], console: &mut Console<'_>) -> Result<u64, Stop> {
        match (runtime, arguments) {
            (Runtime::NewPanic, &[position, message]) => {
                let message = if message == 0 { &[] } else { self.memory.string(message)? };
                let (file, line, column) = split_position(self.memory.string(position)?);
                let file_offset = MESSAGE_OFFSET as u64 + message.len() as u64 + 1;
                let mut bytes = [&[0; MESSAGE_OFFSET as usize], message, &[0], file, &[0]].concat();
                let record = self.memory.allocate(bytes.len() as u64, 8)?;
                let pointer = Ty::pointer(self.memory.target.pointer_width());
                let fields = [(POSITION_OFFSET, pointer)].into_iter().chain(place_fields(pointer));
                for ((offset, ty), value) in fields.zip([position, record + file_offset, line, column]) {
                    let size = ty.store_size() as usize;
                    bytes[offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
                }
                self.memory.write(record, bytes.len() as u64)?.copy_from_slice(&bytes);
                self.allowance.steps = self.allowance.steps.saturating_sub(CALL_COST + bytes.len() as u64);
                self.panics.insert(record, self.trace());
                Ok(record)
            }
            (Runtime::Report, &[position, message]) => Err(self.uncaught(position, message)?.into()),
            (Runtime::IsInterpreting, []) => Ok(self.is_interpreting.into()),
            (Runtime::Fflush, _) => Ok(0),
            (Runtime::Exit, _) => Err(Fault::Reported.into()),
            (Runtime::Free, &[record]) => {
                if self.panics.remove(&record).is_some() {
                    self.memory.free(record);
                }
                Ok(0)
            }
            (Runtime::Printf, [format, values @ ..]) => {
                let console = console.as_mut().ok_or(Fault::Print)?;
                let text = printf::format(&self.memory, *format, values)?;
                console.write_all(&text).map_err(Fault::Output)?;
                Ok(text.len() as u64)
            }
            _ => unreachable!("lowered code does not call {runtime:?} in this way"),
        }
    }

    /// The fault that a panic is when nothing catches it.
    fn uncaught(&self, position: u64, message: u64) -> Result<Fault, Stop> {
        let text =
            |address| if address == 0 { Ok(Vec::new()) } else { self.memory.string(address).map(<[u8]>::to_vec) };
        let trace: Option<&Trace> = self.panics.get(&message.wrapping_add_signed(-MESSAGE_OFFSET));
        let trace = Box::new(trace.cloned().unwrap_or_else(|| self.trace()));
        Ok(Fault::Panic { position: text(position)?.into(), message: text(message)?.into(), trace })
    }

    /// The same, for a panic's record.
    pub fn uncaught_record(&self, record: u64) -> Stop {
        let position = self.memory.read_word(record, self.memory.pointer_size()).unwrap_or(0);
        self.uncaught(position, record.wrapping_add_signed(MESSAGE_OFFSET)).map_or_else(|stop| stop, Stop::from)
    }
}

/// The file, line and column in a position's text. One that has no numbers is all file.
fn split_position(text: &[u8]) -> (&[u8], u64, u64) {
    let mut parts = text.rsplitn(3, |&byte| byte == b':');
    let mut number = || str::from_utf8(parts.next()?).ok()?.parse().ok();
    match (number(), number(), parts.next()) {
        (Some(column), Some(line), Some(file)) => (file, line, column),
        _ => (text, 0, 0),
    }
}

/// Whether the callee gets the arguments that it reads, and gives the results that the caller reads.
fn can_call(call: Signature<'_>, callee: Signature<'_>) -> bool {
    let shape =
        |passing: &Passing| (if passing.ty.is_pointer() { passing.ty.as_integers() } else { passing.ty }, passing.size);
    call.parameters.iter().take(callee.parameters.len()).map(shape).eq(callee.parameters.iter().map(shape))
        && call.results.iter().map(shape).eq(callee.results.iter().map(shape))
}

/// Lays the arguments out as the target's variadic prologue would, and returns a `va_list` that is past the first
/// `fixed` of them. One object holds the saved registers, the list, and the arguments that travel in memory.
fn start_list(memory: &mut Memory, passings: &[Passing], fixed: usize, mut values: &[u64]) -> Result<u64, Stop> {
    const OVERFLOW_START: usize = 256;
    let abi = memory.target.c_abi();
    let (integers_end, vectors_end) = match abi {
        CAbi::SystemV => (48, 176),
        CAbi::Aapcs64 => (64, 192),
        CAbi::AppleArm64 | CAbi::Win64 | CAbi::Wasm => (0, 0),
    };
    let mut bytes = vec![0; OVERFLOW_START];
    let mut placer = Placer::for_arguments(abi);
    for &passing in &passings[..fixed] {
        placer.place(passing);
        values = &values[words(passing.ty) as usize..];
    }
    placer.start_unnamed();
    let saved = |placer: &Placer, bank| placer.taken(bank) as usize;
    let (integer, vector) = (8 * saved(&placer, Bank::General), integers_end + 16 * saved(&placer, Bank::Vector));
    let overflow = OVERFLOW_START + placer.stack_size() as usize;
    bytes.resize(overflow, 0);
    for &passing in &passings[fixed..] {
        let location = placer.place(passing);
        let (ty, is_copy) = (passing.ty, matches!(location, Location::Copy { .. }));
        let size = if is_copy { passing.size } else { ty.store_size() } as usize;
        let at = match location {
            Location::General(_) => 8 * (saved(&placer, Bank::General) - 1),
            Location::Pair { .. } => 8 * (saved(&placer, Bank::General) - 2),
            Location::Vector(_) => integers_end + 16 * (saved(&placer, Bank::Vector) - 1),
            Location::Stack { offset } | Location::Copy { offset } => OVERFLOW_START + offset as usize,
            Location::X87(_) => unreachable!("only a result is in an x87 register"),
        };
        bytes.resize(OVERFLOW_START + placer.stack_size() as usize, 0);
        if !is_copy {
            operations::encode(values, ty, &mut bytes[at..at + size]);
        } else if size > 0 {
            bytes[at..at + size].copy_from_slice(memory.read(values[0], size as u64)?);
        }
        values = &values[words(ty) as usize..];
    }
    let base = memory.push(bytes.len() as u64, OVERFLOW_START as u64)?;
    let offsets = |integer: usize, vector: usize| u64::from(integer as u32) | (vector as u64) << 32;
    let list = match abi {
        CAbi::Aapcs64 => {
            let [stack, integers, vectors] = [overflow, integers_end, vectors_end].map(|offset| base + offset as u64);
            [stack, integers, vectors, offsets(integer.wrapping_sub(integers_end), vector.wrapping_sub(vectors_end))]
        }
        CAbi::SystemV => [offsets(integer, vector), base + overflow as u64, base, 0],
        CAbi::AppleArm64 | CAbi::Win64 | CAbi::Wasm => [base + overflow as u64, 0, 0, 0],
    };
    bytes[vectors_end..][..size_of_val(&list)].copy_from_slice(list.map(u64::to_le_bytes).as_flattened());
    memory.write(base, bytes.len() as u64)?.copy_from_slice(&bytes);
    memory.has_exposed = true;
    Ok(base + vectors_end as u64)
}
