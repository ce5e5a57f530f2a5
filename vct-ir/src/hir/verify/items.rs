//! The rules that concern items, checked once the whole module is there.

use crate::diag::{Code, Diagnostic};
use crate::hir::ItemKind;
use crate::hir::module::Blame;
use crate::hir::tables::{ItemHead, ItemId, KindSet, LabelId, Member, Snapshot, Tables, TypeId, TypeKind};
use crate::support::limits::MAX_OBJECT_BYTES;
use crate::traits::TraitKind;

/// A common symbol has no section, and so nothing that would choose one.
const NOT_COMMON: KindSet = {
    use TraitKind::*;
    KindSet::of(&[AliasOf, InlineOnly, ReadOnly, Section, ThreadLocal])
};

/// The traits that name a function to the linker, or choose among its definitions.
const NAMED: KindSet = {
    use TraitKind::*;
    KindSet::of(&[ExportC, InlineOnly, Instance, LinkName, Weak])
};

const CALLED_BY_C: KindSet = {
    use TraitKind::*;
    KindSet::of(&[ExportC, Finalize, Init, OnPanic, OnUncaught])
};

/// Checks every item, and tells each function which of its labels its statics point to.
pub(in crate::hir) fn finish_module(
    module: &mut Snapshot<'_>,
    static_labels: &[(ItemId, LabelId)],
) -> Vec<(Blame, Diagnostic)> {
    let mut errors = Vec::new();
    for &(function, label) in static_labels {
        let labels = module.definition_mut(function).map(|definition| &mut definition.body.labels);
        match labels.filter(|labels| labels.get(label).is_some_and(|row| row.is_addressable != 0)) {
            Some(labels) => labels[label].address_uses += 1,
            None => {
                let message = "a static of this function takes the address of a label that no statement outside a block expression has";
                errors.push((
                    Blame::item(function, module.head(function)),
                    Diagnostic::error(Code::InvalidJump, message),
                ));
            }
        }
    }
    for item in module.items() {
        let head = module.head(item);
        if head.is_linked() && module.dormant.binary_search(&item).is_ok() {
            continue;
        }
        if let Some(error) = check_item(module.tables, head, module.definition(item).is_some()) {
            errors.push((Blame::item(item, head), error));
        }
    }
    super::coroutines::check_items(module, &mut errors);
    errors
}

fn check_item(tables: &Tables, head: &ItemHead, is_defined: bool) -> Option<Diagnostic> {
    let (types, traits) = (&tables.types, tables.traits.kinds(head.traits));
    let error = |code, what: &str| Some(Diagnostic::error(code, format!("`{}` {what}", &tables.names[head.name])));
    for (one, other) in [
        (TraitKind::Inline, TraitKind::NoInline),
        (TraitKind::OnPanic, TraitKind::OnUncaught),
        (TraitKind::ThreadLocal, TraitKind::Binding),
    ] {
        if traits.has(one) && traits.has(other) {
            return error(Code::InvalidTrait, &format!("cannot be both `{}` and `{}`", one.name(), other.name()));
        }
    }
    if traits.has(TraitKind::AliasOf) && (is_defined || !head.is_extern) {
        return error(Code::InvalidItem, "is an alias, so it must be an `extern` declaration with no body or value");
    }
    let is_definition = is_defined || !head.is_extern || traits.has(TraitKind::AliasOf);
    match tables.traits.text(head.traits, TraitKind::Weak).map(|kind| &tables.names[kind]) {
        Some(_) if !is_definition => {
            return error(Code::InvalidTrait, "is only declared, so its `weak` takes no argument");
        }
        Some("common")
            if head.kind != ItemKind::Global || is_defined || !traits.intersection(NOT_COMMON).is_empty() =>
        {
            return error(Code::InvalidTrait, "is `common`, so it must be a plain global with no value or section");
        }
        _ => {}
    }
    if head.kind == ItemKind::Global && types.try_layout(head.ty).is_none_or(|layout| layout.size > MAX_OBJECT_BYTES) {
        return error(Code::IncompleteType, "has a type that is never defined, or is past the object size limit");
    }
    let TypeKind::Function { members, is_variadic, .. } = types.kind(head.ty) else { return None };
    if head.kind != ItemKind::Function {
        return None;
    }
    if let Some(member) = types.members(members).iter().find(|member| types.try_layout(member.ty).is_none()) {
        let ty = tables.describe_type(member.ty);
        return error(Code::IncompleteType, &format!("takes or returns a `{ty}`, whose size is never known"));
    }
    let is_too_large = |member: &Member| types.layout(member.ty).size > MAX_OBJECT_BYTES;
    if types.members(members).iter().any(is_too_large) {
        return error(
            Code::LimitExceeded,
            &format!("passes a value past the object size limit of {MAX_OBJECT_BYTES} bytes"),
        );
    }
    let has_types = |wanted: &[TypeId]| {
        !is_variadic && types.members(members).iter().map(|member| member.ty).eq(wanted.iter().copied())
    };
    if (traits.has(TraitKind::Init) || traits.has(TraitKind::Finalize)) && !(is_defined && has_types(&[TypeId::UNIT])) {
        return error(Code::InvalidItem, "runs at start or end, so it has a body, no parameters and no result");
    }
    if traits.has(TraitKind::Property) && (head.parent == ItemId::NONE || types.members(members).len() != 2) {
        return error(Code::InvalidItem, "is a property, so it is a member of a record and has one parameter");
    }
    let number = TypeId::integer(false, 32);
    let is_panic_hook = traits.has(TraitKind::OnPanic) || traits.has(TraitKind::OnUncaught);
    if is_panic_hook && !(is_defined && has_types(&[TypeId::UNIT, TypeId::STR, TypeId::STR, number, number])) {
        return error(Code::InvalidItem, "is a hook for panics, so it has a body and is a `fn(str, str, u32, u32)`");
    }
    if is_panic_hook && (head.is_pub || head.is_extern || !traits.intersection(NAMED).is_empty()) {
        return error(Code::InvalidItem, "is a hook for panics, so it is not `pub` and has no linker name of its own");
    }
    if traits.has(TraitKind::ResumesPanic) && (!head.is_extern || traits.has(TraitKind::NoPanic)) {
        return error(Code::InvalidTrait, "has `resumes_panic`, so it must be `extern` and cannot be `no_panic`");
    }
    let is_main = head.parent == ItemId::NONE && is_defined && &tables.names[head.name] == "main";
    if traits.has(TraitKind::HirAbi) && (is_main || !traits.intersection(CALLED_BY_C).is_empty()) {
        return error(Code::InvalidTrait, "is called from outside HIR, so it cannot be `hir_abi`");
    }
    if is_main
        && !traits.has(TraitKind::LinkName)
        && !has_types(&[TypeId::I32])
        && !has_types(&[TypeId::I32, TypeId::I32, types.pointer(TypeId::STR)])
    {
        return error(Code::InvalidItem, "must be `fn main() -> i32` or `fn main(argc: i32, argv: *str) -> i32`");
    }
    None
}
