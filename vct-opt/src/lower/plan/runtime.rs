//! The symbols that lowered code needs beyond its module's own: a few from the C library, and those that panics use.
//!
//! A panic is one pointer to a heap record: the fields below, then its message, then the name of its file. The JIT has
//! its own copy of the functions that have bodies, which must keep to the same rules.

use smallvec::SmallVec;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{KindSet, Snapshot};
use vct_ir::support::arena::Arena;
use vct_ir::support::table::Text;
use vct_ir::target::{Architecture, ObjectFormat, System, Target};
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Data, Facts, Linkage, Pools, SignatureId, Symbol, SymbolKind};
use vct_ir::vir::{Ty, Visibility, panics};

/// Where a panic's record has the address of its position's text.
pub const POSITION_OFFSET: i64 = 0;
pub const PAYLOAD_OFFSET: i64 = 8;
pub const MESSAGE_OFFSET: i64 = 32;

/// The parts of the position: a `str` and two `u32`s. Each pointer in a record has eight bytes to itself.
pub const fn place_fields(pointer: Ty) -> [(i64, Ty); 3] {
    [(16, pointer), (24, Ty::I32), (28, Ty::I32)]
}

/// Where [`Runtime::State`] keeps the word that `function/crossing.rs` describes.
pub const WORD_OFFSET: i64 = 0;
/// Where [`Runtime::State`] keeps the address of the heap cell for a parked panic, once the thread has parked one.
pub const CELL_OFFSET: i64 = 8;
const STATE_SIZE: u64 = 16;
/// No address has this bit of the word.
pub const RESUMES: u128 = 1 << 62;
/// No function has this address.
pub const UNWATCHED: u128 = 1;

pub const UNCAUGHT_STATUS: u128 = 101;
pub const REPORT: &str = "%s: panic: %s\n";
pub const REPORT_AT_BOUNDARY: &str =
    "%s: panic: %s\nnote: a panic does not enter C, unless the call into C has `resumes_panic`\n";

/// The length of [`Runtime::Payloads`], a power of two.
pub const PAYLOAD_SLOTS: u64 = 1024;

/// `dlopen` has little room for the thread-locals of objects that want any of them at a fixed offset.
const MAX_FIXED_THREAD_BYTES: u64 = 128;

/// Whether the state can lie at a fixed offset that each access adds to the thread's register. Any other way to reach it
/// lets a compiler keep its address across a call, after which a fibre may be on another thread.
pub(super) fn can_fix_state(module: &Snapshot<'_>) -> bool {
    let tables = module.tables;
    let thread_locals = module.items().map(|item| module.head(item)).filter(|head| {
        head.kind == ItemKind::Global && tables.traits.find(head.traits, TraitKind::ThreadLocal).is_some()
    });
    match (tables.target.architecture(), tables.target.object_format()) {
        (Architecture::X86_64, ObjectFormat::Elf) => {
            thread_locals.map(|head| tables.types.layout(head.ty).size).sum::<u64>() <= MAX_FIXED_THREAD_BYTES
        }
        // It has one thread.
        (Architecture::Wasm32, _) => true,
        (Architecture::Aarch64, _) | (_, ObjectFormat::Coff | ObjectFormat::MachO | ObjectFormat::Wasm) => false,
    }
}

/// Whether the C library's `fma` rounds only once.
pub(crate) fn has_exact_fma(target: Target) -> bool {
    match target.system() {
        System::Linux | System::Macos => true,
        System::Windows | System::Wasi => false,
    }
}

