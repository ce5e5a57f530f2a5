//! A whole module in VIR: symbols, their data and bodies, and the pools that rows point into.

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::debug::DebugInfo;
use super::library::LibraryUse;
use super::source_names::SourceNames;
use super::{Body, Mode, Passing, Signature, Ty, short_signatures};
use crate::support::arena::Arena;
use crate::support::table::{Id, Interner, List, OwningList, Span, Text};
use crate::target::Target;
use crate::target::features::{Features, ReservedRegister};
use crate::target::safeguards::Safeguards;

crate::id! {
    /// An item has the symbol with its own number. The run-time support comes after the items.
    pub struct SymbolId;
    /// Interned by several threads, like the next three, so their order must not reach the output.
    pub struct BytesId;
    pub struct SignatureId;
    pub struct AsmId;
    struct PassingsId;
    struct LongSignatureId;
    /// A node of the tree of alias classes, numbered in preorder.
    pub struct AliasClass;
}

pub struct Program {
    pub name: String,
    pub target: Target,
    pub pools: Box<Pools>,
    pub alias_classes: AliasClasses,
    pub symbols: OwningList<Symbol>,
    /// By symbol: the body of each function that is defined here.
    pub bodies: OwningList<Option<Body>>,
    /// The symbols to define or declare, in order of declaration. Nothing in them refers to any other.
    pub live: Vec<SymbolId>,
    /// Every text that the live symbols use, in order of first use.
    pub texts: Vec<BytesId>,
    /// Priority and function, in the order in which they run before `main`. The default priority is 65535.
    pub initializers: Vec<(u16, SymbolId)>,
    /// Sorted the same way. They run after `main`, last first.
    pub finalizers: Vec<(u16, SymbolId)>,
    pub file_assembly: Vec<String>,
    /// What every function has, on top of its own.
    pub safeguards: Safeguards,
    /// In order. What one function reserves, all leave alone.
    pub reserved_registers: Vec<ReservedRegister>,
    /// The texts that other parts of the module define too. The linker keeps one of each.
    pub shared_texts: FxHashSet<BytesId>,
    pub library: LibraryUse,
    pub debug_info: Option<DebugInfo>,
    pub source_names: SourceNames,
    pub reservations: Vec<ReservationGroup>,
    /// Whether the code is sure to end up in an executable, and never in a shared object.
    pub is_for_executable: bool,
}

/// Empty hidden symbols, which are there only so that the linker refuses a second definition.
pub struct ReservationGroup {
    /// Of the groups with one signature, the linker keeps one. Without a signature, the symbols are always kept.
    pub signature: Option<String>,
    /// They hold only ASCII letters, digits, `_`, `.` and `$`, as the signature does.
    pub symbols: Vec<String>,
}

impl Program {
    /// The type of its pointers.
    #[inline]
    pub fn pointer(&self) -> Ty {
        Ty::pointer(self.target.pointer_width())
    }

    #[inline]
    pub fn symbol(&self, symbol: SymbolId) -> &Symbol {
        &self.symbols[symbol.index()]
    }

    /// The processor features that a function states.
    #[inline]
    pub fn features(&self, function: SymbolId) -> Option<&Features> {
        match &self.symbol(function).kind {
            SymbolKind::Function { target_features, .. } => target_features.as_ref(),
            _ => None,
        }
    }

    /// About how many rows' worth of work a symbol's definition is.
    pub fn weight(&self, symbol: SymbolId) -> usize {
        match &self.symbol(symbol).kind {
            SymbolKind::Variable { data: Some(data), .. } => data.pieces.len() + data.bytes.len() / 16,
            _ => self.body(symbol).map_or(0, |body| body.row_count()),
        }
    }

    /// Whether no call of the C library may be made out of a function's loops or its other calls. If the module
    /// defines what a loop could become, any of its functions may be a helper of that one.
    pub fn forbids_builtins(&self, function: SymbolId) -> bool {
        self.library.has_own_idiom || self.symbol(function).facts.contains(Facts::NO_BUILTIN)
    }

    /// Whether a function has a call that takes over its frame.
    pub fn hands_over(&self, function: SymbolId) -> bool {
        self.body(function)
            .is_some_and(|body| body.heads.rows().iter().fold(false, |any, head| any | head.is_handover()))
    }

    #[inline]
    pub fn body(&self, symbol: SymbolId) -> Option<&Body> {
        self.bodies[symbol.index()].as_ref()
    }
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// Exact and unique among those that the linker sees. An internal symbol's name is only a hint: it may be
    /// shared, or be that of a C library function, unless the symbol is `USED`.
    pub name: Text,
    pub kind: SymbolKind,
    pub linkage: Linkage,
    pub visibility: Visibility,
    pub facts: Facts,
    pub safeguards: Safeguards,
    /// One for a function that asks for none.
    pub align: u64,
    pub section: Option<Text>,
}

