//! Vectors that fill a register. The size of such a row is that of a lane.

use vct_ir::vir::{Op, Predicate, Row, Ty, Value};

use super::super::forms::Form;
use super::floats::float_forms;
use super::{Chooser, WORD};
use crate::backend::native::code::{Anchor, Class, Inst, Recipe, Size, Virtual};

const BYTES: Size = Size::Bits8;

/// The instruction for a row that works lane by lane. `operand` is the type of the first operand.
pub fn lanewise_form(row: Row, operand: Ty) -> Option<Form> {
    use Form::*;
    let (lane, widths) = (Size::of(operand.lane()), (operand.bits(), row.ty().bits()));
    let form = match row.op() {
        Op::FResize if widths == (32, 64) => WidenLowerFloats,
        Op::FResize => NarrowFloats,
        Op::ZExt => WidenLower,
        Op::SExt => WidenLowerSigned,
        _ if widths.0 != widths.1 => return None,
        Op::And => AndBits,
        Op::Or => OrBits,
        Op::Xor => XorBits,
        Op::Add => AddLanes,
        Op::Sub => SubLanes,
        Op::Mul => MultiplyLanes,
        Op::Average => Average,
        Op::SAddSat => AddSigned,
        Op::UAddSat => AddUnsigned,
        Op::SSubSat => SubSigned,
        Op::USubSat => SubUnsigned,
        Op::SMin => MinSigned,
        Op::SMax => MaxSigned,
        Op::UMin => MinUnsigned,
        Op::UMax => MaxUnsigned,
        Op::Abs => AbsoluteLanes,
        Op::Clz => LeadingZerosOfLanes,
        Op::SToF => SignedToFloats,
        Op::UToF => UnsignedToFloats,
        Op::FToS | Op::FToSSat => FloatsToSigned,
        Op::FToU | Op::FToUSat => FloatsToUnsigned,
        Op::Compare | Op::FCompare => match (row.predicate(), row.op() == Op::FCompare) {
            (Predicate::EQ, false) => EqualLanes,
            (Predicate::SGT, false) => GreaterLanes,
            (Predicate::SGE, false) => GreaterOrEqualLanes,
            (Predicate::UGT, false) => HigherLanes,
            (Predicate::UGE, false) => HigherOrSameLanes,
            (Predicate::EQ, true) => EqualFloats,
            (Predicate::UGT, true) => GreaterFloats,
            (Predicate::UGE, true) => GreaterOrEqualFloats,
            _ => return None,
        },
        op => float_forms(op)?[1],
    };
    form.takes(lane).then_some(form)
}

/// Whether the selector has instructions for a row that has no form.
pub fn is_sequence(row: Row, operand: Ty) -> bool {
    match row.op() {
        Op::Select | Op::Shl | Op::LShr | Op::AShr | Op::Popcount | Op::NarrowSigned | Op::NarrowUnsigned => true,
        Op::UMulHigh | Op::SMulHigh => operand.bits() < 64,
        Op::Bswap => operand.bits() > 8,
        Op::FCompare => matches!(row.predicate(), Predicate::NE | Predicate::ORDERED),
        _ => false,
    }
}

impl Chooser<'_, '_> {
    pub(super) fn vector(&mut self, row: Inst<Virtual>) -> Virtual {
        self.make(Class::VECTOR, row)
    }

    /// A row whose result is a vector.
    pub(super) fn packed(&mut self, value: Value, row: Row) -> Inst<Virtual> {
        let lane = Size::of(row.ty().lane());
        match row.op() {
            Op::BuildVector => return self.build_vector(value, lane),
            Op::Shuffle => return self.shuffle(row),
            _ => {}
        }
        let (left, right, operand) = (row.operand(0), row.operand(1), self.body.ty(row.operand(0)));
        let Some(form) = lanewise_form(row, operand) else { return self.sequence(lane, row) };
        let product = |value| self.foldable(value, Op::Mul);
        let (form, inputs) = match form {
            Form::WidenLower | Form::WidenLowerSigned | Form::WidenLowerFloats => return self.widen(form, left),
            Form::NarrowFloats => (form, [left, Value::NONE, Value::NONE]),
            Form::FuseFloats => (form, [row.operand(2), left, right]),
            Form::XorBits if self.repeated_byte(right) == Some(u8::MAX) => {
                (Form::NotBits, [left, Value::NONE, Value::NONE])
            }
            Form::AddLanes | Form::SubLanes => {
                let is_sum = form == Form::AddLanes;
                match product(right).zip(Some(left)).or(product(left).zip(Some(right).filter(|_| is_sum))) {
                    Some((product, rest)) => {
                        let form = if is_sum { Form::MultiplyAddLanes } else { Form::MultiplySubLanes };
                        (form, [rest, product.operand(0), product.operand(1)])
                    }
                    None => return self.on_all_operands(form.row(lane)),
                }
            }
            _ => return self.on_all_operands(form.row(lane)),
        };
        Inst {
            inputs: inputs.map(|input| input.some().map_or(Virtual::NONE, |input| self.register(input))),
            ..form.row(lane)
        }
    }

