//! The C ABI: how each HIR parameter and result becomes the scalars of a VIR signature.
//!
//! What is common to all targets is here: the traits that bypass classification, the extension of narrow integers,
//! and the extra result that carries a panic. An ABI says only how an aggregate is cut up, given the registers that
//! VIR's [`Placer`] has left.

pub(super) mod aarch64;
mod apple;
pub(super) mod wasm;
pub(super) mod win64;
pub(super) mod x86_64;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use vct_ir::hir::tables::{Layout, Member, Tables, TypeId, TypeKind, Types};
use vct_ir::support::table::descend;
use vct_ir::target::CAbi;
use vct_ir::traits::TraitKind;
use vct_ir::vir::locations::Placer;
use vct_ir::vir::{Mode, Passing, Pools, Signature, SignatureId, Ty};

/// How a panic leaves a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// Nothing in the module unwinds: a panic prints and exits on the spot. Either every item has this or none does.
    Abort,
    /// No panic leaves it.
    Plain,
    /// Only HIR calls it: directly from this module, or as `hir_abi`. It has one more result: the panic, or null.
    Flagged,
    /// It has its C signature, and leaves a panic in the thread's state if its caller has asked for that there.
    Boundary,
}

impl Convention {
    /// Whether a panic makes the function return, so that `no_return`, `pure` and `read_only` are untrue of its VIR.
    pub fn returns_on_panic(self) -> bool {
        matches!(self, Convention::Flagged | Convention::Boundary)
    }
}

/// The form in which a value travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// As one VIR value, which is wider than the HIR one for an odd-width integer or a promoted argument.
    Direct,
    /// As any number of pieces of its image in memory.
    Pieces,
    /// As the address of its image. For a result, that address is the first parameter.
    Memory,
}

/// The VIR parameters or results `first..first + count`, which stand for one HIR value.
#[derive(Clone, Copy, Debug)]
pub struct Route {
    pub form: Form,
    pub first: u32,
    pub count: u32,
    /// The bytes of a value that travels in pieces. An integer piece may reach past them.
    pub size: u32,
}

impl Route {
    pub fn range(self) -> std::ops::Range<usize> {
        self.first as usize..(self.first + self.count) as usize
    }
}

/// VIR parameters or results, each with its offset in the HIR value that it is a piece of.
#[derive(Clone, Default)]
pub struct Pieces {
    pub passings: SmallVec<[Passing; 8]>,
    pub offsets: SmallVec<[u32; 8]>,
}

/// A function type, lowered.
#[derive(Clone)]
pub struct FunctionAbi {
    pub signature: SignatureId,
    /// One for each HIR parameter. A VIR parameter between two routes only fills a register or some of the stack.
    pub routes: SmallVec<[Route; 8]>,
    pub result: Route,
    pub parameters: Pieces,
    pub results: Pieces,
    /// Whether the last result is the panic, or null. With `hir_abi` it is, whatever the convention.
    pub is_flagged: bool,
}

impl FunctionAbi {
    /// Whether a call may write to memory just because of how its values travel.
    pub fn may_write(&self) -> bool {
        self.parameters.passings.iter().any(|passing| passing.is_callers_copy() || passing.mode().is_result_address())
    }
}

/// The signature of a function of type `ty`.
pub fn lower_signature(tables: &Tables, pools: &Pools, ty: TypeId, convention: Convention) -> FunctionAbi {
    lower_call(tables, pools, ty, convention, &[])
}

