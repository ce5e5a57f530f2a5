//! The rules for coroutines: what one may be and hold, and how it may be named.

use super::Walk;
use crate::diag::{Code, Diagnostic};
use crate::hir::Builtin;
use crate::hir::module::Blame;
use crate::hir::tables::{
    Contents, ItemHead, ItemId, KindSet, LocalId, NodeId, Snapshot, Tables, TypeId, TypeKind, Uses, View,
};
use crate::support::limits::COROUTINE_FRAME_ALIGN;
use crate::traits::TraitKind;

/// They have the function called, give it a symbol, or describe a call of it.
const FOR_CALLED_FUNCTIONS: KindSet = {
    use TraitKind::*;
    KindSet::of(&[
        Pure,
        ReadOnly,
        NoReturn,
        ReturnsTwice,
        ExportC,
        Init,
        Finalize,
        Property,
        InlineOnly,
        Weak,
        LinkName,
        AliasOf,
        Visibility,
        Used,
        Inline,
        Specialize,
        OnPanic,
        OnUncaught,
        HirAbi,
    ])
};

pub(super) fn check_items(module: &Snapshot<'_>, errors: &mut Vec<(Blame, Diagnostic)>) {
    let (tables, mut names) = (module.tables, Vec::new());
    let mut refuse = |item: ItemId, what: &str| {
        let head = module.head(item);
        let message = format!("`{}` {what}", &tables.names[head.name]);
        errors.push((Blame::item(item, head), Diagnostic::error(Code::InvalidItem, message)));
    };
    for item in module.items().filter(|&item| tables.is_coroutine(item)) {
        let head = module.head(item);
        names.extend((head.parent == ItemId::NONE).then_some(head.name));
        if let Some(fault) = fault_of(tables, head).filter(|_| head.generic == ItemId::NONE) {
            refuse(item, &format!("is a coroutine, so it cannot {fault}"));
        }
    }
    for item in module.items().take_while(|_| !names.is_empty()) {
        if tables.traits.text(module.head(item).traits, TraitKind::AliasOf).is_some_and(|name| names.contains(&name)) {
            refuse(item, "is an alias of a coroutine, which has no address");
        }
    }
}

fn fault_of(tables: &Tables, head: &ItemHead) -> Option<String> {
    let members = tables.types.members(head.signature);
    let own = tables.traits.kinds(head.traits).intersection(FOR_CALLED_FUNCTIONS);
    let is_passed_as = |kind| members.iter().any(|member| tables.traits.find(member.traits, kind).is_some());
    let is_refused = |&&kind: &&TraitKind| own.has(kind) || kind.shapes_calls() && is_passed_as(kind);
    Some(match tables.types.kind(head.ty) {
        _ if members[0].ty != TypeId::UNIT => "have a result".to_owned(),
        _ if head.is_extern => "be `extern`".to_owned(),
        TypeKind::Function { is_variadic: true, .. } => "be variadic".to_owned(),
        _ => format!("have `{}`", TraitKind::ALL.iter().find(is_refused)?.name()),
    })
}

impl Walk<'_> {
    #[inline]
    pub(super) fn refuse_coroutine(&mut self, node: NodeId, item: ItemId, what: &str) {
        if self.tables.is_coroutine(item) {
            let name = &self.tables.names[self.tables.items[item].name];
            let error = Diagnostic::error(Code::InvalidOperand, format!("`{name}` is a coroutine, so it {what}"));
            self.error(node, error.with_remedy("use `@coroutine_start` and `@coroutine_resume`"));
        }
    }

    pub(super) fn use_coroutine(&mut self, node: NodeId, builtin: Builtin, arguments: &[NodeId]) {
        self.contents |= Contents::COROUTINE_USE;
        let named_at = match builtin {
            Builtin::CoroutineSize => Some(0),
            Builtin::CoroutineStart => Some(1),
            _ => None,
        };
        if named_at.is_none() {
            self.contents |= Contents::INDIRECT_CALL;
        } else if builtin == Builtin::CoroutineSize && (self.stage > 1 || !self.is_function) {
            self.error(node, Diagnostic::error(Code::NotConstant, "`@coroutine_size` is not a compile-time value"));
        }
        for (index, &argument) in arguments.iter().enumerate() {
            match self.body.view(argument) {
                View::Item(coroutine) if named_at == Some(index) => self.use_item(coroutine, Uses::ADDRESSED),
                _ => self.nested(argument),
            }
        }
    }

    pub(super) fn without_suspension(&mut self, inside: &'static str, visit: impl FnOnce(&mut Self)) {
        let outer = self.bars_suspension.replace(inside);
        visit(self);
        self.bars_suspension = outer;
    }

    pub(super) fn check_suspension(&mut self, node: NodeId) {
        let message = match self.bars_suspension {
            _ if !self.is_coroutine => "`@suspend` can only be used in a `#[coroutine]` function".to_owned(),
            Some(inside) => format!("`@suspend` cannot be used in {inside}"),
            None => return,
        };
        self.error(node, Diagnostic::error(Code::InvalidJump, message));
    }

    pub(super) fn check_stack_use(&mut self, node: NodeId, builtin: Builtin) {
        if self.is_coroutine {
            let message = format!("`@{}` cannot be used in a coroutine, which keeps no stack", builtin.name());
            self.error(node, Diagnostic::error(Code::InvalidOperand, message));
        }
    }

    /// `node` declares the local.
    pub(super) fn check_frame_alignment(&mut self, node: NodeId, local: LocalId) {
        let natural = self.tables.types.try_layout(self.body.locals[local].ty).map_or(1, |layout| layout.align);
        let asked = match self.body.view(node) {
            View::Declare { .. } => self.tables.traits.integer(self.body.traits_of(node), TraitKind::Align),
            _ => None,
        };
        let align = natural.max(asked.map_or(1, |align| align as u64));
        if align > COROUTINE_FRAME_ALIGN {
            let name = self.local_name(local);
            let message =
                format!("{name} is aligned to {align}, but a coroutine's frame only to {COROUTINE_FRAME_ALIGN}");
            self.error(node, Diagnostic::error(Code::InvalidType, message));
        }
    }
}