    /// The legaliser brings the upper half down first, which the instruction can do.
    fn widen(&mut self, lower: Form, operand: Value) -> Inst<Virtual> {
        let (lane, half) = (Size::of(self.body.ty(operand).lane()), self.body.ty(operand).lanes() as u8 / 2);
        let is_upper = |shuffle: &Row| {
            self.subject.program.pools.bytes[shuffle.shuffle_mask()]
                .iter()
                .copied()
                .take(half.into())
                .eq(half..2 * half)
        };
        let Some(shuffle) = self.foldable(operand, Op::Shuffle).filter(is_upper) else {
            return lower.row(lane).first(self.register(operand));
        };
        let upper = match lower {
            Form::WidenLower => Form::WidenUpper,
            Form::WidenLowerSigned => Form::WidenUpperSigned,
            _ => Form::WidenUpperFloats,
        };
        upper.row(lane).first(self.register(shuffle.operand(0)))
    }

    fn sequence(&mut self, lane: Size, row: Row) -> Inst<Virtual> {
        use Form::*;
        match row.op() {
            Op::Select => self.blend(row),
            Op::Shl | Op::LShr | Op::AShr => self.shift_lanes(lane, row),
            Op::Bswap => {
                self.on_all_operands([ReverseInHalves, ReverseInWords, ReverseInLongs][lane as usize - 1].row(BYTES))
            }
            Op::Popcount => {
                let narrower = [BYTES, Size::Bits16, WORD].into_iter().take(lane as usize);
                let bytes = self.on_all_operands(CountOnes.row(BYTES));
                narrower.fold(bytes, |counts, lane| WidenPairs.row(lane).first(self.vector(counts)))
            }
            Op::NarrowSigned | Op::NarrowUnsigned => {
                let [lower, upper] = if row.op() == Op::NarrowSigned {
                    [NarrowLowerSigned, NarrowUpperSigned]
                } else {
                    [NarrowLower, NarrowUpper]
                };
                let lower = lower.row(lane).first(self.register(row.operand(0)));
                upper.row(lane).first(self.vector(lower)).second(self.register(row.operand(1)))
            }
            Op::UMulHigh | Op::SMulHigh => {
                let forms = if row.op() == Op::UMulHigh {
                    [MultiplyLower, MultiplyUpper]
                } else {
                    [MultiplyLowerSigned, MultiplyUpperSigned]
                };
                let [lower, upper] =
                    forms.map(|form| self.on_operands(form.row(lane), row)).map(|row| self.vector(row));
                OddLanes.row(lane).first(lower).second(upper)
            }
            Op::FCompare => {
                let form = if row.predicate() == Predicate::NE { GreaterFloats } else { GreaterOrEqualFloats };
                let greater = self.on_operands(form.row(lane), row);
                let less = greater.first(greater.inputs[1]).second(greater.inputs[0]);
                OrBits.row(BYTES).first(self.vector(greater)).second(self.vector(less))
            }
            op => unreachable!("`{}` on {} is not legal", op.name(), row.ty()),
        }
    }

    /// `mask ? then : otherwise`, bit by bit.
    fn blend(&mut self, row: Row) -> Inst<Virtual> {
        let (mask, then, otherwise) = self.blended(row);
        let (form, kept) = match [then, otherwise].map(|value| self.repeated_byte(value)) {
            [_, Some(0)] => (Form::AndBits, then),
            [Some(0), _] => (Form::AndNotBits, otherwise),
            [Some(u8::MAX), _] => (Form::OrBits, otherwise),
            _ => return Inst { inputs: [mask, then, otherwise].map(|it| self.register(it)), ..Form::Blend.row(BYTES) },
        };
        form.row(BYTES).first(self.register(kept)).second(self.register(mask))
    }

