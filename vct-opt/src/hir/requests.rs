//! The ledger of requests: every request of a module is entered here, and ends as honoured or declined.
//!
//! A request may be judged more than once, since code is copied. It is honoured only if no copy of it is declined.

use std::collections::BTreeMap;

use vct_ir::diag::source::Position;
use vct_ir::diag::{Code, Diagnostic, Diagnostics, Location};
use vct_ir::hir::tables::{Contents, ItemId, NodeId, Snapshot, TraitSetId};
use vct_ir::traits::TraitKind;

/// What a request stands on: an item, or a node of its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub item: ItemId,
    pub node: Option<NodeId>,
}

impl Site {
    pub fn item(item: ItemId) -> Site {
        Site { item, node: None }
    }

    pub fn node(item: ItemId, node: NodeId) -> Site {
        Site { item, node: Some(node) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Open,
    Honoured,
    /// The reason, as a clause in lower case.
    Declined(String),
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub is_must: bool,
    pub verdict: Verdict,
    /// The traits that hold the nearest `loc`.
    located_by: TraitSetId,
    position: Position,
}

impl Entry {
    pub fn location(&self, module: &Snapshot<'_>) -> Option<Location> {
        module.locate(self.located_by, self.position)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Requests {
    entries: BTreeMap<(Site, TraitKind), Entry>,
    /// From a copy to what the front end wrote.
    originals: BTreeMap<Site, Site>,
    /// From a function to the one that has taken over its body.
    holders: BTreeMap<ItemId, ItemId>,
}

impl Requests {
    /// Enters every request of a module that no system has changed yet.
    pub fn collect(module: &Snapshot<'_>) -> Requests {
        let (mut requests, sets) = (Requests::default(), &module.tables.traits);
        let mut enter = |site, traits, located_by, position| {
            for row in sets.rows(traits).iter().filter(|row| row.kind().is_request()) {
                let entry = Entry { is_must: row.is_must(), verdict: Verdict::Open, located_by, position };
                requests.entries.insert((site, row.kind()), entry);
            }
        };
        for item in module.items() {
            let head = module.head(item);
            enter(Site::item(item), head.traits, head.traits, head.position);
            let Some(definition) = module.definition(item).filter(|it| it.contents.contains(Contents::REQUEST)) else {
                continue;
            };
            let body = &definition.body;
            for (node, located_by) in module.located_nodes(item) {
                enter(Site::node(item, node), body.traits_of(node), located_by, body.positions[node]);
            }
        }
        requests
    }

    /// Makes a verdict on `copy` count for `original`. Only what carries a request needs this.
    pub fn copied(&mut self, original: Site, copy: Site) {
        self.originals.insert(copy, self.original(original));
    }

    /// Notes that `clone` has a copy of the body of `original`, with the same node ids.
    pub fn cloned(&mut self, original: ItemId, clone: ItemId) {
        let (first, last) = (Site::item(original), Site::node(original, NodeId::NONE));
        let written = self.entries.range((first, TraitKind::ALL[0])..(last, TraitKind::ALL[0])).map(|(key, _)| key.0);
        let sites: Vec<_> = written.chain(self.originals.range(first..last).map(|(&copy, _)| copy)).collect();
        sites.into_iter().for_each(|site| self.copied(site, Site { item: clone, ..site }));
    }

    /// Notes that the body of `original` now belongs to `holder`.
    pub fn moved(&mut self, original: ItemId, holder: ItemId) {
        self.cloned(original, holder);
        self.holders.insert(original, holder);
    }

    fn original(&self, site: Site) -> Site {
        self.originals.get(&site).copied().unwrap_or(site)
    }

    /// Does nothing if there is no such request, or if it has been declined.
    pub fn honour(&mut self, site: Site, kind: TraitKind) {
        self.judge(site, kind, || Verdict::Honoured);
    }

    /// Does nothing if there is no such request. The first reason stays.
    pub fn decline(&mut self, site: Site, kind: TraitKind, reason: impl Into<String>) {
        self.judge(site, kind, || Verdict::Declined(reason.into()));
    }

    fn judge(&mut self, site: Site, kind: TraitKind, verdict: impl FnOnce() -> Verdict) {
        if let Some(entry) = self.entries.get_mut(&(self.original(site), kind))
            && !matches!(entry.verdict, Verdict::Declined(_))
        {
            entry.verdict = verdict();
        }
    }

    /// The requests of one kind that have no verdict yet, where they now are, and whether each is a `must`.
    pub fn open(&self, kind: TraitKind) -> Vec<(Site, bool)> {
        let open = self.iter().filter(|&(_, each, entry)| each == kind && entry.verdict == Verdict::Open);
        let current =
            |site: Site| Site { item: *site.node.and(self.holders.get(&site.item)).unwrap_or(&site.item), ..site };
        open.map(|(site, _, entry)| (current(site), entry.is_must)).collect()
    }

    /// Declines the requests of one kind that have no verdict yet.
    pub fn decline_open(&mut self, kind: TraitKind, reason: &str) {
        self.open(kind).into_iter().for_each(|(site, _)| self.decline(site, kind, reason));
    }

    /// By item, then by node.
    pub fn iter(&self) -> impl Iterator<Item = (Site, TraitKind, &Entry)> {
        self.entries.iter().map(|(&(site, kind), entry)| (site, kind, entry))
    }

    /// Fails with an error for each `must` that has been declined.
    pub fn enforce(&self, module: &Snapshot<'_>) -> Result<(), Diagnostics> {
        let error = |(kind, reason, location): (TraitKind, &str, _)| {
            let name = kind.name();
            Diagnostic::error(Code::UnmetRequest, format!("`must({name})` cannot be honoured: {reason}"))
                .at(location)
                .with_remedy(format!("write `{name}` without `must` if the program is right either way"))
        };
        let errors: Diagnostics = self.declined(module, true).map(error).collect();
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// A warning for each plain request that has been declined.
    pub fn warnings(&self, module: &Snapshot<'_>) -> Diagnostics {
        let warning = |(kind, reason, location): (TraitKind, &str, _)| {
            Diagnostic::warning(Code::DeclinedRequest, format!("`{}` is declined: {reason}", kind.name())).at(location)
        };
        self.declined(module, false).map(warning).collect()
    }

    fn declined(
        &self,
        module: &Snapshot<'_>,
        is_must: bool,
    ) -> impl Iterator<Item = (TraitKind, &str, Option<Location>)> {
        self.iter().filter_map(move |(_, kind, entry)| match &entry.verdict {
            Verdict::Declined(reason) if entry.is_must == is_must => {
                Some((kind, reason.as_str(), entry.location(module)))
            }
            _ => None,
        })
    }
}
