//! A function's definition: its stack objects, blocks, phis and terminators.

use vct_ir::vir::{Block, Body, BranchHint, Op, Row, Signature, SymbolId, Value};
use vct_opt::internal::Frame;

use super::calls::spill_slot_name;
use super::needs::{LIKELY, Needs, UNLIKELY};
use super::operands::{Operands, Spellings, Typed, parameter_name};
use super::signature::{Results, parameters};
use super::symbols::spilled_parameter_name;
use super::syntax::{Constant, Label, Type};
use super::{Module, frame};
use crate::backend::text::{Buffer, Short};
use crate::put;

/// What one thread keeps from function to function.
#[derive(Default)]
pub(super) struct Worker {
    pub(super) needs: Needs,
    spellings: Spellings,
    frame: Frame,
    /// By successor link: how many LLVM edges it stands for. Each case of a switch is an edge of its own.
    edge_counts: Vec<u32>,
}

impl Worker {
    pub(super) fn define(&mut self, module: &Module, id: SymbolId, body: &Body, out: &mut Buffer) {
        let has_large_prologue = frame::lay_out(&mut self.frame, module, body);
        self.spellings.fill(module, id, body, &self.frame);
        self.count_edges(body);
        module.open_function(id, has_wide_atomics(body), out);
        let mut printer = Printer {
            module,
            symbol: id,
            body,
            signature: module.signature_of(id),
            values: Operands { spellings: &self.spellings, body },
            frame: &self.frame,
            has_large_prologue,
            edge_counts: &self.edge_counts,
            needs: &mut self.needs,
            temporaries: 0,
            out,
        };
        body.blocks.ids().for_each(|block| printer.block(block));
        out.put("}\n");
    }

    fn count_edges(&mut self, body: &Body) {
        self.edge_counts.clear();
        self.edge_counts.resize(body.links.len(), 1);
        for block in body.blocks.ids().filter(|&block| body.op(body.terminator(block)) == Op::Switch) {
            let counts = &mut self.edge_counts[body.blocks[block].successors.range()];
            counts[1..].fill(0);
            body.cases_of(body.terminator(block)).iter().for_each(|case| counts[case.successor as usize] += 1);
        }
    }
}

fn has_wide_atomics(body: &Body) -> bool {
    body.values().any(|value| match body.op(value) {
        Op::AtomicLoad | Op::AtomicUpdate | Op::CompareExchange => body.ty(value).bits() > 64,
        Op::AtomicStore => body.ty(body.operand(value, 1)).bits() > 64,
        _ => false,
    })
}

/// Prints the rows of one function. Each of its methods that prints an instruction also ends the line.
pub(super) struct Printer<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) symbol: SymbolId,
    pub(super) body: &'a Body,
    signature: Signature<'a>,
    pub(super) values: Operands<'a>,
    pub(super) frame: &'a Frame,
    has_large_prologue: bool,
    edge_counts: &'a [u32],
    pub(super) needs: &'a mut Needs,
    temporaries: u32,
    pub(super) out: &'a mut Buffer,
}

