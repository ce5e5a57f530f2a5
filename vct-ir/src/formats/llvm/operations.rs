//! The operations on values that instructions, constant expressions and intrinsics share.

use super::cursor::{Parsed, quoted};
use super::reader::{Notes, Reader, Source, Value};
use super::types::Sign::{self, Signed, Unsigned};
use super::types::{Kind, Ty};
use crate::hir::{BinaryOp, Builtin, Node, UnaryOp};

bitflags::bitflags! {
    /// The keywords after an opcode that the importer has a use for.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub(super) struct Flags: u8 {
        const NO_SIGNED_WRAP = 1;
        const NO_UNSIGNED_WRAP = 1 << 1;
        const EXACT = 1 << 2;
        const IN_BOUNDS = 1 << 3;
        const FAST = 1 << 4;
        const NO_SIGNED_ZEROS = 1 << 5;
    }
}

impl Flags {
    pub fn float_notes(self) -> Notes {
        if self.contains(Flags::FAST) { Notes::FAST_MATH } else { Notes::empty() }
    }
}

/// An operator, and the signedness that it needs, if that matters.
#[derive(Clone, Copy)]
pub(super) struct Arithmetic(pub BinaryOp, pub Option<Sign>);

impl Arithmetic {
    #[inline]
    pub fn from_word(word: &[u8]) -> Option<Arithmetic> {
        use BinaryOp::*;
        Some(match word {
            b"add" | b"fadd" => Arithmetic(Add, None),
            b"sub" | b"fsub" => Arithmetic(Subtract, None),
            b"mul" | b"fmul" => Arithmetic(Multiply, None),
            b"and" => Arithmetic(BitAnd, None),
            b"or" => Arithmetic(BitOr, None),
            b"xor" => Arithmetic(BitXor, None),
            b"shl" => Arithmetic(ShiftLeft, None),
            b"lshr" => Arithmetic(ShiftRight, Some(Unsigned)),
            b"ashr" => Arithmetic(ShiftRight, Some(Signed)),
            b"udiv" => Arithmetic(Divide, Some(Unsigned)),
            b"sdiv" | b"fdiv" => Arithmetic(Divide, Some(Signed)),
            b"urem" => Arithmetic(Remainder, Some(Unsigned)),
            b"srem" | b"frem" => Arithmetic(Remainder, Some(Signed)),
            _ => return None,
        })
    }
}

/// The signedness that takes the fewest casts.
#[inline]
fn common_sign(left: Value, right: Value) -> Sign {
    if matches!(left.source, Source::Literal(_)) { right.sign } else { left.sign }
}

impl Reader<'_, '_> {
    #[inline(always)]
    pub fn flags(&mut self) -> Flags {
        let usual = match self.text.peek() {
            b'i' if self.text.eat_word("inbounds") => {
                self.text.eat_word("nuw");
                Flags::IN_BOUNDS
            }
            b'n' if self.text.eat_word("nsw") => Flags::NO_SIGNED_WRAP,
            _ => Flags::empty(),
        };
        if self.may_be_at_flag() { usual | self.other_flags() } else { usual }
    }

    #[inline(always)]
    fn may_be_at_flag(&self) -> bool {
        matches!(self.text.peek(), b'a'..=b'o' | b'r' | b's') && !self.text.peek_ahead(1).is_ascii_digit()
    }

