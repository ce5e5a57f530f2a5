//! Parameters, calls and returns, by the locations that `vir::locations` gives.

use smallvec::SmallVec;
use vct_ir::support::table::Id;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::vir::locations::{GeneralRegister, Location, Locations};
use vct_ir::vir::{self, CallFlags, Facts, Mode, Op, Passing, Program, SignatureId, Ty, Value};

use super::Selector;
use crate::backend::native::code::{
    Address, Anchor, Callee, Class, HelperId, Inst, Register, RegisterSet, Role, Size, Virtual,
};

/// A parameter or a result of a legal type. An `i128` is two.
#[derive(Clone, Copy, PartialEq)]
pub struct Piece {
    pub ty: Ty,
    pub passing: Passing,
    pub location: Location,
}

impl Piece {
    #[inline]
    pub fn register(&self) -> Option<Register> {
        match self.location {
            Location::General(register) => Some(register.into()),
            Location::Vector(register) => Some(register.into()),
            Location::Pair { .. } | Location::X87(_) | Location::Stack { .. } | Location::Copy { .. } => None,
        }
    }
}

/// See [`Locations`].
pub struct Pieces {
    pub parameters: SmallVec<[Piece; 8]>,
    pub results: SmallVec<[Piece; 2]>,
    pub stack_size: u64,
    stack_align: u64,
    returned_address: Option<GeneralRegister>,
    vector_count: Option<(GeneralRegister, u8)>,
}

fn pieces_of<const N: usize>(passings: &[Passing], locations: &[Location]) -> SmallVec<[Piece; N]> {
    let mut pieces = SmallVec::new();
    for (&passing, &location) in passings.iter().zip(locations) {
        let halves = match location {
            Location::Pair { low, high } => [low, high].map(Location::General),
            Location::Stack { offset } if passing.ty == Ty::I128 => [location, Location::Stack { offset: offset + 8 }],
            _ => {
                pieces.push(Piece { ty: passing.ty, passing, location });
                continue;
            }
        };
        pieces.extend(halves.map(|location| Piece { ty: Ty::I64, passing, location }));
    }
    pieces
}

impl Pieces {
    pub(super) fn of(program: &Program, signature: SignatureId) -> Pieces {
        let signature = program.pools.signature(signature);
        let Locations { parameters, results, returned_address, vector_count, stack_size, stack_align } =
            Locations::of(signature, program.target.c_abi());
        let (parameters, results) =
            (pieces_of(signature.parameters, &parameters), pieces_of(signature.results, &results));
        Pieces { parameters, results, stack_size, stack_align, returned_address, vector_count }
    }
}

/// The size of the row of a call or a return says whether it needs the upper halves of the vector registers.
fn widest(pieces: &[Piece]) -> Size {
    let is_wide = |piece: &Piece| piece.ty.is_vector() && Size::of(piece.ty) == Size::Bits256;
    if pieces.iter().any(is_wide) { Size::Bits256 } else { Size::Bits64 }
}

