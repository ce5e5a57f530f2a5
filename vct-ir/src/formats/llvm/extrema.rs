//! The minima and maxima of floats.
//!
//! All of LLVM's put -0 below +0, which `@min` and `@max` do not. They differ in what they make of a NaN. LangRef lets
//! any operation take a signalling NaN for a quiet one, which leaves `minnum` and `minimumnum` the same.

use super::cursor::Parsed;
use super::operations::Flags;
use super::reader::{Reader, Value};
use super::types::Sign::Signed;
use super::types::{Kind, Ty};
use crate::hir::{BinaryOp, Builtin};

#[derive(Clone, Copy)]
pub(super) struct Extremum {
    /// `@min` or `@max`.
    builtin: Builtin,
    keeps_nan: bool,
}

impl Extremum {
    /// Reads the name of an intrinsic, of a reduction or of an atomic operation.
    pub fn from_name(name: &str) -> Option<Extremum> {
        let (builtin, keeps_nan) = match name {
            "minnum" | "minimumnum" | "fmin" => (Builtin::Min, false),
            "maxnum" | "maximumnum" | "fmax" => (Builtin::Max, false),
            "minimum" | "fminimum" => (Builtin::Min, true),
            "maximum" | "fmaximum" => (Builtin::Max, true),
            _ => return None,
        };
        Some(Extremum { builtin, keeps_nan })
    }
}

fn may_be_zero(value: Value) -> bool {
    value.constant().is_none_or(|bits| bits << (129 - value.ty.lane_bits()) == 0)
}

impl Reader<'_, '_> {
    pub fn extremum(&mut self, extremum: Extremum, flags: Flags, left: Value, right: Value) -> Parsed<Value> {
        if !matches!(left.ty.kind, Kind::Float(_) | Kind::Half) || left.ty != right.ty {
            return Err(self.here().invalid("this needs two floats of one type"));
        }
        let (given, left, right) = (left.ty, self.widen(left)?, self.widen(right)?);
        let (ty, left, right) = (left.ty, self.bind(left), self.bind(right));
        let operands = [self.node(left, Signed), self.node(right, Signed)];
        let node = self.build.builtin(extremum.builtin, &operands);
        let mut result = Value::of(self.note(node, flags.float_notes()), ty, Signed);
        if !flags.intersects(Flags::FAST | Flags::NO_SIGNED_ZEROS) && may_be_zero(left) && may_be_zero(right) {
            // Two numbers that are equal differ at most in the sign of a zero.
            let integer = ty.of(Ty::integer(ty.lane_bits() as u8));
            let (left_bits, right_bits) = (self.bitcast(left, integer)?, self.bitcast(right, integer)?);
            let join = if extremum.builtin == Builtin::Min { BinaryOp::BitOr } else { BinaryOp::BitAnd };
            let joined = self.apply(join, left_bits, right_bits);
            let (are_equal, joined) = (self.compare(b"oeq", left, right)?, self.bitcast(joined, ty)?);
            result = self.select(are_equal, joined, result);
        }
        if extremum.keeps_nan {
            let (has_nan, nan) = (self.compare(b"uno", left, right)?, self.apply(BinaryOp::Add, left, right));
            result = self.select(has_nan, nan, result);
        }
        self.narrow(result, given)
    }

    pub fn extreme_lane(&mut self, extremum: Extremum, flags: Flags, vector: Value) -> Parsed<Value> {
        let vector = self.bind(vector);
        let first = self.lane(vector, 0);
        (1..vector.ty.lanes).try_fold(first, |so_far, index| {
            let lane = self.lane(vector, index);
            self.extremum(extremum, flags, so_far, lane)
        })
    }
}