    fn other_flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while self.may_be_at_flag() {
            let word = self.text.peek_word();
            flags |= match word {
                b"nsw" => Flags::NO_SIGNED_WRAP,
                b"nuw" => Flags::NO_UNSIGNED_WRAP,
                b"exact" => Flags::EXACT,
                b"inbounds" => Flags::IN_BOUNDS,
                b"fast" => Flags::FAST,
                b"nsz" => Flags::NO_SIGNED_ZEROS,
                // These only make more results poison, so the operation without them is one that they allow.
                b"nusw" | b"disjoint" | b"nneg" | b"samesign" | b"nnan" | b"ninf" => Flags::empty(),
                // These permit another result than the exact one. `fast_math` would permit more than some of them do.
                b"arcp" | b"contract" | b"afn" | b"reassoc" => Flags::empty(),
                _ => break,
            };
            self.text.skip(word.len());
        }
        flags
    }

    pub fn apply(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.arithmetic(Arithmetic(op, None), Flags::empty(), left, right)
    }

    /// Like [`Reader::apply`], for a result that is used many times.
    pub fn bound(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let result = self.apply(op, left, right);
        self.bind(result)
    }

    pub fn with_literal(&mut self, op: BinaryOp, left: Value, bits: u128) -> Value {
        self.bound(op, left, Value::literal(left.ty, bits))
    }

    pub fn shifted(&mut self, op: BinaryOp, sign: Sign, value: Value, count: u128) -> Value {
        self.arithmetic(Arithmetic(op, Some(sign)), Flags::empty(), value, Value::literal(value.ty, count))
    }

    pub fn negate(&mut self, value: Value) -> Value {
        if value.ty.kind == Kind::Half {
            return self.negate_half(value);
        }
        let operand = self.node(value, Signed);
        Value::of(self.build.unary(UnaryOp::Negate, operand), value.ty, Signed)
    }

    pub fn float_magnitude(&mut self, value: Value) -> Value {
        let operand = self.node(value, Signed);
        let magnitude = self.build.builtin(Builtin::Abs, &[operand]);
        self.bind(Value::of(magnitude, value.ty, Signed))
    }

    /// Like [`Reader::arithmetic`], and on `half` too.
    #[inline]
    pub fn rounded_arithmetic(&mut self, op: Arithmetic, flags: Flags, left: Value, right: Value) -> Parsed<Value> {
        if left.ty.kind != Kind::Half {
            return Ok(self.arithmetic(op, flags, left, right));
        }
        let (wide_left, wide_right) = (self.widen(left)?, self.widen(right)?);
        let result = self.arithmetic(op, flags, wide_left, wide_right);
        self.narrow(result, left.ty)
    }

    pub fn arithmetic(&mut self, Arithmetic(op, sign): Arithmetic, flags: Flags, left: Value, right: Value) -> Value {
        use BinaryOp::{BitAnd, BitOr, BitXor, Divide, Remainder, ShiftLeft, ShiftRight};
        let ty = left.ty;
        let is_float = matches!(ty.kind, Kind::Float(_));
        if is_float || ty.is_boolean() && matches!(op, BitAnd | BitOr | BitXor) {
            if ty == Ty::BOOL && op == BitXor && right.constant() == Some(-1) {
                return self.not(left);
            }
            let (left, right) = (self.node(left, Signed), self.node(right, Signed));
            let node = match op {
                Remainder => self.build.builtin(Builtin::Fmod, &[left, right]),
                _ => self.build.binary(op, left, right),
            };
            return Value::of(self.note(node, flags.float_notes()), ty, Signed);
        }
        let (sign, mut notes) = match sign {
            Some(sign) => (sign, if flags.contains(Flags::EXACT) { Notes::EXACT } else { Notes::empty() }),
            None if flags.contains(Flags::NO_SIGNED_WRAP) => (Signed, Notes::NO_WRAP),
            None if flags.contains(Flags::NO_UNSIGNED_WRAP) => (Unsigned, Notes::NO_WRAP),
            None => (common_sign(left, right), Notes::empty()),
        };
        notes.set(Notes::UNCHECKED, matches!(op, Divide | Remainder));
        if op == Remainder && sign == Signed {
            notes |= Notes::NO_WRAP;
        }
        notes.set(Notes::IN_RANGE, matches!(op, ShiftLeft | ShiftRight));
        let (left, right) = (self.number(left, sign), self.number(right, sign));
        let node = self.build.binary(op, left, right);
        let node = self.note(node, notes);
        self.number_value(node, ty, sign)
    }

    pub fn not(&mut self, value: Value) -> Value {
        let operand = self.node(value, Signed);
        let expected = value.expected.map(|expected| (expected == 0).into());
        Value { expected, ..Value::of(self.build.unary(UnaryOp::Not, operand), value.ty, Signed) }
    }

    /// Compares two nodes that have as many lanes as `ty`.
    #[inline]
    pub fn comparison(&mut self, op: BinaryOp, left: Node, right: Node, ty: Ty) -> Value {
        if !ty.is_vector() {
            return Value::of(self.build.binary(op, left, right), Ty::BOOL, Signed);
        }
        let builtin = match op {
            BinaryOp::Equal => Builtin::CompareEq,
            BinaryOp::NotEqual => Builtin::CompareNe,
            BinaryOp::Less => Builtin::CompareLt,
            BinaryOp::LessEqual => Builtin::CompareLe,
            BinaryOp::Greater => Builtin::CompareGt,
            _ => Builtin::CompareGe,
        };
        Value::of(self.build.builtin(builtin, &[left, right]), ty.of(Ty::BOOL), Signed)
    }

    pub fn compare_as(&mut self, op: BinaryOp, sign: Sign, left: Value, right: Value) -> Value {
        let (left_node, right_node) = (self.number(left, sign), self.number(right, sign));
        self.comparison(op, left_node, right_node, left.ty)
    }

    /// `icmp` or `fcmp`.
    pub fn compare(&mut self, predicate: &[u8], mut left: Value, mut right: Value) -> Parsed<Value> {
        if matches!(left.ty.kind, Kind::Float(_) | Kind::Half) {
            let (left, right) = (self.widen(left)?, self.widen(right)?);
            return self.compare_floats(predicate, left, right);
        }
        let (sign, relation) = match predicate {
            [b's', relation @ ..] => (Signed, relation),
            [b'u', relation @ ..] => (Unsigned, relation),
            _ => (common_sign(left, right), predicate),
        };
        let op = self.relation(relation)?;
        if self.types.is_wide_integer(left.ty) {
            return self.wide_comparison(op, sign, left, right);
        }
        if left.ty.kind == Kind::Pointer && (predicate.starts_with(b"s") || left.ty.is_vector()) {
            let addresses = left.ty.of(self.types.address);
            [left, right] = [left, right].map(|pointer| self.cast(pointer, Unsigned, addresses, sign));
        }
        let expected = match (left.expected, right.constant(), op) {
            (Some(expected), Some(other), BinaryOp::Equal | BinaryOp::NotEqual) if !left.ty.is_boolean() => {
                Some(((i128::from(expected) == other) == (op == BinaryOp::Equal)).into())
            }
            _ => None,
        };
        Ok(Value { expected, ..self.compare_as(op, sign, left, right) })
    }

    #[inline]
    fn relation(&self, relation: &[u8]) -> Parsed<BinaryOp> {
        Ok(match relation {
            b"eq" => BinaryOp::Equal,
            b"ne" => BinaryOp::NotEqual,
            b"lt" => BinaryOp::Less,
            b"le" => BinaryOp::LessEqual,
            b"gt" => BinaryOp::Greater,
            b"ge" => BinaryOp::GreaterEqual,
            _ => return Err(self.here().invalid(format!("{} is not a relation", quoted(relation)))),
        })
    }

    /// HIR's `!=` is unordered and its other comparisons are ordered; the rest are made of those.
    fn compare_floats(&mut self, predicate: &[u8], left: Value, right: Value) -> Parsed<Value> {
        use BinaryOp::{BitAnd, BitOr, Equal, Greater, Less, NotEqual};
        let opposite: &[u8] = match predicate {
            b"true" | b"false" => return Ok(Value::literal(left.ty.of(Ty::BOOL), (predicate == b"true").into())),
            b"une" => return Ok(self.compare_as(NotEqual, Signed, left, right)),
            b"one" | b"ord" => {
                let (left, right) = (self.bind(left), self.bind(right));
                let (join, tests) = match predicate {
                    b"one" => (BitOr, [(Less, left, right), (Greater, left, right)]),
                    _ => (BitAnd, [(Equal, left, left), (Equal, right, right)]),
                };
                let [first, second] = tests.map(|(op, left, right)| self.compare_as(op, Signed, left, right));
                return Ok(self.apply(join, first, second));
            }
            b"ueq" => b"one",
            b"uno" => b"ord",
            b"ult" => b"oge",
            b"ule" => b"ogt",
            b"ugt" => b"ole",
            b"uge" => b"olt",
            _ => {
                let op = self.relation(predicate.strip_prefix(b"o").unwrap_or(predicate))?;
                return Ok(self.compare_as(op, Signed, left, right));
            }
        };
        let opposite = self.compare_floats(opposite, left, right)?;
        Ok(self.not(opposite))
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let (ty, sign) = (then.ty, common_sign(then, otherwise));
        let nodes = [self.node(condition, Signed), self.node(then, sign), self.node(otherwise, sign)];
        let node = match ty.is_aggregate() {
            true => self.build.conditional(nodes[0], nodes[1], nodes[2]),
            false => self.build.builtin(Builtin::Select, &nodes),
        };
        Value::of(node, ty, sign)
    }

    /// Drops lanes from the end of a vector, or adds zeros there.
    pub fn resize(&mut self, value: Value, lanes: u8) -> Value {
        let picks: Vec<u64> = (0..lanes).map(|lane| lane.min(value.ty.lanes).into()).collect();
        self.shuffle(value, Value::literal(value.ty, 0), &picks)
    }

    pub fn shuffle(&mut self, first: Value, second: Value, lanes: &[u64]) -> Value {
        let sign = common_sign(first, second);
        let mut arguments = vec![self.node(first, sign), self.node(second, sign)];
        arguments.extend(lanes.iter().map(|&lane| self.small_literal(lane)));
        Value::of(self.build.builtin(Builtin::Shuffle, &arguments), Ty { lanes: lanes.len() as u8, ..first.ty }, sign)
    }

    /// `value` in as many lanes as `shape` has, unless it is a vector already.
    pub fn splat(&mut self, value: Value, shape: Ty) -> Value {
        let ty = shape.of(value.ty);
        if ty == value.ty || matches!(value.source, Source::Literal(_) | Source::Undefined) {
            return Value { ty, ..value };
        }
        let lane = self.node(value, value.sign);
        Value::of(self.typed_builtin(Builtin::Splat, self.types.hir(ty, value.sign), &[lane]), ty, value.sign)
    }

    /// A struct, an array or a vector of signed nodes.
    pub fn assemble(&mut self, ty: Ty, members: &[Node]) -> Value {
        let node = match self.types.element(ty) {
            Some(_) => self.build.array(self.types.hir(ty, Signed), members),
            None => self.build.tuple(members),
        };
        Value::of(node, ty, Signed)
    }

    pub fn assemble_values(&mut self, ty: Ty, members: &[Value]) -> Value {
        let members: Vec<_> = members.iter().map(|&member| self.node(member, Signed)).collect();
        self.assemble(ty, &members)
    }

    /// A member of a struct or an array that has been bound.
    pub fn extract(&mut self, aggregate: Value, index: u64) -> Parsed<Value> {
        let member = self.types.member(aggregate.ty, index).filter(|_| aggregate.ty.is_aggregate());
        let (ty, _) = member.ok_or_else(|| self.here().invalid(format!("this value has no member {index}")))?;
        if matches!(aggregate.source, Source::Literal(_) | Source::Undefined) {
            return Ok(Value::new(aggregate.source, ty));
        }
        let base = self.node(aggregate, Signed);
        if !self.types.is_array(aggregate.ty) {
            return Ok(Value::of(self.build.field(base, index as u32), ty, Signed));
        }
        let index = self.small_literal(index);
        Ok(Value::of(self.build.index(base, index), ty, Signed))
    }

    /// A copy of `aggregate` with `value` at the end of `path`.
    pub fn insert(&mut self, aggregate: Value, value: Value, path: &[u64]) -> Parsed<Value> {
        let [replaced, deeper @ ..] = path else { return Ok(value) };
        if *replaced >= self.types.count(aggregate.ty) {
            return self.extract(aggregate, *replaced);
        }
        let (aggregate, mut members) = (self.bind(aggregate), Vec::new());
        for index in 0..self.types.count(aggregate.ty) {
            let is_replaced = index == *replaced;
            let mut member = if is_replaced && deeper.is_empty() { value } else { self.extract(aggregate, index)? };
            if is_replaced {
                member = self.nested(|this| this.insert(member, value, deeper))?;
            }
            members.push(self.node(member, Signed));
        }
        Ok(self.assemble(aggregate.ty, &members))
    }
}
