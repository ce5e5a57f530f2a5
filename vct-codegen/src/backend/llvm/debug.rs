//! Debug metadata. Every node has its number before any function is printed, and positions are written in place.

use vct_ir::support::table::Id;
use vct_ir::vir::debug::{DebugInfo, FileId, Item, Place, Spot};
use vct_ir::vir::source_types::{Shape, Type, TypeId};
use vct_ir::vir::{Linkage, Op, Program, SymbolId, Ty, Value};

use super::Module;
use super::function::Printer;
use super::syntax::Quoted;
use crate::backend::text::Buffer;
use crate::put;

/// The unit's node is followed by those of the files, the types and the items. An item has one for each scope, the first
/// being its own, and then one for each variable, each function that was inlined into it and each inlined call.
pub(super) struct Nodes<'a> {
    info: &'a DebugInfo,
    unit: usize,
    /// By symbol.
    first_nodes: Vec<usize>,
}

/// Counted from the item's own node, like the next.
fn first_callee(item: &Item) -> usize {
    item.scopes.len().max(1) + item.variables.len()
}

fn first_frame(item: &Item) -> usize {
    first_callee(item) + item.callees.len()
}

impl<'a> Nodes<'a> {
    pub(super) fn new(program: &'a Program, unit: usize) -> Option<Self> {
        let info = program.debug_info.as_ref().filter(|info| !info.files.is_empty())?;
        let counts =
            info.items.iter().map(|item| item.as_ref().map_or(0, |item| first_frame(item) + item.frames.len()));
        let start = unit + 1 + info.files.len() + info.types.len();
        Some(Nodes {
            info,
            unit,
            first_nodes: counts.scan(start, |next, count| Some(std::mem::replace(next, *next + count))).collect(),
        })
    }

    pub(super) fn of_symbol(&self, symbol: SymbolId) -> Option<usize> {
        self.info.item(symbol).map(|_| self.first_nodes[symbol.index()])
    }

    fn file(&self, file: FileId) -> usize {
        self.unit + 1 + file.index()
    }

    fn ty(&self, ty: TypeId) -> usize {
        self.unit + 1 + self.info.files.len() + ty.index()
    }

    fn spot(&self, spot: Spot, out: &mut Buffer) {
        put!(out, ", file: !", self.file(spot.file), ", line: ", spot.line);
    }

    fn location(&self, symbol: SymbolId, item: &Item, place: Place, out: &mut Buffer) {
        out.put(", !dbg ");
        self.place(self.first_nodes[symbol.index()], item, place, out);
    }

    /// `node` is the item's own.
    fn place(&self, node: usize, item: &Item, Place { spot, scope, frame, .. }: Place, out: &mut Buffer) {
        let (scope, own_file) = match frame.map(|frame| item.frames[frame.index()].callee.index()) {
            Some(callee) => (node + first_callee(item) + callee, item.callees[callee].spot.file),
            None => (node + scope.index(), item.spot.file),
        };
        put!(out, "!DILocation(line: ", spot.line, ", column: ", u16::try_from(spot.column).unwrap_or(0), ", scope: !");
        if spot.file == own_file {
            put!(out, scope);
        } else {
            put!(out, "DILexicalBlockFile(scope: !", scope, ", file: !", self.file(spot.file), ", discriminator: 0)");
        }
        if let Some(frame) = frame {
            put!(out, ", inlinedAt: !", node + first_frame(item) + frame.index());
        }
        out.put(")");
    }

