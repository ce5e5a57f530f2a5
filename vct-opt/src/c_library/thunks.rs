//! The functions through which a host calls exports and reaches bindings.
//!
//! A thunk does only what its function needs. One that uses no instance and cannot panic costs a single store.

use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Contents, ItemHead, ItemId, NodeId, Snapshot, Tables, TypeId, TypeKind};
use vct_ir::traits::TraitKind;

use super::calls::Needs;
use super::layout::ERROR;
use super::lifecycle::Support;
use super::stack::LARGE;
use crate::hir::writer::{Writer, add_function, function_head, head};

pub(super) fn crosses_by_address(tables: &Tables, ty: TypeId) -> bool {
    ty != TypeId::UNIT && !tables.types.kind(ty).is_scalar()
}

/// A function as its host sees it.
struct Crossing<'a> {
    tables: &'a Tables,
    result: TypeId,
    parameters: Vec<TypeId>,
}

impl<'a> Crossing<'a> {
    fn of(module: &Snapshot<'a>, function: ItemId) -> Crossing<'a> {
        let tables = module.tables;
        let mut types = tables.types.members(module.head(function).signature).iter().map(|member| member.ty);
        Crossing { tables, result: types.next().expect("a function has a result"), parameters: types.collect() }
    }

    fn has_out(&self) -> bool {
        crosses_by_address(self.tables, self.result)
    }

    /// The result and the parameters of the function that the host calls.
    fn types(&self) -> Vec<TypeId> {
        let passed = |&ty: &TypeId| if crosses_by_address(self.tables, ty) { TypeId::PTR } else { ty };
        let mut types = vec![if self.has_out() { TypeId::UNIT } else { self.result }, TypeId::PTR];
        types.extend(self.parameters.iter().map(passed).chain(self.has_out().then_some(TypeId::PTR)));
        types
    }

    fn add(&self, module: &mut Snapshot<'_>, write: impl FnOnce(&Writer<'_>) -> Vec<NodeId>) -> ItemId {
        add_function(module, function_head(self.tables, "thunk", &self.types(), false), write)
    }

    fn arguments(&self, w: &Writer<'_>) -> Vec<NodeId> {
        let argument = |(index, &ty)| {
            if crosses_by_address(self.tables, ty) { w.place(w.parameter(index), 0, ty) } else { w.parameter(index) }
        };
        (1..).zip(&self.parameters).map(argument).collect()
    }

    fn out(&self, w: &Writer<'_>) -> NodeId {
        w.place(w.parameter(self.parameters.len() + 1), 0, self.result)
    }

    fn deliver(&self, w: &Writer<'_>, value: NodeId) -> NodeId {
        if !self.has_out() {
            return w.give(value);
        }
        w.block(&[w.assign(self.out(w), value), w.give(None)])
    }
}

/// If the copies of a function's arguments and result are large, adds one that makes them, so that the thunk can measure
/// the stack first. It has the thunk's parameters.
pub(super) fn add_carrier(module: &mut Snapshot<'_>, function: ItemId) -> Option<ItemId> {
    let (tables, crossing) = (module.tables, Crossing::of(module, function));
    let sizes = crossing.parameters.iter().chain([&crossing.result]).map(|&ty| tables.types.layout(ty).size);
    if sizes.fold(0, u64::saturating_add) <= LARGE {
        return None;
    }
    let members = tables.types.list(crossing.types());
    let ty = tables.types.intern(TypeKind::Function { members, is_variadic: false, no_panic: false, hir_abi: false });
    let head =
        ItemHead { signature: members, ..head(tables, ItemKind::Function, "carrier", ty, &[TraitKind::NoInline]) };
    let carrier = add_function(module, head, |w| match crossing.result {
        TypeId::UNIT => vec![w.run(function, &crossing.arguments(w))],
        _ => vec![crossing.deliver(w, w.call(function, &crossing.arguments(w)))],
    });
    module.definition_mut(carrier).expect("it was just defined").contents |= Contents::PANIC_SOURCE;
    Some(carrier)
}

impl Support {
    pub fn add_thunk(
        &self,
        module: &mut Snapshot<'_>,
        function: ItemId,
        carrier: Option<ItemId>,
        needs: Needs,
    ) -> ItemId {
        let crossing = Crossing::of(module, function);
        let result = crossing.result;
        crossing.add(module, |w| {
            let outer = w.new_local(TypeId::PTR);
            let make_current = |instance| needs.uses_instance.then(|| w.assign(w.global(self.current), instance));
            let mut statements = Vec::from_iter(needs.uses_instance.then(|| w.bind(outer, w.global(self.current))));
            statements.extend(make_current(w.parameter(0)));

            // An assignment writes only once the call has succeeded, so `out` may be one of the inputs.
            let (callee, arguments) = match carrier {
                Some(carrier) => (carrier, (0..crossing.types().len() - 1).map(|index| w.parameter(index)).collect()),
                None => (function, crossing.arguments(w)),
            };
            let has_result = result != TypeId::UNIT;
            let value = (!crossing.has_out() && has_result).then(|| w.new_local(result));
            let mut call = vec![match value {
                Some(value) => w.bind(value, w.call(callee, &arguments)),
                None if has_result && carrier.is_none() => w.assign(crossing.out(w), w.call(function, &arguments)),
                None => w.run(callee, &arguments),
            }];
            call.extend(make_current(w.local(outer)));
            call.push(w.assign(w.place(w.parameter(0), ERROR, TypeId::PTR), w.null()));
            call.extend(value.map(|value| w.give(w.local(value))));

            let recover = |message| {
                let zero = (has_result && !crossing.has_out()).then(|| w.literal(result, 0));
                let rest = [w.run(self.note_panic, &[w.parameter(0), message]), w.give(zero)];
                make_current(w.local(outer)).into_iter().chain(rest).collect()
            };
            statements.push(if needs.may_panic { w.attempt(&call, recover) } else { w.block(&call) });
            statements
        })
    }
}

/// The setter and the getter of the binding that is at `offset` in an instance.
pub(super) fn add_accessors(module: &mut Snapshot<'_>, binding: ItemId, offset: u64) -> [ItemId; 2] {
    let (tables, ty) = (module.tables, module.head(binding).ty);
    let setter = Crossing { tables, result: TypeId::UNIT, parameters: vec![ty] };
    let getter = Crossing { tables, result: ty, parameters: Vec::new() };
    [
        setter.add(module, |w| vec![w.assign(w.place(w.parameter(0), offset, ty), setter.arguments(w)[0])]),
        getter.add(module, |w| vec![getter.deliver(w, w.place(w.parameter(0), offset, ty))]),
    ]
}
