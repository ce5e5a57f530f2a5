//! Makes a state machine of each coroutine, in plain HIR, so that nothing after this knows of coroutines.
//!
//! A frame starts with a pointer to a function and a state, and the variables that outlive a suspension follow. A
//! coroutine `f` becomes three functions:
//!
//! | Function | Job |
//! | --- | --- |
//! | `f(frame, state, is_ending) -> state` | Its own body, which goes on from one state and gives the next |
//! | `f.resume(frame, is_ending) -> bool` | What the frame points to. It keeps the state, through a panic too. |
//! | `f.start(frame, arguments..)` | Fills in a frame |

mod edit;
mod entries;
mod exits;
mod expressions;
mod frame;
mod statements;

use std::collections::BTreeMap;

use vct_ir::config::{Config, Level};
use vct_ir::diag::{Code, Diagnostic, Diagnostics};
use vct_ir::hir::Builtin;
use vct_ir::hir::tables::{Contents, ItemHead, ItemId, LocalKind, Member, Snapshot, StateMachine, TypeId, Uses, View};
use vct_ir::support::limits::MAX_OBJECT_BYTES;
use vct_ir::traits::TraitKind;

use self::edit::Edit;
use self::frame::Frame;
use super::calls::{derived_head, name_of, recount_references, set_parameters};
use super::requests::Requests;

const STATE: TypeId = TypeId::I32;
const STATE_OFFSET: u64 = 8;
const HEADER_BYTES: u64 = 12;
/// The states above this are the suspensions, in the order written. The others are negative, so one test finds both.
const UNSTARTED: u32 = 0;
const ENDED: u32 = (-1_i32).cast_unsigned();
const RUNNING: u32 = (-2_i32).cast_unsigned();

/// What the built-ins that name a coroutine need.
struct Machine {
    size: u64,
    start: ItemId,
}

pub(super) fn make_state_machines(
    module: &mut Snapshot<'_>,
    config: &Config,
    requests: &mut Requests,
) -> Result<(), Diagnostics> {
    let mut machines = BTreeMap::new();
    for item in module.items() {
        let head = *module.head(item);
        if module.tables.traits.find(head.traits, TraitKind::Coroutine).is_none() {
            continue;
        }
        let written = (head, module.keep_definition(item).expect("a coroutine is not `extern`"));
        let frame = rewrite_body(module, item, config, requests);
        if frame.size > MAX_OBJECT_BYTES {
            let name = name_of(module, item);
            let message = format!("the frame of `{name}` is past the object size limit of {MAX_OBJECT_BYTES} bytes");
            return Err(Diagnostic::error(Code::LimitExceeded, message).at(module.locate_item(item)).into());
        }
        let resume = entries::add_resume(module, item);
        let start = entries::add_start(module, item, head.signature, resume, &frame);
        module.state_machines.push(StateMachine { coroutine: item, written, resume, start });
        machines.insert(item, Machine { size: frame.size, start });
    }
    for item in module.items() {
        if module.definition(item).is_some_and(|definition| definition.contents.contains(Contents::COROUTINE_USE)) {
            rewrite_uses(module, item, &machines);
        }
    }
    Ok(())
}

fn rewrite_body(module: &mut Snapshot<'_>, item: ItemId, config: &Config, requests: &mut Requests) -> Frame {
    let (tables, head) = (module.tables, *module.head(item));
    let definition = module.definition_mut(item).expect("a coroutine is not `extern`");
    let edit = &mut Edit { tables, body: &mut definition.body, position: head.position };
    let types = [TypeId::PTR, STATE, TypeId::BOOL];
    let parameters @ [pointer, state, is_ending] = types.map(|ty| edit.new_local(ty, LocalKind::Let));
    let extents = statements::flatten(edit, item, requests, [state, is_ending]);
    let shows_variables = config.debug_info() && config.level() == Level::O0;
    let frame = frame::move_variables(edit, &extents, pointer, shows_variables);
    set_parameters(&mut definition.body, &parameters);
    definition.contents |= Contents::GOTO;

    let members: Vec<Member> = [STATE].into_iter().chain(types).map(Member::unnamed).collect();
    let ItemHead { ty, signature, .. } = derived_head(module, item, "", &members);
    let traits = tables.traits.filter(head.traits, |kind| kind != TraitKind::Coroutine);
    // No other object may share the body, since only this one knows how it has laid out the frame.
    *module.head_mut(item) = ItemHead { ty, signature, traits, is_pub: false, ..head };
    frame
}

fn rewrite_uses(module: &mut Snapshot<'_>, item: ItemId, machines: &BTreeMap<ItemId, Machine>) {
    let (tables, position) = (module.tables, module.head(item).position);
    let mut definition = module.definition(item).expect("it has contents").clone();
    let edit = &mut Edit { tables, body: &mut definition.body, position };
    let mut added = Vec::new();
    for node in edit.body.nodes().collect::<Vec<_>>() {
        let View::Builtin(builtin, arguments) = edit.body.view(node) else { continue };
        let machine = |index: usize| match edit.body.view(arguments[index]) {
            View::Item(coroutine) => &machines[&coroutine],
            _ => unreachable!("the builder checked the name"),
        };
        edit.position = edit.body.positions[node];
        match builtin {
            Builtin::CoroutineSize => {
                let size = machine(0).size;
                edit.body.replace(node, View::Literal(size.into()));
            }
            Builtin::CoroutineStart => {
                let (start, arguments) = (machine(1).start, [&arguments[..1], &arguments[2..]].concat());
                let callee = edit.node(View::Item(start), module.head(start).ty);
                edit.body.replace(node, View::Call { callee, arguments: &arguments });
                added.push((start, Uses::CALLED));
            }
            Builtin::CoroutineResume | Builtin::CoroutineDestroy => {
                let frame = arguments[0];
                entries::call_resume(edit, node, frame, builtin == Builtin::CoroutineDestroy);
            }
            _ => {}
        }
    }
    recount_references(&mut definition, added);
    *module.definition_mut(item).expect("it has contents") = definition;
}
