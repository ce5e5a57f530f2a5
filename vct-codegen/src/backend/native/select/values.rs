//! Gives values their registers, constants their recipes and slots their objects, and says what may be folded.

use vct_ir::support::table::Id;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::vir::locations::Location;
use vct_ir::vir::{Op, Row, SymbolId, Ty, Value, sign_extend};

use super::Selector;
use crate::backend::native::code::{
    Anchor, Class, LoopId, Object, ObjectId, Recipe, RecipeId, Size, Variable, Virtual,
};

/// What every object of the frame can be aligned to.
pub const STACK_ALIGN: u64 = 16;
/// A symbol may be this far from the code, and so may an offset from it.
const LARGEST_OFFSET: u64 = 1 << 24;
/// `-fstack-protector` guards a frame with an object this large.
const SMALLEST_BUFFER: u32 = 8;

impl Selector<'_> {
    pub(super) fn plan_frame(&mut self) {
        let (body, facts, safeguards) = (self.body, &self.scratch.facts, self.subject.safeguards());
        let has_slot = |size| body.floating().any(|it| body.op(it) == Op::Slot && body.row(it).slot_size() >= size);
        let has_canary = safeguards.contains(Safeguards::STACK_PROTECTOR_ALL)
            || safeguards.contains(Safeguards::STACK_PROTECTOR)
                && (facts.allocates
                    || has_slot(if safeguards.contains(Safeguards::STACK_PROTECTOR_STRONG) {
                        0
                    } else {
                        SMALLEST_BUFFER
                    }));
        (self.code.needs.frame_pointer, self.code.needs.returns_twice) = (facts.allocates, facts.returns_twice);
        self.code.needs.canary = has_canary.then(|| self.new_object(8, 8));
    }

    #[inline(always)]
    pub fn uses(&self, value: Value) -> u8 {
        self.scratch.facts.values[value].uses
    }

    /// Whether its register has only zeros above it.
    #[inline(always)]
    pub fn is_extended(&self, value: Value) -> bool {
        self.scratch.facts.values[value].is_extended
    }

    /// Whether some instruction has asked for it in a register.
    #[inline(always)]
    pub fn is_asked_for(&self, value: Value) -> bool {
        self.scratch.registers[value] != Virtual::NONE
    }

    /// Says that the root's instructions give this earlier value too.
    pub fn mark_done(&mut self, value: Value) {
        self.scratch.facts.values[value].is_done = true;
    }

    #[inline(always)]
    pub fn is_in_block(&self, value: Value) -> bool {
        self.scratch.facts.values[value].block == self.scratch.facts.values[self.root].block
    }

    /// Whether working a row out again at the root would not move it into a loop.
    #[inline]
    pub fn is_in_loop(&self, value: Value) -> bool {
        let [home, here] = [value, self.root].map(|value| self.scratch.facts.values[value].block);
        home == here || home.some().is_some_and(|home| self.flow.innermost[home] == self.flow.innermost[here])
    }

    pub fn is_root_in_loop(&self) -> bool {
        self.scratch.drafts[self.draft].innermost != LoopId::ROOT
    }

    /// What has the bits of a shift's count that an instruction of this size reads.
    pub fn unmasked_count(&self, mut count: Value, size: Size) -> Value {
        let mask = u64::from(size.widened().bits() - 1);
        while self.is_in_block(count) {
            match self.body.op(count) {
                Op::And if self.body.constant(self.body.operand(count, 1)).is_some_and(|it| it & mask == mask) => {}
                Op::ZExt | Op::SExt if self.body.ty(self.body.operand(count, 0)) != Ty::BOOL => {}
                _ => break,
            }
            count = self.body.operand(count, 0);
        }
        count
    }

    /// The row of `value`, if it has this opcode and the root's instruction may take its place.
    #[inline(always)]
    pub fn foldable(&self, value: Value, op: Op) -> Option<Row> {
        (self.body.op(value) == op && self.uses(value) == 1 && self.is_in_block(value)).then(|| self.body.row(value))
    }

    /// The same for a load, which would then happen at the root.
    #[inline(always)]
    pub fn foldable_load(&self, value: Value) -> Option<Row> {
        let facts = &self.scratch.facts.values;
        let is_movable = || facts[value].uses == 1 && facts[value].epoch == facts[self.root].epoch;
        (self.body.op(value) == Op::Load && is_movable()).then(|| self.body.row(value))
    }

    /// Lets one instruction give a quotient and its remainder. It gives the register for the root's other result, if that is
    /// wanted, or nothing at all if an earlier row will give the root's `result`.
    pub fn with_twin_division(&mut self, result: Virtual, row: Row) -> Option<Virtual> {
        const FURTHEST: usize = 16;
        let root = self.root;
        if let Some((_, waiting)) = self.twin_division.take_if(|&mut (division, _)| division == root) {
            return Some(waiting);
        }
        let pairs = [[Op::UDiv, Op::URem], [Op::URem, Op::UDiv], [Op::SDiv, Op::SRem], [Op::SRem, Op::SDiv]];
        let is_twin = |&other: &Value| {
            pairs.contains(&[row.op(), self.body.op(other)]) && self.body.operands(other) == self.body.operands(root)
        };
        let mut earlier = (0..root.index()).rev().take(FURTHEST).map(Value::new).take_while(|&it| self.is_in_block(it));
        let Some(twin) = earlier.find(is_twin).filter(|_| self.twin_division.is_none()) else {
            return Some(Virtual::NONE);
        };
        self.register(twin);
        self.twin_division = Some((twin, result));
        None
    }

    /// A constant integer or pointer, read as signed.
    #[inline(always)]
    pub fn signed_constant(&self, value: Value) -> Option<i64> {
        let ty = self.body.ty(value);
        let bits = self.body.constant(value).filter(|_| !ty.is_float())?;
        Some(sign_extend(bits.into(), ty.bits()) as i64)
    }

    /// The operand of a cast that needs no instruction.
    #[inline(always)]
    pub fn same_bits_as(&self, value: Value) -> Option<Value> {
        let (body, operand) = (self.body, self.body.operand(value, 0));
        let is_free = match body.op(value) {
            Op::PtrToInt | Op::IntToPtr | Op::Freeze => true,
            Op::Trunc => body.ty(value) != Ty::BOOL && !body.ty(value).is_vector(),
            Op::ZExt => self.is_extended(operand) && !body.ty(value).is_vector(),
            Op::Bitcast => Class::of(body.ty(value)) == Class::of(body.ty(operand)),
            _ => false,
        };
        is_free.then_some(operand)
    }

    /// Asks for a value in a register. For some addresses this adds instructions, which may change the flags.
    #[inline(always)]
    pub fn register(&mut self, value: Value) -> Virtual {
        match self.scratch.registers[value] {
            Virtual::NONE => self.first_register(value),
            known => known,
        }
    }

    fn first_register(&mut self, asked: Value) -> Virtual {
        let mut value = asked;
        while let Some(operand) = self.same_bits_as(value).filter(|_| !self.is_asked_for(value)) {
            value = operand;
        }
        let row = self.body.row(value);
        let register = match row.op() {
            _ if self.is_asked_for(value) => self.scratch.registers[value],
            op if op.is_placed() => self.temporary(Class::of(row.ty())),
            Op::Parameter => self.parameter(row.number()),
            Op::WideConst => self.wide_constant(row),
            _ => match self.recipe_of(value, row) {
                Some(recipe) => self.by_recipe(Class::of(row.ty()), recipe),
                // It is worked out at each use, since a fibre may have changed threads.
                None => return self.computed_address(value, row),
            },
        };
        let mut cast = asked;
        while cast != value {
            self.scratch.registers[cast] = register;
            cast = self.body.operand(cast, 0);
        }
        self.scratch.registers[value] = register;
        register
    }

    #[inline(always)]
    pub fn temporary(&mut self, class: Class) -> Virtual {
        self.code.values.push(Variable { class, recipe: RecipeId::NONE })
    }

    pub fn by_recipe(&mut self, class: Class, recipe: Recipe) -> Virtual {
        self.code.values.push(Variable { class, recipe: self.code.recipes.push(recipe) })
    }

    pub fn constant(&mut self, bits: u64) -> Virtual {
        self.by_recipe(Class::GENERAL, Recipe::Bits(bits))
    }

    /// By the number of its piece.
    pub fn parameter(&mut self, index: usize) -> Virtual {
        if self.scratch.parameters[index] == Virtual::NONE {
            let piece = self.own.parameters[index];
            self.scratch.parameters[index] = match piece.location {
                Location::Copy { offset } => {
                    self.by_recipe(Class::GENERAL, Recipe::Address(Anchor::Incoming, offset as i32))
                }
                _ => self.temporary(Class::of(piece.ty)),
            };
        }
        self.scratch.parameters[index]
    }

    /// Of a floating row. There is none for an address that takes more than one step.
    pub fn recipe_of(&mut self, value: Value, row: Row) -> Option<Recipe> {
        Some(match row.op() {
            Op::Undef => Recipe::Bits(0),
            Op::Const if !row.ty().is_float() => Recipe::Bits(row.bits()),
            Op::Const => self.recipe_of_bytes(&row.bits().to_le_bytes()),
            Op::WideConst => self.recipe_of_bytes(&self.subject.program.pools.bytes[row.bytes()]),
            Op::Text => Recipe::Address(Anchor::Text(row.bytes()), 0),
            Op::LabelAddress if self.scratch.facts.labels <= row.number() => Recipe::Bits(row.number() as u64 + 1),
            Op::LabelAddress => Recipe::Address(Anchor::Label(row.number() as u32), 0),
            Op::Slot if self.slot_align(value) > STACK_ALIGN => return None,
            Op::Slot => Recipe::Address(Anchor::Object(self.object_of(value)), 0),
            Op::Address => self.recipe_of_address(row.symbol())?,
            Op::Parameter => match self.own.parameters[row.number()].location {
                Location::Copy { offset } => Recipe::Address(Anchor::Incoming, offset as i32),
                _ => return None,
            },
            op => unreachable!("`{}` is in a block", op.name()),
        })
    }

    /// For the contents of a vector register.
    pub fn recipe_of_bytes(&mut self, bytes: &[u8]) -> Recipe {
        if bytes.iter().all(|&byte| byte == 0) {
            Recipe::Bits(0)
        } else if let Some(bits) = self.rules.bits_of_vector(bytes) {
            Recipe::Bits(bits)
        } else {
            Recipe::Load(Anchor::Literals, self.literal(bytes))
        }
    }

    /// Where these bytes are among the function's constants. They are aligned to 16, and zeros fill them up to that.
    pub fn literal(&mut self, bytes: &[u8]) -> i32 {
        let (mut padded, literals) = ([0; 32], &mut self.code.literals);
        padded[..bytes.len()].copy_from_slice(bytes);
        let size = bytes.len().next_multiple_of(16);
        let mut append = || {
            literals.extend_from_slice(&padded[..size]);
            (literals.len() - size) as i32
        };
        // A short one has other bytes after it, where a long one that starts alike has zeros.
        if size > 16 && padded[16..] == [0; 16] {
            append()
        } else {
            *self.scratch.literals.entry(padded).or_insert_with(append)
        }
    }

    fn recipe_of_address(&self, (symbol, offset): (SymbolId, i64)) -> Option<Recipe> {
        match self.subject.is_near(symbol) {
            _ if self.subject.thread_model(symbol).is_some() => None,
            true if offset.unsigned_abs() < LARGEST_OFFSET => {
                Some(Recipe::Address(Anchor::Symbol(symbol), offset as i32))
            }
            false if offset == 0 => Some(Recipe::Load(Anchor::GotEntry(symbol), 0)),
            _ => None,
        }
    }

    fn computed_address(&mut self, value: Value, row: Row) -> Virtual {
        if row.op() == Op::Slot {
            let align = self.slot_align(value) as i32;
            let recipe = Recipe::Address(Anchor::Object(self.object_of(value)), align - STACK_ALIGN as i32);
            let (highest, aligned) = (self.by_recipe(Class::GENERAL, recipe), self.temporary(Class::GENERAL));
            self.rules.and_constant(self, aligned, highest, Size::Bits64, -align);
            return aligned;
        }
        let (symbol, offset) = row.symbol();
        let start = self.address_of(symbol);
        if offset == 0 { start } else { self.rules.add_constant(self, start, Size::Bits64, offset) }
    }

    pub fn address_of(&mut self, symbol: SymbolId) -> Virtual {
        match self.recipe_of_address((symbol, 0)) {
            Some(recipe) => self.by_recipe(Class::GENERAL, recipe),
            None => self.rules.thread_local_address(self, symbol),
        }
    }

    /// The slot that stands for those that share its storage, with their size and alignment.
    fn area_of(&self, slot: Value) -> (Value, u64, u64) {
        if slot.index() < self.body.floating().len() {
            let area = self.frame.area_of(slot);
            (area.owner, area.size.into(), area.align)
        } else {
            (slot, self.body.row(slot).slot_size().into(), self.body.row(slot).slot_align())
        }
    }

    fn slot_align(&self, slot: Value) -> u64 {
        self.area_of(slot).2
    }

    fn object_of(&mut self, slot: Value) -> ObjectId {
        let (owner, size, align) = self.area_of(slot);
        let object = self.scratch.objects.get(&owner).copied().unwrap_or_else(|| {
            let object = self.new_object(size + align.saturating_sub(STACK_ALIGN), align.min(STACK_ALIGN) as u32);
            self.scratch.objects.insert(owner, object);
            object
        });
        if self.body.row(slot).slot_local().is_some() {
            self.code.slots.push((slot, object));
        }
        object
    }

    pub fn new_object(&mut self, size: u64, align: u32) -> ObjectId {
        self.code.objects.push(Object { size, align })
    }

    /// A register with `value` in it, and above that up to `size` its sign or zeros.
    pub fn extended(&mut self, value: Value, is_signed: bool, size: Size) -> Virtual {
        let ty = self.body.ty(value);
        if ty.bits() >= size.bits() || !is_signed && self.is_extended(value) {
            return self.register(value);
        } else if let Some(constant) = self.signed_constant(value) {
            return self.constant(constant as u64 & u64::MAX >> (64 - size.bits()));
        }
        let result = self.temporary(Class::GENERAL);
        self.rules.extend(self, result, value, is_signed, size);
        result
    }
}