macro_rules! runtime {
    ($($(#[$doc:meta])* $part:ident = $name:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Runtime {
            $($(#[$doc])* $part,)*
        }

        impl Runtime {
            pub const ALL: &[Runtime] = &[$(Runtime::$part,)*];

            /// A module may declare one of the C library's functions too, under the same name.
            pub fn name(self) -> &'static str {
                match self {
                    $(Runtime::$part => $name,)*
                }
            }

            pub fn named(name: &str) -> Option<Runtime> {
                $(if name == $name { return Some(Runtime::$part) })*
                None
            }
        }
    };
}

runtime! {
    /// `(position: ptr, message: ptr) -> ptr` makes a panic's record.
    NewPanic = "vct_new_panic",
    /// The same, and then runs `on_panic`.
    Raise = "vct_raise",
    /// `(position: ptr, message: ptr)` raises a panic that nothing can catch.
    Abort = "vct_abort",
    /// `(panic: ptr)` runs `on_uncaught` or reports, and exits.
    Uncaught = "vct_uncaught",
    /// `(position: ptr, message: ptr)` prints the default report and exits.
    Report = "vct_report",
    /// `(panic: ptr, found: i64, function: ptr, copy: ptr)` leaves the panic in `State` if it may leave a function,
    /// which has these two addresses and found this word on entry.
    Escape = "vct_escape",
    /// `(panic: ptr)` notes a panic that waits for a `resumes_panic` call to return.
    Park = "vct_park",
    /// `(panic: ptr)` undoes `Park`.
    Unpark = "vct_unpark",
    /// `(cell: ptr)` reports a panic that is still parked when its thread or the process ends.
    CheckParked = "vct_check_parked",
    /// `() -> ptr` gives the address of `State`, in a way that no compiler can reuse.
    FindState = "vct_find_state",
    /// `(bounds: ptr)` stores the lowest address of the thread's stack and its size, or one and zero if they are unknown.
    MeasureStack = "vct_measure_stack",
    /// `(bounds: ptr) -> i64` gives the bytes of stack that are left, or the largest number if that is unknown.
    StackRoom = "vct_stack_room",
    /// `(panic: ptr, payload: ptr)` puts the payload in `Payloads`.
    HoldPayload = "vct_hold_payload",
    /// `(panic: ptr) -> ptr` takes its payload out of `Payloads` and gives it. Either may be null.
    TakePayload = "vct_take_payload",
    /// `(f64, f64, f64) -> f64` is `@fma`, where the C library's is not exact.
    Fma = "vct_fma",
    /// The table that `function/payloads.rs` describes, which every module in the program shares.
    Payloads = panics::PAYLOADS,
    /// The thread's panic state, which every module in the program shares. It starts as zero.
    State = panics::STATE,
    /// A byte for each thread, which is one while a hook runs.
    IsInHook = panics::IS_IN_HOOK,
    /// The program's hooks, which may be absent.
    OnPanic = panics::ON_PANIC,
    OnUncaught = panics::ON_UNCAUGHT,
    /// `() -> i32`, which only the compile-time engine has: whether it is running a whole program.
    IsInterpreting = "vct_is_interpreting",
    /// C's `printf`. `@print` uses only `%s`, `%lld`, `%llu`, `%.*llu`, `%g` and `%Lg`.
    Printf = "printf",
    /// C's `free`, for a panic's record or null.
    Free = "free",
    // Only the bodies of those above use the rest.
    Malloc = "malloc",
    Strlen = "strlen",
    Fflush = "fflush",
    Dprintf = "dprintf",
    Exit = "_exit",
    AtThreadExit = "__cxa_thread_atexit_impl",
    AtExit = "__cxa_atexit",
    ThisThread = "pthread_self",
    GetAttributes = "pthread_getattr_np",
    GetStack = "pthread_attr_getstack",
    DestroyAttributes = "pthread_attr_destroy",
    /// What tells the C library which object a function to run at exit belongs to.
    ObjectHandle = "__dso_handle",
    /// Microsoft's own `printf` spells floats in another way, and knows no `f80`.
    MingwPrintf = "__mingw_printf",
    MingwFprintf = "__mingw_fprintf",
    StandardStream = "__acrt_iob_func",
    AtWindowsThreadExit = "__cxa_thread_atexit",
    StackLimits = "GetCurrentThreadStackLimits",
    AtMacosThreadExit = "_tlv_atexit",
    StackTop = "pthread_get_stackaddr_np",
    StackSize = "pthread_get_stacksize_np",
    /// Where WebAssembly's linker has put the stack in memory. Before version 16 it does not say, and both are null.
    StackLow = "__stack_low",
    StackHigh = "__stack_high",
}

impl Runtime {
    /// Whether lowering builds a body for it.
    pub fn has_body(self) -> bool {
        use Runtime::*;
        matches!(
            self,
            NewPanic
                | Raise
                | Abort
                | Uncaught
                | Report
                | Escape
                | Park
                | Unpark
                | CheckParked
                | FindState
                | MeasureStack
                | StackRoom
                | HoldPayload
                | TakePayload
                | Fma
        )
    }

    /// Whether it is a hook that gets a weak body which does nothing, since the linker would refuse a missing one.
    pub fn stands_in(self, target: Target) -> bool {
        let allows_missing = match target.object_format() {
            ObjectFormat::Elf | ObjectFormat::Coff | ObjectFormat::Wasm => true,
            ObjectFormat::MachO => false,
        };
        matches!(self, Runtime::OnPanic | Runtime::OnUncaught) && !allows_missing
    }

    /// What `@print` calls.
    pub(in crate::lower) fn printf(target: Target) -> Runtime {
        match target.system() {
            System::Linux | System::Macos | System::Wasi => Runtime::Printf,
            System::Windows => Runtime::MingwPrintf,
        }
    }

    /// Whether code for `target` may use it.
    pub(in crate::lower) fn exists_on(self, target: Target) -> bool {
        use Runtime::*;
        let system = target.system();
        match self {
            MingwPrintf | MingwFprintf | StandardStream | AtWindowsThreadExit | StackLimits => {
                system == System::Windows
            }
            AtMacosThreadExit | StackTop | StackSize => system == System::Macos,
            StackLow | StackHigh => system == System::Wasi,
            AtThreadExit | GetAttributes | GetStack | DestroyAttributes => system == System::Linux,
            ThisThread => matches!(system, System::Linux | System::Macos),
            Dprintf => system != System::Windows,
            Fma => !has_exact_fma(target),
            _ => true,
        }
    }

    pub(in crate::lower) fn never_returns(self) -> bool {
        self.facts().contains(Facts::NO_RETURN)
    }

    /// The hook that a function with these traits is.
    pub(super) fn hook_of(kinds: KindSet) -> Option<Runtime> {
        let hooks = [(TraitKind::OnPanic, Runtime::OnPanic), (TraitKind::OnUncaught, Runtime::OnUncaught)];
        hooks.into_iter().find(|&(kind, _)| kinds.has(kind)).map(|(_, hook)| hook)
    }

    pub fn symbol(self, arena: &Arena, pools: &Pools, target: Target) -> Symbol {
        let function = || SymbolKind::Function {
            signature: self.signature(pools, target, &[]),
            parameters: SmallVec::new(),
            target_features: None,
        };
        let shared = |size| {
            (SymbolKind::Variable { size, data: Some(Data::zeros(arena)) }, Linkage::Shared, Visibility::Default, 8)
        };
        let (kind, linkage, visibility, align) = match self {
            Runtime::State => shared(STATE_SIZE),
            Runtime::IsInHook => shared(1),
            Runtime::Payloads => shared(8 * PAYLOAD_SLOTS),
            Runtime::ObjectHandle => {
                (SymbolKind::Variable { size: 1, data: None }, Linkage::External, Visibility::Hidden, 1)
            }
            Runtime::StackLow | Runtime::StackHigh => {
                (SymbolKind::Variable { size: 0, data: None }, Linkage::Weak, Visibility::Default, 1)
            }
            Runtime::OnPanic | Runtime::OnUncaught => (function(), Linkage::Weak, Visibility::Default, 1),
            _ if self.has_body() => (function(), Linkage::Internal, Visibility::Default, 1),
            _ => (function(), Linkage::External, Visibility::Default, 1),
        };
        Symbol {
            name: Text::fixed(self.name()),
            kind,
            linkage,
            visibility,
            facts: self.facts() | if self.stands_in(target) { Facts::INSTANCE } else { Facts::empty() },
            safeguards: Default::default(),
            align,
            section: None,
        }
    }

    /// The signature of a call that passes values of the types `extra` for the `...`.
    pub(in crate::lower) fn signature(self, pools: &Pools, target: Target, extra: &[Ty]) -> SignatureId {
        let pointer = Ty::pointer(target.pointer_width());
        let size = pointer.as_integers();
        let (parameters, result): (&[Ty], _) = match self {
            Runtime::NewPanic | Runtime::Raise => (&[pointer, pointer], Some(pointer)),
            Runtime::TakePayload => (&[pointer], Some(pointer)),
            Runtime::Abort | Runtime::Report | Runtime::HoldPayload => (&[pointer, pointer], None),
            Runtime::Escape => (&[pointer, Ty::I64, pointer, pointer], None),
            Runtime::FindState => (&[], Some(pointer)),
            Runtime::OnPanic | Runtime::OnUncaught => (&[pointer, pointer, Ty::I32, Ty::I32], None),
            Runtime::IsInterpreting => (&[], Some(Ty::I32)),
            Runtime::MeasureStack => (&[pointer], None),
            Runtime::ThisThread => (&[], Some(Ty::I64)),
            Runtime::GetAttributes => (&[Ty::I64, pointer], Some(Ty::I32)),
            Runtime::DestroyAttributes => (&[pointer], Some(Ty::I32)),
            Runtime::AtThreadExit | Runtime::AtWindowsThreadExit | Runtime::AtExit | Runtime::GetStack => {
                (&[pointer, pointer, pointer], Some(Ty::I32))
            }
            Runtime::Printf | Runtime::MingwPrintf | Runtime::Fflush => (&[pointer], Some(Ty::I32)),
            Runtime::Free | Runtime::Uncaught | Runtime::Park | Runtime::Unpark | Runtime::CheckParked => {
                (&[pointer], None)
            }
            Runtime::Malloc => (&[size], Some(pointer)),
            Runtime::Fma => (&[Ty::F64; 3], Some(Ty::F64)),
            Runtime::Strlen => (&[pointer], Some(size)),
            Runtime::StackRoom => (&[pointer], Some(Ty::I64)),
            Runtime::StackTop | Runtime::StackSize => (&[Ty::I64], Some(Ty::I64)),
            Runtime::StandardStream => (&[Ty::I32], Some(pointer)),
            Runtime::MingwFprintf => (&[pointer, pointer], Some(Ty::I32)),
            Runtime::StackLimits | Runtime::AtMacosThreadExit => (&[pointer, pointer], None),
            Runtime::Dprintf => (&[Ty::I32, pointer], Some(Ty::I32)),
            Runtime::Exit => (&[Ty::I32], None),
            Runtime::State
            | Runtime::IsInHook
            | Runtime::Payloads
            | Runtime::ObjectHandle
            | Runtime::StackLow
            | Runtime::StackHigh => {
                unreachable!("{self:?} is not a function")
            }
        };
        let fixed = matches!(self, Runtime::Printf | Runtime::Dprintf | Runtime::MingwPrintf | Runtime::MingwFprintf)
            .then_some(parameters.len() as u32);
        match extra {
            [] => pools.intern_plain_signature(parameters, result, fixed),
            _ => pools.intern_plain_signature(&[parameters, extra].concat(), result, fixed),
        }
    }

    fn facts(self) -> Facts {
        let rare = Facts::COLD | Facts::NO_INLINE | Facts::LOCAL;
        match self {
            Runtime::NewPanic => rare | Facts::NO_WRITE | Facts::RESULT_NON_NULL,
            Runtime::Raise => rare | Facts::RESULT_NON_NULL,
            Runtime::Abort | Runtime::Uncaught | Runtime::Report => rare | Facts::NO_RETURN,
            Runtime::Escape | Runtime::Park | Runtime::Unpark | Runtime::CheckParked | Runtime::MeasureStack => rare,
            Runtime::HoldPayload | Runtime::TakePayload | Runtime::StackRoom => Facts::NO_INLINE | Facts::LOCAL,
            Runtime::Payloads => Facts::LOCAL,
            Runtime::Fma => Facts::NO_INLINE | Facts::LOCAL | Facts::NO_READ | Facts::NO_WRITE | Facts::RETURNS,
            Runtime::FindState => Facts::NO_INLINE | Facts::LOCAL | Facts::RESULT_NON_NULL,
            Runtime::State | Runtime::IsInHook => Facts::THREAD_LOCAL | Facts::LOCAL,
            Runtime::Exit => Facts::NO_RETURN,
            _ => Facts::empty(),
        }
    }
}
