//! Finds the source's names and types for a finished program's values. A row knows its node, so the passes carry nothing
//! for this.

use rustc_hash::FxHashMap;
use vct_ir::config::Generator;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Body, Definition, ItemId, LocalId, NodeId, TypeId, TypeKind, View};
use vct_ir::support::table::{Id, Span};
use vct_ir::vir::source_names::{Carries, Item, Local, NameId, Parameter, SourceNames};
use vct_ir::vir::source_types::{self, Shape};
use vct_ir::vir::{Mode, Passing, Program, Signature, SignatureId, SymbolId, Ty};

use super::source_types::SourceTypes;
use crate::lower::abi::{Form, lower_signature, value_type};
use crate::lower::plan::Plan;
use crate::lower::plan::runtime::Runtime;
use crate::ssa::frame::change_private_signatures;

struct Finder<'a> {
    plan: &'a Plan<'a>,
    found: SourceNames,
    ids: FxHashMap<&'a str, NameId>,
    types: Option<SourceTypes<'a>>,
}

/// Does nothing unless the program is to be C that someone may read.
pub(crate) fn fill_in(plan: &mut Plan<'_>) {
    let is_read = match plan.config.backend().generator() {
        Some(Generator::C) => !plan.config.mangled(),
        Some(Generator::Llvm | Generator::Native) | None => false,
    };
    if !is_read {
        return;
    }
    plan.program.source_names = find(plan);
    if !plan.program.source_names.types.is_empty() {
        for function in change_private_signatures(&mut plan.program, &with_signs) {
            plan.program.source_names.items[function.index()].is_private = true;
        }
    }
}

fn find(plan: &Plan<'_>) -> SourceNames {
    let (module, types) = (plan.module, (!plan.config.debug_info()).then(|| SourceTypes::new(plan)));
    let mut finder = Finder { plan, found: SourceNames::default(), ids: FxHashMap::default(), types };
    finder.found.items.resize(plan.program.symbols.len(), Item::UNKNOWN);
    let (mut locals, is_live) = (Vec::new(), |symbol| plan.program.live.binary_search(&symbol).is_ok());
    for item in module.items() {
        let (head, symbol) = (module.head(item), plan.symbol(item));
        if head.kind != ItemKind::Function {
            if is_live(symbol) {
                finder.found.items[symbol.index()].ty = finder.ty(head.ty);
            }
        } else if let Some(Definition { body, .. }) = module.definition(item) {
            locals.clear();
            locals.extend(body.locals.rows().iter().map(|local| (finder.name(body.name(local.name)), local.ty)));
            if locals.iter().any(|&(name, _)| name != NameId::NONE) {
                finder.nodes(item, body, &mut locals);
            }
            if plan.program.body(symbol).is_some() {
                finder.signature(item, &locals);
            }
        }
    }
    let words = module.tables.types.intern(TypeKind::Array { element: TypeId::U64, length: 2 });
    for (variable, ty) in [(Runtime::State, words), (Runtime::IsInHook, TypeId::U8)] {
        if is_live(plan.runtime(variable)) {
            finder.found.items[plan.runtime(variable).index()].ty = finder.ty(ty);
        }
    }
    SourceNames { types: finder.types.map_or_else(Vec::new, SourceTypes::describe), ..finder.found }
}

impl<'a> Finder<'a> {
    fn name(&mut self, name: &'a str) -> NameId {
        if name.is_empty() {
            return NameId::NONE;
        }
        *self.ids.entry(name).or_insert_with(|| {
            self.found.names.push(name.to_owned());
            NameId::new(self.found.names.len() - 1)
        })
    }

    fn ty(&mut self, ty: TypeId) -> source_types::TypeId {
        self.types.as_mut().map_or(source_types::TypeId::NONE, |types| types.id(ty))
    }

