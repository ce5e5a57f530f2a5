//! Building and shuffling vectors.

use vct_ir::vir::{Row, Ty, Value};

use super::function::Printer;
use super::operands::{Typed, is_constant_lane};
use super::syntax::Type;
use crate::backend::text::{Buffer, Print, Short};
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

/// Whether it is a vector of bits that fills no integer of the machine.
pub(super) fn is_odd_mask(ty: Ty) -> bool {
    ty.is_vector() && ty.lane() == Ty::BOOL && !ty.lanes().is_power_of_two()
}

impl Printer<'_> {
    /// LLVM's code generator puts bits in the wrong lanes of an odd mask, so this goes by way of a whole one.
    pub(super) fn bitcast_odd_mask(&mut self, value: Value, row: Row) {
        let (from, to) = (self.body.ty(row.operand(0)), row.ty());
        let lanes = if is_odd_mask(from) { from.lanes() } else { to.lanes() };
        let whole_lanes = lanes.next_power_of_two().max(8);
        let (bits, whole_bits, whole) = (Ty::int(lanes), Ty::int(whole_lanes), Ty::BOOL.with_lanes(whole_lanes));
        let mut packed = self.assign_temporary();
        if is_odd_mask(from) {
            put!(self.out, "shufflevector ", self.values.typed(row.operand(0)), ", ", Type(from), " zeroinitializer");
            self.first_lanes(whole_lanes, lanes);
            packed = self.cast("bitcast", Typed(whole, packed), whole_bits);
            packed = self.cast("trunc", Typed(whole_bits, packed), bits);
        } else {
            put!(self.out, "bitcast ", self.values.typed(row.operand(0)), " to ", Type(bits), "\n");
        }
        if is_odd_mask(to) {
            let extended = self.cast("zext", Typed(bits, packed), whole_bits);
            let mask = self.cast("bitcast", Typed(whole_bits, extended), whole);
            self.assign(value);
            put!(self.out, "shufflevector ", Typed(whole, mask), ", ", Type(whole), " poison");
            self.first_lanes(lanes, lanes);
        } else {
            self.assign(value);
            put!(self.out, "bitcast ", Typed(bits, packed), " to ", Type(to), "\n");
        }
    }

    fn cast(&mut self, keyword: &str, operand: impl Print, to: Ty) -> Short {
        let result = self.assign_temporary();
        put!(self.out, keyword, " ", operand, " to ", Type(to), "\n");
        result
    }

    /// Ends a shuffle that takes `count` lanes in order, and repeats lane `last` from there on.
    fn first_lanes(&mut self, count: u32, last: u32) {
        put!(self.out, ", <", count, " x i32> <");
        self.out.list(0..count, |out, lane| put!(out, "i32 ", lane.min(last)));
        self.out.put(">\n");
    }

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
