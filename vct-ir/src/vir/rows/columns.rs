//! The instruction columns that a finished body and the optimiser's working graph share.

use super::{Case, Head, Origin, Row, Value};
use crate::support::arena::Arena;
use crate::support::table::{Column, Id, List, Span};
use crate::vir::{Op, Operands, Pools, SymbolId, Ty};

#[derive(Clone)]
pub struct Rows {
    pub heads: Column<Value, Head>,
    words: Column<Value, [u32; 3]>,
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

    /// Replaces an operand that is kept in the row itself.
    #[inline(always)]
    pub fn set_operand(&mut self, value: Value, index: usize, operand: Value) {
        self.words[value][index] = operand.0;
    }

    /// Where a phi's operands are, and how many fit there. Zero means that no more do.
    #[inline(always)]
    pub fn phi_room(&self, phi: Value) -> (Span, u32) {
        let [start, len, capacity] = self.words[phi];
        (Span { start, len }, capacity)
    }

    #[inline(always)]
    pub fn set_phi_room(&mut self, phi: Value, list: Span, capacity: u32) {
        self.words[phi] = [list.start, list.len, capacity];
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

    /// The first placed row from `start` on that has a wanted operand. This reads the columns in order, and not the
    /// blocks, which is several times quicker where few rows have one. `unwanted` is any row that is not wanted.
    #[inline(always)]
    pub fn find_user(&self, start: usize, unwanted: Value, is_wanted: impl Fn(Value) -> bool) -> Option<Value> {
        let (heads, words) = (self.heads.rows(), &self.words.rows()[..self.row_count()]);
        for index in start..heads.len() {
            let is_found = match (Row { head: heads[index], words: words[index] }).two_operands(unwanted) {
                Some([first, second]) => is_wanted(first) || is_wanted(second),
                None => self.operands(Value::new(index)).iter().any(|&operand| is_wanted(operand)),
            };
            if is_found {
                return Some(Value::new(index));
            }
        }
        None
    }

    /// Replaces each operand that is a `Forward` with the row that stands for it.
    pub fn resolve_all(&mut self) {
        let Some(filler) = self.values().find(|&value| self.op(value) != Op::Forward) else { return };
        let (heads, count) = (self.heads.rows(), self.heads.len());
        let (words, is_forward) =
            (&mut self.words.rows_mut()[..count], |value: Value| heads[value.index()].op() == Op::Forward);
        // It shortens each chain, so that it is only walked once.
        let resolve = |words: &mut [[u32; 3]], mut value: Value| {
            let mut target = value;
            while is_forward(target) {
                target = Value(words[target.index()][0]);
            }
            while value != target {
                value = Value(std::mem::replace(&mut words[value.index()][0], target.0));
            }
            target
        };
        for (index, &head) in heads.iter().enumerate() {
            match (Row { head, words: words[index] }.two_operands(filler), head.operand_count()) {
                (Some([first, second]), _) => {
                    if is_forward(first) {
                        words[index][0] = resolve(words, first).0;
                    }
                    if is_forward(second) {
                        words[index][1] = resolve(words, second).0;
                    }
                }
                (None, 3) => (0..3).for_each(|at| words[index][at] = resolve(words, Value(words[index][at])).0),
                (None, _) => {}
            }
        }
        // It is quicker to take in the entries that no row uses than to find those that one does.
        for operand in self.pool.iter_mut().filter(|operand| **operand != Value::NONE && is_forward(**operand)) {
            *operand = resolve(words, *operand);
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