    /// A `ptr` among `locals` gets the type to which it is cast, if that is only one.
    fn nodes(&mut self, item: ItemId, body: &Body, locals: &mut [(NameId, TypeId)]) {
        let types = &self.plan.module.tables.types;
        // By node: the local that gets its value, and whether it is that local's declaration.
        let mut takers = vec![(LocalId::NONE, false); body.node_count()];
        let mut casts = vec![None; locals.len()];
        let is_pointer = |node| matches!(types.kind(body.types[node]), TypeKind::Pointer { .. });
        for node in NodeId::range(body.node_count()).rev() {
            match body.view(node) {
                View::Declare { local, value } => {
                    takers[node.index()] = (local, true);
                    if let Some(value) = value {
                        takers[value.index()] = (local, false);
                    }
                }
                View::Assign { place, value } => {
                    if let View::Local(local) = body.view(place) {
                        takers[value.index()] = (local, false);
                    }
                }
                View::For { counter, .. } => takers[node.index()] = (counter, false),
                View::Cast(value) if is_pointer(node) && body.types[value] == TypeId::PTR => match body.view(value) {
                    View::Local(local) => {
                        let cast = casts[local.index()].get_or_insert(body.types[node]);
                        *cast = if *cast == body.types[node] { *cast } else { TypeId::PTR };
                        locals[local.index()].1 = *cast;
                    }
                    _ => takers[value.index()] = takers[node.index()],
                },
                _ => {}
            }
        }
        for (node, (taker, is_declaration)) in NodeId::range(body.node_count()).zip(takers) {
            let (name, ty) = match taker.some() {
                Some(local) => locals[local.index()],
                None if matches!(body.view(node), View::Local(_)) => continue,
                None => match types.kind(body.types[node]) {
                    TypeKind::Record { .. } | TypeKind::Pointer { .. } => (NameId::NONE, body.types[node]),
                    _ => continue,
                },
            };
            let (held, local) =
                (if is_declaration { Ty::VOID } else { value_type(types, ty) }, Local { name, ty: self.ty(ty) });
            self.found.of_nodes.push((self.plan.origin(item, node), held, local));
        }
    }

    fn signature(&mut self, item: ItemId, locals: &[(NameId, TypeId)]) {
        let (plan, tables, head) = (self.plan, self.plan.module.tables, self.plan.module.head(item));
        let abi = lower_signature(tables, &plan.program.pools, head.ty, plan.convention(item));
        let span = Span { start: self.found.parameters.len() as u32, len: abi.parameters.passings.len() as u32 };
        self.found.parameters.resize(span.range().end, Parameter::UNKNOWN);
        for (route, &(name, ty)) in abi.routes.iter().zip(locals) {
            let carries = match route.form {
                Form::Direct => Carries::Value,
                Form::Memory => Carries::Address,
                Form::Pieces => Carries::Piece,
            };
            let local = Local { name, ty: self.ty(ty) };
            self.found.parameters[span.range()][route.range()].fill(Parameter { local, carries });
        }
        let (result, mut ty) = (tables.types.members(head.signature)[0].ty, source_types::TypeId::NONE);
        match abi.result.form {
            Form::Direct => ty = self.ty(result),
            Form::Memory => {
                let local = Local { name: self.name("result"), ty: self.ty(result) };
                self.found.parameters[span.range()][0] = Parameter { local, carries: Carries::Address };
            }
            Form::Pieces => {}
        }
        self.found.items[plan.symbol(item).index()] = Item { ty, parameters: span, is_private: false };
    }
}

/// Marks what the source has as a signed integer of 32 or 64 bits, which changes only how C spells it.
fn with_signs(program: &Program, function: SymbolId, old: SignatureId) -> Option<SignatureId> {
    let (source, signature) = (&program.source_names, program.pools.signature(old));
    let sign = |passing: &mut Passing, ty: source_types::TypeId| {
        if let Some(&Shape::Scalar { ty: ty @ (Ty::I32 | Ty::I64), is_signed: true }) =
            source.types.get(ty.index()).map(|it| &it.shape)
            && *passing == Passing::new(ty, Mode::Plain)
        {
            *passing = Passing::new(ty, Mode::SignExtended);
        }
    };
    let (mut parameters, mut results) = (signature.parameters.to_vec(), signature.results.to_vec());
    for (index, passing) in parameters.iter_mut().enumerate() {
        sign(passing, source.of_parameter(function, index).local.ty);
    }
    results.iter_mut().take(1).for_each(|passing| sign(passing, source.item(function).ty));
    Some(program.pools.intern_signature(Signature { parameters: &parameters, results: &results, ..signature }))
}
