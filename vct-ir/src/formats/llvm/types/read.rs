//! Reads a type from the text.

use super::{Kind, Named, Packing, Shape, Ty, Types};
use crate::diag::{Code, Diagnostic};
use crate::formats::llvm::cursor::{Cursor, Parsed, quoted};
use crate::hir::FloatType;
use crate::support::limits::{MAX_LANES, MAX_VALUE_PARTS};

impl<'a> Types<'a> {
    #[inline]
    pub fn read(&mut self, text: &mut Cursor<'a>) -> Parsed<Ty> {
        self.read_nested(text, 0)
    }

    /// Reads the type of a value, or `void`.
    #[inline(always)]
    pub fn read_value_type(&mut self, text: &mut Cursor<'a>) -> Parsed<Ty> {
        match read_usual(text) {
            Some(ty) => Ok(ty),
            None => self.read_rare_value_type(text),
        }
    }

    fn read_rare_value_type(&mut self, text: &mut Cursor<'a>) -> Parsed<Ty> {
        let start = text.offset();
        let ty = self.read_any(text, 0)?;
        if self.aggregate(ty).is_some_and(|aggregate| aggregate.parts > MAX_VALUE_PARTS) {
            let message = format!("a value of this type is past the limit of {MAX_VALUE_PARTS} parts");
            return Err(text.moved_to(start).past_limit(message));
        }
        Ok(ty)
    }

    #[inline]
    fn read_nested(&mut self, text: &mut Cursor<'a>, depth: u32) -> Parsed<Ty> {
        match read_usual(text) {
            Some(ty) => Ok(ty),
            None => self.read_any(text, depth),
        }
    }

    fn read_any(&mut self, text: &mut Cursor<'a>, depth: u32) -> Parsed<Ty> {
        let start = *text;
        let ty = match text.peek() {
            b'%' => self.resolve(text.name_after(b'%')?, start, depth)?,
            b'[' | b'{' | b'<' => start.nested(depth, || self.read_bracketed(text, depth + 1))?,
            b'i' if text.peek_ahead(1).is_ascii_digit() => self.read_integer(text)?,
            _ => read_scalar(text)?,
        };
        if text.peek() == b'*' {
            let error = Diagnostic::error(Code::Unsupported, "typed pointers cannot be imported");
            return Err(start.fault(error.with_remedy("use clang 15 or later, which writes `ptr`")));
        }
        Ok(ty)
    }

    fn read_integer(&mut self, text: &mut Cursor<'a>) -> Parsed<Ty> {
        let start = *text;
        let word = text.word();
        match start.moved_to(start.offset() + 1).natural()? {
            0 => Err(start.expected("a type")),
            bits @ ..=128 => Ok(Ty::integer(bits as u8)),
            bits if bits < 64 * (MAX_VALUE_PARTS - 1) => {
                let fields = (0..bits).step_by(64).map(|lowest| Ty::integer((bits - lowest).min(64) as u8)).collect();
                self.intern(Shape::Struct { fields, packing: Packing::WideInteger }, start)
            }
            _ => Err(start.unsupported(&format!("an integer as wide as {}", quoted(word)))),
        }
    }

    pub(super) fn resolve(&mut self, name: &'a [u8], user: Cursor<'a>, depth: u32) -> Parsed<Ty> {
        let mut text = match self.named.get(name) {
            Some(Named::Read(ty)) => return ty.clone(),
            Some(Named::Unread(text)) => *text,
            None => return Err(user.invalid(format!("the type {} is not defined", quoted(name)))),
        };
        let ty = match text.eat_word("opaque") {
            true => self.struct_of(&[], text),
            false => user.nested(depth, || self.read_any(&mut text, depth + 1)),
        };
        self.named.insert(name, Named::Read(ty.clone()));
        ty
    }

    fn read_bracketed(&mut self, text: &mut Cursor<'a>, depth: u32) -> Parsed<Ty> {
        let start = *text;
        let is_angled = text.eat(b'<');
        if text.eat(b'{') {
            let mut fields = Vec::new();
            while text.has_item(fields.is_empty(), b'}')? {
                fields.push(self.read_nested(text, depth)?);
            }
            if is_angled {
                text.expect(b'>')?;
            }
            let packing = if is_angled { Packing::Packed } else { Packing::Natural };
            return self.intern(Shape::Struct { fields: fields.into(), packing }, start);
        }
        text.skip(usize::from(!is_angled));
        let length = text.natural()?;
        text.expect(b'x')?;
        let element = self.read_nested(text, depth)?;
        text.expect(if is_angled { b'>' } else { b']' })?;
        if !is_angled {
            self.intern(Shape::Array { element, length }, start)
        } else if element.is_vector() || element.lane_bits() == 0 || length == 0 {
            Err(start.invalid("a vector has one or more lanes of a scalar type"))
        } else if length > MAX_LANES.into() {
            Err(start.past_limit(format!("this vector is past the limit of {MAX_LANES} lanes")))
        } else {
            Ok(Ty { kind: element.kind, lanes: length as u8 })
        }
    }
}

/// Reads one of the few types that nearly every operand has.
#[inline(always)]
fn read_usual(text: &mut Cursor<'_>) -> Option<Ty> {
    let [start @ .., next] = *text.rest().first_chunk::<5>()?;
    let is = |word: &[u8; 4]| u32::from_le_bytes(start) == u32::from_le_bytes(*word);
    let ty = match () {
        _ if is(b"ptr ") && next != b'a' || is(b"ptr,") => Ty::POINTER,
        _ if is(b"i32 ") || is(b"i32,") => Ty::I32,
        _ if is(b"i64 ") || is(b"i64,") => Ty::I64,
        _ => return read_less_usual(text),
    };
    text.skip(3);
    Some(ty)
}

fn read_less_usual(text: &mut Cursor<'_>) -> Option<Ty> {
    let (ty, length) = match text.rest() {
        [b'i', b'3', b'2', b'\n', ..] => (Ty::I32, 3),
        [b'i', b'6', b'4', b'\n', ..] => (Ty::I64, 3),
        [b'i', b'1', b'6', b' ' | b',' | b'\n', ..] => (Ty::integer(16), 3),
        [b'i', b'8', b' ' | b',' | b'\n', ..] => (Ty::integer(8), 2),
        [b'i', b'1', b' ', ..] => (Ty::BOOL, 2),
        [b'v', b'o', b'i', b'd', b' ', ..] => (Ty::VOID, 4),
        _ => return None,
    };
    text.skip(length);
    Some(ty)
}

fn read_scalar(text: &mut Cursor<'_>) -> Parsed<Ty> {
    let start = *text;
    Ok(Ty::scalar(match text.word() {
        b"ptr" if text.eat_word("addrspace") => return Err(start.unsupported("a pointer with an `addrspace`")),
        b"ptr" => Kind::Pointer,
        b"void" => Kind::Void,
        b"half" => Kind::Half,
        b"float" => Kind::Float(FloatType::F32),
        b"double" => Kind::Float(FloatType::F64),
        b"x86_fp80" => Kind::Float(FloatType::F80),
        b"fp128" => Kind::Float(FloatType::F128),
        word @ (b"bfloat" | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"token" | b"metadata" | b"target") => {
            return Err(start.unsupported(&format!("the type {}", quoted(word))));
        }
        _ => return Err(start.expected("a type")),
    }))
}
