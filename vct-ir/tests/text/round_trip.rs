//! Printing and parsing back changes neither the text nor the meaning.

use std::collections::HashMap;
use std::fs;
use std::sync::Arc;

use vct_fixtures::paths::{files_in, fixture};
use vct_fixtures::tool::Tool;
use vct_ir::formats::llvm::import_llvm;
use vct_ir::hir::Module;
use vct_ir::hir::tables::{Body, ItemId, NodeId, Snapshot, TraitSetId, TypeId, TypeKind, View};

use crate::{assert_file_holds, context, parse_valid, print};

/// Returns the text.
#[track_caller]
pub fn assert_round_trips(module: &Module) -> String {
    let text = print(module);
    let again = parse_valid(text.clone());
    let reprinted = print(&again);
    let difference = text.lines().zip(reprinted.lines()).find(|(one, other)| one != other);
    assert!(text == reprinted, "{difference:#?}");
    let (before, after) = (outline(&module.snapshot().unwrap()), outline(&again.snapshot().unwrap()));
    assert_eq!(before.len(), after.len());
    for (before, after) in before.iter().zip(&after) {
        assert_eq!(before.iter().zip(after).find(|(one, other)| one != other), None);
        assert_eq!(before.len(), after.len());
    }
    text
}

/// The nodes of each body, with their types, bits and traits, and without names or ids.
fn outline(module: &Snapshot<'_>) -> Vec<Vec<String>> {
    let bodies = module.items().filter_map(|item| module.definition(item));
    let mut outlines: Vec<_> = bodies.map(|definition| outline_body(module, &definition.body)).collect();
    outlines.sort();
    outlines
}

fn outline_body(module: &Snapshot<'_>, body: &Body) -> Vec<String> {
    let (mut lines, mut pending, mut locals) = (Vec::new(), vec![body.root], HashMap::new());
    let traits = |set: TraitSetId| module.tables.traits.decode(&module.tables.names, set);
    let item = |item: ItemId| (module.head(item).kind, outline_type(module, module.head(item).ty));
    while let Some(node) = pending.pop() {
        let view = body.view(node);
        let detail = match view {
            View::Local(local) | View::Declare { local, .. } | View::For { counter: local, .. } => {
                let count = locals.len();
                format!("{} {}", locals.entry(local).or_insert(count), outline_type(module, body.locals[local].ty))
            }
            View::Item(named) => format!("{:?}", item(named)),
            View::Literal(_) | View::Text(_) | View::Ordering(_) => format!("{view:?}"),
            View::Unary(op, _) => format!("{op:?}"),
            View::Binary(op, ..) => format!("{op:?}"),
            View::Builtin(builtin, _) => format!("{builtin:?}"),
            View::Field { field, .. } => field.to_string(),
            _ => String::new(),
        };
        let (kind, ty) = (std::mem::discriminant(&view), outline_type(module, body.types[node]));
        lines.push(format!("{kind:?} {detail} {ty} {:?}", traits(body.traits_of(node))));
        view.for_each_child(|child: NodeId| pending.push(child));
    }
    lines
}

fn outline_type(module: &Snapshot<'_>, ty: TypeId) -> String {
    match module.tables.types.kind(ty) {
        TypeKind::Record { .. } => format!("{:?}", module.tables.types.offsets(ty)),
        _ => module.tables.describe_type(ty),
    }
}

#[test]
fn samples_round_trip() {
    for folder in ["samples", "text/round-trip"] {
        for path in files_in(&fixture(folder), "vct").unwrap() {
            assert_round_trips(&parse_valid(fs::read(path).unwrap()));
        }
    }
}

#[test]
fn every_construct_prints_as_reviewed() {
    let path = fixture("text/round-trip/every-construct.vct");
    assert_file_holds(&path.with_extension("printed"), &print(&parse_valid(fs::read(&path).unwrap())));
}

#[test]
fn imported_c_round_trips() {
    for path in files_in(&fixture("cases"), "c").unwrap() {
        let mut clang = Tool::Clang.command().unwrap();
        clang.args(["-O2", "-Xclang", "-disable-llvm-passes", "-w", "-S", "-emit-llvm", "-o", "-"]).arg(&path);
        let output = clang.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        println!("{}", path.display());
        let module = import_llvm(&context(), "case.ll", Arc::new(output.stdout));
        assert_round_trips(&module.unwrap_or_else(|errors| panic!("{errors}")));
    }
}
