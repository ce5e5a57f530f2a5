//! The instruction columns that a finished body and the optimiser's working graph share, and their typed views.

use bytemuck::{Contiguous, Pod, Zeroable};

use super::{
    AliasClass, AsmId, BytesId, Flags, Op, Operands, Pools, Predicate, SignatureId, SizeQuery, SymbolId, Ty, Update,
};
use crate::hir::tables::LocalId;
use crate::support::arena::Arena;
use crate::support::table::{Column, List, Span};

crate::id! {
    /// An instruction, which is also its result.
    pub struct Value;
    /// The HIR node that a row came from, numbered across the whole module.
    pub struct Origin;
}

#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, align(4))]
pub struct Head {
    op: u8,
    pub flags: Flags,
    pub ty: Ty,
}

impl Head {
    #[inline(always)]
    pub fn new(op: Op, ty: Ty, flags: Flags) -> Head {
        Head { op: op as u8, flags, ty }
    }

    #[inline(always)]
    pub fn op(self) -> Op {
        Op::from_integer(self.op).unwrap_or(Op::Nop)
    }

    #[inline(always)]
    pub fn operands(self) -> Operands {
        Op::operands_of(self.op)
    }

    /// See [`Op::is_placed`].
    #[inline(always)]
    pub fn is_placed(self) -> bool {
        self.op >= Op::Phi as u8
    }
}

/// One instruction, apart from its pool entries: the sixteen bytes that passes read.
#[derive(Clone, Copy, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Row {
    pub head: Head,
    pub words: [u32; 3],
}

/// The alignment and the alias class of a load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access(u32);

impl Access {
    #[inline]
    pub fn new(align: u64, class: AliasClass) -> Access {
        Access(class.word() << 5 | align.ilog2())
    }

    #[inline]
    pub fn align(self) -> u64 {
        1 << (self.0 & 31)
    }

    #[inline]
    pub fn class(self) -> AliasClass {
        AliasClass::from_word(self.0 >> 5)
    }

    #[inline]
    pub fn word(self) -> u32 {
        self.0
    }
}

/// One value of a `Switch`, and the index of the successor that it goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Case {
    value: [u32; 2],
    pub successor: u32,
}

impl Case {
    pub fn new(value: u64, successor: usize) -> Case {
        Case { value: bytemuck::cast(value), successor: successor as u32 }
    }

    /// Zero-extended.
    #[inline]
    pub fn value(self) -> u64 {
        bytemuck::cast(self.value)
    }
}

impl Row {
    /// A row with these leading operands, no flags, and zero in its other words.
    #[inline(always)]
    pub fn new<const N: usize>(op: Op, ty: Ty, operands: [Value; N]) -> Row {
        let words = std::array::from_fn(|index| operands.get(index).map_or(0, |operand| operand.0));
        Row { head: Head::new(op, ty, Flags::empty()), words }
    }

    #[inline(always)]
    pub fn with_flags(mut self, flags: Flags) -> Row {
        self.head.flags = flags;
        self
    }

    #[inline(always)]
    pub fn with_word(mut self, index: usize, word: u32) -> Row {
        self.words[index] = word;
        self
    }

    #[inline(always)]
    fn with_pair(mut self, index: usize, pair: u64) -> Row {
        [self.words[index], self.words[index + 1]] = bytemuck::cast(pair);
        self
    }

    #[inline(always)]
    fn pair(self, index: usize) -> u64 {
        bytemuck::cast([self.words[index], self.words[index + 1]])
    }

    /// The row with its first `count` words, which are its operands, replaced.
    #[inline(always)]
    pub fn with_operands(mut self, count: u8, replace: impl Fn(Value) -> Value) -> Row {
        for index in 0..3 {
            if index < count.into() {
                self.words[index] = replace(self.operand(index)).0;
            }
        }
        self
    }

    /// The low bits of `bits` as a scalar of at most 64 bits.
    #[inline]
    pub fn constant(ty: Ty, bits: u64) -> Row {
        Row::new(Op::Const, ty, []).with_pair(0, bits & ty.mask())
    }

    #[inline]
    pub fn address(symbol: SymbolId, offset: i64) -> Row {
        Row::new(Op::Address, Ty::PTR, []).with_pair(0, offset as u64).with_word(2, symbol.word())
    }

    #[inline]
    pub fn slot(size: u32, align: u64) -> Row {
        Row::new(Op::Slot, Ty::PTR, []).with_word(0, size).with_word(1, align as u32)
    }

    #[inline]
    pub fn offset(base: Value, bytes: i64) -> Row {
        Row::new(Op::Offset, Ty::PTR, [base]).with_pair(1, bytes as u64)
    }