    pub(super) fn print(&self, module: &Module, out: &mut Buffer) {
        let program = module.program;
        put!(out, "declare void @llvm.dbg.declare(metadata, metadata, metadata)\n!llvm.dbg.cu = !{!", self.unit, "}\n");
        for (file, name) in FileId::range(self.info.files.len()).zip(&self.info.files) {
            put!(out, "!", self.file(file), " = !DIFile(filename: ", Quoted(name.as_bytes()), ", directory: \".\")\n");
        }
        for (id, ty) in TypeId::range(self.info.types.len()).zip(&self.info.types) {
            put!(out, "!", self.ty(id), " = ");
            self.print_type(ty, out);
            put!(out, ", size: ", ty.size * 8, ")\n");
        }
        for (symbol, item) in program.live.iter().filter_map(|&symbol| Some((symbol, self.info.item(symbol)?))) {
            let (node, is_local) =
                (self.first_nodes[symbol.index()], program.symbol(symbol).linkage == Linkage::Internal);
            let is_function = program.body(symbol).is_some();
            let opening = if is_function {
                "distinct !DISubprogram"
            } else {
                "!DIGlobalVariableExpression(expr: !DIExpression(), var: !DIGlobalVariable"
            };
            put!(out, "!", node, " = ", opening, "(name: ", Quoted(item.name.as_bytes()), ", scope: !", self.unit);
            self.spot(item.spot, out);
            if is_function {
                self.print_function(node, item, is_local, out);
                self.print_frames(node, item, out);
            } else {
                put!(
                    out,
                    ", type: !",
                    self.ty(item.ty),
                    ", isDefinition: true, isLocal: ",
                    if is_local { "true" } else { "false" },
                    "))\n"
                );
            }
        }
        // It comes last, since LLVM's parser hashes a list again for each member that is defined later.
        put!(out, "!", self.unit, " = distinct !DICompileUnit(language: DW_LANG_C11, producer: \"libVCT\", file: !");
        put!(out, self.unit + 1, ", emissionKind: FullDebug, globals: !{");
        let globals = program.live.iter().filter(|&&symbol| program.body(symbol).is_none());
        out.list(globals.filter_map(|&symbol| self.of_symbol(symbol)), |out, node| put!(out, "!", node));
        out.put("})\n");
    }

    fn print_function(&self, node: usize, item: &Item, is_local: bool, out: &mut Buffer) {
        put!(out, ", scopeLine: ", item.spot.line, ", type: !DISubroutineType(types: !{");
        if self.info.ty(item.ty).size == 0 {
            out.put("null")
        } else {
            put!(out, "!", self.ty(item.ty))
        }
        item.variables
            .iter()
            .filter(|variable| variable.parameter.is_some())
            .for_each(|variable| put!(out, ", !", self.ty(variable.ty)));
        put!(
            out,
            "}), flags: DIFlagPrototyped, spFlags: DISPFlagDefinition",
            is_local.then_some(" | DISPFlagLocalToUnit"),
            ", unit: !",
            self.unit,
            ")\n"
        );
        for (index, parent) in item.scopes.iter().enumerate().skip(1) {
            put!(
                out,
                "!",
                node + index,
                " = distinct !DILexicalBlock(scope: !",
                node + parent.index(),
                ", file: !",
                self.file(item.spot.file),
                ")\n"
            );
        }
        for (own, variable) in (node + item.scopes.len()..).zip(&item.variables) {
            put!(
                out,
                "!",
                own,
                " = !DILocalVariable(name: ",
                Quoted(variable.name.as_bytes()),
                ", scope: !",
                node + variable.scope.index()
            );
            self.spot(variable.spot, out);
            put!(
                out,
                ", arg: ",
                variable.parameter.and_then(|place| u16::try_from(place).ok()).unwrap_or(0),
                ", type: !",
                self.ty(variable.ty),
                ")\n"
            );
        }
    }

    fn print_frames(&self, node: usize, item: &Item, out: &mut Buffer) {
        for (own, callee) in (node + first_callee(item)..).zip(&item.callees) {
            put!(out, "!", own, " = distinct !DISubprogram(name: ", Quoted(callee.name.as_bytes()));
            put!(out, ", scope: !", self.unit);
            self.spot(callee.spot, out);
            out.put(", type: !DISubroutineType(types: !{null}), spFlags: DISPFlagDefinition | DISPFlagLocalToUnit");
            put!(out, ", unit: !", self.unit, ")\n");
        }
        for (own, frame) in (node + first_frame(item)..).zip(&item.frames) {
            put!(out, "!", own, " = distinct ");
            self.place(node, item, frame.call, out);
            out.byte(b'\n');
        }
    }

