//! The blocks of a body, as a debugger is told of them.

use rustc_hash::FxHashSet;
use vct_ir::hir::tables::{Body, LocalId, NodeId, View};
use vct_ir::support::table::Id;
use vct_ir::vir::debug::ScopeId;

/// Debuggers walk the tree by recursion, so a repeated name opens no scope deeper than this.
const DEEPEST_REPEAT: u32 = 200;

pub(super) struct Scopes {
    pub parents: Vec<ScopeId>,
    pub of_nodes: Vec<ScopeId>,
    /// By local: its scope, and the node that declares it.
    pub of_locals: Vec<(ScopeId, NodeId)>,
}

impl Scopes {
    pub const FUNCTION: ScopeId = ScopeId::from_word(0);

    /// A local whose name has been met before starts a scope after its declaration, for the rest of its block, so that
    /// it hides the other only from there on. `name_of` gives no name to one that is not to do so.
    pub fn new<'a>(body: &Body, parameters: usize, name_of: impl Fn(LocalId, NodeId) -> Option<&'a str>) -> Scopes {
        let (mut of_nodes, mut of_locals) =
            (vec![Self::FUNCTION; body.node_count()], vec![(Self::FUNCTION, body.root); body.locals.len()]);
        let mut names: FxHashSet<_> = LocalId::range(parameters).filter_map(|it| name_of(it, body.root)).collect();
        // By scope: its depth, and the scope that has taken over the rest of it.
        let (mut parents, mut states) = (vec![Self::FUNCTION], vec![(0, Self::FUNCTION)]);
        let mut open = |parent: ScopeId, states: &mut Vec<(u32, ScopeId)>| {
            let scope = ScopeId::new(parents.len());
            parents.push(parent);
            states.push((states[parent.index()].0 + 1, scope));
            scope
        };
        // Each has its block, unless it is in the declaration that ends a scope, which it then stays in.
        let mut pending = vec![(body.root, Self::FUNCTION, false)];
        while let Some((node, mut block, mut stays)) = pending.pop() {
            let (view, mut scope) = (body.view(node), if stays { block } else { states[block.index()].1 });
            if node != body.root && matches!(view, View::Block(_) | View::For { .. } | View::Try { .. }) {
                scope = open(scope, &mut states);
                (block, stays) = (scope, false);
            }
            of_nodes[node.index()] = scope;
            if let View::Declare { local, .. } | View::For { counter: local, .. } | View::Try { message: local, .. } =
                view
            {
                of_locals[local.index()] = (scope, node);
                if name_of(local, node).is_some_and(|name| !names.insert(name))
                    && matches!(view, View::Declare { .. })
                    && states[scope.index()].0 < DEEPEST_REPEAT
                {
                    let rest = open(scope, &mut states);
                    (states[block.index()].1, of_locals[local.index()].0) = (rest, rest);
                    (block, stays) = (scope, true);
                }
            }
            let first = pending.len();
            view.for_each_child(|child| pending.push((child, block, stays)));
            pending[first..].reverse();
        }
        Scopes { parents, of_nodes, of_locals }
    }
}
