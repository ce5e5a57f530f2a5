//! Reads literals, constant expressions and initialisers.

use super::conversions::Conversion;
use super::cursor::{Parsed, quoted, unescape};
use super::declare::Symbol;
use super::operations::Arithmetic;
use super::reader::{Reader, Source, Value};
use super::types::{Kind, Sign, Ty};
use crate::hir::{Builtin, FloatType, Node};

impl Reader<'_, '_> {
    pub fn constant(&mut self, ty: Ty) -> Parsed<Value> {
        let start = self.text;
        let value = match (self.text.peek(), ty) {
            (b'0'..=b'9' | b'-', Ty { kind: Kind::Integer(_), lanes: 0 }) => {
                return Ok(Value::literal(ty, self.text.integer()?));
            }
            (b'0'..=b'9' | b'-' | b'+', Ty { kind: Kind::Float(format), lanes: 0 }) => {
                Value::literal(ty, self.float_bits(format)?)
            }
            (b'0', Ty::HALF) => Value::literal(ty, self.half_bits()?),
            (b'0'..=b'9' | b'-', _) if self.types.is_wide_integer(ty) => {
                let limbs = self.wide_literal(ty, Sign::Signed)?;
                self.assemble(ty, &limbs)
            }
            (b'@', _) => match self.unit.read_symbol(&mut self.text)? {
                Symbol::Function(function) => Value::new(Source::Function(function), Ty::POINTER),
                Symbol::Global(item) => Value::new(Source::Global(item), Ty::POINTER),
                Symbol::Intrinsic(_) => return Err(start.invalid("an intrinsic has no address")),
            },
            (b'[' | b'{' | b'<', _) => {
                let elements = self.elements(ty, |this, ty| {
                    let element = this.constant(ty)?;
                    Ok(this.node(element, Sign::Signed))
                })?;
                self.assemble(ty, &elements)
            }
            _ => match self.text.word() {
                b"null" => Value::literal(Ty::POINTER, 0),
                b"true" => Value::literal(Ty::BOOL, 1),
                b"false" => Value::literal(Ty::BOOL, 0),
                b"zeroinitializer" => Value::literal(ty, 0),
                b"undef" | b"poison" => Value::new(Source::Undefined, ty),
                [] | [b'0'..=b'9' | b'-', ..] => return Err(start.expected("a value of the stated type")),
                word => self.nested(|this| this.constant_expression(word, ty))?,
            },
        };
        if value.ty == ty { Ok(value) } else { Err(start.invalid("this value is not of the stated type")) }
    }

    pub fn typed_constant(&mut self) -> Parsed<Value> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    fn next_constant(&mut self) -> Parsed<Value> {
        self.text.expect(b',')?;
        self.typed_constant()
    }

    fn constant_expression(&mut self, word: &[u8], ty: Ty) -> Parsed<Value> {
        let start = self.text;
        if matches!(word, b"dso_local_equivalent" | b"no_cfi") {
            return self.constant(ty);
        }
        let flags = self.flags();
        let predicate = self.text.word();
        if predicate == b"inrange" {
            // It only promises that no other part of a vtable is reached.
            self.text.skip_parentheses()?;
        }
        self.text.expect(b'(')?;
        let value = match (word, Arithmetic::from_word(word), Conversion::from_word(word)) {
            (b"getelementptr", ..) => self.element_address(flags)?,
            (b"blockaddress", ..) => self.block_address()?,
            (b"splat", ..) => {
                let lane = self.typed_constant()?;
                self.splat(lane, ty)
            }
            (b"icmp" | b"fcmp", ..) => {
                let (left, right) = (self.typed_constant()?, self.next_constant()?);
                self.compare(predicate, left, right)?
            }
            (b"select", ..) => {
                let (condition, then, otherwise) =
                    (self.typed_constant()?, self.next_constant()?, self.next_constant()?);
                self.select(condition, then, otherwise)
            }
            (_, Some(operation), _) => {
                let (left, right) = (self.typed_constant()?, self.next_constant()?);
                self.arithmetic(operation, flags, left, right)
            }
            (_, _, Some(conversion)) => self.conversion(conversion)?,
            _ => return Err(start.unsupported(&format!("the constant expression {}", quoted(word)))),
        };
        self.text.expect(b')')?;
        Ok(value)
    }

