//! Building and shuffling vectors.

use vct_ir::vir::{Row, Ty, Value};

use super::function::Printer;
use super::operands::{Typed, is_constant_lane};
use super::syntax::Type;
use crate::emit::{Buffer, Print};
use crate::put;

/// An integer constant, in every lane if the type has lanes, without its type.
#[derive(Clone, Copy)]
pub(super) struct Splat(pub(super) Ty, pub(super) u32);

impl Print for Splat {
    fn print(self, out: &mut Buffer) {
        let Splat(ty, number) = self;
        if !ty.is_vector() {
            return out.put(number);
        }
        out.put("<");
        out.list(0..ty.lanes(), |out, _| out.put(Typed(ty.lane(), number)));
        out.put(">");
    }
}

impl Printer<'_> {
    /// Inserts the lanes that are not constant. If there are none, the vector is printed where it is used.
    pub(super) fn build_vector(&mut self, vector: Value) {
        let (body, values) = (self.body, self.values);
        let (ty, lanes) = (Type(body.ty(vector)), body.operands(vector));
        let Some(last) = lanes.iter().rposition(|&lane| !is_constant_lane(body, lane)) else { return };
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            let first = self.assign_temporary();
            put!(self.out, "insertelement ", ty, " poison, ", values.typed(lanes[0]), ", i64 0\n");
            self.assign(vector);
            put!(self.out, "shufflevector ", ty, " ", first, ", ", ty, " poison, <", lanes.len());
            return self.out.put(" x i32> zeroinitializer\n");
        }
        let mut so_far = None;
        for (index, &lane) in lanes.iter().enumerate().filter(|&(_, &lane)| !is_constant_lane(body, lane)) {
            let next = (index != last).then(|| self.assign_temporary());
            if next.is_none() {
                self.assign(vector);
            }
            put!(self.out, "insertelement ", ty, " ");
            match std::mem::replace(&mut so_far, next) {
                Some(name) => self.out.put(name),
                None => values.constant_lanes(vector, self.out),
            }
            put!(self.out, ", ", values.typed(lane), ", i64 ", index, "\n");
        }
    }

    pub(super) fn shuffle(&mut self, value: Value, row: Row) {
        let mask = &self.module.program.pools.bytes[row.shuffle_mask()];
        self.assign(value);
        self.out.put("shufflevector ");
        self.typed_operands(value);
        put!(self.out, ", <", mask.len(), " x i32> <");
        self.out.list(mask, |out, &lane| put!(out, "i32 ", lane));
        self.out.put(">\n");
    }
}
