//! Vectors that fill a register.

use smallvec::SmallVec;
use vct_ir::vir::{Op, Predicate, Row, Ty, Value};

use super::super::extensions::Extensions;
use super::super::forms::Form;
use super::Chooser;
use super::floats::rounding_mode;
use crate::backend::native::code::{Class, Recipe, Shape, Size, Virtual};

/// The instruction for a row that works lane by lane, with its immediate. `operand` is the type of the first operand, and
/// `is_by_constant` whether a shift's count is one scalar constant.
pub fn lanewise_form(has: Extensions, row: Row, operand: Ty, is_by_constant: bool) -> Option<(Form, i32)> {
    use Form::*;
    let (op, lane) = (row.op(), operand.lane());
    if Size::of(operand) == Size::Bits256 && !lane.is_float() && !has.contains(Extensions::AVX2) {
        return None;
    }
    let if_has = |needed, form| has.contains(needed).then_some(form);
    let [ssse3, sse4_1, sse4_2, avx2] = [Extensions::SSSE3, Extensions::SSE4_1, Extensions::SSE4_2, Extensions::AVX2]
        .map(|it| move |form| if_has(it, form));
    let by_width = |forms: [Option<Form>; 4]| forms[lane.bits().ilog2() as usize - 3].map(|form| (form, 0));
    let by_format = |single, double, immediate| Some((if lane == Ty::F32 { single } else { double }, immediate));
    match op {
        Op::And => by_width([Some(AndBits); 4]),
        Op::Or => by_width([Some(OrBits); 4]),
        Op::Xor => by_width([Some(XorBits); 4]),
        Op::Add => by_width([Add8, Add16, Add32, Add64].map(Some)),
        Op::Sub => by_width([Sub8, Sub16, Sub32, Sub64].map(Some)),
        Op::Mul => by_width([None, Some(Multiply16), sse4_1(Multiply32), None]),
        Op::SAddSat => by_width([Some(AddSigned8), Some(AddSigned16), None, None]),
        Op::UAddSat => by_width([Some(AddUnsigned8), Some(AddUnsigned16), None, None]),
        Op::SSubSat => by_width([Some(SubSigned8), Some(SubSigned16), None, None]),
        Op::USubSat => by_width([Some(SubUnsigned8), Some(SubUnsigned16), None, None]),
        Op::SMin => by_width([sse4_1(MinSigned8), Some(MinSigned16), sse4_1(MinSigned32), None]),
        Op::SMax => by_width([sse4_1(MaxSigned8), Some(MaxSigned16), sse4_1(MaxSigned32), None]),
        Op::UMin => by_width([Some(MinUnsigned8), sse4_1(MinUnsigned16), sse4_1(MinUnsigned32), None]),
        Op::UMax => by_width([Some(MaxUnsigned8), sse4_1(MaxUnsigned16), sse4_1(MaxUnsigned32), None]),
        Op::Abs => by_width([ssse3(Absolute8), ssse3(Absolute16), ssse3(Absolute32), None]),
        Op::Shl if is_by_constant => by_width([None, Some(ShiftLeft16), Some(ShiftLeft32), Some(ShiftLeft64)]),
        Op::LShr if is_by_constant => by_width([None, Some(ShiftRight16), Some(ShiftRight32), Some(ShiftRight64)]),
        Op::AShr if is_by_constant => by_width([None, Some(ShiftSigned16), Some(ShiftSigned32), None]),
        Op::Shl => by_width([None, None, avx2(ShiftEachLeft32), None]),
        Op::LShr => by_width([None, None, avx2(ShiftEachRight32), None]),
        Op::AShr => by_width([None, None, avx2(ShiftEachSigned32), None]),
        Op::Compare if row.predicate() == Predicate::EQ => {
            by_width([Some(Equal8), Some(Equal16), Some(Equal32), sse4_1(Equal64)])
        }
        Op::Compare if row.predicate() == Predicate::SGT => {
            by_width([Some(Greater8), Some(Greater16), Some(Greater32), sse4_2(Greater64)])
        }
        Op::FAdd => by_format(AddSingles, AddDoubles, 0),
        Op::FSub => by_format(SubSingles, SubDoubles, 0),
        Op::FMul => by_format(MultiplySingles, MultiplyDoubles, 0),
        Op::FDiv => by_format(DivideSingles, DivideDoubles, 0),
        Op::Sqrt => by_format(RootSingles, RootDoubles, 0),
        Op::Fma if has.contains(Extensions::FMA) => by_format(FusedSingles, FusedDoubles, 0),
        Op::FCompare => {
            let first = [Predicate::EQ, Predicate::ULT, Predicate::ULE, Predicate::UNORDERED];
            let mut all = first.into_iter().chain(first.map(Predicate::inverted_float));
            by_format(CompareSingles, CompareDoubles, all.position(|it| it == row.predicate())? as i32)
        }
        Op::SToF if (lane, row.ty().lane()) == (Ty::I32, Ty::F32) => Some((IntegersToSingles, 0)),
        Op::FToS if (lane, row.ty().lane()) == (Ty::F32, Ty::I32) => Some((SinglesToIntegers, 0)),
        _ => by_format(RoundSingles, RoundDoubles, rounding_mode(op).filter(|_| has.contains(Extensions::SSE4_1))?),
    }
}

/// Whether the selector makes the product of 32-bit lanes out of those of the even ones.
pub fn multiplies_in_halves(row: Row) -> bool {
    row.op() == Op::Mul && row.ty() == Ty::I32.with_lanes(4)
}