    fn half_bits(&mut self) -> Parsed<u128> {
        let start = self.text;
        let digits = self.text.word().strip_prefix(b"0xH").and_then(|digits| str::from_utf8(digits).ok());
        let bits = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        bits.map(u128::from).ok_or_else(|| start.expected("a `half`"))
    }

    fn float_bits(&mut self, format: FloatType) -> Parsed<u128> {
        let rest = self.text.rest();
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let token = str::from_utf8(&rest[..rest.iter().take_while(is_part).count()]).unwrap_or_default();
        let hexadecimal = |prefix| u128::from_str_radix(token.strip_prefix(prefix)?, 16).ok();
        let double = || hexadecimal("0x").map(|bits| bits as u64).or_else(|| token.parse().ok().map(f64::to_bits));
        let bits = match format {
            FloatType::F32 => double().map(|bits| narrowed(bits).into()),
            FloatType::F64 => double().map(u128::from),
            FloatType::F80 => hexadecimal("0xK"),
            // The low half is written first.
            FloatType::F128 => hexadecimal("0xL").map(|bits| bits.rotate_left(64)),
        };
        let bits = bits.ok_or_else(|| self.text.expected("a float of the stated type"))?;
        self.text.skip(token.len());
        Ok(bits)
    }

    /// Reads the typed members of a constant of type `ty`, with their brackets.
    pub fn elements<T>(&mut self, ty: Ty, read: impl Fn(&mut Self, Ty) -> Parsed<T>) -> Parsed<Vec<T>> {
        let start = self.text;
        let is_angled = self.text.eat(b'<');
        let closing = if self.text.eat(b'{') {
            b'}'
        } else if is_angled {
            b'>'
        } else {
            self.text.expect(b'[').map(|()| b']')?
        };
        let mut elements = Vec::new();
        self.nested(|this| {
            while this.text.has_item(elements.is_empty(), closing)? {
                let (start, stated) = (this.text, this.types.read(&mut this.text)?);
                if this.types.member(ty, elements.len() as u64).is_none_or(|(member, _)| member != stated) {
                    return Err(start.invalid("the constant's type has no such member"));
                }
                elements.push(read(this, stated)?);
            }
            Ok(())
        })?;
        if is_angled && closing == b'}' {
            self.text.expect(b'>')?;
        }
        if elements.len() as u64 != self.types.count(ty) || !ty.is_aggregate() && !ty.is_vector() {
            return Err(start.invalid("this constant has too few members for its type"));
        }
        Ok(elements)
    }

    /// A node of the storage type of `ty`.
    pub fn initialiser(&mut self, ty: Ty) -> Parsed<Node> {
        if !ty.is_aggregate() && !ty.is_vector() {
            let value = self.constant(ty)?;
            let value = if matches!(value.source, Source::Undefined) { Value::literal(ty, 0) } else { value };
            return Ok(self.node(value, Sign::Unsigned));
        }
        let storage = self.types.storage(ty);
        if ["zeroinitializer", "undef", "poison"].iter().any(|word| self.text.eat_word(word)) {
            return Ok(self.typed_builtin(Builtin::Zero, storage.ty, &[]));
        }
        if self.text.eat(b'c') {
            let bytes = self.build.string(unescape(self.text.string()?));
            return Ok(self.build.builtin(Builtin::Bytes, &[bytes]));
        }
        let elements = if ty.is_vector() && self.text.eat_word("splat") {
            self.text.expect(b'(')?;
            let lane = self.typed_constant()?;
            self.text.expect(b')')?;
            (0..ty.lanes).map(|_| self.node(lane, Sign::Unsigned)).collect()
        } else if self.types.is_wide_integer(ty) {
            self.wide_literal(ty, Sign::Unsigned)?
        } else {
            self.elements(ty, Self::initialiser)?
        };
        Ok(if storage.is_padded_record {
            self.build.record(storage.ty, &(0..).step_by(2).zip(elements).collect::<Vec<_>>())
        } else if self.types.element(ty).is_some() {
            self.build.array(storage.ty, &elements)
        } else {
            self.build.tuple(&elements)
        })
    }
}

/// The `float` that LLVM writes as this `double`. A conversion would make a signalling NaN quiet.
fn narrowed(bits: u64) -> u32 {
    match f64::from_bits(bits) {
        value if value.is_nan() => (bits >> 32) as u32 & 0xff80_0000 | (bits >> 29) as u32 & 0x007f_ffff,
        value => (value as f32).to_bits(),
    }
}
