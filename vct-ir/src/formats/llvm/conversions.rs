//! The conversions between types, from `zext` to `bitcast`.

use super::cursor::Parsed;
use super::reader::{Notes, Reader, Value};
use super::types::Sign::{self, Signed, Unsigned};
use super::types::{Kind, Ty};
use crate::hir::Builtin;

#[derive(Clone, Copy)]
pub(super) enum Conversion {
    /// `as`, where the signedness of the operand decides the result.
    From(Sign),
    /// `as`, where it does not.
    Truncate,
    FloatToInteger(Sign),
    Bits,
}

impl Conversion {
    #[inline]
    pub fn from_word(word: &[u8]) -> Option<Conversion> {
        Some(match word {
            b"zext" | b"uitofp" | b"ptrtoint" | b"inttoptr" | b"ptrtoaddr" => Conversion::From(Unsigned),
            b"sext" | b"sitofp" => Conversion::From(Signed),
            b"trunc" | b"fptrunc" | b"fpext" => Conversion::Truncate,
            b"fptosi" => Conversion::FloatToInteger(Signed),
            b"fptoui" => Conversion::FloatToInteger(Unsigned),
            b"bitcast" => Conversion::Bits,
            _ => return None,
        })
    }
}

impl Reader<'_, '_> {
    /// `value as ty`, reading the operand as `from` and making an integer result `to`.
    pub fn cast(&mut self, value: Value, from: Sign, ty: Ty, to: Sign) -> Value {
        let is_plain_bool = value.ty.is_boolean() && from == Unsigned && matches!(ty.kind, Kind::Integer(_));
        let mut node = if is_plain_bool { self.node(value, from) } else { self.number(value, from) };
        // Between a pointer and an integer of another width, the address is unsigned.
        if let (Kind::Pointer, other) | (other, Kind::Pointer) = (value.ty.kind, ty.kind)
            && other != self.types.address.kind
            && other != Kind::Pointer
        {
            node = self.build.cast(node, self.types.hir(ty.of(self.types.address), Unsigned));
        }
        let node = self.build.cast(node, self.types.hir_number(ty, to));
        self.number_value(node, ty, to)
    }

    /// Reads `i32 %x to i64`.
    pub fn conversion(&mut self, conversion: Conversion) -> Parsed<Value> {
        let value = self.typed_operand()?;
        self.text.expect_word("to")?;
        let ty = self.value_type()?;
        self.convert(conversion, value, ty)
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value, ty: Ty) -> Parsed<Value> {
        if (value.ty.kind == Kind::Half || ty.kind == Kind::Half) && !matches!(conversion, Conversion::Bits) {
            let value = self.bind(value);
            return self.half_conversion(conversion, value, ty);
        } else if self.types.is_wide_integer(value.ty) || self.types.is_wide_integer(ty) {
            let value = self.bind(value);
            return self.wide_conversion(conversion, value, ty);
        }
        let converted = match conversion {
            Conversion::From(sign) => self.cast(value, sign, ty, Signed),
            Conversion::Truncate => self.cast(value, value.sign, ty, Signed),
            Conversion::Bits => return self.bitcast(value, ty),
            Conversion::FloatToInteger(sign) => {
                let operand = self.node(value, Signed);
                let node = self.build.cast(operand, self.types.hir_number(ty, sign));
                let node = self.note(node, Notes::IN_RANGE);
                self.number_value(node, ty, sign)
            }
        };
        Ok(Value { expected: value.expected, ..converted })
    }

    pub fn bitcast(&mut self, value: Value, ty: Ty) -> Parsed<Value> {
        let (from, bits) = (value.ty, ty.bits());
        if from == ty {
            return Ok(value);
        } else if from.bits() != bits || bits == 0 {
            return Err(self.here().invalid("a `bitcast` needs two types of the same size"));
        }
        let is_exact = |ty: Ty| !ty.is_bit_packed() && !ty.is_boolean();
        let has_no_spare_bytes = bits.is_power_of_two() || from.is_vector() == ty.is_vector();
        if is_exact(from) && is_exact(ty) && has_no_spare_bytes {
            let operand = self.node(value, value.sign);
            let node = self.typed_builtin(Builtin::Bitcast, self.types.hir(ty, Signed), &[operand]);
            return Ok(Value::of(node, ty, Signed));
        } else if bits > 128 || [from, ty].iter().any(|ty| ty.is_bit_packed() && !ty.is_boolean()) {
            return Err(self.here().unsupported("a `bitcast` of a vector of odd-width lanes"));
        }
        let integer = Ty::integer(bits as u8);
        let value = if from.is_vector() {
            self.vector_to_integer(value, integer)?
        } else {
            self.bitcast_scalar(value, integer)
        };
        if ty.is_vector() { self.integer_to_vector(value, ty) } else { Ok(self.bitcast_scalar(value, ty)) }
    }

    fn bitcast_scalar(&mut self, value: Value, ty: Ty) -> Value {
        if value.ty == ty {
            return value;
        }
        let operand = self.node(value, value.sign);
        Value::of(self.typed_builtin(Builtin::Bitcast, self.types.hir(ty, Signed), &[operand]), ty, Signed)
    }

    fn vector_to_integer(&mut self, value: Value, integer: Ty) -> Parsed<Value> {
        if value.ty.is_boolean() {
            let mask = self.node(value, Signed);
            let node = self.build.builtin(Builtin::MaskBits, &[mask]);
            return Ok(self.number_value(node, integer, Unsigned));
        }
        let padded = self.resize(value, value.ty.lanes.next_power_of_two());
        let wide = self.bitcast(padded, Ty::integer(padded.ty.bits() as u8))?;
        Ok(self.cast(wide, wide.sign, integer, Signed))
    }

    fn integer_to_vector(&mut self, value: Value, ty: Ty) -> Parsed<Value> {
        if ty.is_boolean() {
            let bits = self.number(value, Unsigned);
            let node = self.typed_builtin(Builtin::MaskFromBits, self.types.hir(ty, Signed), &[bits]);
            return Ok(Value::of(node, ty, Signed));
        }
        let padded = Ty { lanes: ty.lanes.next_power_of_two(), ..ty };
        let wide = self.cast(value, Unsigned, Ty::integer(padded.bits() as u8), Signed);
        let padded = self.bitcast(wide, padded)?;
        Ok(self.resize(padded, ty.lanes))
    }
}