#[derive(Clone, Debug)]
pub enum SymbolKind {
    Function {
        signature: SignatureId,
        /// One for each parameter of the signature, or empty if nothing is known.
        parameters: SmallVec<[ParameterFacts; 16]>,
        /// `None` if it states none.
        target_features: Option<Features>,
    },
    /// It is only declared here if it has no data.
    Variable { size: u64, data: Option<Data> },
    /// Another name for a function or variable that is defined here.
    Alias(SymbolId),
    /// An item that needs no symbol, such as a type.
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    External,
    /// A definition that the linker may replace, or a declaration that may be null.
    Weak,
    /// A definition that other objects may hold too, all with the same meaning. The linker keeps one.
    Shared,
    /// A zeroed variable that the linker merges with others of its name, keeping the largest.
    Common,
    /// A definition that the linker takes as it does an external one, but that the loader may replace.
    Interposable,
}

impl Linkage {
    /// Whether what runs may be another definition, with another meaning.
    pub fn is_replaceable(self) -> bool {
        matches!(self, Linkage::Weak | Linkage::Common | Linkage::Interposable)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Visibility {
    Default,
    Hidden,
    Protected,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Facts: u32 {
        /// It is kept, under its exact name.
        const USED = 1;
        /// It is in the same executable or shared object, and is not replaced at load time.
        const LOCAL = 1 << 1;
        const MERGEABLE = 1 << 2;
        /// Its definition serves the optimiser only, and is gone by the time that a back end runs.
        const INLINE_ONLY = 1 << 3;
        const CONSTANT = 1 << 4;
        const THREAD_LOCAL = 1 << 5;
        /// The module defines it, in a part that is compiled apart.
        const IN_OTHER_PART = 1 << 6;
        /// A thread-local at a fixed offset from the thread pointer, which takes no call to find.
        const INITIAL_EXEC = 1 << 7;

        /// The function reads no memory that its caller can see.
        const NO_READ = 1 << 8;
        /// The function writes no memory that its caller can see. It may still have other effects.
        const NO_WRITE = 1 << 9;
        /// The function returns and has no effect but its writes, so with `NO_WRITE` an unused call can go.
        const RETURNS = 1 << 10;
        const NO_RETURN = 1 << 11;
        const COLD = 1 << 12;
        const RETURNS_TWICE = 1 << 13;
        const INLINE = 1 << 14;
        /// It is inlined at every level.
        const MUST_INLINE = 1 << 15;
        const INLINE_HINT = 1 << 16;
        const NO_INLINE = 1 << 17;
        const NO_BUILTIN = 1 << 18;
        /// The result points to an object that nothing else does.
        const RESULT_NO_ALIAS = 1 << 19;
        const RESULT_NON_NULL = 1 << 20;

        /// Every object that needs it has a copy of its own, whichever library that came from.
        const INSTANCE = 1 << 24;
    }

    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct ParameterFacts: u8 {
        const NO_ALIAS = 1;
        const NO_ESCAPE = 1 << 1;
        const NON_NULL = 1 << 2;
        const READ_ONLY = 1 << 3;
        /// It is a factor of the size of the object that the function gives.
        const ALLOC_SIZE = 1 << 4;
    }
}

/// The initial contents of a variable. What no piece covers is zero.
#[derive(Clone, Debug)]
pub struct Data {
    /// In order of offset, and not overlapping.
    pub pieces: List<Piece>,
    pub bytes: List<u8>,
}

impl Data {
    pub fn zeros(arena: &Arena) -> Data {
        Data { pieces: List::new(arena), bytes: List::new(arena) }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub offset: u64,
    pub content: Content,
}

#[derive(Clone, Copy, Debug)]
pub enum Content {
    /// A part of [`Data::bytes`].
    Bytes(Span),
    /// A `ptr`, which has `size` bytes.
    Address { of: Referent, offset: i64, size: u8 },
    /// The distance from `from` to `to`, plus `offset`, in `size` bytes.
    Distance { to: Referent, from: Referent, offset: i64, size: u8 },
}

impl Content {
    pub fn size(self) -> u64 {
        match self {
            Content::Bytes(span) => span.len.into(),
            Content::Address { size, .. } | Content::Distance { size, .. } => size.into(),
        }
    }

    /// Whether it is a distance with an end that is no label.
    pub fn spans_symbols(self) -> bool {
        matches!(self, Content::Distance { .. }) && self.referents().any(|end| !matches!(end, Referent::Label { .. }))
    }

    pub fn referents(self) -> impl Iterator<Item = Referent> {
        match self {
            Content::Bytes(_) => [None, None],
            Content::Address { of, .. } => [Some(of), None],
            Content::Distance { to, from, .. } => [Some(to), Some(from)],
        }
        .into_iter()
        .flatten()
    }
}

/// Something whose address is fixed at link time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Referent {
    Symbol(SymbolId),
    Text(BytesId),
    /// What a `LabelAddress` with this index means in that function.
    Label {
        function: SymbolId,
        index: u32,
    },
}

/// In LLVM's spelling, as lowering has simplified it. The signature gives the inputs and the outputs that are not in memory.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct InlineAsm {
    pub template: BytesId,
    pub constraints: BytesId,
    pub signature: SignatureId,
}

/// What rows name by id. Any thread may add to it.
pub struct Pools {
    pub bytes: Interner<BytesId, u8>,
    passings: Interner<PassingsId, Passing>,
    signatures: Interner<LongSignatureId, u32>,
    asms: Interner<AsmId, InlineAsm>,
}

/// A module may be compiled any number of times in its one arena.
impl Drop for Pools {
    fn drop(&mut self) {
        self.bytes.release();
        self.passings.release();
        self.signatures.release();
        self.asms.release();
    }
}

impl Pools {
    pub fn new(arena: &Arena) -> Box<Pools> {
        Box::new(Pools {
            bytes: Interner::new(arena),
            passings: Interner::new(arena),
            signatures: Interner::new(arena),
            asms: Interner::new(arena),
        })
    }

