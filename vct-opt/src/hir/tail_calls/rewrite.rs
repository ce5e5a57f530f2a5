//! Turns tail calls into jumps.
//!
//! A function that calls only itself keeps its next arguments in variables, and starts each round by copying them.
//!
//! In a larger group, each body becomes a *step* that reads its arguments from a record. A tail call fills that record
//! again, names the next step and returns to one *driver*, which loops until a step names none. The original functions
//! only call the driver. A step has one caller, so the inliner makes a single loop of it all.

use vct_ir::diag::source::Position;
use vct_ir::hir::tables::{
    Body, CasePattern, Contents, Definition, ItemId, LabelId, LabelRow, LocalId, LocalKind, LocalRow, Member, NodeId,
    Snapshot, Tables, TraitSetId, TypeId, Uses, View,
};
use vct_ir::hir::{BinaryOp, Builtin, UnaryOp};
use vct_ir::support::table::{Id, List, Span};
use vct_ir::traits::{Places, TraitKind};

use super::Group;
use crate::hir::calls::{derived_head, recount_references, set_parameters};
use crate::hir::requests::Requests;

/// The type of field zero of the record, which holds the number of the next step.
const STEP_NUMBER: TypeId = TypeId::integer(false, 32);
const NO_STEP: u128 = 0;

pub(super) fn loop_in_place(module: &mut Snapshot<'_>, function: ItemId, jumps: &[(NodeId, ItemId)]) {
    let (tables, parameters) = (module.tables, &members(module, function)[1..]);
    let definition = module.definition_mut(function).expect("it holds a call");
    let mut writer = Writer::new(tables, &mut definition.body);
    let again = writer.label(true);
    let (mut statements, mut incoming, mut next) = (Vec::new(), Vec::new(), Vec::new());
    for parameter in LocalId::range(parameters.len()) {
        let LocalRow { name, ty, .. } = writer.body.locals[parameter];
        let [first, variable] = [LocalKind::Let, LocalKind::Var].map(|kind| writer.new_local(name, ty, kind));
        let value = writer.local(first);
        statements.push(writer.statement(View::Declare { local: variable, value: Some(value) }));
        incoming.push(first);
        next.push(variable);
    }
    for &(call, _) in jumps {
        let jump = writer.statement(View::Continue(Some(again)));
        writer.replace_call(call, |writer, index| writer.local(next[index]), &[jump]);
    }
    let mut round = writer.body_after_parameters(parameters, |writer, index| writer.local(next[index]));
    round.extend(writer.returns_nothing(jumps).then(|| writer.statement(View::Return(None))));
    let endless = writer.endless_loop(&round);
    statements.push(writer.statement(View::Labeled { label: again, statement: endless }));
    writer.finish(&statements, &incoming);
    definition.contents |= Contents::LOOP;
    recount_references(definition, []);
}

/// The record through which the steps of a group get their arguments. Steps share the fields that have the same type.
struct Shared {
    field_types: Vec<TypeId>,
    /// The functions of the group in order, each with the field of each parameter. Their numbers start at one.
    steps: Vec<(ItemId, Vec<u32>)>,
    ty: TypeId,
    result: TypeId,
}

impl Shared {
    fn new(module: &Snapshot<'_>, group: &Group) -> Shared {
        let (mut field_types, mut steps, mut result) = (vec![STEP_NUMBER], Vec::new(), TypeId::UNIT);
        for &function in group.keys() {
            let (members, mut fields) = (members(module, function), Vec::new());
            let mut is_taken = vec![false; field_types.len()];
            for parameter in &members[1..] {
                let free = (1..is_taken.len()).find(|&field| !is_taken[field] && field_types[field] == parameter.ty);
                if let Some(field) = free {
                    is_taken[field] = true;
                }
                fields.push(free.unwrap_or(field_types.len()) as u32);
                field_types.extend(free.is_none().then_some(parameter.ty));
            }
            result = members[0].ty;
            steps.push((function, fields));
        }
        Shared { ty: module.tables.types.tuple(field_types.iter().copied()), field_types, steps, result }
    }

