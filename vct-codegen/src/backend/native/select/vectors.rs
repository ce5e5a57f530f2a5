//! What every architecture's rules ask about vectors.

use vct_ir::vir::{Op, Row, Value};

use super::Selector;
use crate::backend::native::code::{Class, Virtual};

impl Selector<'_> {
    pub(super) fn wide_constant(&mut self, row: Row) -> Virtual {
        let (class, bytes) = (Class::of(row.ty()), row.bytes());
        self.scratch.wide_constants.get(&(bytes, class.size)).copied().unwrap_or_else(|| {
            let recipe = self.recipe_of_bytes(&self.subject.program.pools.bytes[bytes]);
            let register = self.by_recipe(class, recipe);
            self.scratch.wide_constants.insert((bytes, class.size), register);
            register
        })
    }

    /// The value that a vector is only another view of.
    pub fn unviewed(&self, mut vector: Value) -> Value {
        while self.body.op(vector) == Op::Bitcast && self.body.ty(self.body.operand(vector, 0)).is_vector() {
            vector = self.body.operand(vector, 0);
        }
        vector
    }

    pub fn constant_bytes(&self, vector: Value) -> Option<&[u8]> {
        let row = self.body.row(self.unviewed(vector));
        (row.op() == Op::WideConst).then(|| &self.subject.program.pools.bytes[row.bytes()])
    }

    pub fn repeated_byte(&self, vector: Value) -> Option<u8> {
        self.constant_bytes(vector).filter(|bytes| bytes.iter().all(|&byte| byte == bytes[0])).map(|bytes| bytes[0])
    }

    pub fn is_splat(&self, vector: Value) -> bool {
        let (size, lanes) = (self.body.ty(vector).lane().store_size() as usize, self.body.operands(vector));
        self.body.op(vector) == Op::BuildVector && lanes.iter().all(|&lane| lane == lanes[0])
            || self.constant_bytes(vector).is_some_and(|bytes| bytes.chunks(size).all(|lane| lane == &bytes[..size]))
    }

    pub fn has_same_bits(&self, one: Value, other: Value) -> bool {
        self.unviewed(one) == self.unviewed(other)
            || self.constant_bytes(one).is_some_and(|bytes| self.constant_bytes(other) == Some(bytes))
    }

    /// The mask and the arms of a `Select` by lanes. A mask that has been inverted gives way to the original.
    pub fn blended(&self, select: Row) -> (Value, Value, Value) {
        let (mut mask, mut arms) = (self.unviewed(select.operand(0)), [select.operand(1), select.operand(2)]);
        while self.body.op(mask) == Op::Xor && self.repeated_byte(self.body.operand(mask, 1)) == Some(u8::MAX) {
            (mask, arms) = (self.unviewed(self.body.operand(mask, 0)), [arms[1], arms[0]]);
        }
        (mask, arms[0], arms[1])
    }
}