    pub fn intern_signature(&self, Signature { parameters, results, fixed }: Signature<'_>) -> SignatureId {
        let short = short_signatures::number(parameters.iter().copied(), results.iter().copied(), fixed);
        SignatureId::new(short.unwrap_or_else(|| {
            let [parameters, results] = [parameters, results].map(|list| self.passings.intern(list).0);
            short_signatures::COUNT + self.signatures.intern(&[parameters, results, fixed.unwrap_or(u32::MAX)]).index()
        }))
    }

    /// The same, where everything travels plainly.
    #[inline]
    pub fn intern_plain_signature(&self, parameters: &[Ty], result: Option<Ty>, fixed: Option<u32>) -> SignatureId {
        let plain = |&ty: &Ty| Passing::new(ty, Mode::Plain);
        let (parameters, result) = (parameters.iter().map(plain), result.as_ref().map(plain));
        short_signatures::number(parameters.clone(), result.into_iter(), fixed).map(SignatureId::new).unwrap_or_else(
            || {
                let parameters = &parameters.collect::<Vec<_>>();
                self.intern_signature(Signature { parameters, results: result.as_slice(), fixed })
            },
        )
    }

    #[inline]
    pub fn signature(&self, id: SignatureId) -> Signature<'_> {
        let Some(long) = id.index().checked_sub(short_signatures::COUNT) else {
            return short_signatures::spell(id.index());
        };
        let words = &self.signatures[LongSignatureId::new(long)];
        Signature {
            parameters: &self.passings[PassingsId(words[0])],
            results: &self.passings[PassingsId(words[1])],
            fixed: (words[2] != u32::MAX).then_some(words[2]),
        }
    }

    pub fn intern_asm(&self, asm: InlineAsm) -> AsmId {
        self.asms.intern(&[asm])
    }

    /// The text of all inline assembly, live or not, in no fixed order.
    pub fn asm_templates(&self) -> impl Iterator<Item = &[u8]> {
        AsmId::range(self.asms.count()).flat_map(|id| &self.asms[id]).map(|asm| &self.bytes[asm.template])
    }

    pub fn asm(&self, id: AsmId) -> InlineAsm {
        self.asms[id][0]
    }
}

impl AliasClass {
    /// The root, which may alias anything.
    pub const ANY: AliasClass = AliasClass(0);
}

/// Two accesses may alias only if one's class is the other's or an ancestor of it.
#[derive(Clone, Debug)]
pub struct AliasClasses {
    parents: Vec<AliasClass>,
    last_descendants: Vec<AliasClass>,
}

impl AliasClasses {
    /// `parents` lists the parent of each class after the root, in preorder.
    pub fn new(parents: impl IntoIterator<Item = AliasClass>) -> AliasClasses {
        let parents: Vec<_> = [AliasClass::ANY].into_iter().chain(parents).collect();
        let mut last_descendants: Vec<_> = AliasClass::range(parents.len()).collect();
        for (class, parent) in parents.iter().enumerate().rev() {
            last_descendants[parent.index()] = last_descendants[parent.index()].max(last_descendants[class]);
        }
        AliasClasses { parents, last_descendants }
    }

    pub fn count(&self) -> usize {
        self.parents.len()
    }

    /// The root is its own parent.
    pub fn parent(&self, class: AliasClass) -> AliasClass {
        self.parents[class.index()]
    }

    #[inline]
    pub fn may_alias(&self, one: AliasClass, other: AliasClass) -> bool {
        one.max(other) <= self.last_descendants[one.min(other).index()]
    }

    /// The narrowest class that may alias whatever either does.
    #[inline]
    pub fn join(&self, one: AliasClass, other: AliasClass) -> AliasClass {
        let mut ancestor = one.min(other);
        while one.max(other) > self.last_descendants[ancestor.index()] {
            ancestor = self.parent(ancestor);
        }
        ancestor
    }
}