    /// The number of a function's step, and the fields of its parameters.
    fn step(&self, function: ItemId) -> (u128, &[u32]) {
        let index = self.steps.partition_point(|&(earlier, _)| earlier < function);
        (index as u128 + 1, &self.steps[index].1)
    }

    fn field(&self, writer: &mut Writer<'_>, record: LocalId, field: u32) -> NodeId {
        let base = writer.local(record);
        writer.node(View::Field { base, field }, self.field_types[field as usize])
    }

    fn name_next_step(&self, writer: &mut Writer<'_>, record: LocalId, number: u128) -> NodeId {
        let (place, value) = (self.field(writer, record, 0), writer.node(View::Literal(number), STEP_NUMBER));
        writer.statement(View::Assign { place, value })
    }
}

pub(super) fn loop_together(module: &mut Snapshot<'_>, group: &Group, requests: &mut Requests) {
    let shared = Shared::new(module, group);
    let steps: Vec<_> = group.iter().map(|(&function, jumps)| add_step(module, &shared, function, jumps)).collect();
    let driver = add_driver(module, &shared, &steps);
    for (&function, step) in group.keys().zip(steps) {
        requests.moved(function, step);
        enter_driver(module, &shared, function, driver);
    }
}

fn add_step(module: &mut Snapshot<'_>, shared: &Shared, function: ItemId, jumps: &[(NodeId, ItemId)]) -> ItemId {
    let (tables, pointer) = (module.tables, module.tables.types.pointer(shared.ty));
    let mut definition = module.definition(function).expect("it is not opaque").clone();
    let mut writer = Writer::new(tables, &mut definition.body);
    let record = writer.named_local("next", pointer, LocalKind::Let);
    for &(call, callee) in jumps {
        let (number, fields) = shared.step(callee);
        let nothing = (shared.result != TypeId::UNIT).then(|| writer.undefined(shared.result));
        let ending = [shared.name_next_step(&mut writer, record, number), writer.statement(View::Return(nothing))];
        writer.replace_call(call, |writer, index| shared.field(writer, record, fields[index]), &ending);
    }
    let (parameters, fields) = (&members(module, function)[1..], shared.step(function).1);
    let statements =
        writer.body_after_parameters(parameters, |writer, index| shared.field(writer, record, fields[index]));
    writer.finish(&statements, &[record]);
    recount_references(&mut definition, []);
    let head = derived_head(module, function, "step", &[shared.result, pointer].map(Member::unnamed));
    module.add(head, Some(definition))
}

fn add_driver(module: &mut Snapshot<'_>, shared: &Shared, steps: &[ItemId]) -> ItemId {
    let (tables, first) = (module.tables, shared.steps[0].0);
    let mut definition = empty_definition(tables, Contents::LOOP);
    let mut writer = Writer { tables, body: &mut definition.body, position: module.head(first).position };
    let parameters: Vec<_> = shared.field_types.iter().map(|&ty| writer.named_local("", ty, LocalKind::Let)).collect();
    let record = writer.named_local("next", shared.ty, LocalKind::Var);
    writer.body.locals[record].address_uses = steps.len() as u32;
    let elements: Vec<_> = parameters.iter().map(|&parameter| writer.local(parameter)).collect();
    let value = Some(writer.node(View::Elements(&elements), shared.ty));
    let start = writer.statement(View::Declare { local: record, value });
    let case = |(number, &step): (u128, &ItemId)| CasePattern {
        low: writer.node(View::Literal(number), STEP_NUMBER),
        high: NodeId::NONE,
        body: run_step(&mut writer, shared, record, (step, module.head(step).ty)),
    };
    let patterns: Vec<_> = (1..).zip(steps).map(case).collect();
    let (value, unreachable) = (shared.field(&mut writer, record, 0), writer.statement(View::Unreachable));
    let default = Some(writer.statement(View::Block(&[unreachable])));
    let switch = writer.statement(View::Switch { value, patterns: &patterns, default });
    let endless = writer.endless_loop(&[switch]);
    writer.finish(&[start, endless], &parameters);
    recount_references(&mut definition, steps.iter().map(|&step| (step, Uses::CALLED)));
    let members: Vec<_> = [shared.result].iter().chain(&shared.field_types).map(|&ty| Member::unnamed(ty)).collect();
    let mut head = derived_head(module, first, "loop", &members);
    // What the first function promises says nothing of the others.
    head.traits = tables.traits.filter(head.traits, |kind| kind == TraitKind::Loc);
    module.add(head, Some(definition))
}

