//! Imports point one way: down each crate's list of folders, and never round a cycle of sibling folders.

mod paths;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::{Result, ensure};
use paths::{Crate, Name};

/// What is at the top of each crate's `src`, lowest first. Each may import only those before it.
const LAYERS: [(&str, &[&str]); 3] = [
    ("vct-ir", &["support", "target", "diag", "config", "traits", "hir", "vir", "formats", "context"]),
    ("vct-opt", &["ssa", "lower", "comptime", "hir", "c_library", "schedule", "compilation", "internal"]),
    ("vct-codegen", &["backend", "loader", "driver", "emit", "hirbuild"]),
];

/// For each folder, the siblings that it imports, with a place where it does.
type Siblings<'a> = BTreeMap<&'a [String], BTreeMap<&'a [String], String>>;

fn violations(source: &Crate, layers: &[&str]) -> BTreeSet<String> {
    let height = |name: &[String]| name.first().and_then(|top| layers.iter().position(|layer| layer == top));
    let unlisted = source.modules.keys().filter(|name| name.len() == 1 && height(name).is_none());
    let mut found: BTreeSet<_> = unlisted.map(|name| format!("`{}` is not in the list of layers", name[0])).collect();

    let (imports, mut siblings) = (source.imports(), Siblings::new());
    for (from, to) in &imports {
        let place = format!("{} imports `{}`", source.modules[*from].file, to.join("::"));
        let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
        if shared == 0 {
            // What `lib.rs` itself defines stands above every folder.
            let above = if to.first().is_some_and(|top| source.modules.contains_key(&vec![top.clone()])) {
                height(to)
            } else {
                Some(layers.len())
            };
            if height(from).is_some_and(|own| Some(own) < above) && !to.is_empty() {
                found.insert(format!("{place}, which stands above it"));
            }
        } else if let (Some(from), Some(to)) = (from.get(..=shared), to.get(..=shared))
            && source.folders.contains(from)
            && source.folders.contains(to)
        {
            siblings.entry(from).or_default().entry(to).or_insert(place);
        }
    }
    for (from, imported) in &siblings {
        let cyclic = imported.iter().filter(|(to, _)| reaches(&siblings, to, from));
        found.extend(cyclic.map(|(_, place)| format!("{place}, whose folder leads back to its own")));
    }
    found
}

fn reaches<'a>(siblings: &Siblings<'a>, start: &'a [String], goal: &[String]) -> bool {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(folder) = pending.pop() {
        if seen.insert(folder) {
            pending.extend(siblings.get(folder).into_iter().flat_map(BTreeMap::keys));
        }
    }
    seen.contains(goal)
}

#[test]
fn imports_point_one_way() -> Result<()> {
    let mut report = String::new();
    for (name, layers) in LAYERS {
        let source = Crate::read(&vct_fixtures::paths::workspace().join(name).join("src"))?;
        let missing = layers.iter().filter(|&&layer| !source.modules.contains_key(&Name::from([layer.to_owned()])));
        report.extend(missing.map(|layer| format!("\n{name}: there is no `{layer}`")));
        report.extend(violations(&source, layers).iter().map(|violation| format!("\n{name}: {violation}")));
    }
    ensure!(report.is_empty(), "{report}");
    Ok(())
}

/// The violations of a small crate that has none until `code` is put in `file`.
fn planting(file: &str, code: &str) -> Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let files = [
        ("lib.rs", "pub use high::Exported; pub struct Root;"),
        ("low/mod.rs", "pub use c::Hidden; // crate::high::X\nconst S: &str = \"crate::high::X\";"),
        ("low/a/mod.rs", "pub(in crate::low) struct A;"),
        ("low/b/mod.rs", "use super::a::A;"),
        ("low/c/mod.rs", "use crate::low::b;"),
        ("high/mod.rs", "use crate::low::{self, a::A}; #[macro_export] macro_rules! made { () => {} }"),
        (file, code),
    ];
    for (file, code) in BTreeMap::from(files) {
        let path = folder.path().join(file);
        fs::create_dir_all(path.parent().unwrap_or(folder.path()))?;
        fs::write(path, code)?;
    }
    Ok(violations(&Crate::read(folder.path())?, &["low", "high"]).into_iter().collect())
}

#[test]
fn a_planted_import_is_found() -> Result<()> {
    assert_eq!(planting("low/x.rs", "use super::a::A; fn f(high: u8) { std::mem::drop(high) }")?, [""; 0]);
    for code in [
        "use crate::high::X;",
        "use crate::high::*;",
        "use super::super::high as other;",
        "use crate::{low::a, high::{self}};",
        "use crate::Exported;",
        "use crate::Root;",
        "crate::made!();",
        "fn f() { let _ = vec![crate::high::g::<u8>()]; }",
        "struct S { field: crate::high::X }",
        "macro_rules! m { () => { $crate::high::g() } }",
        "mod tests { use super::super::super::high; }",
    ] {
        let found = planting("low/x.rs", code)?;
        assert!(matches!(&found[..], [one] if one.starts_with("low/x.rs") && one.ends_with("above it")), "{code}");
    }
    for code in ["use super::super::c::X;", "use crate::low::Hidden;", "use crate::low; fn f() { low::c::g() }"] {
        let found = planting("low/a/x.rs", code)?;
        assert!(found.len() == 3 && found.iter().all(|one| one.ends_with("its own")), "{code}: {found:?}");
    }
    assert_eq!(planting("new/mod.rs", "")?, ["`new` is not in the list of layers"]);
    Ok(())
}