/// The signature of a call that also passes `extra` for the callee's `...`.
pub(super) fn lower_call(
    tables: &Tables,
    pools: &Pools,
    ty: TypeId,
    convention: Convention,
    extra: &[Member],
) -> FunctionAbi {
    let TypeKind::Function { members, is_variadic, hir_abi, .. } = tables.types.kind(ty) else {
        unreachable!("only a function is called")
    };
    let (returned, declared) = tables.types.members(members).split_first().expect("a function has a result");
    // A function that returns in memory has no result in registers, and a flagged one needs one.
    let abi = tables.target.c_abi();
    let is_flagged = hir_abi || convention == Convention::Flagged;
    let result_mode = if is_flagged { Mode::Plain } else { Mode::of_result_address(abi) };
    let pointer = Ty::pointer(tables.target.pointer_width());
    let mut router = Router { tables, abi, pointer, result_mode, is_result: true, placer: Placer::for_results(abi) };
    let (mut parameters, mut results) = (Pieces::default(), Pieces::default());
    let result = if hir_abi || is_flagged && !has_two_results(abi) {
        hir_result(&tables.types, returned.ty, abi, &mut results)
    } else {
        router.route(&mut results, *returned, false)
    };
    (router.placer, router.is_result) = (Placer::for_arguments(abi), false);
    if result.form == Form::Memory {
        results = Pieces::default();
        router.push(&mut parameters, router.result_address(tables.types.layout(returned.ty)), 0);
    }
    if is_flagged {
        results.passings.push(Passing::new(pointer, Mode::Plain));
    }
    let mut routes: SmallVec<_> = declared.iter().map(|&member| router.route(&mut parameters, member, false)).collect();
    let fixed = is_variadic.then_some(parameters.passings.len() as u32);
    router.placer.start_unnamed();
    routes.extend(extra.iter().map(|&member| router.route(&mut parameters, member, true)));
    let signature =
        pools.intern_signature(Signature { parameters: &parameters.passings, results: &results.passings, fixed });
    FunctionAbi { signature, routes, result, parameters, results, is_flagged }
}

/// What a caller aligns an argument in memory to. Microsoft asks 16 bytes of every copy, which neither gcc nor clang
/// gives, so a callee counts only on the alignment of the type.
pub(super) fn sent_align(passing: Passing, abi: CAbi) -> u64 {
    match abi {
        CAbi::Win64 if passing.is_callers_copy() => passing.align().max(16),
        CAbi::Win64 | CAbi::SystemV | CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Wasm => passing.align(),
    }
}

/// Whether C can return two words without going through memory.
fn has_two_results(abi: CAbi) -> bool {
    match abi {
        CAbi::SystemV | CAbi::Aapcs64 | CAbi::AppleArm64 => true,
        CAbi::Win64 | CAbi::Wasm => false,
    }
}

/// How an `hir_abi` function returns. Where a word and a panic are two integer registers, they are to every back end,
/// which is not so for floats or for more words. So anything else goes through memory.
fn hir_result(types: &Types, ty: TypeId, abi: CAbi, results: &mut Pieces) -> Route {
    let route = |form, count| Route { form, first: 0, count, size: 0 };
    let word = match value_type(types, ty) {
        _ if types.layout(ty).size == 0 => return route(Form::Pieces, 0),
        _ if !has_two_results(abi) => return route(Form::Memory, 1),
        pointer if pointer.is_pointer() => pointer,
        value if value.is_narrow_int() => Ty::I64,
        _ => return route(Form::Memory, 1),
    };
    results.passings.push(Passing::new(word, Mode::Plain));
    results.offsets.push(0);
    route(Form::Direct, 1)
}

/// The VIR type of a scalar or a vector, and void for an aggregate.
#[inline]
pub fn value_type(types: &Types, ty: TypeId) -> Ty {
    match types.kind(ty) {
        TypeKind::Integer { bits, .. } => Ty::int(bits),
        TypeKind::Bool => Ty::BOOL,
        TypeKind::Float(format) => Ty::float(format),
        TypeKind::Str | TypeKind::Ptr | TypeKind::Pointer { .. } | TypeKind::Function { .. } => {
            Ty::pointer(types.pointer_width())
        }
        TypeKind::Array { .. } | TypeKind::Tuple(_) | TypeKind::Record { .. } => Ty::VOID,
        TypeKind::Parameter { .. } => Ty::VOID,
        TypeKind::Enum { base, .. } => value_type(types, base),
        TypeKind::Vector { element, lanes } => value_type(types, element).with_lanes(lanes),
    }
}

/// The type that an integer, or each lane of a vector of them, is stored in. Any other type is its own.
#[inline]
pub fn storage_type(ty: Ty) -> Ty {
    if ty.lane().is_int() { Ty::int(ty.bits().max(8).next_power_of_two()).with_lanes(ty.lanes()) } else { ty }
}

/// What C's default promotions make of a scalar.
pub(super) fn promoted_type(ty: Ty) -> Ty {
    match storage_type(ty) {
        Ty::I8 | Ty::I16 => Ty::I32,
        Ty::F32 => Ty::F64,
        other => other,
    }
}

/// A scalar at an offset in a larger value.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) ty: Ty,
    pub(super) offset: u32,
}

