//! Folds arithmetic on pointers into addressing modes.

use vct_ir::vir::{Op, Row, SymbolId, SymbolKind, Ty, Value};

use super::super::forms::Form;
use super::super::immediates::is_offset;
use super::super::names::{CLOBBERED, SHIFT_LEFT, x};
use super::operands::{ADDING, Modified};
use super::{Chooser, LONG};
use crate::backend::native::code::{Address, Anchor, Class, Inst, Recipe, Role, Size, Virtual};
use crate::backend::native::select::is_step;
use crate::backend::native::subject::ThreadModel;

/// Whatever an anchor adds to a displacement of this size, the sum still has 32 bits.
const LARGEST_DISPLACEMENT: u64 = 1 << 23;
const MOST_FOLDED: usize = 4;

impl Chooser<'_, '_> {
    /// A load or a store, with `pointer` as its address.
    pub(super) fn accessing(&mut self, access: Inst<Virtual>, pointer: Value) -> Inst<Virtual> {
        let (base, displacement) = self.without_offsets(pointer, |offset| is_offset(offset, access.size));
        let row = self.body.row(base);
        if row.op() == Op::Index
            && displacement == 0
            && let Some(index) = self.index_of(base, access.size)
        {
            let address = Address::based(self.register(row.operand(0))).indexed(self.register(index.value), 0);
            return access.at(address).modified(index.modifier, index.count);
        }
        let anchored =
            self.anchored(base, displacement).filter(|it| it.anchor.is_in_frame() || self.is_direct(it, access.size));
        access.at(anchored.unwrap_or_else(|| Address::based(self.register(base)).plus(displacement)))
    }

    /// The encoder reaches anything in the frame.
    fn without_offsets(&self, mut base: Value, fits: impl Fn(i64) -> bool) -> (Value, i32) {
        let mut displacement = 0;
        for _ in 0..MOST_FOLDED {
            let row = self.body.row(base);
            // Going back to a counter's old value would keep it alive beside the new one.
            if row.op() != Op::Offset || self.is_asked_for(base) && is_step(self.body, base) {
                break;
            }
            let is_in_frame = self.body.op(row.operand(0)) == Op::Slot;
            let sum =
                row.displacement().checked_add(displacement).filter(|sum| sum.unsigned_abs() < LARGEST_DISPLACEMENT);
            let Some(sum) = sum.filter(|&sum| is_in_frame || fits(sum)) else { break };
            (base, displacement) = (row.operand(0), sum);
        }
        (base, displacement as i32)
    }

    fn anchored(&mut self, base: Value, displacement: i32) -> Option<Address<Virtual>> {
        let row = Some(self.body.row(base)).filter(|row| matches!(row.op(), Op::Slot | Op::Address))?;
        let Recipe::Address(anchor, offset) = self.recipe_of(base, row)? else { return None };
        Some(Address::of(anchor).plus(offset + displacement))
    }

    /// Whether an access may hold the low bits of a symbol's address. A loop had better keep all of that in a register.
    fn is_direct(&self, address: &Address<Virtual>, size: Size) -> bool {
        let Anchor::Symbol(id) = address.anchor else { return false };
        let symbol = self.subject.program.symbol(id);
        matches!(symbol.kind, SymbolKind::Variable { data: Some(_), .. })
            && symbol.align >= size.bytes().into()
            && address.displacement.trailing_zeros() >= size as u32
            && !self.is_root_in_loop()
    }

    /// An address may scale its index only by the size of the access, and extend it only from 32 bits.
    fn index_of(&self, pointer: Value, size: Size) -> Option<Modified> {
        let is_near = self.is_in_block(pointer) || self.uses(pointer) == 1 && self.is_in_loop(pointer);
        let (index, stride) = self.stepped(self.body.row(pointer));
        let count =
            [0, size as u8].into_iter().find(|count| stride == 1 << count && is_near && !self.is_asked_for(pointer))?;
        let scaled =
            Some(self.scaled(index, count)).filter(|it| it.value == index || self.body.ty(it.value) == Ty::I32);
        Some(scaled.unwrap_or(Modified { value: index, modifier: SHIFT_LEFT, count }))
    }

    /// The index and the stride of a row, which takes over a shift of that index.
    fn stepped(&self, row: Row) -> (Value, u64) {
        let (index, count) =
            self.shift_of(row.operand(1), Op::Shl).filter(|it| it.1 < 32).unwrap_or((row.operand(1), 0));
        (index, u64::from(row.stride()) << count)
    }

    /// An `Offset` or an `Index` whose value is needed.
    pub(super) fn address_row(&mut self, row: Row) -> Inst<Virtual> {
        let base = row.operand(0);
        if row.op() == Op::Offset {
            let is_small = row.displacement().unsigned_abs() < LARGEST_DISPLACEMENT && self.body.op(base) == Op::Slot;
            if let Some(address) = is_small.then(|| self.anchored(base, row.displacement() as i32)).flatten() {
                return Form::Address.row(LONG).at(address);
            }
            let base = self.register(base);
            return self.add_constant(base, LONG, row.displacement());
        }
        let (base, (index, stride)) = (self.register(base), self.stepped(row));
        if stride.is_power_of_two() {
            return self.with_term(ADDING, LONG, base, self.scaled(index, stride.ilog2() as u8));
        }
        let forms = [(true, Form::MultiplyAddSigned), (false, Form::MultiplyAddUnsigned)];
        let short = forms.into_iter().find_map(|(is_signed, form)| Some((form, self.short_factor(index, is_signed)?)));
        let (form, index) = short.filter(|_| stride >> 31 == 0).unwrap_or((Form::MultiplyAdd, index));
        form.row(LONG).first(self.register(index)).second(self.sized_constant(stride as i64, LONG)).third(base)
    }

    pub(super) fn thread_local_address(&mut self, symbol: SymbolId) -> Virtual {
        let offset = match self.subject.thread_model(symbol).expect("any other symbol has a recipe") {
            ThreadModel::LocalExec => None,
            ThreadModel::InitialExec => {
                Some(self.by_recipe(Class::GENERAL, Recipe::Load(Anchor::ThreadEntry(symbol), 0)))
            }
            // A descriptor's function keeps every register, but the JIT's is an ordinary one.
            ThreadModel::GeneralDynamic => {
                let (offset, call) =
                    (self.temporary(Class::GENERAL), Form::CallForThreadLocal.row(LONG).in_role(Role::Call));
                self.code.needs.makes_calls = true;
                let call = self.pinned(call.anchored(Anchor::Symbol(symbol)), &[], &[(offset, x(0))], CLOBBERED);
                self.emit(call);
                Some(offset)
            }
        };
        let sum = match offset {
            Some(offset) => Form::Add.row(LONG).second(offset),
            None => Form::AddThreadOffset.row(LONG).anchored(Anchor::ThreadLocal(symbol)),
        };
        let block = self.general(Form::ThreadPointer.row(LONG));
        self.general(sum.first(block))
    }
}
