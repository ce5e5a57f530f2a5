//! A function as bytes, with what a linker, an unwinder and a debugger need to know of them.

use gimli::write::CallFrameInstruction;
use vct_ir::vir::{BytesId, SymbolId, Value};

use super::code::Helper;
use super::field::Field;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Symbol(SymbolId),
    Text(BytesId),
    Helper(Helper),
    /// The start of the function itself.
    Own,
}

#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub field: Field,
    pub referent: Referent,
    pub addend: i32,
}

#[derive(Default)]
pub struct Compiled {
    /// The instructions, and then the jump tables and constants.
    pub bytes: Vec<u8>,
    pub code_size: u32,
    pub align: u32,
    pub relocations: Vec<Relocation>,
    /// Each holds from its offset on.
    pub unwinding: Vec<(u32, CallFrameInstruction)>,
    /// Where each target of the indirect jump is.
    pub labels: Vec<u32>,
    /// These two are filled only under `-g`. From each offset on, the code is that of a row of the function's body. Each
    /// block starts with that of no row.
    pub sources: Vec<(u32, Value)>,
    /// Where each slot that holds a variable is, from the stack pointer just before the call. One that is aligned
    /// past the stack starts at the next such boundary.
    pub slots: Vec<(Value, i64)>,
}
