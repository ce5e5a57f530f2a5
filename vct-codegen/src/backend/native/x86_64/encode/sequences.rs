//! The forms that are more than one instruction, or whose instruction depends on the registers, and calls.

use bytemuck::Contiguous;
use vct_ir::vir::Update;

use super::super::forms::{Form, Map};
use super::super::names::*;
use super::bytes::{Instruction, Place, write_short};
use super::{LANDING_PAD, PAGE, Writer};
use crate::backend::native::code::{Address, Anchor, Condition, Helper, Inst, Register, Role, Size};
use crate::backend::native::field::Field;

const CALL: u8 = 0xe8;
const JUMP: u8 = 0xe9;

impl Writer<'_> {
    /// Returns the register whose value the zero flag is then of.
    pub(super) fn sequence(&mut self, form: Form, row: &Inst<Register>) -> Option<(Register, Size)> {
        let (Inst { size, result, inputs: [first, second, third], immediate, .. }, place) =
            (*row, self.second_operand(row));
        let added = Some((result, size));
        match form {
            Form::Nothing => {}
            Form::Sum if result == first || row.is_in_memory() => {
                self.copy(result, first, size);
                self.plain(Form::Add, size, result, place);
                return added;
            }
            Form::Sum if result == second => {
                self.plain(Form::Add, size, result, first);
                return added;
            }
            Form::Sum => self.plain(Form::Address, size, result, Address::based(first).indexed(second, 0)),
            Form::SumImmediate if result == first => {
                self.with_immediate(Form::AddImmediate, size, result, immediate);
                return added;
            }
            Form::SumImmediate => self.plain(Form::Address, size, result, Address::based(first).plus(immediate)),
            Form::ShiftLeftByAny | Form::ShiftRightByAny | Form::ShiftSignedByAny => {
                self.write(Instruction {
                    vex: Some((first.number(), false)),
                    ..Instruction::new(form, size, result, place, 0)
                });
            }
            Form::SwapBytes => {
                self.copy(result, first, size);
                write_short(Map::M0F, form.encoding().opcode, size, result, &mut self.stream.bytes);
            }
            Form::Set => self.set(result, row.condition),
            Form::MoveIf => self.move_if(row, place),
            Form::MoveVectorIf => {
                self.copy(result, first, size);
                self.only_if(row.condition, |this| this.copy(result, second, size));
            }
            Form::FusedSingle | Form::FusedDouble | Form::FusedSingles | Form::FusedDoubles => {
                self.copy(result, first, size);
                let lane =
                    if matches!(form, Form::FusedDouble | Form::FusedDoubles) { Size::Bits64 } else { Size::Bits32 };
                let vex = Some((third.number(), size == Size::Bits256));
                self.write(Instruction { size: lane, vex, ..Instruction::new(form, size, result, place, 0) });
            }
            Form::UpdateInLoop => self.update_in_loop(row),
            Form::LoadPair => self.load_pair(),
            Form::ExchangePair => self.plain(Form::CompareExchangePair, size, Register::NONE, Address::based(RSI)),
            Form::UpdatePairInLoop => self.update_pair_in_loop(update_of(row)),
            Form::MoveBytes => self.move_bytes(),
            Form::Allocate => self.allocate(result, first, immediate),
            Form::SaveStack => self.copy(result, RSP, Size::Bits64),
            Form::RestoreStack => self.copy(RSP, first, Size::Bits64),
            Form::CallUnlessEqual => self.only_if(NOT_EQUAL, |this| this.transfer(CALL, row.anchor)),
            _ => unreachable!("{form:?} is no sequence"),
        }
        None
    }

    fn conditional(&mut self, form: Form, condition: Condition, size: Size, reg: Register, place: Place) {
        let instruction = Instruction::new(form, size, reg, place, 0);
        let names_low_byte = form == Form::Set && matches!(place, Place::Register(it) if (4..8).contains(&it.number()));
        self.write(Instruction { opcode: instruction.opcode | condition.0, names_low_byte, ..instruction });
    }

    fn only_if(&mut self, condition: Condition, write: impl FnOnce(&mut Self)) {
        let skips = match condition {
            ORDERED_AND_EQUAL => [Some(self.jump_ahead(Some(NOT_EQUAL))), Some(self.jump_ahead(Some(PARITY)))],
            UNORDERED_OR_UNEQUAL => {
                let unordered = self.jump_ahead(Some(PARITY));
                let equal = self.jump_ahead(Some(EQUAL));
                self.land(unordered);
                [Some(equal), None]
            }
            _ => [Some(self.jump_ahead(Some(condition.inverted()))), None],
        };
        write(self);
        skips.into_iter().flatten().for_each(|skip| self.land(skip));
    }

    fn set(&mut self, result: Register, condition: Condition) {
        // An unordered comparison sets the zero flag too.
        let simple = if condition.0 < ORDERED_AND_EQUAL.0 { condition } else { Condition(EQUAL.0 | condition.0 & 1) };
        self.conditional(Form::Set, simple, Size::Bits32, RAX, result.into());
        self.plain(Form::ZeroExtend8, Size::Bits32, result, result);
        if simple != condition {
            self.only_if(PARITY, |this| this.with_immediate(Form::XorImmediate, Size::Bits32, result, 1));
        }
    }

    /// The selector never asks for `ORDERED_AND_EQUAL`, nor lets the inputs of its opposite change places.
    fn move_if(&mut self, row: &Inst<Register>, place: Place) {
        let Inst { size, result, inputs: [first, second, _], condition, .. } = *row;
        if result != first && result == second && !row.is_in_memory() {
            return self.conditional(Form::MoveIf, condition.inverted(), size, result, first.into());
        }
        self.copy(result, first, size);
        match condition {
            UNORDERED_OR_UNEQUAL => {
                [NOT_EQUAL, PARITY].into_iter().for_each(|it| self.conditional(Form::MoveIf, it, size, result, place))
            }
            _ => self.conditional(Form::MoveIf, condition, size, result, place),
        }
    }

    fn update_in_loop(&mut self, row: &Inst<Register>) {
        let (Inst { size, result: new, inputs: [operand, base, _], .. }, update) = (*row, update_of(row));
        self.plain(Form::Load, size, RAX, Address::based(base));
        let again = self.stream.bytes.len();
        self.copy(new, RAX, Size::Bits64);
        self.combine(update, new, operand, false);
        self.plain(Form::CompareExchange, size, new, Address::based(base));
        self.jump_back(Some(NOT_EQUAL), again);
    }

    fn load_pair(&mut self) {
        const ASK_FOR_FEATURES: [u8; 7] = [0xb8, 1, 0, 0, 0, 0x0f, 0xa2];
        const AVX_BIT: i32 = 28;
        const HIGH_HALF: i32 = 0xee;
        let (pair, state) = (Address::based(RSI), Address::based(RDI));
        self.with_immediate(Form::CompareImmediate, Size::Bits8, state, 0);
        self.only_if(EQUAL, |this| {
            this.stream.bytes.extend(ASK_FOR_FEATURES);
            this.with_immediate(Form::ShiftRightImmediate, Size::Bits32, RCX, AVX_BIT);
            this.with_immediate(Form::AndImmediate, Size::Bits32, RCX, 1);
            this.with_immediate(Form::AddImmediate, Size::Bits32, RCX, 1);
            this.plain(Form::Store, Size::Bits8, RCX, state);
        });
        self.with_immediate(Form::CompareImmediate, Size::Bits8, state, 1);
        let has_avx = self.jump_ahead(Some(ABOVE));
        self.copy(RBX, RAX, Size::Bits64);
        self.copy(RCX, RDX, Size::Bits64);
        self.plain(Form::CompareExchangePair, Size::Bits64, Register::NONE, pair);
        let done = self.jump_ahead(None);
        self.land(has_avx);
        self.vector(Form::MoveVector, Size::Bits128, SCRATCH, Register::NONE, pair, 0);
        self.vector(Form::FromVector, Size::Bits64, SCRATCH, Register::NONE, RAX, 0);
        self.vector(Form::Permute32, Size::Bits128, SCRATCH, Register::NONE, SCRATCH, HIGH_HALF);
        self.vector(Form::FromVector, Size::Bits64, SCRATCH, Register::NONE, RDX, 0);
        self.land(done);
    }

    fn update_pair_in_loop(&mut self, update: Update) {
        let pair = Address::based(RSI);
        self.plain(Form::Load, Size::Bits64, RAX, pair);
        self.plain(Form::Load, Size::Bits64, RDX, pair.plus(8));
        let again = self.stream.bytes.len();
        for (new, old, operand) in [(RBX, RAX, R8), (RCX, RDX, R9)] {
            self.copy(new, old, Size::Bits64);
            self.combine(update, new, operand, new == RCX);
        }
        self.plain(Form::CompareExchangePair, Size::Bits64, Register::NONE, pair);
        self.jump_back(Some(NOT_EQUAL), again);
    }

    fn combine(&mut self, update: Update, register: Register, operand: Register, takes_carry: bool) {
        let form = match update {
            Update::Exchange => Form::Load,
            Update::Add => Form::Add,
            Update::Sub => Form::Sub,
            Update::And | Update::Nand => Form::And,
            Update::Or => Form::Or,
            Update::Xor => Form::Xor,
        };
        let instruction = Instruction::new(form, Size::Bits64, register, operand.into(), 0);
        let opcode = match update {
            Update::Add if takes_carry => 0x13,
            Update::Sub if takes_carry => 0x1b,
            _ => instruction.opcode,
        };
        self.write(Instruction { opcode, ..instruction });
        if update == Update::Nand {
            self.plain(Form::Not, Size::Bits64, Register::NONE, register);
        }
    }

    fn move_bytes(&mut self) {
        const SET_DIRECTION: u8 = 0xfd;
        const COPY_AND_CLEAR_DIRECTION: [u8; 3] = [0xf3, 0xa4, 0xfc];
        self.copy(RAX, RDI, Size::Bits64);
        self.plain(Form::Sub, Size::Bits64, RAX, RSI);
        self.plain(Form::Compare, Size::Bits64, RAX, RCX);
        self.only_if(BELOW, |this| {
            for register in [RSI, RDI] {
                this.plain(Form::Address, Size::Bits64, register, Address::based(register).indexed(RCX, 0).plus(-1));
            }
            this.stream.bytes.push(SET_DIRECTION);
        });
        self.stream.bytes.extend(COPY_AND_CLEAR_DIRECTION);
    }

    /// The new storage takes the place of the arguments of calls, which move down.
    fn allocate(&mut self, result: Register, size: Register, align: i32) {
        let frame = self.function.frame;
        self.plain(Form::Address, Size::Bits64, result, Address::based(RSP).plus(frame.outgoing_size));
        self.plain(Form::Sub, Size::Bits64, result, size);
        self.with_immediate(Form::AndImmediate, Size::Bits64, result, -align.max(frame.outgoing_align));
        self.with_immediate(Form::SubImmediate, Size::Bits64, result, frame.outgoing_size);
        // A size that wraps around must still run into the guard page.
        self.plain(Form::Compare, Size::Bits64, result, RSP);
        self.only_if(ABOVE, |this| this.plain(Form::Xor, Size::Bits32, result, result));
        self.lower_stack_to(result);
        self.with_immediate(Form::AddImmediate, Size::Bits64, result, frame.outgoing_size);
    }

    /// Touches every page on the way.
    pub(super) fn lower_stack_to(&mut self, target: Register) {
        let again = self.stream.bytes.len();
        self.probe();
        self.with_immediate(Form::SubImmediate, Size::Bits64, RSP, PAGE);
        self.plain(Form::Compare, Size::Bits64, RSP, target);
        self.jump_back(Some(ABOVE), again);
        self.copy(RSP, target, Size::Bits64);
        self.probe();
    }

    /// A call of the anchor or a jump to it, or else to the address in `r11`.
    fn transfer(&mut self, opcode: u8, anchor: Anchor) {
        if anchor == Anchor::None {
            return self.stream.bytes.extend([0x41, 0xff, if opcode == CALL { 0xd3 } else { 0xe3 }]);
        }
        self.stream.bytes.push(opcode);
        self.stream.refer(Field::Call, anchor, -4);
        self.stream.bytes.extend([0; 4]);
    }

    fn clear_upper_halves(&mut self, row: &Inst<Register>) {
        if self.function.uses_upper_halves && row.size != Size::Bits256 {
            self.stream.bytes.extend([0xc5, 0xf8, 0x77]);
        }
    }

    pub(super) fn call(&mut self, row: &Inst<Register>) {
        self.clear_upper_halves(row);
        let (form, helpers) = (Form::of(row.form), &self.function.code.helpers);
        if form == Form::CallForThreadLocal {
            let helper = helpers.ids().find(|&id| helpers[id] == Helper::ThreadLocalAddress).expect("it was asked for");
            self.stream.bytes.extend([0x66, 0x48, 0x8d, 0x3d]);
            self.stream.refer(Field::ThreadDescriptor, row.anchor, -4);
            self.stream.bytes.extend([0, 0, 0, 0, 0x66, 0x66, 0x48]);
            return self.transfer(CALL, Anchor::Helper(helper));
        }
        self.transfer(CALL, row.anchor);
        if form == Form::CallWithLandingPad {
            self.stream.bytes.extend(LANDING_PAD);
        }
    }

    pub(super) fn leave(&mut self, row: &Inst<Register>) {
        self.clear_upper_halves(row);
        if self.function.is_framed {
            self.epilogue();
        }
        if row.role == Role::TailCall { self.transfer(JUMP, row.anchor) } else { self.stream.bytes.push(0xc3) }
    }
}

fn update_of(row: &Inst<Register>) -> Update {
    Update::from_integer(row.scale.into()).expect("an `Update`")
}
