//! Loads and stores at any address, and the pairs of rows that one of them can do.

use super::super::forms::{Extra, Form};
use super::super::immediates::{is_offset, is_scaled_offset};
use super::super::names::{SCRATCH, UNPAIRED, WHOLE, extension_number};
use super::words::size_bits;
use super::{LONG, Writer};
use crate::backend::native::code::{Address, Anchor, Bank, Inst, Modifier, Register, Role, Size};
use crate::backend::native::field::Field;

/// What happens to the base of an address. The numbers are those of a pair's instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Indexing {
    /// It moves by the offset after the access.
    After = 1,
    Stays = 2,
    Before = 3,
}

/// A load or a store.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub form: Form,
    pub size: Size,
    pub register: Register,
    /// It has no anchor in the frame.
    pub address: Address<Register>,
    pub modifier: Modifier,
}

impl Transfer {
    pub fn load(register: Register, size: Size, address: Address<Register>) -> Transfer {
        let form = if register.bank() == Bank::General { Form::Load } else { Form::LoadVector };
        Transfer { form, size, register, address, modifier: Modifier::default() }
    }

    pub fn store(register: Register, size: Size, address: Address<Register>) -> Transfer {
        let is_general = register.some().is_none_or(|register| register.bank() == Bank::General);
        Transfer {
            form: if is_general { Form::Store } else { Form::StoreVector },
            ..Transfer::load(register, size, address)
        }
    }

    fn is_load(&self) -> bool {
        !matches!(self.form, Form::Store | Form::StoreVector)
    }

    fn word(&self, base: Register) -> u32 {
        let encoding = self.form.encoding();
        encoding.opcode
            | size_bits(encoding.sizing, self.size)
            | u32::from(base.number()) << 5
            | u32::from(self.register.number())
    }
}

/// The register that a row steps in place, and how far.
fn step_of(row: &Inst<Register>) -> Option<(Register, i32)> {
    let is_step = row.role == Role::Plain && row.size == LONG && row.result == row.inputs[0] && row.immediate < 256;
    match is_step.then(|| Form::of(row.form))? {
        Form::AddImmediate => Some((row.result, row.immediate)),
        Form::SubImmediate => Some((row.result, -row.immediate)),
        _ => None,
    }
}