    /// The count is one scalar, or one for each lane.
    fn shift_lanes(&mut self, lane: Size, row: Row) -> Inst<Virtual> {
        let (op, shifted, count) = (row.op(), self.register(row.operand(0)), row.operand(1));
        if let Some(count) = self.body.constant(count).map(|count| count % u64::from(lane.bits())) {
            let form = match op {
                Op::LShr if count > 0 => Form::ShiftLanesRight,
                Op::AShr if count > 0 => Form::ShiftLanesSigned,
                _ => Form::ShiftLanesLeft,
            };
            return form.row(lane).first(shifted).with_immediate(count as i32);
        }
        let mut counts = self.register(count);
        // Only the lowest byte of each lane counts.
        if !self.body.ty(count).is_vector() {
            counts = self.vector(Form::Splat.row(BYTES).first(counts));
        }
        if op != Op::Shl {
            counts = self.vector(Form::NegateLanes.row(BYTES).first(counts));
        }
        if op == Op::AShr { Form::ShiftEachSigned } else { Form::ShiftEach }.row(lane).first(shifted).second(counts)
    }

    /// The instruction that puts a scalar in one lane. It lacks only the vector.
    pub(super) fn insertion(&mut self, scalar: Value, lane: Size, index: usize) -> Inst<Virtual> {
        let row = match self.body.constant(scalar) {
            Some(0) => Form::Insert.row(lane),
            _ if self.body.ty(scalar).is_float() => Form::InsertLane.row(lane).second(self.register(scalar)),
            _ => Form::Insert.row(lane).second(self.register(scalar)),
        };
        row.with_immediate(index as i32)
    }

    /// Lanes that are `Undef` may hold anything.
    fn build_vector(&mut self, vector: Value, lane: Size) -> Inst<Virtual> {
        let (body, lanes) = (self.body, self.body.operands(vector));
        let (first, is_float) = (lanes[0], body.ty(lanes[0]).is_float());
        if lanes.iter().all(|&other| other == first) {
            return if is_float { Form::SplatLane } else { Form::Splat }.row(lane).first(self.register(first));
        }
        let start = match self.foldable_load(first).filter(|_| lane >= WORD) {
            Some(load) => self.accessing(Form::LoadVector.row(lane), load.operand(0)),
            None if is_float => Form::MoveVector.row(lane).first(self.register(first)),
            None => Form::ToVector.row(lane.widened()).first(self.register_or_zero(first)),
        };
        let rest = lanes.iter().enumerate().skip(1).filter(|&(_, &scalar)| body.op(scalar) != Op::Undef);
        rest.fold(start, |so_far, (index, &scalar)| {
            let so_far = self.vector(so_far);
            self.insertion(scalar, lane, index).first(so_far)
        })
    }

    /// A scalar out of a vector.
    pub(super) fn unpack(&mut self, row: Row) -> Inst<Virtual> {
        let (vector, ty) = (self.register(row.operand(0)), self.body.ty(row.operand(0)).lane());
        if row.op() == Op::SignBits {
            return self.sign_bits(vector, Size::of(ty));
        }
        let index = self.body.constant(row.operand(1)).expect("the legaliser leaves only constant lanes") as i32;
        let form = match (ty.is_float(), index) {
            (true, 0) => Form::MoveVector,
            (true, _) => Form::SplatLane,
            (false, _) => Form::Extract,
        };
        form.row(Size::of(ty)).first(vector).with_immediate(index)
    }

    /// Each negative lane becomes its own bit, and neighbours are added up. Bytes stop at two sums of eight.
    fn sign_bits(&mut self, vector: Virtual, lane: Size) -> Inst<Virtual> {
        let (width, rounds) = (lane.bytes() as usize, (4 - lane as u32).min(3));
        let weights: [u8; 16] = std::array::from_fn(|at| if at % width == 0 { 1 << (at / width % 8) } else { 0 });
        let recipe = Recipe::Load(Anchor::Literals, self.literal(&weights));
        let (weights, signs) =
            (self.by_recipe(Class::VECTOR, recipe), self.vector(Form::NegativeLanes.row(lane).first(vector)));
        let bits = self.vector(Form::AndBits.row(BYTES).first(signs).second(weights));
        let sums = (0..rounds).fold(bits, |sums, _| self.vector(Form::AddPairs.row(lane).first(sums).second(sums)));
        Form::Extract.row(lane.max(Size::Bits16)).first(sums)
    }
}
