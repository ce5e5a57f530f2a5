//! Translates between handles and ids for as long as anyone asks, even after the module is gone.

use std::collections::BTreeMap;

use super::handles::{BodyBits, Owner};
use super::module::Progress;
use super::tables::{ItemId, NodeId};
use super::{Item, Module, Node};
use crate::support::table::Id;

/// The items and finished bodies that a module had at one time.
#[doc(hidden)]
#[derive(Clone, Debug)]
pub struct Directory {
    owner: Owner,
    /// By item: the key of its body, and how many nodes that has.
    bodies: Vec<Option<(BodyBits, usize)>>,
    items: BTreeMap<BodyBits, ItemId>,
}

#[doc(hidden)]
impl Directory {
    pub fn of(module: &Module) -> Directory {
        let state = module.state();
        let mut directory =
            Directory { owner: module.owner, bodies: vec![None; state.progress.len()], items: BTreeMap::new() };
        for (key, &item) in &state.bodies {
            if let Progress::Defined(definition) = &state.progress[item.index()] {
                directory.bodies[item.index()] = Some((BodyBits::of(key), definition.body.node_count()));
                directory.items.insert(BodyBits::of(key), item);
            }
        }
        directory
    }

    pub fn find_item(&self, item: Item) -> Option<ItemId> {
        (item.owner == self.owner && item.id.index() < self.bodies.len()).then_some(item.id)
    }

    pub fn find_node(&self, node: Node) -> Option<(ItemId, NodeId)> {
        let &item = self.items.get(&node.body).filter(|_| node.owner == self.owner)?;
        (node.id.index() < self.bodies[item.index()]?.1).then_some((item, node.id))
    }

    pub fn item(&self, id: ItemId) -> Item {
        Item { owner: self.owner, id }
    }

    pub fn node(&self, item: ItemId, id: NodeId) -> Option<Node> {
        Some(Node { owner: self.owner, id, body: self.bodies[item.index()]?.0 })
    }
}
