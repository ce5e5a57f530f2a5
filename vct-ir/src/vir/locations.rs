//! Where each parameter and result of a signature travels, in each C ABI.
//!
//! Lowering has already cut C's types into scalars, so each one is placed by its own type and by what came before it.
//! The members of a homogeneous aggregate are neighbours in the signature, and so get neighbouring registers. Where an
//! aggregate must skip registers or go on the stack whole, lowering asks a [`Placer`] what is left, and adds fillers.
//!
//! No back end needs the registers of Win64 or of WebAssembly, so everything is on the stack there, as a `va_list` finds it.

use smallvec::SmallVec;

use super::{Mode, Passing, Signature, Ty};
use crate::target::CAbi;

/// By its number in instructions: `rdi` is 7, and so is `x7`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GeneralRegister(pub u8);

/// `xmm0` or `v0`, and so on. On x86-64 it is as wide as its value, which may take AVX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VectorRegister(pub u8);

/// By its depth in the x87 stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct X87Register(pub u8);

/// A value is in the low bytes of its register or slot. An offset is from the stack pointer just before the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    General(GeneralRegister),
    /// An integer of more than 64 bits.
    Pair {
        low: GeneralRegister,
        high: GeneralRegister,
    },
    Vector(VectorRegister),
    X87(X87Register),
    Stack {
        offset: u64,
    },
    /// What a `ByValue` pointer points to is copied here. The pointer does not travel.
    Copy {
        offset: u64,
    },
}

/// A kind of register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bank {
    General,
    Vector,
    X87,
}

impl Bank {
    #[inline]
    pub fn of(ty: Ty) -> Bank {
        match ty {
            _ if ty.is_int() || ty.is_pointer() => Bank::General,
            Ty::F80 => Bank::X87,
            _ => Bank::Vector,
        }
    }
}

/// The locations of a whole call.
#[derive(Clone, Debug)]
pub struct Locations {
    pub parameters: SmallVec<[Location; 8]>,
    /// Only libVCT's own functions have more results than C can. Those that find no register follow the arguments on
    /// the stack, which the C and LLVM back ends do not copy: each leaves them to its compiler.
    pub results: SmallVec<[Location; 2]>,
    /// Where the function hands back the address of a result in memory, if it must.
    pub returned_address: Option<GeneralRegister>,
    /// The register in which a variadic call says how many vector registers it uses, and that number.
    pub vector_count: Option<(GeneralRegister, u8)>,
    /// How many bytes the caller sets aside, which is a multiple of `stack_align`.
    pub stack_size: u64,
    /// Of the stack pointer just before the call.
    pub stack_align: u64,
}

impl Locations {
    pub fn of(signature: Signature<'_>, abi: CAbi) -> Locations {
        let mut arguments = Placer::for_arguments(abi);
        let (named, unnamed) = signature.parameters.split_at(signature.named_count());
        let mut parameters: SmallVec<_> = named.iter().map(|&passing| arguments.place(passing)).collect();
        arguments.start_unnamed();
        parameters.extend(unnamed.iter().map(|&passing| arguments.place(passing)));

        let mut returns = Placer { stack: arguments.stack, ..Placer::for_results(abi) };
        let results = signature.results.iter().map(|&passing| returns.place(passing)).collect();
        let is_handed_back = signature.results.is_empty()
            && signature.parameters.first().is_some_and(|first| first.mode() == Mode::StructResult);
        let counter = match abi {
            CAbi::SystemV => signature.fixed.map(|_| RAX),
            CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Win64 | CAbi::Wasm => None,
        };
        Locations {
            parameters,
            results,
            returned_address: returns
                .registers
                .general
                .first()
                .filter(|_| is_handed_back)
                .copied()
                .map(GeneralRegister),
            vector_count: counter.map(|register| (register, arguments.taken(Bank::Vector) as u8)),
            stack_size: returns.stack.size.next_multiple_of(returns.stack.align),
            stack_align: returns.stack.align,
        }
    }
}

const RAX: GeneralRegister = GeneralRegister(0);
const X8: GeneralRegister = GeneralRegister(8);
const CALL_ALIGN: u64 = 16;

/// The registers for one list. Those of the other banks are numbered from zero.
struct Registers {
    general: &'static [u8],
    vector: u8,
    x87: u8,
}

/// `rdi`, `rsi`, `rdx`, `rcx`, `r8` and `r9`.
const SYSTEM_V_ARGUMENTS: Registers = Registers { general: &[7, 6, 2, 1, 8, 9], vector: 8, x87: 0 };
/// `rax` and `rdx`, and then `rcx`, which C does not use, for a panic beside them.
const SYSTEM_V_RESULTS: Registers = Registers { general: &[0, 2, 1], vector: 2, x87: 2 };
const AAPCS64: Registers = Registers { general: &[0, 1, 2, 3, 4, 5, 6, 7], vector: 8, x87: 0 };
const NONE: Registers = Registers { general: &[], vector: 0, x87: 0 };

#[derive(Clone, Copy)]
struct Stack {
    size: u64,
    align: u64,
}

/// Gives out the locations of one list of arguments or of results, in order.
#[derive(Clone, Copy)]
pub struct Placer {
    abi: CAbi,
    registers: &'static Registers,
    /// By bank.
    taken: [u8; 3],
    stack: Stack,
    is_unnamed: bool,
}