/// Visits the fields or elements of an aggregate or a vector, each with its offset, apart from those that are empty.
fn for_each_member(types: &Types, ty: TypeId, offset: u64, visit: &mut dyn FnMut(TypeId, u64)) {
    if types.layout(ty).size == 0 {
        return;
    }
    descend(|| match types.kind(ty) {
        TypeKind::Array { element, length } | TypeKind::Vector { element, lanes: length } => {
            let stride = types.layout(element).size;
            (0..u64::from(length)).for_each(|index| visit(element, offset + index * stride));
        }
        _ => {
            let fields = types.fields(ty).iter().zip(types.offsets(ty));
            let occupied = fields.filter(|(field, _)| types.layout(field.ty).size > 0);
            occupied.for_each(|(field, inner)| visit(field.ty, offset + inner));
        }
    });
}

/// Visits the arrays of no elements in the fields that [`for_each_member`] leaves out, with each one's element type.
fn for_each_empty_array(types: &Types, ty: TypeId, offset: u64, visit: &mut dyn FnMut(TypeId, u64)) {
    let fields = types.fields(ty).iter().zip(types.offsets(ty));
    for (field, inner) in fields.filter(|(field, _)| types.layout(field.ty).size == 0) {
        let (mut pending, mut seen) = (vec![field.ty], FxHashSet::default());
        while let Some(empty) = pending.pop() {
            match types.kind(empty) {
                _ if !seen.insert(empty) => {}
                TypeKind::Array { element, length: 0 } => visit(element, offset + inner),
                TypeKind::Array { element, .. } => pending.push(element),
                _ => pending.extend(types.fields(empty).iter().map(|field| field.ty)),
            }
        }
    }
}

/// Visits the scalars and vectors that a value is made of.
fn for_each_piece(types: &Types, ty: TypeId, offset: u64, visit: &mut dyn FnMut(Piece)) {
    match value_type(types, ty) {
        Ty::VOID => for_each_member(types, ty, offset, &mut |member, at| for_each_piece(types, member, at, visit)),
        ty => visit(Piece { ty, offset: offset as u32 }),
    }
}

/// How a target passes an aggregate, a vector or a wide integer.
enum Cut {
    Pieces { fillers: SmallVec<[Ty; 8]>, pieces: SmallVec<[Piece; 2]> },
    Memory(Passing),
}

impl Cut {
    fn without_fillers(pieces: SmallVec<[Piece; 2]>) -> Cut {
        Cut::Pieces { fillers: SmallVec::new(), pieces }
    }

    /// As the address of a copy that the caller makes.
    fn by_address(types: &Types, ty: TypeId) -> Cut {
        let Layout { size, align } = types.layout(ty);
        Cut::Memory(Passing::in_memory(Ty::pointer(types.pointer_width()), Mode::Plain, size, align))
    }
}

struct Router<'a> {
    tables: &'a Tables,
    abi: CAbi,
    pointer: Ty,
    is_result: bool,
    result_mode: Mode,
    placer: Placer,
}

