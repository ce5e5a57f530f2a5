//! What a compilation can tell a front end about its module afterwards.

use vct_ir::diag::Location;
use vct_ir::hir::tables::{KindSet, NodeId};
use vct_ir::hir::{Directory, Item, Module, Node};
use vct_ir::support::table::Id;
use vct_ir::traits::TraitKind;

use super::infer::Inferred;
use super::requests::Verdict;
use crate::hir::Prepared;

/// How one request ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    request: TraitKind,
    is_must: bool,
    reason: Option<String>,
    item: Item,
    node: Option<Node>,
    location: Option<Location>,
}

impl Outcome {
    /// What was asked for.
    pub fn request(&self) -> TraitKind {
        self.request
    }

    /// Whether it was wrapped in `must(..)`.
    pub fn is_must(&self) -> bool {
        self.is_must
    }

    /// Whether it was carried out.
    pub fn is_honoured(&self) -> bool {
        self.reason.is_none()
    }

    /// Why it was declined, if it was. The wording may change in any release.
    pub fn reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// The item that the request is on, or whose body or initialiser holds it.
    pub fn item(&self) -> Item {
        self.item
    }

    /// The node that the request is on, unless it is on the item itself.
    pub fn node(&self) -> Option<Node> {
        self.node
    }

    /// Where the request is, by its nearest `loc` or in the text.
    pub fn location(&self) -> Option<&Location> {
        self.location.as_ref()
    }
}

/// The outcomes and inferred attributes of one module. A query gives `None` for a handle that is not the module's.
#[derive(Clone, Debug)]
pub struct Findings {
    directory: Directory,
    /// By item, then by node.
    outcomes: Vec<Outcome>,
    inferred: Vec<KindSet>,
}

impl Findings {
    pub fn new(module: &Module, prepared: &Prepared<'_>) -> Findings {
        let directory = Directory::of(module);
        let outcomes = prepared.requests.iter().map(|(site, request, entry)| Outcome {
            request,
            is_must: entry.is_must,
            reason: if let Verdict::Declined(reason) = &entry.verdict { Some(reason.clone()) } else { None },
            item: directory.item(site.item),
            node: site.node.and_then(|node| directory.node(site.item, node)),
            location: entry.location(&prepared.module),
        });
        Findings {
            outcomes: outcomes.collect(),
            inferred: Inferred::default().of(&prepared.module).to_vec(),
            directory,
        }
    }

    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    pub fn outcomes_of_item(&self, item: Item) -> Option<&[Outcome]> {
        Some(self.outcomes_at((self.directory.find_item(item)?.index(), None)))
    }

    pub fn outcomes_of_node(&self, node: Node) -> Option<&[Outcome]> {
        let (item, node) = self.directory.find_node(node)?;
        Some(self.outcomes_at((item.index(), Some(node))))
    }

    pub fn inferred(&self, item: Item) -> Option<Vec<TraitKind>> {
        let kinds = self.inferred.get(self.directory.find_item(item)?.index())?;
        Some(TraitKind::ALL.iter().copied().filter(|&kind| kinds.has(kind)).collect())
    }

    fn outcomes_at(&self, site: (usize, Option<NodeId>)) -> &[Outcome] {
        let site_of = |outcome: &Outcome| (outcome.item.id().index(), outcome.node.map(Node::id));
        let rest = &self.outcomes[self.outcomes.partition_point(|outcome| site_of(outcome) < site)..];
        &rest[..rest.partition_point(|outcome| site_of(outcome) == site)]
    }
}
