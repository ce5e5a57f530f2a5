//! What every library has: `create`, `destroy`, `last_error`, and the thread's state behind them.

use vct_ir::hir::tables::{ItemHead, ItemId, NodeId, Snapshot, TypeId, TypeKind};
use vct_ir::hir::{BinaryOp, ItemKind};
use vct_ir::support::table::Id;
use vct_ir::target::System;
use vct_ir::traits::TraitKind;
use vct_ir::vir::{Program, SymbolId};

use super::interface::Interface;
use super::layout::{ALLOCATION, ERROR, InstanceLayout, KEPT_ERROR};
use crate::hir::writer::{Writer, add_function, function_head, head};
use crate::lower::plan::instances::RECURSION_WORDS;
use crate::lower::plan::runtime::MESSAGE_OFFSET;

/// The room for the text of `last_error(NULL)`. Text on the heap would leak when its thread ends.
const THREAD_ERROR_BYTES: u32 = 1024;
const PANIC_FORMAT: &str = "%s: panic: %s";
const OUT_OF_MEMORY: &str = "out of memory";

const PTR: TypeId = TypeId::PTR;

/// The items that a library's own functions share.
pub(super) struct Support {
    /// The thread's current instance.
    pub current: ItemId,
    /// What the thread knows of its recursion.
    pub depth: ItemId,
    /// `(instance, message)` makes a caught panic the instance's last error.
    pub note_panic: ItemId,
    thread_error: ItemId,
    calloc: ItemId,
    free: ItemId,
    snprintf: ItemId,
    /// C's `size_t`.
    size: TypeId,
}

impl Support {
    pub fn add(module: &mut Snapshot<'_>) -> Support {
        let tables = module.tables;
        let room = tables.types.intern(TypeKind::Array { element: TypeId::U8, length: THREAD_ERROR_BYTES });
        let words = tables.types.intern(TypeKind::Array { element: TypeId::U64, length: RECURSION_WORDS });
        let [current, depth, thread_error] = [("current_instance", PTR), ("recursion", words), ("thread_error", room)]
            .map(|(name, ty)| module.add(head(tables, ItemKind::Global, name, ty, &[TraitKind::ThreadLocal]), None));
        let mut from_c = |name, types: &[TypeId], is_variadic| {
            module.add(ItemHead { is_extern: true, ..function_head(tables, name, types, is_variadic) }, None)
        };
        let size = TypeId::integer(false, tables.target.pointer_width().bits());
        let [snprintf, asprintf] = match tables.target.system() {
            System::Linux | System::Macos | System::Wasi => ["snprintf", "asprintf"],
            // The plain `snprintf` may be missing, or Microsoft's, which does not end a text that it cuts short.
            System::Windows => ["__mingw_snprintf", "__mingw_asprintf"],
        };
        let calloc = from_c("calloc", &[PTR, size, size], false);
        let free = from_c("free", &[TypeId::UNIT, PTR], false);
        let snprintf = from_c(snprintf, &[TypeId::I32, PTR, size, PTR], true);
        let asprintf = from_c(asprintf, &[TypeId::I32, PTR, PTR], true);

        let mut note_panic = function_head(tables, "note_panic", &[TypeId::UNIT, PTR, PTR], false);
        let rare = [TraitKind::NoPanic, TraitKind::Cold, TraitKind::NoInline];
        note_panic.traits = tables.traits.encode(&tables.names, &rare.map(Into::into));
        let note_panic = add_function(module, note_panic, |w| {
            let [error, kept] = [ERROR, KEPT_ERROR].map(|field| move || w.place(w.parameter(0), field, PTR));
            let format = [
                w.offset(w.parameter(0), KEPT_ERROR),
                w.text(PANIC_FORMAT),
                position(w, w.parameter(1)),
                w.parameter(1),
            ];
            let give_up = [w.assign(kept(), w.null()), w.assign(error(), w.text(OUT_OF_MEMORY)), w.give(None)];
            vec![
                w.run(free, &[kept()]),
                w.when(w.is_negative(w.call(asprintf, &format)), &give_up),
                w.assign(error(), kept()),
            ]
        });
        Support { current, depth, note_panic, thread_error, calloc, free, snprintf, size }
    }

    /// Returns each function with its name. `program` still lists the `init` and `finalize` functions.
    pub fn add_lifecycle(
        &self,
        module: &mut Snapshot<'_>,
        program: &Program,
        interface: &Interface,
        layout: &InstanceLayout,
    ) -> Vec<(ItemId, String)> {
        let tables = module.tables;
        let sizes: Vec<_> =
            layout.patterns.iter().map(|&item| tables.types.layout(module.head(item).ty).size).collect();
        let mut add = |name, types: &[TypeId], write: &dyn Fn(&Writer<'_>) -> Vec<NodeId>| {
            (add_function(module, function_head(tables, name, types, false), write), interface.name(name))
        };
        vec![
            add("create", &[PTR], &|w| self.create(w, &program.initializers, layout, &sizes)),
            add("destroy", &[TypeId::UNIT, PTR], &|w| self.destroy(w, &program.finalizers)),
            add("last_error", &[PTR, PTR], &|w| self.last_error(w)),
        ]
    }