impl Placer {
    #[inline]
    pub fn for_arguments(abi: CAbi) -> Placer {
        let registers = match abi {
            CAbi::SystemV => &SYSTEM_V_ARGUMENTS,
            CAbi::Aapcs64 | CAbi::AppleArm64 => &AAPCS64,
            CAbi::Win64 | CAbi::Wasm => &NONE,
        };
        Placer { abi, registers, taken: [0; 3], stack: Stack { size: 0, align: CALL_ALIGN }, is_unnamed: false }
    }

    #[inline]
    pub fn for_results(abi: CAbi) -> Placer {
        let registers = match abi {
            CAbi::SystemV => &SYSTEM_V_RESULTS,
            CAbi::Aapcs64 | CAbi::AppleArm64 => &AAPCS64,
            CAbi::Win64 | CAbi::Wasm => &NONE,
        };
        Placer { registers, ..Placer::for_arguments(abi) }
    }

    /// What follows is passed for the `...`.
    pub fn start_unnamed(&mut self) {
        self.is_unnamed = true;
        match self.abi {
            CAbi::SystemV | CAbi::Aapcs64 | CAbi::Win64 => {}
            CAbi::AppleArm64 => {
                (self.registers, self.taken) = (&NONE, [0; 3]);
                self.stack.size = self.stack.size.next_multiple_of(8);
            }
            // They have a buffer of their own.
            CAbi::Wasm => self.stack.size = 0,
        }
    }

    pub fn is_unnamed(&self) -> bool {
        self.is_unnamed
    }

    /// How many registers are used or skipped.
    #[inline]
    pub fn taken(&self, bank: Bank) -> u32 {
        self.taken[bank as usize].into()
    }

    #[inline]
    pub fn free(&self, bank: Bank) -> u32 {
        let all = match bank {
            Bank::General => self.registers.general.len() as u32,
            Bank::Vector => self.registers.vector.into(),
            Bank::X87 => self.registers.x87.into(),
        };
        all - self.taken(bank)
    }

    /// The end of the last slot on the stack.
    pub fn stack_size(&self) -> u64 {
        self.stack.size
    }

    #[inline]
    pub fn place(&mut self, passing: Passing) -> Location {
        let ty = passing.ty;
        let in_registers = match passing.mode() {
            Mode::ByValue => match self.abi {
                CAbi::SystemV | CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Win64 => {
                    return Location::Copy { offset: self.take_stack(passing.size.into(), passing.align()) };
                }
                // Only the address of the copy is passed.
                CAbi::Wasm => None,
            },
            Mode::IndirectResult => Some(Location::General(X8)),
            Mode::Plain | Mode::SignExtended | Mode::ZeroExtended | Mode::StructResult | Mode::ResultAddress => {
                match Bank::of(ty) {
                    Bank::General if ty.is_pointer() || ty.is_narrow_int() => {
                        self.take_general().map(Location::General)
                    }
                    Bank::General => self.take_pair(),
                    Bank::Vector if size_of(ty) > 16 && !self.has_wide_vectors() => None,
                    Bank::Vector => self.take(Bank::Vector).map(|number| Location::Vector(VectorRegister(number))),
                    Bank::X87 => self.take(Bank::X87).map(|depth| Location::X87(X87Register(depth))),
                }
            }
        };
        in_registers.unwrap_or_else(|| Location::Stack { offset: self.take_stack(size_of(ty), size_of(ty)) })
    }

    /// A variadic function saves only 16 bytes of each register.
    fn has_wide_vectors(&self) -> bool {
        match self.abi {
            CAbi::SystemV => !self.is_unnamed,
            CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Win64 | CAbi::Wasm => false,
        }
    }

    #[inline]
    fn take(&mut self, bank: Bank) -> Option<u8> {
        let index = self.taken[bank as usize];
        (self.free(bank) > 0).then(|| {
            self.taken[bank as usize] += 1;
            index
        })
    }

    #[inline]
    fn take_general(&mut self) -> Option<GeneralRegister> {
        self.take(Bank::General).map(|index| GeneralRegister(self.registers.general[usize::from(index)]))
    }

    fn take_pair(&mut self) -> Option<Location> {
        match self.abi {
            // A last register stays free for a later argument.
            CAbi::SystemV if self.free(Bank::General) < 2 => return None,
            CAbi::AppleArm64 if self.free(Bank::General) == 1 => self.taken[Bank::General as usize] += 1,
            CAbi::SystemV | CAbi::AppleArm64 | CAbi::Win64 | CAbi::Wasm => {}
            CAbi::Aapcs64 => self.taken[Bank::General as usize] += self.taken[Bank::General as usize] % 2,
        }
        Some(Location::Pair { low: self.take_general()?, high: self.take_general()? })
    }

    fn take_stack(&mut self, size: u64, align: u64) -> u64 {
        let (align, slot) = match self.abi {
            CAbi::SystemV => (align, 8),
            CAbi::Aapcs64 => (align.min(CALL_ALIGN), 8),
            CAbi::AppleArm64 => (align.min(CALL_ALIGN), if self.is_unnamed { 8 } else { 1 }),
            CAbi::Win64 => (8, 8),
            CAbi::Wasm => (align.min(CALL_ALIGN), 4),
        };
        let offset = self.stack.size.next_multiple_of(align);
        self.stack = Stack { size: offset + size.max(1).next_multiple_of(slot), align: self.stack.align.max(align) };
        offset
    }
}

/// The size of the C type that holds a value, which is its alignment too.
fn size_of(ty: Ty) -> u64 {
    (ty.bits().div_ceil(8).next_power_of_two() * ty.lanes().next_power_of_two()).into()
}