    /// All but its size and its closing parenthesis.
    fn print_type(&self, ty: &Type, out: &mut Buffer) {
        const POINTER: &str = "!DIDerivedType(tag: DW_TAG_pointer_type, baseType: ";
        let name = Quoted(ty.name.as_bytes());
        match &ty.shape {
            &Shape::Scalar { ty, is_signed } => {
                let encoding = match ty {
                    Ty::BOOL => "boolean",
                    _ if ty.is_float() => "float",
                    _ if is_signed => "signed",
                    _ => "unsigned",
                };
                // gdb tells the two floats of 16 bytes apart by their names.
                let name = if ty == Ty::F128 { Quoted(b"_Float128") } else { name };
                put!(out, "!DIBasicType(name: ", name, ", encoding: DW_ATE_", encoding);
            }
            Shape::Text => put!(out, POINTER, "!DIBasicType(name: \"char\", size: 8, encoding: DW_ATE_signed_char)"),
            Shape::Pointer(None) => put!(out, POINTER, "null"),
            &Shape::Pointer(Some(to)) => put!(out, POINTER, "!", self.ty(to)),
            &Shape::Array(element, length) => {
                put!(
                    out,
                    "!DICompositeType(tag: DW_TAG_array_type, baseType: !",
                    self.ty(element),
                    ", elements: !{!DISubrange(count: ",
                    length,
                    ")}"
                );
            }
            Shape::Record { is_union, fields } => {
                put!(
                    out,
                    "distinct !DICompositeType(tag: DW_TAG_",
                    if *is_union { "union" } else { "structure" },
                    "_type, name: ",
                    name,
                    ", elements: !{"
                );
                out.list(fields, |out, field| {
                    put!(
                        out,
                        "!DIDerivedType(tag: DW_TAG_member, name: ",
                        Quoted(field.name.as_bytes()),
                        ", baseType: !",
                        self.ty(field.ty)
                    );
                    put!(out, ", size: ", self.info.ty(field.ty).size * 8, ", offset: ", field.offset * 8, ")");
                });
                out.put("}");
            }
            Shape::Enum { base, members } => {
                put!(
                    out,
                    "distinct !DICompositeType(tag: DW_TAG_enumeration_type, name: ",
                    name,
                    ", baseType: !",
                    self.ty(*base),
                    ", elements: !{"
                );
                out.list(members, |out, (name, value)| {
                    put!(
                        out,
                        "!DIEnumerator(name: ",
                        Quoted(name.as_bytes()),
                        ", value: ",
                        *value,
                        (*value > i64::MAX.into()).then_some(", isUnsigned: true"),
                        ")"
                    );
                });
                out.put("}");
            }
        }
    }
}

impl<'a> Printer<'a> {
    fn described(&self) -> Option<(&'a Nodes<'a>, &'a Item)> {
        let nodes = self.module.debug.as_ref()?;
        Some((nodes, nodes.info.item(self.symbol)?))
    }

    pub(super) fn declare_variables(&mut self) {
        let Some((nodes, item)) = self.described() else { return };
        for (node, variable) in (nodes.first_nodes[self.symbol.index()] + item.scopes.len()..).zip(&item.variables) {
            let (address, is_moved) = (self.values.name(variable.slot), self.frame.area_of(variable.slot).needs_probes);
            // LLVM loses track of an address that is not fixed, unless that is itself kept at a fixed one.
            let holder = is_moved.then(|| {
                let holder = self.assign_temporary();
                put!(
                    self.out,
                    "alloca ptr, align ",
                    self.module.program.pointer().store_size(),
                    "\n store ptr ",
                    address
                );
                put!(self.out, ", ptr ", holder, ", align ", self.module.program.pointer().store_size(), "\n");
                holder
            });
            put!(self.out, " call void @llvm.dbg.declare(metadata ptr ", holder, (!is_moved).then_some(address));
            put!(self.out, ", metadata !", node, ", metadata !DIExpression(", is_moved.then_some("DW_OP_deref"), "))");
            let place = Place { spot: variable.spot, scope: variable.scope, frame: None, is_statement: true };
            nodes.location(self.symbol, item, place, self.out);
            self.out.byte(b'\n');
        }
    }

    /// Gives a position to each instruction that has been printed for `value`, from `start` on.
    pub(super) fn locate(&mut self, value: Value, start: usize) {
        let Some((nodes, item)) = self.described() else { return };
        let Some(place) = item.rows[value.index()] else { return };
        let printed = self.out[start..].to_vec();
        self.out.truncate(start);
        for line in printed.split_inclusive(|&byte| byte == b'\n') {
            self.out.put(line.trim_ascii_end());
            if self.body.op(value) != Op::Switch || line == b" ]\n" {
                nodes.location(self.symbol, item, place, self.out);
            }
            self.out.byte(b'\n');
        }
    }
}
