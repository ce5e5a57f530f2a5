//! Writes a body's columns as a list of stored nodes.

use crate::diag::source::Position;
use crate::hir::TypeClass;
use crate::hir::stored::{self, Form, ItemNumber, PlaceNumber, TraitsNumber, TypeNumber};
use crate::hir::tables::{Body, ItemId, LabelId, LocalKind, NodeId, TraitSetId, TypeId, TypeKind, Types, View};

/// Gives the things that a body mentions their numbers.
pub(crate) trait Numbering {
    fn ty(&mut self, ty: TypeId) -> TypeNumber;
    fn item(&mut self, item: ItemId) -> ItemNumber;
    fn traits(&mut self, traits: TraitSetId) -> TraitsNumber;
    fn place(&mut self, position: Position) -> PlaceNumber;
}

pub(crate) fn flatten<'a>(types: &Types, body: &'a Body, numbering: &mut dyn Numbering) -> stored::Body<'a> {
    let declared = body.locals.rows().iter().filter(|local| local.kind() != LocalKind::Parameter);
    let locals = declared
        .map(|local| stored::Local {
            name: body.name(local.name),
            ty: numbering.ty(local.ty),
            is_var: local.kind() == LocalKind::Var,
        })
        .collect();
    // Parents first and last children first is the reverse of the stored order.
    let (mut order, mut pending) = (Vec::new(), vec![body.root]);
    while let Some(node) = pending.pop() {
        order.push(node);
        body.view(node).for_each_child(|child| pending.push(child));
    }
    let nodes = order.into_iter().rev().map(|node| stored::Node {
        form: form(types, body, node, numbering),
        place: numbering.place(body.positions[node]),
        traits: Some(body.traits_of(node)).filter(|&set| set != TraitSetId::EMPTY).map(|set| numbering.traits(set)),
    });
    stored::Body {
        locals,
        labels: body.labels.rows().iter().map(|label| body.name(label.name)).collect(),
        nodes: nodes.collect(),
    }
}

fn form<'a>(types: &Types, body: &'a Body, node: NodeId, numbering: &mut dyn Numbering) -> Form<'a> {
    // Even a type that is not written is numbered, since the body depends on its declaration.
    let (ty, kind) = (numbering.ty(body.types[node]), types.kind(body.types[node]));
    let count = |list: &[NodeId]| list.len() as u32;
    match body.view(node) {
        View::Literal(bits) => match kind {
            TypeKind::Parameter { class: TypeClass::Float, .. } => Form::Real(ty, bits),
            TypeKind::Parameter { .. } => Form::Whole(ty, bits.cast_signed()),
            _ => Form::Literal(ty, bits),
        },
        View::Text(bytes) => Form::Text(bytes),
        View::Local(local) => Form::Local(local.word()),
        View::Item(item) => Form::Item(numbering.item(item)),
        View::LabelAddress(label) => Form::LabelAddress(label.word()),
        View::Unary(op, _) => Form::Unary(op.spelling()),
        View::Binary(op, ..) => Form::Binary(op.spelling()),
        View::Conditional { .. } => Form::Conditional,
        View::Cast(_) => Form::Cast(ty),
        View::Field { field, .. } => Form::Field(field),
        View::Index { .. } => Form::Index,
        View::Call { arguments, .. } => Form::Call(count(arguments)),
        View::Elements(elements) if matches!(kind, TypeKind::Tuple(_)) => Form::Tuple(count(elements)),
        View::Elements(elements) => Form::Array(ty, count(elements)),
        View::Record(fields) => Form::Record(ty, fields.iter().map(|field| field.field).collect()),
        View::Builtin(builtin, arguments) => Form::Builtin(builtin.name(), count(arguments)),
        View::TypeArgument => Form::Type(ty),
        View::Ordering(ordering) => Form::Ordering(ordering.spelling()),
        View::BlockValue { label, .. } => Form::BlockValue(label.word(), ty),
        View::Declare { local, value } => Form::Declare { local: local.word(), has_value: value.is_some() },
        View::Evaluate(_) => Form::Evaluate,
        View::Assign { .. } => Form::Assign,
        View::Block(statements) => Form::Block(count(statements)),
        View::Labeled { label, .. } => Form::Labeled(label.word()),
        View::If { otherwise, .. } => Form::If { has_else: otherwise.is_some() },
        View::While { step, .. } => Form::While { has_step: step.is_some() },
        View::For { counter, .. } => Form::For(counter.word()),
        View::Switch { patterns, default, .. } => {
            let cases = patterns.chunk_by(|one, next| one.body == next.body);
            let cases = cases.map(|case| case.iter().map(|pattern| pattern.high != NodeId::NONE).collect()).collect();
            Form::Switch { cases, has_default: default.is_some() }
        }
        View::Break { label, value } => Form::Break { label: label.map(LabelId::word), has_value: value.is_some() },
        View::Continue(label) => Form::Continue(label.map(LabelId::word)),
        View::Goto(label) => Form::Goto(label.word()),
        View::GotoIndirect(_) => Form::GotoIndirect,
        View::Return(value) => Form::Return { has_value: value.is_some() },
        View::Defer(_) => Form::Defer,
        View::Try { message, .. } => Form::Try(message.word()),
        View::Panic(_) => Form::Panic,
        View::Unreachable => Form::Unreachable,
    }
}