    fn create(&self, w: &Writer<'_>, hooks: &[(u16, SymbolId)], layout: &InstanceLayout, sizes: &[u64]) -> Vec<NodeId> {
        let [allocation, instance, outer] = [PTR; 3].map(|ty| w.new_local(ty));
        let (number, slack) = (|value| w.literal(TypeId::U64, value), layout.whole.align - 1);
        let shortfall = w.binary(BinaryOp::Subtract, number(0), w.cast(w.local(allocation), TypeId::U64));
        let mut statements = vec![
            w.assign(w.place(w.address(self.thread_error), 0, TypeId::U8), w.literal(TypeId::U8, 0)),
            w.bind(allocation, w.call(self.calloc, &[1, layout.whole.size + slack].map(|it| w.literal(self.size, it)))),
            w.when(
                w.is_zero(w.local(allocation)),
                &[self.set_thread_error(w, &[w.text(OUT_OF_MEMORY)]), w.give(w.null())],
            ),
            w.bind(instance, w.moved(w.local(allocation), w.binary(BinaryOp::BitAnd, shortfall, number(slack)))),
            w.assign(w.place(w.local(instance), ALLOCATION, PTR), w.local(allocation)),
        ];
        for (&item, &size) in layout.patterns.iter().zip(sizes) {
            let offset = layout.offsets[item.index()].expect("it is owned");
            statements.push(w.copy(w.offset(w.local(instance), offset), w.address(item), size));
        }
        for pointer in &layout.self_pointers {
            let place = w.unaligned(w.place(w.local(instance), pointer.at, PTR));
            statements.push(w.assign(place, w.offset(w.local(instance), pointer.to.cast_unsigned())));
        }
        let restore = || w.assign(w.global(self.current), w.local(outer));
        let calls: Vec<_> = hooks.iter().map(|&(_, hook)| w.run(ItemId::from_word(hook.word()), &[])).collect();
        let give_up = |message| {
            vec![restore(), self.note_on_thread(w, message), self.release(w, || w.local(instance)), w.give(w.null())]
        };
        statements.extend([
            w.bind(outer, w.global(self.current)),
            w.assign(w.global(self.current), w.local(instance)),
            w.attempt(&calls, give_up),
            restore(),
            w.give(w.local(instance)),
        ]);
        statements
    }

    fn destroy(&self, w: &Writer<'_>, hooks: &[(u16, SymbolId)]) -> Vec<NodeId> {
        let outer = w.new_local(PTR);
        let mut statements = vec![
            w.when(w.is_zero(w.parameter(0)), &[w.give(None)]),
            w.bind(outer, w.global(self.current)),
            w.assign(w.global(self.current), w.parameter(0)),
        ];
        statements.extend(hooks.iter().rev().map(|&(_, hook)| {
            w.attempt(&[w.run(ItemId::from_word(hook.word()), &[])], |message| vec![self.note_on_thread(w, message)])
        }));
        statements.extend([w.assign(w.global(self.current), w.local(outer)), self.release(w, || w.parameter(0))]);
        statements
    }

    fn last_error(&self, w: &Writer<'_>) -> Vec<NodeId> {
        let is_empty = w.is_zero(w.place(w.address(self.thread_error), 0, TypeId::U8));
        let of_thread = [w.when(is_empty, &[w.give(w.null())]), w.give(w.address(self.thread_error))];
        vec![w.when(w.is_zero(w.parameter(0)), &of_thread), w.give(w.place(w.parameter(0), ERROR, PTR))]
    }

    fn release(&self, w: &Writer<'_>, instance: impl Fn() -> NodeId) -> NodeId {
        w.block(&[KEPT_ERROR, ALLOCATION].map(|field| w.run(self.free, &[w.place(instance(), field, PTR)])))
    }

    fn note_on_thread(&self, w: &Writer<'_>, message: NodeId) -> NodeId {
        let text = w.new_local(PTR);
        let format = [w.text(PANIC_FORMAT), position(w, w.local(text)), w.local(text)];
        w.block(&[w.bind(text, message), self.set_thread_error(w, &format)])
    }

    /// `format` is a format and its arguments.
    fn set_thread_error(&self, w: &Writer<'_>, format: &[NodeId]) -> NodeId {
        let room = [w.address(self.thread_error), w.literal(self.size, THREAD_ERROR_BYTES.into())];
        w.run(self.snprintf, &[&room, format].concat())
    }
}

/// The position of a caught panic, which its record keeps just before its message.
fn position(w: &Writer<'_>, message: NodeId) -> NodeId {
    w.place(message, (-MESSAGE_OFFSET).cast_unsigned(), PTR)
}