impl Chooser<'_, '_> {
    /// A row whose result is a vector.
    pub(super) fn packed(&mut self, result: Virtual, value: Value, row: Row) {
        match row.op() {
            Op::BuildVector => return self.build_vector(result, value, row.ty()),
            Op::Shuffle => return self.shuffle(result, row),
            _ => {}
        }
        let (size, operands) = (Size::of(row.ty()), self.body.operands(value));
        let count = operands.get(1).and_then(|&count| self.body.constant(count));
        let instruction = match (lanewise_form(self.has, row, self.body.ty(operands[0]), count.is_some()), operands) {
            (Some((form, _)), [_, _, _]) => return self.fuse(form, result, row),
            (Some((form, immediate)), &[only]) => self.with_source(form.row(size).with_immediate(immediate), only),
            (Some((form, _)), _) if count.is_some() => {
                form.row(size).first(self.register(operands[0])).with_immediate(count.unwrap_or(0) as i32)
            }
            (Some((form, immediate)), _) => {
                let commutes = form.encoding().shape.contains(Shape::COMMUTES);
                let (left, right) = if commutes { self.operands(row) } else { (operands[0], operands[1]) };
                let instruction = form.row(size).first(self.register(left)).with_immediate(immediate);
                self.with_source(instruction, right)
            }
            (None, _) => {
                assert!(multiplies_in_halves(row), "`{}` on {} is not legal", row.op().name(), row.ty());
                let even = [0, 1].map(|index| self.register(operands[index]));
                let odd = even.map(|factor| self.permute(factor, [1, 1, 3, 3]));
                let [even, odd] = [even, odd].map(|[left, right]| {
                    let products = self.combine(Form::MultiplyEven, left, right);
                    self.permute(products, [0, 2, 2, 3])
                });
                Form::InterleaveLow32.row(size).first(even).second(odd)
            }
        };
        self.emit(instruction.giving(result));
    }

    pub(super) fn combine(&mut self, form: Form, first: Virtual, second: Virtual) -> Virtual {
        self.make(Class::VECTOR, form.row(Size::Bits128).first(first).second(second))
    }

    /// Lanes that are `Undef` may hold anything.
    fn build_vector(&mut self, result: Virtual, vector: Value, ty: Ty) {
        let (body, width) = (self.body, ty.bits().ilog2() as usize - 3);
        let lanes = body.operands(vector);
        let is_splat = lanes.iter().all(|&lane| lane == lanes[0]);
        let mut parts: SmallVec<[Option<Virtual>; 16]> = (lanes[..if is_splat { 1 } else { lanes.len() }].iter())
            .map(|&lane| match ty.lane().is_float() {
                _ if body.op(lane) == Op::Undef => None,
                true => Some(self.register(lane)),
                false => {
                    let moved = self.with_source(Form::ToVector.row(Size::of(ty.lane()).widened()), lane);
                    Some(self.make(Class::VECTOR, moved))
                }
            })
            .collect();
        // Each round joins neighbours into lanes of twice the width.
        let interleaves = [Form::InterleaveLow8, Form::InterleaveLow16, Form::InterleaveLow32, Form::InterleaveLow64];
        for &form in &interleaves[width..] {
            if let (&[Some(only)], Form::InterleaveLow32) = (&parts[..], form) {
                parts[0] = Some(self.permute(only, [0; 4]));
                break;
            }
            let join = |pair: &[Option<Virtual>]| match *pair {
                [low, None] => low,
                _ => pair[pair.len() - 1].map(|high| self.combine(form, pair[0].unwrap_or(high), high)),
            };
            parts = parts.chunks(2).map(join).collect();
        }
        let whole = parts[0].unwrap_or_else(|| self.by_recipe(Class::VECTOR, Recipe::Bits(0)));
        self.emit(Form::MoveVector.row(Size::Bits128).second(whole).giving(result));
    }

    /// A scalar out of a vector of 128 bits.
    pub(super) fn unpack(&mut self, result: Virtual, row: Row) {
        let (vector, lane) = (self.register(row.operand(0)), self.body.ty(row.operand(0)).lane());
        if row.op() == Op::SignBits {
            return self.sign_bits(result, vector, lane);
        }
        let index = self.body.constant(row.operand(1)).expect("the legaliser leaves only constant lanes") as u8;
        let word = |index: u8| Form::ExtractWord.row(Size::Bits32).second(vector).with_immediate(index.into());
        let instruction = match lane.bits() {
            16 => word(index),
            8 if index.is_multiple_of(2) => word(index / 2),
            8 => Form::ShiftRightImmediate
                .row(Size::Bits32)
                .first(self.make(Class::GENERAL, word(index / 2)))
                .with_immediate(8),
            bits => {
                let first = index * (bits / 32) as u8;
                let lowest = if index == 0 { vector } else { self.permute(vector, [first, 3, 3, 3]) };
                match lane.is_float() {
                    true => Form::MoveVector.row(Size::Bits128).second(lowest),
                    false => Form::FromVector.row(Size::of(lane)).first(lowest),
                }
            }
        };
        self.emit(instruction.giving(result));
    }

    fn sign_bits(&mut self, result: Virtual, vector: Virtual, lane: Ty) {
        let bits_of = |form: Form, vector| form.row(Size::Bits128).second(vector);
        let instruction = match lane.bits() {
            8 => bits_of(Form::SignBits8, vector),
            16 => {
                let bytes = self.combine(Form::Pack16, vector, vector);
                Form::ZeroExtend8.row(Size::Bits32).second(self.make(Class::GENERAL, bits_of(Form::SignBits8, bytes)))
            }
            32 => bits_of(Form::SignBits32, vector),
            _ => bits_of(Form::SignBits64, vector),
        };
        self.emit(instruction.giving(result));
    }
}
