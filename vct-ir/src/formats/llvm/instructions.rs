//! Reads the instructions that do not end a basic block.

use super::conversions::Conversion;
use super::cursor::{Cursor, Fault, Parsed, quoted};
use super::operations::Arithmetic;
use super::reader::{Notes, Reader, Source, Value};
use super::types::Sign::{Signed, Unsigned};
use super::types::Ty;
use crate::diag::{Code, Diagnostic};
use crate::hir::Builtin;

/// The first word of an instruction. Those that make up most of any program are told apart without a search.
#[derive(Clone, Copy)]
pub(super) enum Opcode<'a> {
    Load,
    Store,
    ElementAddress,
    Branch,
    Call,
    Alloca,
    Compare,
    Convert(Conversion),
    Compute(Arithmetic),
    Other(&'a [u8]),
}

/// What the statements of an instruction may change that a deferred value could depend on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effect {
    None,
    /// Nothing until all its operands have been evaluated.
    One,
    /// Anything, at any point.
    Several,
}

impl<'a> Opcode<'a> {
    #[inline(always)]
    pub fn read(text: &mut Cursor<'a>) -> Self {
        match text.peek() {
            b'l' if text.eat_word("load") => Opcode::Load,
            b's' if text.eat_word("store") => Opcode::Store,
            b'g' if text.eat_word("getelementptr") => Opcode::ElementAddress,
            b'b' if text.eat_word("br") => Opcode::Branch,
            b'c' if text.eat_word("call") => Opcode::Call,
            b'a' if text.eat_word("alloca") => Opcode::Alloca,
            b'i' if text.eat_word("icmp") => Opcode::Compare,
            _ => {
                let word = text.word();
                let conversion = Conversion::from_word(word).map(Opcode::Convert);
                conversion.or_else(|| Arithmetic::from_word(word).map(Opcode::Compute)).unwrap_or(Opcode::Other(word))
            }
        }
    }

    /// `operands` is what follows the opcode.
    #[inline(always)]
    pub fn effect(self, operands: &Cursor<'_>) -> Effect {
        match self {
            // The load is `atomic` or `volatile`.
            Opcode::Load if matches!(operands.peek(), b'a' | b'v') => Effect::One,
            Opcode::Load | Opcode::ElementAddress | Opcode::Compare | Opcode::Convert(_) | Opcode::Compute(_) => {
                Effect::None
            }
            Opcode::Store | Opcode::Call | Opcode::Branch | Opcode::Other(b"ret" | b"switch" | b"tail") => Effect::One,
            Opcode::Alloca | Opcode::Other(_) => Effect::Several,
        }
    }
}

impl Reader<'_, '_> {
    /// Reads what follows `opcode`. The caller binds the result.
    #[inline(always)]
    pub fn instruction(&mut self, opcode: Opcode<'_>) -> Parsed<Option<Value>> {
        match opcode {
            Opcode::Load => self.load().map(Some),
            Opcode::Store => self.store().map(|()| None),
            Opcode::ElementAddress => {
                let flags = self.flags();
                self.element_address(flags).map(Some)
            }
            Opcode::Call => self.call(b"call"),
            Opcode::Alloca => self.alloca().map(Some),
            Opcode::Compare => {
                self.text.eat_word("samesign");
                self.comparison_instruction().map(Some)
            }
            Opcode::Convert(conversion) => {
                self.flags();
                self.conversion(conversion).map(Some)
            }
            Opcode::Compute(operation) => self.arithmetic_instruction(operation).map(Some),
            Opcode::Branch => Err(self.refusal(b"br")),
            Opcode::Other(word) => self.other_instruction(word),
        }
    }

    fn other_instruction(&mut self, opcode: &[u8]) -> Parsed<Option<Value>> {
        Ok(Some(match opcode {
            b"tail" | b"notail" | b"musttail" => return self.call(opcode),
            b"phi" => self.phi()?,
            b"fcmp" => {
                self.flags();
                self.comparison_instruction()?
            }
            b"fence" => return self.fence().map(|()| None),
            _ => self.computation(opcode)?,
        }))
    }

    fn comparison_instruction(&mut self) -> Parsed<Value> {
        let predicate = self.text.word();
        let (left, right) = self.operand_pair()?;
        self.compare(predicate, left, right)
    }

    fn arithmetic_instruction(&mut self, operation: Arithmetic) -> Parsed<Value> {
        let (flags, left) = (self.flags(), self.typed_operand()?);
        self.text.expect(b',')?;
        if self.types.is_wide_integer(left.ty) {
            return self.wide_arithmetic(operation, left);
        }
        let right = self.operand(left.ty)?;
        self.rounded_arithmetic(operation, flags, left, right)
    }

