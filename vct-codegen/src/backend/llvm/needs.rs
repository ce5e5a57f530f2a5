//! The declarations and metadata that printed functions refer to, and which their file must therefore hold.

use rustc_hash::FxHashSet;
use vct_ir::support::table::{Id, sort};
use vct_ir::vir::{AliasClass, Program};

use super::intrinsics::Intrinsic;
use super::syntax::Quoted;
use super::{Module, safeguards};
use crate::backend::text::Buffer;
use crate::put;

pub(super) const LIKELY: &str = ", !prof !0";
pub(super) const UNLIKELY: &str = ", !prof !1";

/// Nodes 0 and 1 are the branch weights, with the odds that clang gives `__builtin_expect`.
const FIXED_METADATA: &str = r#"!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 2000}
!2 = !{i32 7, !"uwtable", i32 2}
!3 = !{i32 8, !"PIC Level", i32 2}
!4 = !{i32 7, !"PIE Level", i32 2}
"#;
const DEBUG_FLAGS: &str = r#"!5 = !{i32 2, !"Debug Info Version", i32 3}
!6 = !{i32 7, !"Dwarf Version", i32 4}
"#;
const FIRST_MARK: usize = 7;
const FIXED_NODES: usize = FIRST_MARK + safeguards::MOST_MODULE_FLAGS;

#[derive(Default)]
pub(super) struct Needs {
    intrinsics: FxHashSet<Intrinsic>,
    /// By alias class, as far as the last that is used.
    classes: Vec<bool>,
}

/// How many numbers the fixed nodes and the alias classes take.
pub(super) fn node_count(program: &Program) -> usize {
    type_node(AliasClass::new(program.alias_classes.count()))
}

fn type_node(class: AliasClass) -> usize {
    FIXED_NODES + 2 * class.index()
}

fn tag_node(class: AliasClass) -> usize {
    type_node(class) + 1
}

impl Needs {
    pub(super) fn intrinsic(&mut self, intrinsic: Intrinsic) {
        self.intrinsics.insert(intrinsic);
    }

    /// Returns the number of the class's access tag.
    #[inline]
    pub(super) fn alias_class(&mut self, class: AliasClass) -> u32 {
        if self.classes.len() <= class.index() {
            self.classes.resize(class.index() + 1, false);
        }
        self.classes[class.index()] = true;
        tag_node(class) as u32
    }

    pub(super) fn union(parts: impl IntoIterator<Item = Needs>) -> Needs {
        let mut all = Needs::default();
        for part in parts {
            all.intrinsics.extend(part.intrinsics);
            for class in AliasClass::range(part.classes.len()).filter(|class| part.classes[class.index()]) {
                all.alias_class(class);
            }
        }
        all
    }

    pub(super) fn print(mut self, module: &Module, out: &mut Buffer) {
        let mut intrinsics: Vec<_> = self.intrinsics.iter().collect();
        sort(&mut intrinsics);
        intrinsics.into_iter().for_each(|intrinsic| intrinsic.declare(module, out));
        module.shared_attributes(out);
        // In an executable, thread-locals have fixed offsets. Without `main`, `-Xcc -shared` may yet make it a library.
        let is_executable = module.program.is_for_executable
            && module.find("main").is_some_and(|main| module.program.body(main).is_some());
        put!(out, "!llvm.module.flags = !{!2, !3", is_executable.then_some(", !4"));
        out.put(module.debug.as_ref().map(|_| ", !5, !6"));
        let marks: Vec<_> = (FIRST_MARK..).zip(safeguards::module_flags(module.program)).collect();
        marks.iter().for_each(|&(node, _)| put!(out, ", !", node));
        put!(out, "}\n", FIXED_METADATA);
        marks.iter().for_each(|&(node, flag)| put!(out, "!", node, " = !{", flag, ", i32 1}\n"));
        if let Some(debug) = &module.debug {
            out.put(DEBUG_FLAGS);
            debug.print(module, out);
        }
        self.print_alias_classes(module, out);
    }

    /// Prints the used classes and their ancestors, children first.
    fn print_alias_classes(&mut self, module: &Module, out: &mut Buffer) {
        for class in AliasClass::range(self.classes.len()).rev() {
            let (node, parent) = (type_node(class), module.program.alias_classes.parent(class));
            if class == AliasClass::ANY {
                // Class numbers mean nothing to another module, and LLVM lets accesses under different roots alias.
                put!(out, "!", node, " = !{!", Quoted(module.program.name.as_bytes()), "}\n");
            } else if self.classes[class.index()] {
                self.classes[parent.index()] = true;
                put!(out, "!", node, " = !{!\"class ", class.index(), "\", !", type_node(parent), ", i64 0}\n");
                put!(out, "!", tag_node(class), " = !{!", node, ", !", node, ", i64 0}\n");
            }
        }
    }
}
