//! Finds the instruction that rearranges the bytes of two vectors in a given way. A table does what none can.

use vct_ir::vir::{Op, Row};

use super::super::forms::Form;
use super::Chooser;
use crate::backend::native::code::{Class, Inst, Size, Virtual};
use crate::backend::native::legalise::ANY_LANE;

/// The widest come first, since one lane of those is as good as several.
const LANES: [Size; 4] = [Size::Bits64, Size::Bits32, Size::Bits16, Size::Bits8];

/// For each byte of the result, which of the 32 of the sources it is, or `ANY_LANE`.
type Mask = [u8; 16];

/// Where an instruction takes a lane from, given its number and how many a vector has.
type Pattern = fn(u8, u8) -> u8;

const PATTERNS: [(Form, Pattern); 7] = [
    (Form::MoveVector, |lane, _| lane),
    (Form::InterleaveLower, |lane, lanes| lane / 2 + lane % 2 * lanes),
    (Form::InterleaveUpper, |lane, lanes| (lanes + lane) / 2 + lane % 2 * lanes),
    (Form::EvenLanes, |lane, _| 2 * lane),
    (Form::OddLanes, |lane, _| 2 * lane + 1),
    (Form::TransposeEven, |lane, lanes| (lane & !1) + lane % 2 * lanes),
    (Form::TransposeOdd, |lane, lanes| (lane | 1) + lane % 2 * lanes),
];
const REVERSALS: [(Form, Size); 3] =
    [(Form::ReverseInLongs, Size::Bits64), (Form::ReverseInWords, Size::Bits32), (Form::ReverseInHalves, Size::Bits16)];

/// Which source each of an instruction's two operands must be, if any will do.
fn sources(mask: &Mask, lane: Size, pattern: impl Fn(u8) -> u8) -> Option<[Option<usize>; 2]> {
    let (width, mut sources) = (lane.bytes() as u8, [None; 2]);
    for (at, &wanted) in (0..).zip(mask).filter(|&(_, &wanted)| wanted != ANY_LANE) {
        let (byte, source) = (pattern(at / width) * width + at % width, usize::from(wanted / 16));
        (byte % 16 == wanted % 16 && *sources[usize::from(byte / 16)].get_or_insert(source) == source).then_some(())?;
    }
    Some(sources)
}

/// An instruction that lacks only its operands, and the sources of those.
fn plan(mask: &Mask) -> Option<(Inst<Virtual>, [Option<usize>; 2])> {
    let attempt = |row: Inst<Virtual>, pattern: &dyn Fn(u8) -> u8| Some((row, sources(mask, row.size, pattern)?));
    let in_lanes =
        |find: &dyn Fn(Size, u8) -> Option<_>| LANES.into_iter().find_map(|lane| find(lane, 16 >> lane as u8));
    let fixed =
        |lane, lanes| PATTERNS.iter().find_map(|(form, pattern)| attempt(form.row(lane), &|it| pattern(it, lanes)));
    let splat = |lane, lanes| {
        (0..lanes).find_map(|from| attempt(Form::SplatLane.row(lane).with_immediate(from.into()), &|_| from))
    };
    let reversal = |lane: Size, _| {
        let mut wider = REVERSALS.into_iter().filter(|&(_, within)| within > lane);
        wider.find_map(|(form, within)| attempt(form.row(lane), &|it| it ^ ((1 << (within as u8 - lane as u8)) - 1)))
    };
    let window =
        || (1..16).find_map(|by| attempt(Form::Window.row(Size::Bits8).with_immediate(by.into()), &|it| it + by));
    let insertion = |lane, lanes| {
        (0..lanes).flat_map(|to| (0..lanes).map(move |from| (to, from))).find_map(|(to, from): (u8, u8)| {
            let row = Inst { scale: from, ..Form::InsertLane.row(lane).with_immediate(to.into()) };
            attempt(row, &|it| if it == to { lanes + from } else { it })
        })
    };
    in_lanes(&fixed)
        .or_else(|| in_lanes(&splat))
        .or_else(|| in_lanes(&reversal))
        .or_else(window)
        .or_else(|| in_lanes(&insertion))
}

impl Chooser<'_, '_> {
    pub(super) fn shuffle(&mut self, row: Row) -> Inst<Virtual> {
        let (operands, lane) = ([row.operand(0), row.operand(1)], Size::of(row.ty().lane()));
        let (lanes, width) = (&self.subject.program.pools.bytes[row.shuffle_mask()], lane.bytes() as u8);
        let range = if operands[0] == operands[1] { 16 } else { 32 };
        let mask: Mask = std::array::from_fn(|at| match lanes[at / usize::from(width)] {
            ANY_LANE => ANY_LANE,
            from => (from * width + at as u8 % width) % range,
        });
        let Some((instruction, sources)) = plan(&mask) else { return self.look_up(row, &mask) };
        let [first, second] =
            [sources[0].or(sources[1]), sources[1].or(sources[0])].map(|it| operands[it.unwrap_or(0)]);
        let instruction = instruction.first(self.register(first));
        match self.foldable(second, Op::BuildVector) {
            Some(built)
                if (Form::of(instruction.form), instruction.size)
                    == (Form::InsertLane, Size::of(built.ty().lane())) =>
            {
                let scalar = self.body.operands(second)[usize::from(instruction.scale)];
                self.insertion(scalar, instruction.size, instruction.immediate as usize).first(instruction.inputs[0])
            }
            _ => instruction.second(self.register(second)),
        }
    }

    /// An index that is out of range leaves its byte to the other source.
    fn look_up(&mut self, row: Row, mask: &Mask) -> Inst<Virtual> {
        let mut so_far: Option<Inst<Virtual>> = None;
        for source in (0..2).filter(|&source| mask.iter().any(|&byte| byte / 16 == source)) {
            let recipe = self.recipe_of_bytes(&mask.map(|byte| if byte / 16 == source { byte % 16 } else { ANY_LANE }));
            let (indices, table) = (self.by_recipe(Class::VECTOR, recipe), self.register(row.operand(source.into())));
            so_far = Some(match so_far {
                None => Form::LookUp.row(Size::Bits8).first(table).second(indices),
                Some(first) => Form::LookUpMore.row(Size::Bits8).first(self.vector(first)).second(table).third(indices),
            });
        }
        so_far.expect("a mask of nothing has an instruction")
    }
}
