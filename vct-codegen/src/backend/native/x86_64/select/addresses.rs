//! Folds arithmetic on pointers into addressing modes, and loads into operands.

use vct_ir::target::features::Extensions;
use vct_ir::vir::{Op, Row, SymbolId, Value};

use super::super::forms::{Form, Width};
use super::super::names::{CLOBBERED, RAX};
use super::Chooser;
use crate::backend::native::code::{Address, Anchor, Class, Helper, Inst, Recipe, Role, Size, Virtual};
use crate::backend::native::select::is_step;
use crate::backend::native::subject::ThreadModel;

/// Whatever an anchor adds to a displacement of this size, the sum still has 32 bits.
const LARGEST_DISPLACEMENT: u64 = 1 << 23;
const MOST_FOLDED: usize = 4;

/// An address that is still being taken apart.
struct Terms {
    base: Value,
    index: Option<(Value, u32)>,
    displacement: i32,
}

fn moved(displacement: i32, bytes: i64) -> Option<i32> {
    bytes.checked_add(displacement.into()).filter(|sum| sum.unsigned_abs() < LARGEST_DISPLACEMENT).map(|sum| sum as i32)
}

impl Chooser<'_, '_> {
    /// The row with `value` as its second operand: from memory if it is a load that can happen here.
    #[inline]
    pub(super) fn with_source(&mut self, row: Inst<Virtual>, value: Value) -> Inst<Virtual> {
        match self.foldable_load(value).filter(|&load| self.can_read(row, load)) {
            Some(load) => row.at(self.address(load.operand(0))),
            None => row.second(self.register(value)),
        }
    }

    /// Whether the row would read no more than the load, and needs no more alignment than that has.
    #[inline]
    pub(super) fn can_read(&self, row: Inst<Virtual>, load: Row) -> bool {
        let (form, ty) = (Form::of(row.form), load.ty());
        let size = match form {
            Form::SignExtend8 | Form::ZeroExtend8 => Size::Bits8,
            Form::SignExtend16 | Form::ZeroExtend16 => Size::Bits16,
            Form::SignExtend32 | Form::SingleToInteger => Size::Bits32,
            Form::DoubleToInteger => Size::Bits64,
            _ => row.size,
        };
        size.bits() == ty.bits() * ty.lanes().max(1)
            && (form.encoding().width != Width::Packed
                || load.access().align() >= 16
                || self.has.contains(Extensions::AVX))
    }

    /// For a load or a store.
    pub(super) fn address(&mut self, pointer: Value) -> Address<Virtual> {
        let mut terms = Terms { base: pointer, index: None, displacement: 0 };
        self.take_apart(&mut terms);
        let row = self.body.row(terms.base);
        if row.op() == Op::Address
            && let (symbol, offset) = row.symbol()
            && let Some(displacement) = moved(terms.displacement, offset)
        {
            let start = match self.subject.thread_model(symbol) {
                Some(ThreadModel::LocalExec) => Address::of(Anchor::ThreadLocal(symbol)),
                Some(ThreadModel::InitialExec) => {
                    Address { base: self.thread_offset(symbol), ..Address::of(Anchor::ThreadPointer) }
                }
                None if self.subject.is_near(symbol) || offset == 0 => return self.put_together(terms),
                Some(ThreadModel::GeneralDynamic) | None => Address::based(self.address_of(symbol)),
            };
            return self.with_index(start.plus(displacement), terms.index);
        }
        self.put_together(terms)
    }

    fn take_apart(&self, terms: &mut Terms) {
        let mut is_only_way = true;
        for _ in 0..MOST_FOLDED {
            let (value, row) = (terms.base, self.body.row(terms.base));
            match row.op() {
                // Going back to a counter's old value would keep it alive beside the new one.
                Op::Offset if self.is_asked_for(value) && is_step(self.body, value) => return,
                Op::Offset => match moved(terms.displacement, row.displacement()) {
                    Some(displacement) => (terms.base, terms.displacement) = (row.operand(0), displacement),
                    None => return,
                },
                Op::Index if terms.index.is_none() && self.is_index_foldable(value, row, is_only_way) => {
                    self.take_index(terms, row)
                }
                _ => return,
            }
            is_only_way &= self.uses(value) == 1;
        }
    }

    /// `is_only_way` is whether nothing between it and the root has another user.
    fn is_index_foldable(&self, value: Value, row: Row, is_only_way: bool) -> bool {
        let (is_alone, is_cheap) = (self.uses(value) == 1, matches!(row.stride(), 1 | 2 | 4 | 8));
        let is_on_slot = || self.body.op(row.operand(0)) == Op::Slot;
        !self.is_asked_for(value)
            && match self.is_in_block(value) {
                true => is_cheap || is_alone && is_only_way,
                false => is_cheap && (is_alone || is_on_slot()) && self.is_in_loop(value),
            }
    }

