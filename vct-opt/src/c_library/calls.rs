//! What the call graph says that each function and each thunk has to do, so that the rest do nothing.
//!
//! Code outside the library is one more node. It is reached by indirect calls and by `extern` ones, and it may call any
//! thunk and any function whose address it can have.

use vct_ir::config::Config;
use vct_ir::hir::ItemKind;
use vct_ir::hir::tables::{Contents, ItemId, Snapshot, Uses};
use vct_ir::support::graph::Edges;
use vct_ir::support::table::{Id, List};
use vct_ir::traits::TraitKind;

use super::interface::{Interface, is_marked};
use super::layout::InstanceLayout;
use super::target_of;
use crate::hir::calls::function_definition;
use crate::lower::plan::instances::StackNeeds;
use crate::lower::plan::panics::{find_exposed, find_panicking, is_panic_hook};
use crate::lower::{Duties, Outline};

/// Its columns are by item.
pub(super) struct Calls {
    pub duties: Vec<Duties>,
    pub stack_needs: StackNeeds,
    hook_uses_instance: bool,
    uses_instance: List<bool>,
    leaves_library: List<bool>,
    may_panic: List<bool>,
}

/// What a call of a function may do.
#[derive(Clone, Copy)]
pub(super) struct Needs {
    pub uses_instance: bool,
    /// Whether it may run a function that reports panics through the thread's state.
    pub leaves_library: bool,
    pub may_panic: bool,
    /// Whether the stack is measured first, which counts as a way to panic.
    pub is_measured: bool,
}

impl Calls {
    /// Also takes back the promises that an instance or a limit on depth makes untrue.
    pub fn analyse(
        module: &mut Snapshot<'_>,
        outline: &Outline,
        interface: &Interface,
        layout: &InstanceLayout,
        config: &Config,
    ) -> Calls {
        let (outside, count) = (ItemId::new(module.items().len()), module.items().len() + 1);
        let functions: Vec<_> = module.items().filter(|&item| function_definition(module, item).is_some()).collect();
        let is_exposed = find_exposed(module);
        let exposed = module.items().filter(|item| is_exposed[item.index()]).map(|item| target_of(outline, item));
        let exposed: Vec<_> = exposed.filter(|&item| function_definition(module, item).is_some()).collect();
        let mut edges: Vec<_> =
            functions.iter().flat_map(|&caller| callees(module, outline, caller, outside)).collect();
        let tables = module.tables;
        let arena = &tables.arena;
        let may_run_unasked = Edges::new(arena, edges.iter().copied()).reachable(count, exposed.iter().copied());
        let exported = interface.exports.iter().map(|export| target_of(outline, export.item));
        edges.extend(exposed.iter().map(|&callee| (outside, callee)));
        // A thunk checks the stack for its own call.
        let without_thunks = edges.len();
        edges.extend(exported.map(|callee| (outside, callee)));

        let mut duties = vec![Duties::empty(); count - 1];
        let reads_instance = |&&function: &&ItemId| {
            let references = &module.definition(function).expect("it is defined").references;
            references.iter().any(|reference| layout.owns(outline.columns.symbols[reference.item.index()]))
        };
        let readers: Vec<_> = functions.iter().filter(reads_instance).copied().collect();
        for reader in &readers {
            duties[reader.index()] = Duties::LOADS_INSTANCE;
            duties[reader.index()].set(Duties::CHECKS_INSTANCE, may_run_unasked[reader.index()]);
        }
        let cycles = Edges::new(arena, edges.iter().copied()).components(count);
        for &(caller, _) in edges.iter().filter(|(caller, callee)| cycles[caller.index()] == cycles[callee.index()]) {
            if caller != outside && config.max_call_depth() > 0 && !is_marked(module, caller, TraitKind::NoPanic) {
                duties[caller.index()] |= Duties::COUNTS_DEPTH;
            }
        }
        let stack_needs = super::stack::plan_checks(module, outline, config, &edges[..without_thunks], &mut duties);
        for &function in &functions {
            if duties[function.index()].intersects(Duties::COUNTS_DEPTH | Duties::CHECKS_GROWTH) {
                module.definition_mut(function).expect("it is defined").contents |= Contents::PANIC_SOURCE;
            }
        }

        // Any panic may run a hook, which needs the instance like any other function.
        let hooks: Vec<_> = functions.iter().copied().filter(|&function| is_panic_hook(module, function)).collect();
        let raisers = || {
            let may_panic = find_panicking(module);
            functions.iter().copied().filter(move |function| may_panic[function.index()])
        };
        let to_hooks: Vec<_> = hooks.iter().flat_map(|&hook| raisers().map(move |function| (function, hook))).collect();
        let callers = Edges::new(arena, edges.iter().chain(&to_hooks).map(|&(caller, callee)| (callee, caller)));
        let uses_instance = callers.reachable(count, readers);
        let leaves_library = callers.reachable(count, exposed.into_iter().chain([outside]));
        functions
            .iter()
            .filter(|item| uses_instance[item.index()])
            .for_each(|&function| forget_purity(module, function));

        let hook_uses_instance = hooks.iter().any(|hook| uses_instance[hook.index()]);
        Calls {
            duties,
            stack_needs,
            hook_uses_instance,
            uses_instance,
            leaves_library,
            may_panic: find_panicking(module),
        }
    }

    /// `passes_much` says that the arguments and the result would make a large frame of their own.
    pub fn needs(&self, outline: &Outline, function: ItemId, passes_much: bool) -> Needs {
        let target = target_of(outline, function).index();
        let is_measured = passes_much || self.stack_needs.find_large(function).is_some();
        Needs {
            is_measured,
            uses_instance: self.uses_instance[target] || is_measured && self.hook_uses_instance,
            leaves_library: self.leaves_library[target],
            may_panic: self.may_panic[function.index()] || is_measured,
        }
    }
}

fn callees<'a>(
    module: &'a Snapshot<'_>,
    outline: &'a Outline,
    caller: ItemId,
    outside: ItemId,
) -> impl Iterator<Item = (ItemId, ItemId)> + 'a {
    let definition = module.definition(caller).expect("it is defined");
    let called = definition.references.iter().filter(|reference| reference.uses.contains(Uses::CALLED));
    let direct = called.map(|reference| target_of(outline, reference.item)).filter_map(move |callee| {
        let is_here = module.head(callee).kind == ItemKind::Function && module.definition(callee).is_some();
        if is_here { Some(callee) } else { (!is_marked(module, callee, TraitKind::Pure)).then_some(outside) }
    });
    let indirect = definition.contents.contains(Contents::INDIRECT_CALL).then_some(outside);
    direct.chain(indirect).map(move |callee| (caller, callee))
}

/// Even a function that only takes a global's address now reads which instance is current.
fn forget_purity(module: &mut Snapshot<'_>, function: ItemId) {
    let sets = &module.tables.traits;
    let impure = |traits| sets.filter(traits, |kind| kind != TraitKind::Pure);
    module.head_mut(function).traits = impure(module.head(function).traits);
    let body = &module.definition(function).expect("it is defined").body;
    let pure_calls: Vec<_> =
        body.calls().filter(|&call| sets.find(body.traits_of(call), TraitKind::Pure).is_some()).collect();
    for call in pure_calls {
        let body = &mut module.definition_mut(function).expect("it is defined").body;
        body.traits.set(call, impure(body.traits_of(call)));
    }
}
