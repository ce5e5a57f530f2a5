//! Keeps what the IR promises about values: `llvm.assume`, `range` and `!nonnull`.
//!
//! Each becomes `if (broken) { unreachable; }`, from which the optimiser learns. Without `noundef` a broken promise only
//! gives poison, which is harmless until it is used, so such a one is dropped.

use super::cursor::{Cursor, Parsed};
use super::metadata::Attachments;
use super::reader::{Reader, Value};
use super::types::Sign::{Signed, Unsigned};
use super::types::{Kind, Ty};
use crate::hir::BinaryOp;

/// From `start` up to but not including `end`, perhaps by way of zero.
#[derive(Clone, Copy)]
pub(super) struct Range {
    start: u64,
    end: u64,
}

impl Range {
    /// Reads `i8 0, 2`, or `i8 0, i8 2`, up to the bracket that closes it. A list of several gives nothing.
    pub fn read(mut text: Cursor<'_>) -> Option<Range> {
        let bound = |text: &mut Cursor<'_>| {
            if text.peek() == b'i' {
                text.word();
            }
            text.integer().ok().map(|bits| bits as u64)
        };
        let start = bound(&mut text)?;
        let end = text.eat(b',').then(|| bound(&mut text))??;
        matches!(text.peek(), b')' | b'}').then_some(Range { start, end })
    }
}

impl Reader<'_, '_> {
    /// Reads the arguments of `llvm.assume`. Its operand bundles only promise more.
    pub fn assumption(&mut self) -> Parsed<()> {
        self.text.expect(b'(')?;
        self.text.expect_word("i1")?;
        self.text.eat_word("noundef");
        let condition = self.operand(Ty::BOOL)?;
        self.text.skip_line();
        if self.unit.keeps_promises && condition.constant().is_none_or(|truth| truth == 0) {
            self.assume(condition);
        }
        Ok(())
    }

    fn assume(&mut self, condition: Value) {
        let (condition, unreachable) = (self.node(condition, Signed), self.build.unreachable());
        let (kept, broken) = (self.build.block(&[]), self.build.block(&[unreachable]));
        let statement = self.build.if_else(condition, kept, Some(broken));
        self.body.statements.push(statement);
    }

    /// Gives what a load has read, once what its attachments promise has been stated.
    #[cold]
    pub fn promised_load(&mut self, value: Value, attachments: &Attachments) -> Value {
        if !self.unit.keeps_promises {
            return value;
        }
        if attachments.is_non_null && value.ty == Ty::POINTER {
            let value = self.bind_now(value);
            let holds = self.compare_as(BinaryOp::NotEqual, Unsigned, value, Value::literal(Ty::POINTER, 0));
            self.assume(holds);
            return value;
        }
        let range = attachments.range.and_then(|range| self.unit.metadata.range(range));
        self.promised_within(value, range)
    }

    #[inline]
    pub fn promised_within(&mut self, value: Value, range: Option<Range>) -> Value {
        match (range, value.ty) {
            (Some(range), Ty { kind: Kind::Integer(2..=64), lanes: 0 }) if self.unit.keeps_promises => {
                self.assume_within(value, range)
            }
            _ => value,
        }
    }

    #[cold]
    fn assume_within(&mut self, value: Value, range: Range) -> Value {
        let mask = u64::MAX >> (64 - value.ty.lane_bits());
        let (low, high) = (range.start & mask, range.end.wrapping_sub(1) & mask);
        // Flipping the top bit turns the signed order into the unsigned one.
        let Some((sign, flip)) =
            [(Unsigned, 0), (Signed, mask ^ mask >> 1)].into_iter().find(|(_, flip)| low ^ flip <= high ^ flip)
        else {
            return value;
        };
        let value = self.bind_now(value);
        for (op, bound, extreme) in [(BinaryOp::GreaterEqual, low, 0), (BinaryOp::LessEqual, high, mask)] {
            if bound ^ flip != extreme {
                let holds = self.compare_as(op, sign, value, Value::literal(value.ty, bound.into()));
                self.assume(holds);
            }
        }
        value
    }
}