    fn take_index(&self, terms: &mut Terms, row: Row) {
        let (mut index, mut stride) = (row.operand(1), row.stride());
        let constant_of = |row: Row| self.signed_constant(row.operand(1));
        let is_free = |value| !self.is_asked_for(value) && self.is_in_block(value);
        let displaced = |by: i64| moved(terms.displacement, by.checked_mul(stride.into())?);
        if self.body.op(index) == Op::Add
            && is_free(index)
            && let Some(displacement) = constant_of(self.body.row(index)).and_then(displaced)
        {
            (index, terms.displacement) = (self.body.operand(index, 0), displacement);
        }
        if let Some(shift) = self.foldable(index, Op::Shl)
            && let Some(count @ 1..=3) = constant_of(shift)
            && stride <= 8 >> count
        {
            (index, stride) = (shift.operand(0), stride << count);
        }
        (terms.base, terms.index) = (row.operand(0), Some((index, stride)));
    }

    fn put_together(&mut self, Terms { base, index, displacement }: Terms) -> Address<Virtual> {
        let row = self.body.row(base);
        let recipe =
            matches!(row.op(), Op::Slot | Op::Address | Op::Text | Op::Parameter).then(|| self.recipe_of(base, row));
        let start = match recipe.flatten() {
            Some(Recipe::Address(anchor, offset)) if index.is_none() || anchor.is_in_frame() => {
                Address::of(anchor).plus(offset)
            }
            _ => Address::based(self.register(base)),
        };
        self.with_index(start.plus(displacement), index)
    }

    fn with_index(&mut self, address: Address<Virtual>, index: Option<(Value, u32)>) -> Address<Virtual> {
        let Some((index, stride)) = index.filter(|&(_, stride)| stride != 0) else { return address };
        let (scale, index) = (stride.trailing_zeros().min(3), self.register(index));
        if stride >> scale == 1 {
            return address.indexed(index, scale as u8);
        }
        // A shift does all the work in one instruction, and leaves the address simple.
        let (scale, scaled) = (if stride.is_power_of_two() { 0 } else { scale }, self.temporary(Class::GENERAL));
        self.multiply_by(scaled, index, Size::Bits64, (stride >> scale).into());
        address.indexed(scaled, scale as u8)
    }

    /// An `Offset` or an `Index` whose value is needed.
    pub(super) fn address_row(&mut self, result: Virtual, row: Row) {
        let mut terms = Terms { base: row.operand(0), index: None, displacement: 0 };
        match (row.op(), moved(0, row.displacement())) {
            (Op::Index, _) => self.take_index(&mut terms, row),
            (_, Some(displacement)) => terms.displacement = displacement,
            (_, None) => {
                let base = self.register(terms.base);
                return self.add_constant(result, base, Size::Bits64, row.displacement());
            }
        }
        if !self.is_asked_for(terms.base) {
            self.take_apart(&mut terms);
        }
        let row = match self.put_together(terms) {
            Address { anchor: Anchor::None, base, index: Virtual::NONE, displacement, .. } => {
                Form::SumImmediate.row(Size::Bits64).first(base).with_immediate(displacement)
            }
            Address { anchor: Anchor::None, base, index, scale: 0, displacement: 0 } => {
                Form::Sum.row(Size::Bits64).first(base).second(index)
            }
            address => Form::Address.row(Size::Bits64).at(address),
        };
        self.emit(row.giving(result));
    }

    fn thread_offset(&mut self, symbol: SymbolId) -> Virtual {
        self.by_recipe(Class::GENERAL, Recipe::Load(Anchor::ThreadEntry(symbol), 0))
    }

    pub(super) fn thread_local_address(&mut self, symbol: SymbolId) -> Virtual {
        let model = self.subject.thread_model(symbol).expect("any other symbol has a recipe");
        let result = self.temporary(Class::GENERAL);
        if model == ThreadModel::GeneralDynamic {
            self.code.helper(Helper::ThreadLocalAddress);
            self.code.needs.makes_calls = true;
            let call = Form::CallForThreadLocal.row(Size::Bits64).in_role(Role::Call).anchored(Anchor::Symbol(symbol));
            let call = self.pinned(call, &[], &[(result, RAX)], CLOBBERED);
            self.emit(call);
        } else {
            // The first word of a thread's block holds its address. The linker makes the offset an immediate if it can.
            let offset = self.thread_offset(symbol);
            let block = self.make(Class::GENERAL, Form::Load.row(Size::Bits64).at(Address::of(Anchor::ThreadPointer)));
            self.emit(Form::Add.row(Size::Bits64).giving(result).first(block).second(offset));
        }
        result
    }
}