impl Writer<'_> {
    /// Of a row that accesses memory, which may be the allocator's.
    #[inline(always)]
    pub(super) fn transfer_of(&self, row: &Inst<Register>) -> Transfer {
        let (size, register) = (row.size, row.result.some().unwrap_or(row.inputs[0]));
        match row.role {
            Role::Spill => Transfer::store(register, size, self.resolve(Address::of(row.anchor))),
            Role::Reload => Transfer::load(register, size, self.resolve(Address::of(row.anchor))),
            _ => {
                let (form, address) = (Form::of(row.form), self.resolve(row.address()));
                Transfer { form, size, register, address, modifier: row.modifier }
            }
        }
    }

    pub(super) fn access(&mut self, transfer: Transfer) {
        let (Transfer { size, register, address, .. }, offset) = (transfer, transfer.address.displacement);
        let own = if transfer.is_load() && register.bank() == Bank::General { register } else { SCRATCH };
        let (page, within) = match address.anchor {
            Anchor::None if address.index != Register::NONE => return self.access_by_index(transfer),
            Anchor::None => return self.access_by_offset(transfer),
            Anchor::Literals if self.function.is_large => {
                self.address(SCRATCH, address);
                return self.access_by_offset(Transfer { address: Address::based(SCRATCH), ..transfer });
            }
            Anchor::Literals => {
                self.stream.refer(Field::NearLoad, address.anchor, offset);
                return self.word(0x1c00_0000 | (size as u32 - 2) << 30 | u32::from(register.number()));
            }
            // A linker rewrites these two pairs only if both instructions have one register.
            Anchor::GotEntry(_) | Anchor::Helper(_) => (Field::EntryPage, Field::EntryInPage),
            Anchor::ThreadEntry(_) => (Field::ThreadEntryPage, Field::ThreadEntryInPage),
            _ => (Field::Page, Field::AccessInPage(size)),
        };
        self.page(own, page, address);
        self.stream.refer(within, address.anchor, offset);
        self.access_by_offset(Transfer { address: Address::based(own), ..transfer });
    }

    pub(super) fn page(&mut self, register: Register, field: Field, address: Address<Register>) {
        self.stream.refer(field, address.anchor, address.displacement);
        self.word(0x9000_0000 | u32::from(register.number()));
    }

    fn access_by_index(&mut self, transfer: Transfer) {
        let Address { base, index, scale, .. } = transfer.address;
        let extension = extension_number(transfer.modifier).or(extension_number(WHOLE)).map_or(0, u32::from);
        let mode = u32::from(index.number()) << 16 | extension << 13 | u32::from(scale > 0) << 12;
        self.word(0x3820_0800 | mode | transfer.word(base));
    }

    fn access_by_offset(&mut self, transfer: Transfer) {
        let (size, Address { base, displacement: offset, .. }) = (transfer.size, transfer.address);
        if is_scaled_offset(offset.into(), size) {
            self.word(0x3900_0000 | (offset as u32 >> size as u32) << 10 | transfer.word(base));
        } else if is_offset(offset.into(), size) {
            self.word(0x3800_0000 | (offset as u32 & 0x1ff) << 12 | transfer.word(base));
        } else {
            let low = Some(offset & 0xfff).filter(|&low| is_offset(low.into(), size)).unwrap_or(0);
            self.add_constant(SCRATCH, base, offset - low);
            self.access_by_offset(Transfer { address: Address::based(SCRATCH).plus(low), ..transfer });
        }
    }

    /// The offset must be from -256 to 255.
    pub(super) fn access_and_step(&mut self, transfer: Transfer, indexing: Indexing) {
        let Address { base, displacement, .. } = transfer.address;
        match indexing {
            Indexing::Stays => self.access_by_offset(transfer),
            _ => self.word(
                0x3800_0000 | (displacement as u32 & 0x1ff) << 12 | (indexing as u32) << 10 | transfer.word(base),
            ),
        }
    }

    /// `second` is at the address that follows.
    pub(super) fn access_pair(&mut self, first: Transfer, second: Register, indexing: Indexing) {
        let (Address { base, displacement, .. }, is_vector) =
            (first.address, matches!(first.form, Form::LoadVector | Form::StoreVector));
        let width = (first.size as u32 - 2) << u32::from(!is_vector);
        let kind =
            width << 30 | u32::from(is_vector) << 26 | (indexing as u32) << 23 | u32::from(first.is_load()) << 22;
        let registers =
            u32::from(second.number()) << 10 | u32::from(base.number()) << 5 | u32::from(first.register.number());
        self.word(0x2800_0000 | kind | ((displacement >> first.size as u32) as u32 & 0x7f) << 15 | registers);
    }

    /// Of a row that accesses memory at a fixed offset from a register.
    #[inline(always)]
    fn simple_transfer(&self, row: &Inst<Register>) -> Option<Transfer> {
        let is_access = match row.role {
            Role::Plain => Form::of(row.form).encoding().extra == Extra::Memory && row.modifier != UNPAIRED,
            role => matches!(role, Role::Spill | Role::Reload),
        };
        let transfer = is_access.then(|| self.transfer_of(row))?;
        (transfer.address.anchor == Anchor::None && transfer.address.index == Register::NONE).then_some(transfer)
    }

    /// Returns whether it has written one instruction for the two rows.
    #[inline(always)]
    pub(super) fn fuse(&mut self, row: &Inst<Register>, next: &Inst<Register>) -> bool {
        let Some(first) = self.simple_transfer(row) else {
            let Some((base, step)) = step_of(row) else { return false };
            let second = self.simple_transfer(next).filter(|it| it.address.displacement == 0);
            return second
                .is_some_and(|it| self.fuse_step(Transfer { address: it.address.plus(step), ..it }, (base, step)));
        };
        match self.simple_transfer(next) {
            Some(second) => self.fuse_pair(first, second),
            None => step_of(next).is_some_and(|step| self.fuse_step(first, step)),
        }
    }

    fn fuse_step(&mut self, transfer: Transfer, (base, step): (Register, i32)) -> bool {
        let offset = transfer.address.displacement;
        let fits = transfer.address.base == base && transfer.register != base && (offset == 0 || offset == step);
        if fits {
            let indexing = if offset == 0 { Indexing::After } else { Indexing::Before };
            self.access_and_step(Transfer { address: Address::based(base).plus(step), ..transfer }, indexing);
        }
        fits
    }

    fn fuse_pair(&mut self, first: Transfer, second: Transfer) -> bool {
        let (size, base) = (first.size, first.address.base);
        let [lower, upper] =
            if first.address.displacement < second.address.displacement { [first, second] } else { [second, first] };
        let offset = lower.address.displacement;
        let fits = (first.form, size, base) == (second.form, second.size, second.address.base)
            && size >= Size::Bits32
            && first.form != Form::LoadSignedLong
            && upper.address.displacement.checked_sub(offset) == Some(size.bytes() as i32)
            && offset.trailing_zeros() >= size as u32
            && (-64..64).contains(&(offset >> size as u32))
            && !(first.is_load() && [base, second.register].contains(&first.register));
        if fits {
            self.access_pair(lower, upper.register, Indexing::Stays);
        }
        fits
    }
}