    fn computation(&mut self, opcode: &[u8]) -> Parsed<Value> {
        self.flags();
        match opcode {
            b"select" => {
                let (condition, then, otherwise) = (self.typed_operand()?, self.next_operand()?, self.next_operand()?);
                Ok(self.select(condition, then, otherwise))
            }
            b"fneg" => self.typed_operand().map(|value| self.negate(value)),
            b"freeze" => self.typed_operand().and_then(|value| self.freeze(value)),
            b"extractvalue" => {
                let (aggregate, path) = (self.typed_operand()?, self.member_path()?);
                path.into_iter().try_fold(aggregate, |aggregate, index| self.extract(aggregate, index))
            }
            b"insertvalue" => {
                let (aggregate, value, path) = (self.typed_operand()?, self.next_operand()?, self.member_path()?);
                self.insert(aggregate, value, &path)
            }
            b"extractelement" => self.extract_lane(),
            b"insertelement" => self.insert_lane(),
            b"shufflevector" => self.shuffle_vector(),
            b"atomicrmw" => self.read_modify_write(),
            b"cmpxchg" => self.compare_exchange(),
            b"va_arg" => {
                let list = self.typed_operand().map(|list| self.address(list))?;
                self.text.expect(b',')?;
                let ty = self.value_type()?;
                self.next_variadic(list, ty)
            }
            _ => Err(self.refusal(opcode)),
        }
    }

    #[cold]
    fn refusal(&self, opcode: &[u8]) -> Fault {
        let name = quoted(opcode);
        match opcode {
            b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret"
                if self.unit.never_unwinds =>
            {
                self.here().invalid(format!("{name} can be reached without an exception"))
            }
            b"invoke" | b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad"
            | b"cleanupret" => {
                let error = Diagnostic::error(Code::Unsupported, format!("{name} (an exception) cannot be imported"));
                self.here().fault(error.with_remedy("if nothing ever unwinds, give `vct` the flag `-fno-exceptions`"))
            }
            b"addrspacecast" => self.here().unsupported(&name),
            [] => self.here().expected("an instruction"),
            _ => self.here().invalid(format!("{name} is not an instruction that can stand here")),
        }
    }

    /// Reads `i32 %a, %b`.
    #[inline]
    fn operand_pair(&mut self) -> Parsed<(Value, Value)> {
        let left = self.typed_operand()?;
        self.text.expect(b',')?;
        Ok((left, self.operand(left.ty)?))
    }

    fn member_path(&mut self) -> Parsed<Vec<u64>> {
        let mut path = Vec::new();
        while self.has_operand() {
            path.push(self.text.natural()?);
        }
        Ok(path)
    }

    fn freeze(&mut self, value: Value) -> Parsed<Value> {
        if matches!(value.source, Source::Undefined) {
            return Ok(Value::literal(value.ty, 0));
        } else if !value.ty.is_aggregate() {
            let operand = self.node(value, value.sign);
            return Ok(Value::of(self.build.builtin(Builtin::Freeze, &[operand]), value.ty, value.sign));
        }
        let (value, mut members) = (self.bind(value), Vec::new());
        for index in 0..self.types.count(value.ty) {
            let member = self.extract(value, index)?;
            let member = self.nested(|this| this.freeze(member))?;
            members.push(self.node(member, Signed));
        }
        Ok(self.assemble(value.ty, &members))
    }

    /// Reads the index of a lane. One past the end only gives poison in LLVM, so it may have been speculated.
    fn lane_index(&mut self, vector: Ty) -> Parsed<crate::hir::Node> {
        let (index, last) = (self.next_operand()?, u64::from(vector.lanes.max(1) - 1));
        if let Some(index) = index.constant() {
            return Ok(self.small_literal((index as u64).min(last)));
        }
        let index = self.cast(index, Unsigned, Ty::I64, Unsigned);
        let arguments = [self.node(index, Unsigned), self.node(Value::literal(Ty::I64, last.into()), Unsigned)];
        Ok(self.build.builtin(Builtin::Min, &arguments))
    }

    fn extract_lane(&mut self) -> Parsed<Value> {
        let vector = self.typed_operand()?;
        let (base, index) = (self.node(vector, vector.sign), self.lane_index(vector.ty)?);
        let lane = self.build.index(base, index);
        Ok(Value::of(self.note(lane, Notes::UNCHECKED), vector.ty.lane(), vector.sign))
    }

    fn insert_lane(&mut self) -> Parsed<Value> {
        let (vector, lane) = (self.typed_operand()?, self.next_operand()?);
        let arguments = [self.node(vector, vector.sign), self.lane_index(vector.ty)?, self.node(lane, vector.sign)];
        let node = self.build.builtin(Builtin::WithLane, &arguments);
        Ok(Value::of(self.note(node, Notes::UNCHECKED), vector.ty, vector.sign))
    }

    fn shuffle_vector(&mut self) -> Parsed<Value> {
        let (first, second) = (self.typed_operand()?, self.next_operand()?);
        self.text.expect(b',')?;
        let mask = self.value_type()?;
        // An undefined lane may be any.
        let lane = |this: &mut Self, ty| Ok(this.constant(ty)?.constant().unwrap_or(0) as u64);
        let lanes = match self.text.peek() {
            b'<' => self.elements(mask, lane)?,
            _ => vec![lane(self, mask)?; mask.lanes.into()],
        };
        Ok(self.shuffle(first, second, &lanes))
    }
}
