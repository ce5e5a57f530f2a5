//! The atomic operations that are loops around an exclusive load and store. All are sequentially consistent.

use bytemuck::Contiguous;
use vct_ir::vir::Update;

use super::super::forms::Form;
use super::super::names::{EQUAL, IS_NOT_ZERO, SCRATCH, SECOND_SCRATCH, ZERO, extension};
use super::super::select::{PAIR_INPUTS, PAIR_RESULTS, PAIR_STATUS};
use super::memory::{Indexing, Transfer};
use super::{LONG, Writer};
use crate::backend::native::assembler::Jump;
use crate::backend::native::code::{Address, Inst, Register};

fn update_of(row: &Inst<Register>) -> Update {
    Update::from_integer(row.scale.into()).expect("the selector has stored an update")
}

impl Writer<'_> {
    fn retry_if_set(&mut self, status: Register, again: usize) {
        self.jump_back(Jump { subject: status, ..Jump::when(IS_NOT_ZERO) }, again);
    }

    pub(super) fn exchange_in_loop(&mut self, row: &Inst<Register>) {
        let (Inst { size, result, inputs: [expected, base, new], .. }, again) = (*row, self.stream.bytes.len());
        self.put(Form::LoadExclusive.row(size).giving(result).first(base));
        let comparison = Form::SubExtendedFlags.row(size.widened()).first(result).second(expected);
        self.put(comparison.modified(extension(false, size.bits()), 0));
        self.only_if(EQUAL, |this| {
            this.put(Form::StoreExclusive.row(size).giving(new).first(base).second(SCRATCH));
            this.retry_if_set(SCRATCH, again);
        });
    }

    pub(super) fn update_in_loop(&mut self, row: &Inst<Register>) {
        let (Inst { size, result, inputs: [base, operand, _], .. }, again) = (*row, self.stream.bytes.len());
        self.put(Form::LoadExclusive.row(size).giving(result).first(base));
        self.combine(update_of(row), [SCRATCH, result, operand], false);
        self.put(Form::StoreExclusive.row(size).giving(SCRATCH).first(base).second(SECOND_SCRATCH));
        self.retry_if_set(SECOND_SCRATCH, again);
    }

    fn combine(&mut self, update: Update, [new, old, operand]: [Register; 3], takes_carry: bool) {
        let form = match update {
            Update::Exchange => return self.copy(new, operand, LONG),
            Update::Add if takes_carry => Form::AddCarry,
            Update::Sub if takes_carry => Form::SubBorrow,
            Update::Add => Form::AddFlags,
            Update::Sub => Form::SubFlags,
            Update::And | Update::Nand => Form::And,
            Update::Or => Form::Or,
            Update::Xor => Form::Xor,
        };
        self.put(form.row(LONG).giving(new).first(old).second(operand));
        if update == Update::Nand {
            self.put(Form::OrNot.row(LONG).giving(new).second(new));
        }
    }

    /// A pair has been read at once only if a store then succeeds, so a comparison that fails stores what it has found.
    pub(super) fn on_pair(&mut self, form: Form, row: &Inst<Register>) {
        let ([base, operands @ ..], [low, high], again) = (PAIR_INPUTS, PAIR_RESULTS, self.stream.bytes.len());
        if form == Form::LoadPair {
            self.put(Form::LoadAcquire.row(LONG).giving(ZERO).first(base));
            self.access_pair(Transfer::load(low, LONG, Address::based(base)), high, Indexing::Stays);
            return self.bare(Form::Fence);
        }
        self.put(Form::LoadPairExclusive.row(LONG).giving(low).first(base).third(high));
        if form == Form::ExchangePairInLoop {
            self.put(Form::SubFlags.row(LONG).first(low).second(operands[0]));
            self.put(Form::CompareIf.row(LONG).first(high).second(operands[1]).when(EQUAL));
            for (stored, new, old) in [(SCRATCH, operands[2], low), (SECOND_SCRATCH, operands[3], high)] {
                self.put(Form::Select.row(LONG).giving(stored).first(new).second(old).when(EQUAL));
            }
        } else {
            self.combine(update_of(row), [SCRATCH, low, operands[0]], false);
            self.combine(update_of(row), [SECOND_SCRATCH, high, operands[1]], true);
        }
        self.put(
            Form::StorePairExclusive.row(LONG).giving(SCRATCH).first(base).second(PAIR_STATUS).third(SECOND_SCRATCH),
        );
        self.retry_if_set(PAIR_STATUS, again);
    }
}
