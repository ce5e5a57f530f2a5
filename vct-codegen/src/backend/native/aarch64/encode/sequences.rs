//! The forms that are more than one instruction, or whose instruction depends on the registers, and calls.

use super::super::forms::Form;
use super::super::names::{FRAME, HIGHER_OR_SAME, LINK, LOWER, NOT_EQUAL, SCRATCH, SECOND_SCRATCH, STACK, x};
use super::memory::Transfer;
use super::{LONG, Writer};
use crate::backend::native::assembler::Jump;
use crate::backend::native::code::{Address, Anchor, Inst, Register, Role, Size};
use crate::backend::native::field::Field;

impl Writer<'_> {
    /// The first input of a tied row is in its result already.
    pub(super) fn sequence(&mut self, form: Form, row: &Inst<Register>) {
        let Inst { size, result, inputs: [first, second, third], anchor, .. } = *row;
        match form {
            Form::Nothing => {}
            Form::Address => self.address(result, self.resolve(row.address())),
            Form::CallUnlessEqual => self.only_if(NOT_EQUAL, |this| this.transfer(Role::Call, anchor)),
            Form::AddThreadOffset => {
                self.stream.refer(Field::ThreadOffsetHigh, anchor, 0);
                // The linker fills in the immediate, and leaves the bit that shifts it.
                self.word(1 << 22 | super::words::word(&Form::AddImmediate.row(LONG).giving(result).first(first)));
                self.stream.refer(Field::ThreadOffsetLow, anchor, 0);
                self.put(Form::AddImmediate.row(LONG).giving(result).first(result));
            }
            Form::LoadSecret => [Address::of(anchor), Address::based(result)]
                .into_iter()
                .for_each(|it| self.access(Transfer::load(result, LONG, it))),
            Form::MoveVector => self.copy(result, first, size),
            Form::MoveVectorIf => self.only_if(row.condition, |this| this.copy(result, second, size)),
            Form::Blend => self.blend(result, row.inputs),
            Form::StoreRelease => self.put(Form::Release.row(size).giving(second).first(first)),
            Form::Exchange => self.put(Form::CompareAndSwap.row(size).giving(third).first(second).second(result)),
            Form::ExchangeInLoop => self.exchange_in_loop(row),
            Form::UpdateInLoop => self.update_in_loop(row),
            Form::LoadPair | Form::ExchangePairInLoop | Form::UpdatePairInLoop => self.on_pair(form, row),
            Form::FillInLoop => self.backwards(first, second, third, |_| {}),
            Form::CopyInLoop => self.copy_backwards(row.inputs),
            Form::MoveInLoop => self.move_bytes(row.inputs),
            Form::Allocate => self.allocate(result, first, row.immediate),
            Form::SaveStack => self.copy(result, STACK, LONG),
            Form::RestoreStack => self.copy(STACK, first, LONG),
            Form::FramePointer => self.copy(result, FRAME, LONG),
            // Whoever called may have signed it.
            Form::ReturnAddress => {
                self.access(Transfer::load(LINK, LONG, Address::based(first).plus(8)));
                self.bare(Form::StripReturn);
                self.copy(result, LINK, LONG);
            }
            _ => unreachable!("{form:?} is no sequence"),
        }
    }

    fn blend(&mut self, result: Register, [mask, then, otherwise]: [Register; 3]) {
        let row = if result == otherwise {
            Form::InsertIfSet.row(Size::Bits8).first(then).second(mask)
        } else if result == then {
            Form::InsertIfClear.row(Size::Bits8).first(otherwise).second(mask)
        } else {
            self.copy(result, mask, Size::Bits128);
            Form::SelectBits.row(Size::Bits8).first(then).second(otherwise)
        };
        self.put(row.giving(result));
    }

    /// Stores `byte` at each of `count` places from the last down. `fetch` finds the index in the scratch register.
    fn backwards(&mut self, to: Register, byte: Register, count: Register, fetch: impl FnOnce(&mut Self)) {
        self.copy(SCRATCH, count, LONG);
        let again = self.stream.bytes.len();
        self.put(Form::SubImmediateFlags.row(LONG).giving(SCRATCH).first(SCRATCH).with_immediate(1));
        self.only_if(HIGHER_OR_SAME, |this| {
            fetch(this);
            this.access(Transfer::store(byte, Size::Bits8, Address::based(to).indexed(SCRATCH, 0)));
            this.jump_back(Jump::ALWAYS, again);
        });
    }

    fn fetch_byte(&mut self, from: Register) {
        self.access(Transfer::load(SECOND_SCRATCH, Size::Bits8, Address::based(from).indexed(SCRATCH, 0)));
    }

    fn copy_backwards(&mut self, [to, from, count]: [Register; 3]) {
        self.backwards(to, SECOND_SCRATCH, count, |this| this.fetch_byte(from));
    }

    fn move_bytes(&mut self, [to, from, count]: [Register; 3]) {
        self.put(Form::SubFlags.row(LONG).first(to).second(from));
        let is_down = self.jump_ahead(Jump::when(LOWER));
        self.copy_backwards([to, from, count]);
        let done = self.jump_ahead(Jump::ALWAYS);
        self.land(is_down);
        self.constant(SCRATCH, 0);
        let again = self.stream.bytes.len();
        self.put(Form::SubFlags.row(LONG).first(SCRATCH).second(count));
        self.only_if(NOT_EQUAL, |this| {
            this.fetch_byte(from);
            this.access(Transfer::store(SECOND_SCRATCH, Size::Bits8, Address::based(to).indexed(SCRATCH, 0)));
            this.add_constant(SCRATCH, SCRATCH, 1);
            this.jump_back(Jump::ALWAYS, again);
        });
        self.land(done);
    }

    fn transfer(&mut self, role: Role, anchor: Anchor) {
        let (field, opcode) =
            if role == Role::Call { (Field::BranchAndLink, 0x9400_0000) } else { (Field::Branch, 0x1400_0000) };
        self.stream.refer(field, anchor, 0);
        self.word(opcode);
    }

    /// The address of a callee with no name is the last of the pinned inputs.
    fn go_to_callee(&mut self, row: &Inst<Register>) {
        if row.anchor != Anchor::None {
            return self.transfer(row.role, row.anchor);
        }
        let pinned = row.pins().and_then(|pins| self.function.code.pinned_inputs(pins).last());
        let form = if row.role == Role::Call { Form::CallThrough } else { Form::JumpTo };
        self.put(form.row(LONG).first(pinned.expect("the callee is pinned").1));
    }

    pub(super) fn call(&mut self, row: &Inst<Register>) {
        match Form::of(row.form) {
            Form::CallForThreadLocal => self.call_descriptor(row.anchor),
            Form::CallWithLandingPad => {
                self.go_to_callee(row);
                self.bare(Form::PadForJumps);
            }
            _ => self.go_to_callee(row),
        }
    }

    /// Leaves the variable's offset from the thread pointer in `x0`. The linker may rewrite each of the four instructions.
    fn call_descriptor(&mut self, variable: Anchor) {
        self.page(x(0), Field::DescriptorPage, Address::of(variable));
        self.stream.refer(Field::DescriptorAccess, variable, 0);
        self.access(Transfer::load(SCRATCH, LONG, Address::based(x(0))));
        self.stream.refer(Field::DescriptorInPage, variable, 0);
        self.put(Form::AddImmediate.row(LONG).giving(x(0)).first(x(0)));
        self.stream.refer(Field::DescriptorCall, variable, 0);
        self.put(Form::CallThrough.row(LONG).first(SCRATCH));
    }

    pub(super) fn leave(&mut self, row: &Inst<Register>) {
        if self.function.is_framed {
            self.epilogue();
        }
        if row.role == Role::Return { self.bare(Form::Return) } else { self.go_to_callee(row) }
    }
}