/// `{ next.0 = NO_STEP; let result = step(&next); if (next.0 == NO_STEP) { return result; } }`
fn run_step(writer: &mut Writer<'_>, shared: &Shared, record: LocalId, step: (ItemId, TypeId)) -> NodeId {
    let clear = shared.name_next_step(writer, record, NO_STEP);
    let place = writer.local(record);
    let address = writer.node(View::Unary(UnaryOp::AddressOf, place), writer.tables.types.pointer(shared.ty));
    let callee = writer.node(View::Item(step.0), step.1);
    let call = writer.node(View::Call { callee, arguments: &[address] }, shared.result);
    let local = (shared.result != TypeId::UNIT).then(|| writer.named_local("result", shared.result, LocalKind::Let));
    let run = writer.statement(local.map_or(View::Evaluate(call), |local| View::Declare { local, value: Some(call) }));
    let (next, none) = (shared.field(writer, record, 0), writer.node(View::Literal(NO_STEP), STEP_NUMBER));
    let condition = writer.node(View::Binary(BinaryOp::Equal, next, none), TypeId::BOOL);
    let result = local.map(|local| writer.local(local));
    let exit = writer.statement(View::Return(result));
    let then = writer.statement(View::Block(&[exit]));
    let test = writer.statement(View::If { condition, then, otherwise: None });
    writer.statement(View::Block(&[clear, run, test]))
}

/// Replaces the body of `function` with a call of the driver.
fn enter_driver(module: &mut Snapshot<'_>, shared: &Shared, function: ItemId, driver: ItemId) {
    let (tables, (number, fields)) = (module.tables, shared.step(function));
    let mut definition = empty_definition(tables, Contents::empty());
    let mut writer = Writer { tables, body: &mut definition.body, position: module.head(function).position };
    let declare = |member: &Member| writer.named_local(&tables.names[member.name], member.ty, LocalKind::Let);
    let parameters: Vec<_> = members(module, function)[1..].iter().map(declare).collect();
    let mut arguments: Vec<_> = shared.field_types.iter().map(|&ty| writer.undefined(ty)).collect();
    arguments[0] = writer.node(View::Literal(number), STEP_NUMBER);
    parameters.iter().zip(fields).for_each(|(&local, &field)| arguments[field as usize] = writer.local(local));
    let callee = writer.node(View::Item(driver), module.head(driver).ty);
    let call = writer.node(View::Call { callee, arguments: &arguments }, shared.result);
    let only = if shared.result == TypeId::UNIT { View::Evaluate(call) } else { View::Return(Some(call)) };
    let only = writer.statement(only);
    writer.finish(&[only], &parameters);
    recount_references(&mut definition, [(driver, Uses::CALLED)]);
    *module.definition_mut(function).expect("it is not opaque") = definition;
}

fn members<'module>(module: &Snapshot<'module>, function: ItemId) -> &'module [Member] {
    module.tables.types.members(module.head(function).signature)
}

fn empty_definition(tables: &Tables, contents: Contents) -> Definition {
    Definition { body: Body::new(&tables.arena), references: List::new(&tables.arena), contents }
}

/// Adds nodes to a body, all at one position.
struct Writer<'a> {
    tables: &'a Tables,
    body: &'a mut Body,
    position: Position,
}

