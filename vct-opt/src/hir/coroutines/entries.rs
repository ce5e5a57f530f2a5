//! The two ways into a coroutine: the function that starts it, and the one that resumes or ends it.

use vct_ir::hir::BinaryOp;
use vct_ir::hir::tables::{
    Body, Contents, Definition, ItemHead, ItemId, LocalId, LocalKind, Member, MembersId, NodeId, Reference, Snapshot,
    Tables, TypeId, TypeKind, Uses, View,
};
use vct_ir::support::table::{Id, List};
use vct_ir::traits::TraitKind;

use super::edit::Edit;
use super::frame::Frame;
use super::{ENDED, RUNNING, STATE, STATE_OFFSET, UNSTARTED};
use crate::hir::calls::derived_head;

const RESUME_MEMBERS: [TypeId; 3] = [TypeId::BOOL, TypeId::PTR, TypeId::BOOL];

fn resume_type(tables: &Tables) -> TypeId {
    let members = tables.types.list(RESUME_MEMBERS);
    tables.types.intern(TypeKind::Function { members, is_variadic: false, no_panic: false, hir_abi: true })
}

/// `write` is given the parameters. The function names one other item, once.
fn add_function(
    module: &mut Snapshot<'_>,
    head: ItemHead,
    contents: Contents,
    (item, uses): (ItemId, Uses),
    write: impl FnOnce(&mut Edit<'_>, &[LocalId], NodeId) -> Vec<NodeId>,
) -> ItemId {
    let (tables, mut body) = (module.tables, Body::new(&module.tables.arena));
    let edit = &mut Edit { tables, body: &mut body, position: head.position };
    let members = &tables.types.members(head.signature)[1..];
    let parameters: Vec<_> = members.iter().map(|member| edit.new_local(member.ty, LocalKind::Parameter)).collect();
    let named = edit.node(View::Item(item), module.head(item).ty);
    let statements = write(edit, &parameters, named);
    body.root = edit.block(&statements);
    let references = List::collected(&tables.arena, [Reference { item, uses, count: 1 }]);
    module.add(head, Some(Definition { body, references, contents }))
}

pub(super) fn add_resume(module: &mut Snapshot<'_>, coroutine: ItemId) -> ItemId {
    let (tables, head) =
        (module.tables, derived_head(module, coroutine, "resume", &RESUME_MEMBERS.map(Member::unnamed)));
    // Resuming a coroutine that is running panics, whatever its body promises.
    let traits = tables.traits.filter(head.traits, |kind| !matches!(kind, TraitKind::NoPanic | TraitKind::NoChecks));
    let head = ItemHead { ty: resume_type(tables), traits, ..head };
    let contents = Contents::DEFER | Contents::PANIC_SOURCE;
    add_function(module, head, contents, (coroutine, Uses::CALLED), |edit, parameters, callee| {
        let (frame, is_ending) = (parameters[0], parameters[1]);
        let (state, next) = (edit.new_local(STATE, LocalKind::Let), edit.new_local(STATE, LocalKind::Var));
        let store_state = |edit: &mut Edit<'_>, value| {
            let place = edit.field(frame, STATE_OFFSET, STATE);
            edit.statement(View::Assign { place, value })
        };
        let stored = edit.field(frame, STATE_OFFSET, STATE);
        let mut statements = vec![edit.declare(state, stored)];

        let message = edit.node(View::Text(b"coroutine is already running"), TypeId::STR);
        let (is_running, panic) = (edit.compare(BinaryOp::Equal, state, RUNNING), edit.statement(View::Panic(message)));
        let refusal = [edit.when(is_running, &[panic]), edit.give(TypeId::BOOL, false)];
        let cannot_run = edit.compare(BinaryOp::Less, state, UNSTARTED);
        let test = edit.when(cannot_run, &refusal);
        statements.push(edit.annotate(test, TraitKind::Unlikely));

        let (running, ended, last) = (edit.literal(STATE, RUNNING), edit.literal(STATE, ENDED), edit.local(next));
        let keep = store_state(edit, last);
        let deferred = edit.block(&[keep]);
        statements.extend([
            store_state(edit, running),
            edit.declare(next, ended),
            edit.statement(View::Defer(deferred)),
        ]);

        let arguments = [frame, state, is_ending].map(|local| edit.local(local));
        let call = edit.node(View::Call { callee, arguments: &arguments }, STATE);
        let goes_on = edit.compare(BinaryOp::NotEqual, next, ENDED);
        statements.extend([edit.assign(next, call), edit.statement(View::Return(Some(goes_on)))]);
        statements
    })
}

/// `signature` is the one that the coroutine was written with.
pub(super) fn add_start(
    module: &mut Snapshot<'_>,
    coroutine: ItemId,
    signature: MembersId,
    resume: ItemId,
    frame: &Frame,
) -> ItemId {
    let tables = module.tables;
    let written = tables.types.members(signature)[1..].iter().map(|member| member.ty);
    let members: Vec<Member> = [TypeId::UNIT, TypeId::PTR].into_iter().chain(written).map(Member::unnamed).collect();
    let head = derived_head(module, coroutine, "start", &members);
    // Its callers need not have the processor features that the coroutine has.
    let traits = tables.traits.filter(head.traits, |kind| matches!(kind, TraitKind::Loc | TraitKind::NoPanic));
    let head = ItemHead { traits, ..head };
    add_function(module, head, Contents::empty(), (resume, Uses::ADDRESSED), |edit, parameters, resume| {
        let mut fields = vec![(0, resume), (STATE_OFFSET, edit.literal(STATE, UNSTARTED))];
        for (index, &parameter) in parameters[1..].iter().enumerate() {
            fields.extend(frame.offsets.get(&LocalId::new(index)).map(|&offset| (offset, edit.local(parameter))));
        }
        let store = |(offset, value): (u64, NodeId)| {
            let place = edit.field(parameters[0], offset, edit.body.types[value]);
            edit.statement(View::Assign { place, value })
        };
        fields.into_iter().map(store).collect()
    })
}

/// Makes `node` a call of the function that `frame` points to.
pub(super) fn call_resume(edit: &mut Edit<'_>, node: NodeId, frame: NodeId, is_ending: bool) {
    let (pointer, label) = (edit.new_local(TypeId::PTR, LocalKind::Let), edit.new_label());
    let callee = edit.field(pointer, 0, resume_type(edit.tables));
    let arguments = [edit.local(pointer), edit.literal(TypeId::BOOL, is_ending)];
    let call = edit.node(View::Call { callee, arguments: &arguments }, TypeId::BOOL);
    let mut statements = vec![edit.declare(pointer, frame)];
    statements.extend(is_ending.then(|| edit.statement(View::Evaluate(call))));
    statements.push(edit.statement(View::Break { label: Some(label), value: (!is_ending).then_some(call) }));
    let body = edit.block(&statements);
    edit.body.replace(node, View::BlockValue { label, body });
}