impl Selector<'_> {
    /// Receives the parameters that are used.
    pub(super) fn enter(&mut self) {
        let (mut arrivals, pieces) = (SmallVec::<[(Virtual, Register); 16]>::new(), self.own.parameters.clone());
        let mut raw: SmallVec<[Virtual; 8]> = SmallVec::from_slice(&self.scratch.parameters);
        for (value, piece) in raw.iter_mut().zip(&pieces).filter(|(value, _)| **value != Virtual::NONE) {
            if piece.ty == Ty::BOOL {
                *value = self.temporary(Class::GENERAL);
            }
            arrivals.extend(piece.register().map(|register| (*value, register)));
        }
        let named = arrivals.len();
        if self.scratch.facts.starts_variadic {
            for register in self.rules.unnamed_registers(self.subject, &pieces).iter() {
                let class = Class { bank: register.bank(), size: Size::Bits128 };
                let class = if class.bank == Class::GENERAL.bank { Class::GENERAL } else { class };
                arrivals.push((self.temporary(class), register));
            }
        }
        let entry = self.pinned(Inst::new(Role::Entry, Size::Bits64), &[], &arrivals, RegisterSet::EMPTY);
        self.emit(entry);
        if self.scratch.facts.starts_variadic {
            self.rules.save_unnamed(self, &arrivals[named..]);
        }
        for (index, (&value, piece)) in raw.iter().zip(&pieces).enumerate().filter(|it| *it.1.0 != Virtual::NONE) {
            self.receive(self.scratch.parameters[index], value, piece, Anchor::Incoming);
        }
        if let Some(canary) = self.code.needs.canary {
            self.rules.set_canary(self, canary);
        }
    }

    /// Gives `value` a piece that has come in `raw`, or that is on the stack. They differ only for an `i1`.
    fn receive(&mut self, value: Virtual, raw: Virtual, piece: &Piece, stack: Anchor) {
        if let Location::Stack { offset } = piece.location {
            self.rules.load(self, raw, piece.ty, Address::of(stack).plus(offset as i32));
        }
        if raw != value {
            self.rules.and_constant(self, value, raw, Size::Bits32, 1);
        }
    }

    /// Puts on the stack what goes there, and adds the rest to `pins`.
    fn send(&mut self, values: &[Value], pieces: &[Piece], stack: Anchor, pins: &mut Vec<(Virtual, Register)>) {
        for (&value, piece) in values.iter().zip(pieces) {
            let extension = match piece.passing.mode() {
                Mode::SignExtended if piece.ty.is_int() => Some(true),
                Mode::ZeroExtended if piece.ty.is_int() => Some(false),
                _ => None,
            };
            let extension = extension.filter(|_| piece.ty.bits() < 32);
            let register = |this: &mut Self| match extension {
                Some(is_signed) => this.extended(value, is_signed, Size::Bits32),
                None => this.register(value),
            };
            match piece.location {
                Location::Stack { offset } if extension.is_some() => {
                    let (extended, address) = (register(self), Address::of(stack).plus(offset as i32));
                    self.rules.store_register(self, extended, Ty::I32, address);
                }
                Location::Stack { offset } => self.rules.store(self, value, Address::of(stack).plus(offset as i32)),
                Location::Copy { offset } => {
                    assert!(stack == Anchor::Outgoing, "a call that hands over its frame copies nothing");
                    self.rules.copy_argument(self, value, piece.passing.size, offset as i32);
                }
                Location::X87(_) => {}
                Location::General(_) | Location::Vector(_) | Location::Pair { .. } => {
                    pins.extend(piece.register().map(|fixed| (register(self), fixed)));
                }
            }
        }
    }

    pub(super) fn leave(&mut self, results: &[Value]) {
        let (mut pins, pieces) = (std::mem::take(&mut self.scratch.pins), self.own.results.clone());
        pins.clear();
        self.send(results, &pieces, Anchor::Incoming, &mut pins);
        pins.extend(self.own.returned_address.map(|register| (self.parameter(0), register.into())));
        if let Some(canary) = self.code.needs.canary {
            self.rules.check_canary(self, canary);
        }
        let on_x87 = results.iter().zip(&pieces).filter(|(_, piece)| matches!(piece.location, Location::X87(_)));
        let on_x87: SmallVec<[Virtual; 2]> = on_x87.map(|(&value, _)| self.register(value)).collect();
        on_x87.into_iter().rev().for_each(|value| self.rules.push_x87(self, value));
        let row = self.pinned(Inst::new(Role::Return, widest(&pieces)), &pins, &[], RegisterSet::EMPTY);
        self.end_block(row, &[]);
        self.scratch.pins = pins;
    }

    pub fn callee_of(&self, call: Value) -> Callee {
        match self.body.callee(call) {
            Some(symbol) => match symbol.index().checked_sub(self.subject.program.symbols.len()) {
                Some(helper) => Callee::Helper(self.code.helpers[HelperId::new(helper)]),
                None if self.subject.thread_model(symbol).is_some() => Callee::Value(self.body.operands(call)[0]),
                None => Callee::Symbol(symbol),
            },
            None => Callee::Value(self.body.operands(call)[0]),
        }
    }

    /// The error is the address of a callee that has no name.
    pub fn anchor_of_callee(&mut self, callee: Callee) -> Result<Anchor, Value> {
        match callee {
            Callee::Symbol(symbol) => Ok(Anchor::Symbol(symbol)),
            Callee::Helper(helper) => Ok(Anchor::Helper(self.code.helper(helper))),
            Callee::Value(address) => Err(address),
        }
    }

    /// Where a variadic function saves its argument registers, which take `size` bytes.
    pub fn unnamed_area(&mut self, size: u64) -> Anchor {
        let area = self.unnamed_area.unwrap_or_else(|| self.new_object(size, 16));
        Anchor::Object(*self.unnamed_area.insert(area))
    }

    /// The register of each of a call's `count` results, if it is asked for.
    pub fn results_of(&self, call: Value, count: usize) -> SmallVec<[Virtual; 2]> {
        let (body, mut results) = (self.body, SmallVec::from_elem(Virtual::NONE, count));
        if count == 1 {
            results[0] = self.scratch.registers[call];
        }
        for row in (call.index() + 1..body.row_count()).map(Value::new).take_while(|&row| body.op(row) == Op::Result) {
            let index = body.row(row).result_index();
            if self.is_asked_for(row) {
                assert!(results[index] == Virtual::NONE, "two rows are one result");
                results[index] = self.scratch.registers[row];
            }
        }
        results
    }

    /// Sends the arguments, and returns the row that calls or jumps. The pins of its inputs are left in the scratch.
    fn prepare_call(&mut self, call: Value, callee: Callee, pieces: &Pieces, role: Role) -> Inst<Virtual> {
        let mut pins = std::mem::take(&mut self.scratch.pins);
        let stack = if role == Role::Call { Anchor::Outgoing } else { Anchor::Incoming };
        pins.clear();
        self.send(&self.body.operands(call)[1..], &pieces.parameters, stack, &mut pins);
        pins.extend(pieces.vector_count.map(|(register, count)| (self.constant(count.into()), register.into())));
        let row = self.rules.call(self, role, callee, &mut pins);
        self.scratch.pins = pins;
        Inst { size: widest(&pieces.parameters), ..row }
    }

    fn with_pins(
        &mut self,
        row: Inst<Virtual>,
        results: &[(Virtual, Register)],
        clobbers: RegisterSet,
    ) -> Inst<Virtual> {
        let pins = std::mem::take(&mut self.scratch.pins);
        let row = self.pinned(row, &pins, results, clobbers);
        self.scratch.pins = pins;
        row
    }

    pub(super) fn call(&mut self, call: Value) {
        let (program, callee) = (self.subject.program, self.callee_of(call));
        if matches!(callee, Callee::Helper(_)) && self.rules.inline_call(self, call, callee) {
            return;
        }
        let pieces = Pieces::of(program, self.body.row(call).signature());
        let needs = &mut self.code.needs;
        needs.makes_calls = true;
        needs.outgoing_size = needs.outgoing_size.max(pieces.stack_size);
        needs.outgoing_align = needs.outgoing_align.max(pieces.stack_align);
        let returns_twice = self.body.heads[call].returns_twice()
            || matches!(callee, Callee::Symbol(id) if program.symbol(id).facts.contains(Facts::RETURNS_TWICE));
        needs.returns_twice |= returns_twice;
        let row = self.prepare_call(call, callee, &pieces, Role::Call);
        let values = self.results_of(call, pieces.results.len());
        let mut raw = values.clone();
        let mut arrivals = SmallVec::<[(Virtual, Register); 2]>::new();
        for (value, piece) in raw.iter_mut().zip(&pieces.results) {
            if piece.ty == Ty::BOOL && *value != Virtual::NONE {
                *value = self.temporary(Class::GENERAL);
            }
            arrivals.extend(piece.register().map(|register| (*value, register)));
        }
        let row = self.with_pins(row, &arrivals, self.rules.clobbered_by_calls());
        let needs_pad = returns_twice && self.subject.safeguards().contains(Safeguards::LANDING_PADS);
        self.emit(if needs_pad { self.rules.with_landing_pad(row) } else { row });
        for ((&value, &raw), piece) in values.iter().zip(&raw).zip(&pieces.results) {
            match piece.location {
                Location::X87(_) => self.rules.pop_x87(self, value),
                _ if value == Virtual::NONE => {}
                _ => self.receive(value, raw, piece, Anchor::Outgoing),
            }
        }
    }

    pub(super) fn tail_call(&mut self, call: Value) {
        let pieces = Pieces::of(self.subject.program, self.body.row(call).signature());
        let row = self.prepare_call(call, self.callee_of(call), &pieces, Role::TailCall);
        if let Some(canary) = self.code.needs.canary {
            self.rules.check_canary(self, canary);
        }
        let row = self.with_pins(row, &[], RegisterSet::EMPTY);
        self.end_block(row, &[]);
    }

    /// The call that ends a block by a jump, if one must or may.
    pub(super) fn tail_call_of(&self, block: vir::Block) -> Option<Value> {
        let (body, terminator) = (self.body, self.body.terminator(block));
        if self.scratch.facts.has_handover
            && let Some(call) = body.rows_of(block).find(|&row| body.heads[row].is_handover())
        {
            return Some(call);
        }
        let is_passive = |row: &Value| body.op(*row) == Op::Result || !body.op(*row).is_placed();
        let call = body.rows_of(block).rev().skip(1).find(|row| !is_passive(row))?;
        if body.op(call) != Op::Call || !body.row(call).call_flags().contains(CallFlags::TAIL) {
            return None;
        }
        let (exit, edge) = match (body.op(terminator), body.successors(block)) {
            (Op::Jump, &[edge]) => (body.rows_of(edge.block).find(|&row| body.op(row) != Op::Phi)?, Some(edge)),
            _ => (terminator, None),
        };
        let is_result = |(index, &value): (usize, &Value)| {
            let is_joined =
                |edge: &vir::Link| body.op(value) == Op::Phi && self.scratch.facts.values[value].block == edge.block;
            let value = edge.filter(is_joined).map_or(value, |edge| body.operands(value)[edge.index as usize]);
            let row = body.row(value);
            value == call || row.op() == Op::Result && row.operand(0) == call && row.result_index() == index
        };
        if body.op(exit) != Op::Return || !body.operands(exit).iter().enumerate().all(is_result) {
            return None;
        }
        let (own, other) = (&self.own, Pieces::of(self.subject.program, body.row(call).signature()));
        let results_agree = own.results == other.results
            || own.results.is_empty() && other.results.iter().all(|piece| piece.register().is_some());
        let hands_back_same = own.returned_address.is_none_or(|_| {
            let first = body.operands(call).get(1).map(|&first| body.row(first));
            other.returned_address.is_some() && first.is_some_and(|it| it.op() == Op::Parameter && it.number() == 0)
        });
        (results_agree && hands_back_same && other.stack_size == 0).then_some(call)
    }
}
