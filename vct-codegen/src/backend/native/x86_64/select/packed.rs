//! Vectors that fill a register.

use smallvec::SmallVec;
use vct_ir::target::features::Extensions;
use vct_ir::vir::{Op, Predicate, Row, Ty, Value};

use super::super::forms::Form;
use super::Chooser;
use super::floats::rounding_mode;
use crate::backend::native::code::{Class, Inst, Recipe, Shape, Size, Virtual};

/// The instruction for a row that works lane by lane, with its immediate. `operand` is the type of the first operand, and
/// `has_one_count` whether a shift's count is one scalar, for which this gives the form with an immediate.
pub fn lanewise_form(has: Extensions, row: Row, operand: Ty, has_one_count: bool) -> Option<(Form, i32)> {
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
        Op::SMulHigh => by_width([None, Some(MultiplyHighSigned16), None, None]),
        Op::UMulHigh => by_width([None, Some(MultiplyHigh16), None, None]),
        Op::Average => by_width([Some(Average8), Some(Average16), None, None]),
        Op::NarrowSigned => by_width([None, Some(Pack16), Some(Pack32), None]),
        Op::NarrowUnsigned => by_width([None, Some(PackUnsigned16), sse4_1(PackUnsigned32), None]),
        // Within 16 bytes, interleaving is as quick.
        Op::ZExt | Op::SExt if Size::of(row.ty()) == Size::Bits128 => None,
        Op::ZExt => by_width([avx2(ZeroExtendEach8), avx2(ZeroExtendEach16), avx2(ZeroExtendEach32), None]),
        Op::SExt => by_width([avx2(SignExtendEach8), avx2(SignExtendEach16), avx2(SignExtendEach32), None]),
        Op::SAddSat => by_width([Some(AddSigned8), Some(AddSigned16), None, None]),
        Op::UAddSat => by_width([Some(AddUnsigned8), Some(AddUnsigned16), None, None]),
        Op::SSubSat => by_width([Some(SubSigned8), Some(SubSigned16), None, None]),
        Op::USubSat => by_width([Some(SubUnsigned8), Some(SubUnsigned16), None, None]),
        Op::SMin => by_width([sse4_1(MinSigned8), Some(MinSigned16), sse4_1(MinSigned32), None]),
        Op::SMax => by_width([sse4_1(MaxSigned8), Some(MaxSigned16), sse4_1(MaxSigned32), None]),
        Op::UMin => by_width([Some(MinUnsigned8), sse4_1(MinUnsigned16), sse4_1(MinUnsigned32), None]),
        Op::UMax => by_width([Some(MaxUnsigned8), sse4_1(MaxUnsigned16), sse4_1(MaxUnsigned32), None]),
        Op::Abs => by_width([ssse3(Absolute8), ssse3(Absolute16), ssse3(Absolute32), None]),
        Op::Shl if has_one_count => by_width([None, Some(ShiftLeft16), Some(ShiftLeft32), Some(ShiftLeft64)]),
        Op::LShr if has_one_count => by_width([None, Some(ShiftRight16), Some(ShiftRight32), Some(ShiftRight64)]),
        Op::AShr if has_one_count => by_width([None, Some(ShiftSigned16), Some(ShiftSigned32), None]),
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
        Op::SToF | Op::FToS | Op::FResize => match (lane, row.ty().lane()) {
            (Ty::I32, Ty::F32) => Some((IntegersToSingles, 0)),
            (Ty::I32, Ty::F64) => Some((IntegersToDoubles, 0)),
            (Ty::F32, Ty::I32) => Some((SinglesToIntegers, 0)),
            (Ty::F64, Ty::I32) => Some((DoublesToIntegers, 0)),
            (Ty::F32, Ty::F64) => Some((SinglesToDoubles, 0)),
            (Ty::F64, Ty::F32) => Some((DoublesToSingles, 0)),
            _ => None,
        },
        _ => by_format(RoundSingles, RoundDoubles, rounding_mode(op).filter(|_| has.contains(Extensions::SSE4_1))?),
    }
}

/// Whether the selector has several instructions for a row that has no form.
pub fn is_sequence(has: Extensions, row: Row) -> bool {
    let fits = Size::of(row.ty()) == Size::Bits128 || has.contains(Extensions::AVX2);
    fits && (row.op() == Op::Select || matches!(row.op(), Op::Mul | Op::UMulHigh) && row.ty().lane() == Ty::I32)
}

/// The form of a shift that takes its count from a register.
fn by_register(shift: Form) -> Form {
    use Form::*;
    let forms = [
        (ShiftLeft16, ShiftAllLeft16),
        (ShiftLeft32, ShiftAllLeft32),
        (ShiftLeft64, ShiftAllLeft64),
        (ShiftRight16, ShiftAllRight16),
        (ShiftRight32, ShiftAllRight32),
        (ShiftRight64, ShiftAllRight64),
        (ShiftSigned16, ShiftAllSigned16),
        (ShiftSigned32, ShiftAllSigned32),
    ];
    forms.into_iter().find(|&(form, _)| form == shift).expect("a shift by an immediate").1
}

