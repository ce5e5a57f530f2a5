//! Building and shuffling vectors.

use vct_ir::vir::{Op, Row, Ty, Value};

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

    /// Whether an `Extract` or `Insert` has a lane number that is not constant, and lanes that end inside a later byte.
    /// LLVM 15 packs those in memory and then indexes them by whole bytes, so every lane is tried in turn instead.
    pub(super) fn chooses_odd_lane(&self, value: Value) -> bool {
        let operands = self.body.operands(value);
        let bits = self.body.ty(operands[0]).lane().bits();
        bits > 8 && !bits.is_multiple_of(8) && self.body.op(operands[operands.len() - 1]) != Op::Const
    }

    /// One lane of `vector`, and whether `number` chooses it.
    fn try_lane(&mut self, vector: Value, number: Value, lane: u32) -> [Short; 2] {
        let element = self.assign_temporary();
        put!(self.out, "extractelement ", self.values.typed(vector), ", i64 ", lane, "\n");
        let is_chosen = self.assign_temporary();
        put!(self.out, "icmp eq ", self.values.typed(number), ", ", lane, "\n");
        [element, is_chosen]
    }

    pub(super) fn extract_odd_lane(&mut self, value: Value, row: Row) {
        let (ty, mut found) = (row.ty(), None);
        for lane in 0..self.body.ty(row.operand(0)).lanes() {
            let [element, is_chosen] = self.try_lane(row.operand(0), row.operand(1), lane);
            let next = self.assign_temporary();
            let otherwise = Typed(ty, found.replace(next).unwrap_or(element));
            put!(self.out, "select i1 ", is_chosen, ", ", Typed(ty, element), ", ", otherwise, "\n");
        }
        self.assign(value);
        put!(self.out, "bitcast ", Typed(ty, found.expect("a vector has a lane")), " to ", Type(ty), "\n");
    }

    pub(super) fn insert_odd_lane(&mut self, value: Value, row: Row) {
        let (ty, new) = (row.ty(), row.operand(1));
        let mut vector = self.cast("bitcast", self.values.typed(row.operand(0)), ty);
        for lane in 0..ty.lanes() {
            let [element, is_chosen] = self.try_lane(row.operand(0), row.operand(2), lane);
            let kept = self.assign_temporary();
            put!(
                self.out,
                "select i1 ",
                is_chosen,
                ", ",
                self.values.typed(new),
                ", ",
                Typed(ty.lane(), element),
                "\n"
            );
            let next = self.assign_temporary();
            put!(self.out, "insertelement ", Typed(ty, vector), ", ", Typed(ty.lane(), kept), ", i64 ", lane, "\n");
            vector = next;
        }
        self.assign(value);
        put!(self.out, "bitcast ", Typed(ty, vector), " to ", Type(ty), "\n");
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