impl Router<'_> {
    fn route(&mut self, list: &mut Pieces, member: Member, is_promoted: bool) -> Route {
        let mut first = list.passings.len() as u32;
        let form = self.add(list, member, is_promoted, &mut first);
        let size = if form == Form::Pieces { self.tables.types.layout(member.ty).size as u32 } else { 0 };
        Route { form, first, count: list.passings.len() as u32 - first, size }
    }

    /// Moves `first` past any fillers.
    fn add(&mut self, list: &mut Pieces, member: Member, is_promoted: bool, first: &mut u32) -> Form {
        let Tables { types, traits, .. } = self.tables;
        let ty = value_type(types, member.ty);
        let stated_layout = |kind| match traits.arguments(member.traits, kind)? {
            [size, align] => Some(Layout { size: size.integer() as u64, align: align.integer() as u64 }),
            _ => None,
        };
        // The AAPCS64 leaves spare bits undefined, and starts a wide integer at an even register even if it is raw.
        let (extends_integers, cuts_raw_integers, cuts_long_doubles) = match self.abi {
            CAbi::SystemV | CAbi::AppleArm64 | CAbi::Wasm => (true, false, false),
            CAbi::Aapcs64 => (false, true, false),
            CAbi::Win64 => (member.ty == TypeId::BOOL, false, true),
        };
        let cuts_into_lanes = || match self.abi {
            CAbi::SystemV | CAbi::Aapcs64 | CAbi::AppleArm64 | CAbi::Win64 => false,
            CAbi::Wasm => wasm::is_tiny_vector(ty),
        };
        let is_raw = traits.kinds(member.traits).has(TraitKind::InRegisters);
        let passing = if let Some(Layout { size, align }) =
            stated_layout(TraitKind::ByValue).filter(|_| ty.is_pointer())
        {
            Passing::in_memory(ty, Mode::ByValue, size, align)
        } else if let Some(layout) = stated_layout(TraitKind::StructResult).filter(|_| ty.is_pointer()) {
            self.result_address(layout)
        } else if is_raw && ty == Ty::VOID {
            let stated = traits.arguments(member.traits, TraitKind::InRegisters).and_then(|stated| stated.first());
            let cut = self.cut_as_it_is(member.ty, stated.map(|align| align.integer() as u64));
            return self.add_cut(list, cut, first);
        } else if is_raw && cuts_into_lanes() {
            return self.add_cut(list, wasm::cut_into_lanes(types, member.ty, self.is_result), first);
        } else if is_raw && !(cuts_raw_integers && ty.is_int()) {
            Passing::new(ty, Mode::Plain)
        } else if ty == Ty::VOID || ty.is_vector() || storage_type(ty) == Ty::I128 || cuts_long_doubles && ty == Ty::F80
        {
            return self.add_cut(list, self.cut(member.ty), first);
        } else if is_promoted {
            Passing::new(promoted_type(ty), Mode::Plain)
        } else {
            let extension = if types.is_signed(member.ty) { Mode::SignExtended } else { Mode::ZeroExtended };
            let passed = if member.ty == TypeId::BOOL { ty } else { storage_type(ty) };
            Passing::new(
                passed,
                if extends_integers && passed.is_int() && passed.bits() < 32 { extension } else { Mode::Plain },
            )
        };
        self.push(list, passing, 0);
        Form::Direct
    }

    fn cut(&self, ty: TypeId) -> Cut {
        match self.abi {
            CAbi::SystemV => x86_64::cut(&self.placer, &self.tables.types, ty, x86_64::Dialect::on(self.tables.target)),
            CAbi::Aapcs64 => aarch64::cut(&self.placer, &self.tables.types, ty),
            CAbi::AppleArm64 => apple::cut(&self.placer, &self.tables.types, ty),
            CAbi::Win64 => win64::cut(&self.tables.types, ty, self.is_result),
            CAbi::Wasm => wasm::cut(&self.tables.types, ty),
        }
    }

    /// Cuts an aggregate that is `in_registers`.
    fn cut_as_it_is(&self, ty: TypeId, stack_align: Option<u64>) -> Cut {
        match self.abi {
            CAbi::SystemV | CAbi::Win64 | CAbi::Wasm => {
                let mut pieces = SmallVec::new();
                for_each_piece(&self.tables.types, ty, 0, &mut |piece| pieces.push(piece));
                Cut::without_fillers(pieces)
            }
            CAbi::AppleArm64 => apple::cut_as_it_is(&self.placer, &self.tables.types, ty),
            CAbi::Aapcs64 => aarch64::cut_as_it_is(&self.placer, &self.tables.types, ty, stack_align),
        }
    }

    fn add_cut(&mut self, list: &mut Pieces, cut: Cut, first: &mut u32) -> Form {
        match cut {
            Cut::Memory(passing) => {
                self.push(list, passing, 0);
                Form::Memory
            }
            Cut::Pieces { fillers, pieces } => {
                *first += fillers.len() as u32;
                fillers.into_iter().for_each(|ty| self.push(list, Passing::new(ty, Mode::Plain), 0));
                pieces.into_iter().for_each(|piece| self.push(list, Passing::new(piece.ty, Mode::Plain), piece.offset));
                Form::Pieces
            }
        }
    }

    fn result_address(&self, Layout { size, align }: Layout) -> Passing {
        match self.result_mode {
            Mode::Plain => Passing::new(self.pointer, Mode::Plain),
            mode => Passing::in_memory(self.pointer, mode, size, align),
        }
    }

    fn push(&mut self, list: &mut Pieces, passing: Passing, offset: u32) {
        self.placer.place(passing);
        list.passings.push(passing);
        list.offsets.push(offset);
    }
}