impl Chooser<'_, '_> {
    /// A row whose result is a vector.
    pub(super) fn packed(&mut self, result: Virtual, value: Value, row: Row) {
        match row.op() {
            Op::BuildVector => return self.build_vector(result, value, row.ty()),
            Op::Shuffle => return self.shuffle(result, row),
            _ => {}
        }
        let operands = self.body.operands(value);
        let (first, count) = (self.body.ty(operands[0]), operands.get(1).filter(|&&it| !self.body.ty(it).is_vector()));
        let size = Size::of(row.ty()).max(Size::of(first));
        let instruction = match (lanewise_form(self.has, row, first, count.is_some()), operands) {
            (Some((form, _)), [_, _, _]) => return self.fuse(form, result, row),
            (Some((form, _)), &[only]) if first.bits() != row.ty().bits() => form.row(size).second(self.register(only)),
            (Some((form, immediate)), &[only]) => self.with_source(form.row(size).with_immediate(immediate), only),
            (Some((form, _)), &[shifted, by]) if count.is_some() => match self.body.constant(by) {
                Some(count) => form.row(size).first(self.register(shifted)).with_immediate(count as i32),
                None => {
                    let moved = Form::ToVector.row(Size::Bits32).second(self.register(by));
                    by_register(form).row(size).first(self.register(shifted)).second(self.make(Class::VECTOR, moved))
                }
            },
            (Some((form, immediate)), _) => {
                let commutes = form.encoding().shape.contains(Shape::COMMUTES);
                let (left, right) = if commutes { self.operands(row) } else { (operands[0], operands[1]) };
                let instruction = form.row(size).first(self.register(left)).with_immediate(immediate);
                self.with_source(instruction, right)
            }
            (None, _) => {
                assert!(is_sequence(self.has, row), "`{}` on {} is not legal", row.op().name(), row.ty());
                if row.op() == Op::Select { self.blend(size, row) } else { self.multiply_in_halves(size, row) }
            }
        };
        self.emit(instruction.giving(result));
    }

    /// Lanes of 32 bits are multiplied two at a time, into whole products.
    fn multiply_in_halves(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let even = [0, 1].map(|index| self.register(row.operand(index)));
        let odd = [0, 1].map(|index| match self.is_splat(row.operand(index)) {
            true => even[index],
            false => self.make(Class::of(row.ty()), Form::Permute32.row(size).second(even[index]).with_immediate(0xf5)),
        });
        let class = Class::of(row.ty());
        let [even, odd] =
            [even, odd].map(|[left, right]| self.make(class, Form::MultiplyEven.row(size).first(left).second(right)));
        let halves = Form::Shuffle32.row(size).first(even).second(odd).with_immediate(if row.op() == Op::Mul {
            0x88
        } else {
            0xdd
        });
        Form::Permute32.row(size).second(self.make(class, halves)).with_immediate(0xd8)
    }

    /// `mask ? then : otherwise`, bit by bit.
    fn blend(&mut self, size: Size, row: Row) -> Inst<Virtual> {
        let (mask, then, otherwise) = self.blended(row);
        let (test, class) = (self.body.row(mask), Class::of(row.ty()));
        if test.op() == Op::FCompare && test.predicate() == Predicate::LESS {
            let [left, right] = [0, 1].map(|index| test.operand(index));
            let is_single = self.body.ty(left).lane() == Ty::F32;
            let forms =
                if is_single { [Form::MinSingles, Form::MaxSingles] } else { [Form::MinDoubles, Form::MaxDoubles] };
            let is_in_order =
                |[first, second]: [Value; 2]| self.has_same_bits(first, then) && self.has_same_bits(second, otherwise);
            if let Some(index) = [[left, right], [right, left]].into_iter().position(is_in_order) {
                return forms[index].row(size).first(self.register(then)).second(self.register(otherwise));
            }
        }
        let with_mask =
            |this: &mut Self, form: Form, value| form.row(size).first(this.register(mask)).second(this.register(value));
        match [then, otherwise].map(|value| self.repeated_byte(value)) {
            [_, Some(0)] => with_mask(self, Form::AndBits, then),
            [Some(0), _] => with_mask(self, Form::AndNotBits, otherwise),
            [Some(u8::MAX), _] => with_mask(self, Form::OrBits, otherwise),
            _ => {
                let chosen = Form::AndBits.row(size).first(self.register(then)).second(self.register(mask));
                let (chosen, rest) = (self.make(class, chosen), with_mask(self, Form::AndNotBits, otherwise));
                Form::OrBits.row(size).first(chosen).second(self.make(class, rest))
            }
        }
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