impl Printer<'_> {
    /// Starts the instruction that gives `value`.
    #[inline(always)]
    pub(super) fn assign(&mut self, value: Value) {
        put!(self.out, " ", self.values.name(value), " = ");
    }

    /// Starts an instruction whose result no row stands for, and returns its name.
    pub(super) fn assign_temporary(&mut self) -> Short {
        let name = Short::numbered(b"%t", self.temporaries);
        self.temporaries += 1;
        put!(self.out, " ", name, " = ");
        name
    }

    fn block(&mut self, block: Block) {
        put!(self.out, Short::numbered(b"b", block.word()), ":\n");
        if block == Block::ENTRY {
            self.stack_objects();
            self.probe_frame(self.has_large_prologue);
            self.declare_variables();
        }
        for value in self.body.rows_of(block) {
            let start = self.out.len();
            self.instruction(block, value, self.body.row(value));
            if self.module.debug.is_some() {
                self.locate(value, start);
            }
            if self.body.heads[value].is_handover() {
                assert!(self.body.successors(block).is_empty(), "a handover ends its function");
                break;
            }
        }
    }

    fn stack_objects(&mut self) {
        let body = self.body;
        self.allocate_fixed_areas();
        let abi = self.module.program.target.c_abi();
        for call in body.values().filter(|&value| body.op(value) == Op::Call) {
            let signature = self.module.program.pools.signature(body.row(call).signature());
            for (index, _) in parameters(signature, abi).enumerate().filter(|(_, parameter)| parameter.is_spilled) {
                put!(self.out, " ", spill_slot_name(call, index), " = alloca [16 x i8], align 16\n");
            }
        }
        for (index, parameter) in parameters(self.signature, abi).enumerate().filter(|(_, one)| one.is_spilled) {
            put!(self.out, " ", parameter_name(index), " = load ", Type(parameter.passing.ty));
            put!(self.out, ", ptr ", spilled_parameter_name(index), ", align 16\n");
        }
    }

    pub(super) fn phi(&mut self, block: Block, phi: Value) {
        let body = self.body;
        self.assign(phi);
        put!(self.out, "phi ", Type(body.ty(phi)));
        let mut separator = b' ';
        for (&operand, from) in body.operands(phi).iter().zip(body.predecessors(block)) {
            for _ in 0..self.edge_counts[(body.blocks[from.block].successors.start + from.index) as usize] {
                self.out.byte(std::mem::replace(&mut separator, b','));
                put!(self.out, "[", self.values.name(operand), ", ", Label(from.block), "]");
            }
        }
        self.out.put("\n");
    }

    pub(super) fn jump(&mut self, block: Block) {
        put!(self.out, " br label ", Label(self.body.successors(block)[0].block), "\n");
    }

    pub(super) fn branch(&mut self, block: Block, row: Row) {
        let successors = self.body.successors(block);
        put!(self.out, " br i1 ", self.values.name(row.operand(0)));
        put!(self.out, ", label ", Label(successors[0].block), ", label ", Label(successors[1].block));
        if row.hint().contains(BranchHint::LIKELY) {
            self.out.put(LIKELY);
        } else if row.hint().contains(BranchHint::UNLIKELY) {
            self.out.put(UNLIKELY);
        }
        self.out.put("\n");
    }

    pub(super) fn switch(&mut self, block: Block, switch: Value) {
        let (successors, subject) = (self.body.successors(block), self.body.operand(switch, 0));
        let ty = self.body.ty(subject);
        put!(self.out, " switch ", self.values.typed(subject), ", label ", Label(successors[0].block), " [\n");
        for case in self.body.cases_of(switch) {
            let target = Label(successors[case.successor as usize].block);
            put!(self.out, "  ", Typed(ty, Constant(ty, case.value().into())), ", label ", target, "\n");
        }
        self.out.put(" ]\n");
    }

    pub(super) fn indirect_jump(&mut self, block: Block, row: Row) {
        put!(self.out, " indirectbr ptr ", self.values.name(row.operand(0)), ", [");
        self.out.list(self.body.successors(block), |out, link| put!(out, "label ", Label(link.block)));
        self.out.put("]\n");
    }

    pub(super) fn leave(&mut self, terminator: Value) {
        match *self.body.operands(terminator) {
            [] => self.out.put(" ret void\n"),
            [only] => put!(self.out, " ret ", self.values.typed(only), "\n"),
            ref several => {
                let (ty, mut record) = (Results(self.signature.results), POISON);
                for (index, &result) in several.iter().enumerate() {
                    let next = self.assign_temporary();
                    put!(self.out, "insertvalue ", ty, " ", record, ", ", self.values.typed(result), ", ", index, "\n");
                    record = next;
                }
                put!(self.out, " ret ", ty, " ", record, "\n");
            }
        }
    }
}

pub(super) const POISON: Short = Short::new(b"poison").expect("a short name");
