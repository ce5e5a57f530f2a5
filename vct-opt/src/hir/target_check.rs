//! Refuses what a module's target does not have.

use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::FloatType;
use vct_ir::hir::tables::{ItemId, Member, Snapshot, TypeId, TypeKind};
use vct_ir::support::table::IdSet;
use vct_ir::target::features::Entry;
use vct_ir::target::safeguards::Safeguards;
use vct_ir::target::{Architecture, CAbi, LongDouble, Target};
use vct_ir::traits::TraitKind;

use crate::lower::locate_node;
use crate::lower::plan::protection;

pub(crate) fn check(module: &Snapshot<'_>) -> Result<(), Diagnostics> {
    let mut seen = IdSet::new(&module.tables.arena);
    let mut unseen = module.items().filter(|&item| seen.insert(module.head(item).traits));
    if let Some(error) = unseen.find_map(|item| Some(fault_in_traits(module, item)?.at(module.locate_item(item)))) {
        return Err(error.into());
    }
    if has_f80(module.tables.target) && has_by_value(module.tables.target) {
        return Ok(());
    }
    let mut seen = IdSet::new(&module.tables.arena);
    module.items().find_map(|item| first_fault(module, item, &mut seen)).map_or(Ok(()), |error| Err(error.into()))
}

fn has_f80(target: Target) -> bool {
    match target.long_double() {
        LongDouble::F80 => true,
        LongDouble::F128 => false,
    }
}

/// Whether its ABI ever copies an argument in memory to the stack.
fn has_by_value(target: Target) -> bool {
    match target.c_abi() {
        CAbi::SystemV => true,
        CAbi::Aapcs64 => false,
    }
}

fn fault_in_traits(module: &Snapshot<'_>, item: ItemId) -> Option<Diagnostic> {
    let (tables, traits) = (module.tables, module.head(item).traits);
    let signs_returns = match tables.target.architecture() {
        Architecture::X86_64 => false,
        Architecture::Aarch64 => true,
    };
    if !signs_returns && protection::stated(tables, traits).contains(Safeguards::SIGNED_RETURNS) {
        let message = format!("the target `{}` has no `signed_returns`", tables.target.triple());
        return Some(Diagnostic::error(Code::Unsupported, message).with_remedy("ask for `shadow_stack`"));
    }
    let mut entries = tables.names[tables.traits.text(traits, TraitKind::TargetFeatures)?].split_terminator(',');
    let is_foreign = |entry| {
        Target::ALL.iter().any(|&target| matches!(Entry::read(entry, target), Some(Entry::Adds(feature)) if !feature.is_usual() && feature.reserved_register().is_none()))
    };
    let unknown = entries.find(|&entry| Entry::read(entry, tables.target).is_none() && !is_foreign(entry))?;
    let message = format!("the processor feature `{unknown}` is unknown, or cannot be honoured");
    Some(Diagnostic::error(Code::Unsupported, message).with_remedy("give features as LLVM names them, such as `+avx2`"))
}

fn first_fault(module: &Snapshot<'_>, item: ItemId, seen: &mut IdSet<TypeId>) -> Option<Diagnostic> {
    let (head, types) = (module.head(item), &module.tables.types);
    let mut fault_in = |ty| fault_in_type(module, ty, seen);
    let mut declared = types.fields(head.ty).iter().map(|field| field.ty).chain([head.ty]);
    if let Some(error) = declared.find_map(&mut fault_in) {
        return Some(error.at(module.locate_item(item)));
    }
    let body = &module.definition(item)?.body;
    let in_node =
        body.types.ids().find_map(|node| Some(fault_in(body.types[node])?.at(locate_node(module, item, node))));
    in_node
        .or_else(|| Some(body.locals.rows().iter().find_map(|local| fault_in(local.ty))?.at(module.locate_item(item))))
}

fn fault_in_type(module: &Snapshot<'_>, ty: TypeId, seen: &mut IdSet<TypeId>) -> Option<Diagnostic> {
    let (tables, mut pending) = (module.tables, vec![ty]);
    let is_by_value = |member: &Member| tables.traits.kinds(member.traits).has(TraitKind::ByValue);
    while let Some(ty) = pending.pop() {
        let (what, remedy) = match tables.types.kind(ty) {
            _ if !seen.insert(ty) => continue,
            TypeKind::Float(FloatType::F80) if !has_f80(tables.target) => {
                ("`f80`", "use `f128`, which is C's `long double` there")
            }
            TypeKind::Function { members, .. }
                if !has_by_value(tables.target) && tables.types.members(members).iter().any(is_by_value) =>
            {
                ("`by_value`", "pass the record itself")
            }
            kind => {
                tables.types.for_each_part(kind, |part| pending.push(part));
                continue;
            }
        };
        let message = format!("the target `{}` has no {what}", tables.target.triple());
        return Some(Diagnostic::error(Code::Unsupported, message).with_remedy(remedy));
    }
    None
}