    #[inline]
    pub fn index(base: Value, index: Value, stride: u32) -> Row {
        Row::new(Op::Index, Ty::PTR, [base, index]).with_word(2, stride)
    }

    /// A `Compare` of two scalars.
    #[inline]
    pub fn compare(predicate: Predicate, left: Value, right: Value) -> Row {
        Row::new(Op::Compare, Ty::BOOL, [left, right]).with_word(2, predicate.bits())
    }

    #[inline]
    pub fn load(ty: Ty, address: Value, access: Access) -> Row {
        Row::new(Op::Load, ty, [address]).with_word(2, access.0)
    }

    #[inline]
    pub fn store(address: Value, value: Value, access: Access) -> Row {
        Row::new(Op::Store, Ty::VOID, [address, value]).with_word(2, access.0)
    }

    #[inline(always)]
    pub fn op(self) -> Op {
        self.head.op()
    }

    #[inline(always)]
    pub fn ty(self) -> Ty {
        self.head.ty
    }

    #[inline(always)]
    pub fn flags(self) -> Flags {
        self.head.flags
    }

    /// An operand that is kept in the row itself.
    #[inline(always)]
    pub fn operand(self, index: usize) -> Value {
        Value(self.words[index])
    }

    /// Of a `Const`.
    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.pair(0)
    }

    /// Of an `Address`.
    #[inline(always)]
    pub fn symbol(self) -> (SymbolId, i64) {
        (SymbolId::from_word(self.words[2]), self.pair(0) as i64)
    }

    /// Of a `WideConst` or a `Text`.
    #[inline]
    pub fn bytes(self) -> BytesId {
        BytesId::from_word(self.words[0])
    }

    /// Of a `Parameter`, a `LabelAddress`, a `FrameAddress` or a `ReturnAddress`.
    #[inline]
    pub fn number(self) -> usize {
        self.words[0] as usize
    }

    /// Of a `Slot`.
    #[inline]
    pub fn slot_size(self) -> u32 {
        self.words[0]
    }

    /// Marks a `Slot` as where a debugger finds a local of the function that the row came from.
    pub fn with_local(self, local: LocalId) -> Row {
        self.with_word(2, local.word() + 1)
    }

    pub fn slot_local(self) -> Option<LocalId> {
        self.words[2].checked_sub(1).map(LocalId::from_word)
    }

    /// Of a `Slot` or a `StackAllocate`.
    #[inline]
    pub fn slot_align(self) -> u64 {
        self.words[1].into()
    }

    /// Of an `Offset`.
    #[inline(always)]
    pub fn displacement(self) -> i64 {
        self.pair(1) as i64
    }

    /// Of an `Index`.
    #[inline(always)]
    pub fn stride(self) -> u32 {
        self.words[2]
    }

    /// Of a `Compare` or an `FCompare`.
    #[inline(always)]
    pub fn predicate(self) -> Predicate {
        Predicate::from_bits_retain(self.words[2])
    }

    /// Of a `Shuffle`.
    pub fn shuffle_mask(self) -> BytesId {
        BytesId::from_word(self.words[2])
    }

    /// Of a `Load` or a `Store`.
    #[inline(always)]
    pub fn access(self) -> Access {
        Access(self.words[2])
    }

    /// Of a memory operation or an `Asm`.
    #[inline(always)]
    pub fn is_volatile(self) -> bool {
        self.head.flags.contains(Flags::VOLATILE)
    }

    /// Of an `AtomicUpdate`.
    pub fn update(self) -> Update {
        Update::from_integer(self.words[2]).expect("an `Update`")
    }

    /// Of an `ObjectSize`.
    pub fn size_query(self) -> SizeQuery {
        SizeQuery::from_bits_retain(self.words[1])
    }

    /// Of an `IsConstant` or an `ObjectSize`: the answer that claims nothing.
    pub fn answer_if_unknown(self) -> u64 {
        if self.op() == Op::ObjectSize && !self.size_query().contains(SizeQuery::LEAST) { u64::MAX } else { 0 }
    }

    /// Of a `Call`.
    #[inline]
    pub fn signature(self) -> SignatureId {
        SignatureId::from_word(self.words[2])
    }

    /// Of an `Asm`.
    pub fn asm(self) -> AsmId {
        AsmId::from_word(self.words[2])
    }

    /// Of a `Result`.
    #[inline]
    pub fn result_index(self) -> usize {
        self.words[1] as usize
    }

    /// Where the pooled operands are.
    #[inline(always)]
    pub fn list(self) -> Span {
        Span { start: self.words[0], len: self.words[1] }
    }

    #[inline(always)]
    pub fn with_list(self, list: Span) -> Row {
        self.with_word(0, list.start).with_word(1, list.len)
    }

    /// Where the cases of a `Switch` are.
    #[inline]
    pub fn case_list(self) -> Span {
        Span { start: self.words[1], len: self.words[2] }
    }

    #[inline]
    pub fn with_case_list(self, cases: Span) -> Row {
        self.with_word(1, cases.start).with_word(2, cases.len)
    }
}