impl<'a> Writer<'a> {
    fn new(tables: &'a Tables, body: &'a mut Body) -> Self {
        Writer { tables, position: body.positions[body.root], body }
    }

    fn node(&mut self, view: View<'_>, ty: TypeId) -> NodeId {
        self.body.push(view, ty, self.position)
    }

    fn statement(&mut self, view: View<'_>) -> NodeId {
        self.node(view, TypeId::UNIT)
    }

    fn local(&mut self, local: LocalId) -> NodeId {
        self.node(View::Local(local), self.body.locals[local].ty)
    }

    fn undefined(&mut self, ty: TypeId) -> NodeId {
        let argument = self.node(View::TypeArgument, ty);
        self.node(View::Builtin(Builtin::Undefined, &[argument]), ty)
    }

    fn new_local(&mut self, name: Span, ty: TypeId, kind: LocalKind) -> LocalId {
        self.body.locals.push(LocalRow::new(name, ty, kind))
    }

    fn named_local(&mut self, name: &str, ty: TypeId, kind: LocalKind) -> LocalId {
        let name = self.body.text.extend_from_slice(name.as_bytes());
        self.new_local(name, ty, kind)
    }

    fn label(&mut self, is_addressable: bool) -> LabelId {
        let name = self.body.text.extend_from_slice(&[]);
        self.body.labels.push(LabelRow { name, address_uses: 0, is_addressable: is_addressable.into() })
    }

    fn endless_loop(&mut self, statements: &[NodeId]) -> NodeId {
        let (condition, body) = (self.node(View::Literal(1), TypeId::BOOL), self.statement(View::Block(statements)));
        self.statement(View::While { condition, body, step: None })
    }

    fn returns_nothing(&self, jumps: &[(NodeId, ItemId)]) -> bool {
        jumps.iter().all(|&(call, _)| self.body.types[call] == TypeId::UNIT)
    }

    /// Makes a call into a block expression that assigns each argument to its `place`, then runs `ending`. No argument
    /// can read those places, so assigning one does not disturb the next.
    fn replace_call(&mut self, call: NodeId, place: impl Fn(&mut Self, usize) -> NodeId, ending: &[NodeId]) {
        let View::Call { arguments, .. } = self.body.view(call) else { unreachable!("only calls become jumps") };
        let (arguments, mut statements) = (arguments.to_vec(), Vec::new());
        for (index, value) in arguments.into_iter().enumerate() {
            let place = place(self, index);
            statements.push(self.statement(View::Assign { place, value }));
        }
        statements.extend(ending);
        let (label, body) = (self.label(false), self.statement(View::Block(&statements)));
        self.body.replace(call, View::BlockValue { label, body });
        let fits = |kind: TraitKind| kind.places().contains(Places::EXPRESSION);
        self.body.traits.set(call, self.tables.traits.filter(self.body.traits_of(call), fits));
    }

    /// The old body, after a `let` for each of its parameters.
    fn body_after_parameters(
        &mut self,
        parameters: &[Member],
        value: impl Fn(&mut Self, usize) -> NodeId,
    ) -> Vec<NodeId> {
        let mut statements = Vec::new();
        for (local, parameter) in LocalId::range(parameters.len()).zip(parameters) {
            let value = Some(value(self, local.index()));
            let declaration = self.statement(View::Declare { local, value });
            let is_of_value = |kind| matches!(kind, TraitKind::Range | TraitKind::NonNull);
            let promises = self.tables.traits.filter(parameter.traits, is_of_value);
            if promises != TraitSetId::EMPTY {
                self.body.traits.set(declaration, promises);
            }
            statements.push(declaration);
        }
        statements.push(self.body.root);
        statements
    }

    fn finish(mut self, statements: &[NodeId], parameters: &[LocalId]) {
        self.body.root = self.statement(View::Block(statements));
        set_parameters(self.body, parameters);
    }
}
