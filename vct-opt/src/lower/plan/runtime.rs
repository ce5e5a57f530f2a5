//! The symbols that lowered code needs beyond its module's own: a few from the C library, and those that panics use.
//!
//! A panic is one pointer to a heap record, which holds the address of its position's text and then its message.

use vct_ir::support::arena::Arena;
use vct_ir::support::table::{List, Text};
use vct_ir::vir::{Data, Facts, Linkage, Mode, Passing, Pools, Signature, SignatureId, Symbol, SymbolKind};
use vct_ir::vir::{Ty, Visibility};

/// Where a panic's message starts in its record.
pub const MESSAGE_OFFSET: i64 = 8;
/// Where [`Runtime::State`] keeps the panic that is in flight, or null.
pub const IN_FLIGHT_OFFSET: i64 = 0;
/// Where [`Runtime::State`] keeps a byte that is one while a function that tests for panics is on the stack.
pub const ACTIVE_OFFSET: i64 = 8;
const STATE_SIZE: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    /// `(position: ptr, message: ptr) -> ptr` makes a panic's record.
    NewPanic,
    /// `(position: ptr, message: ptr)` reports an uncaught panic and exits.
    Abort,
    /// The thread's panic state, which every module in the program shares. It starts as zero.
    State,
    /// C's `printf`. `@print` uses only `%s`, `%lld`, `%llu`, `%.*llu`, `%g` and `%Lg`.
    Printf,
    /// C's `free`, for a panic's record or null.
    Free,
    // Only the bodies of `NewPanic` and `Abort` use the rest.
    Malloc,
    Strlen,
    Fflush,
    Dprintf,
    Exit,
}

impl Runtime {
    pub const ALL: &[Runtime] = {
        use Runtime::*;
        &[NewPanic, Abort, State, Printf, Free, Malloc, Strlen, Fflush, Dprintf, Exit]
    };

    /// Whether lowering builds a body for it.
    pub fn has_body(self) -> bool {
        matches!(self, Runtime::NewPanic | Runtime::Abort)
    }

    /// A module may declare one of the C library's functions too, under the same name.
    pub fn name(self) -> &'static str {
        match self {
            Runtime::NewPanic => "vct_new_panic",
            Runtime::Abort => "vct_abort",
            Runtime::State => "vct_panic_state_v1",
            Runtime::Printf => "printf",
            Runtime::Free => "free",
            Runtime::Malloc => "malloc",
            Runtime::Strlen => "strlen",
            Runtime::Fflush => "fflush",
            Runtime::Dprintf => "dprintf",
            Runtime::Exit => "_exit",
        }
    }

    pub fn symbol(self, arena: &Arena, pools: &Pools) -> Symbol {
        let function = || SymbolKind::Function {
            signature: self.signature(pools, &[]),
            parameters: List::new(arena),
            target_features: None,
        };
        let (kind, linkage, visibility, align) = match self {
            Runtime::State => {
                let kind = SymbolKind::Variable { size: STATE_SIZE, data: Some(Data::zeros(arena)) };
                (kind, Linkage::Shared, Visibility::Hidden, 8)
            }
            _ if self.has_body() => (function(), Linkage::Internal, Visibility::Default, 1),
            _ => (function(), Linkage::External, Visibility::Default, 1),
        };
        Symbol {
            name: Text::new(arena, self.name()),
            kind,
            linkage,
            visibility,
            facts: self.facts(),
            safeguards: Default::default(),
            align,
            section: None,
        }
    }

    /// The signature of a call that passes values of the types `extra` for the `...`.
    pub(in crate::lower) fn signature(self, pools: &Pools, extra: &[Ty]) -> SignatureId {
        let (parameters, result): (&[Ty], _) = match self {
            Runtime::NewPanic => (&[Ty::PTR, Ty::PTR], Some(Ty::PTR)),
            Runtime::Abort => (&[Ty::PTR, Ty::PTR], None),
            Runtime::Printf | Runtime::Fflush => (&[Ty::PTR], Some(Ty::I32)),
            Runtime::Free => (&[Ty::PTR], None),
            Runtime::Malloc => (&[Ty::I64], Some(Ty::PTR)),
            Runtime::Strlen => (&[Ty::PTR], Some(Ty::I64)),
            Runtime::Dprintf => (&[Ty::I32, Ty::PTR], Some(Ty::I32)),
            Runtime::Exit => (&[Ty::I32], None),
            Runtime::State => unreachable!("the state is not a function"),
        };
        let plain = |&ty: &Ty| Passing::new(ty, Mode::Plain);
        let passings: smallvec::SmallVec<[Passing; 8]> = parameters.iter().chain(extra).map(plain).collect();
        pools.intern_signature(Signature {
            parameters: &passings,
            results: result.as_ref().map(plain).as_slice(),
            fixed: matches!(self, Runtime::Printf | Runtime::Dprintf).then_some(parameters.len() as u32),
        })
    }

    fn facts(self) -> Facts {
        let rare = Facts::COLD | Facts::NO_INLINE | Facts::LOCAL;
        match self {
            Runtime::NewPanic => rare | Facts::NO_WRITE | Facts::RESULT_NON_NULL,
            Runtime::Abort => rare | Facts::NO_RETURN,
            Runtime::State => Facts::THREAD_LOCAL | Facts::LOCAL,
            Runtime::Exit => Facts::NO_RETURN,
            _ => Facts::empty(),
        }
    }
}