#[derive(Clone)]
pub struct Rows {
    pub heads: Column<Value, Head>,
    pub words: Column<Value, [u32; 3]>,
    pub origins: Column<Value, Origin>,
    pub pool: List<Value>,
    pub cases: List<Case>,
}

impl Rows {
    pub fn new(arena: &Arena) -> Rows {
        Rows {
            heads: Column::new(arena),
            words: Column::new(arena),
            origins: Column::new(arena),
            pool: List::new(arena),
            cases: List::new(arena),
        }
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.words.clear();
        self.origins.clear();
        self.pool.clear();
        self.cases.clear();
    }

    #[inline(always)]
    pub fn row_count(&self) -> usize {
        self.heads.len()
    }

    /// Every row that exists now. The iterator does not borrow the columns.
    #[inline]
    pub fn values(&self) -> impl DoubleEndedIterator<Item = Value> + ExactSizeIterator + Clone + use<> {
        self.heads.ids()
    }

    #[inline(always)]
    pub fn push(&mut self, row: Row, origin: Origin) -> Value {
        self.words.push(row.words);
        self.origins.push(origin);
        self.heads.push(row.head)
    }

    #[inline(always)]
    pub fn row(&self, value: Value) -> Row {
        Row { head: self.heads[value], words: self.words[value] }
    }

    #[inline(always)]
    pub fn set_row(&mut self, value: Value, row: Row) {
        (self.heads[value], self.words[value]) = (row.head, row.words);
    }

    #[inline(always)]
    pub fn op(&self, value: Value) -> Op {
        self.heads[value].op()
    }

    #[inline(always)]
    pub fn ty(&self, value: Value) -> Ty {
        self.heads[value].ty
    }

    /// An operand that is kept in the row itself.
    #[inline(always)]
    pub fn operand(&self, value: Value, index: usize) -> Value {
        Value(self.words[value][index])
    }

    #[inline(always)]
    pub fn operands(&self, value: Value) -> &[Value] {
        let words = &self.words[value];
        match self.heads[value].operands() {
            Operands::Fixed(count) => bytemuck::cast_slice(&words[..usize::from(count)]),
            Operands::Pooled => &self.pool[Span { start: words[0], len: words[1] }.range()],
        }
    }

    #[inline(always)]
    pub fn operands_mut(&mut self, value: Value) -> &mut [Value] {
        let operands = self.heads[value].operands();
        let words = &mut self.words[value];
        match operands {
            Operands::Fixed(count) => bytemuck::cast_slice_mut(&mut words[..usize::from(count)]),
            Operands::Pooled => &mut self.pool[Span { start: words[0], len: words[1] }.range()],
        }
    }

    /// The row that stands for `value` now.
    #[inline(always)]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self.op(value) == Op::Forward {
            value = self.operand(value, 0);
        }
        value
    }

    /// The bits of `value` if it is a `Const`.
    #[inline(always)]
    pub fn constant(&self, value: Value) -> Option<u64> {
        (self.op(value) == Op::Const).then(|| self.row(value).bits())
    }

    /// The bits of `value` if it is a `Const` or a `WideConst`.
    #[inline]
    pub fn wide_constant(&self, pools: &Pools, value: Value) -> Option<u128> {
        match self.op(value) {
            Op::Const => Some(self.row(value).bits().into()),
            Op::WideConst => Some(u128::from_le_bytes(pools.bytes[self.row(value).bytes()].try_into().ok()?)),
            _ => None,
        }
    }

    /// The cases of a `Switch`.
    #[inline]
    pub fn cases_of(&self, switch: Value) -> &[Case] {
        &self.cases[self.row(switch).case_list().range()]
    }

    /// The index of the successor that a `Switch` takes for `bits`.
    pub fn successor_for(&self, switch: Value, bits: u64) -> usize {
        let cases = self.cases_of(switch);
        cases.binary_search_by_key(&bits, |case| case.value()).map_or(0, |index| cases[index].successor as usize)
    }

    /// The function that a `Call` names, if it is direct.
    #[inline]
    pub fn callee(&self, call: Value) -> Option<SymbolId> {
        let callee = self.row(self.pool[self.words[call][0] as usize]);
        (callee.op() == Op::Address && callee.symbol().1 == 0).then(|| callee.symbol().0)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_row_has_sixteen_hot_bytes() {
        assert_eq!((size_of::<super::Head>(), size_of::<super::Row>()), (4, 16));
    }
}
