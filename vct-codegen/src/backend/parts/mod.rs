//! Splits a large program into parts that the system compiler can build at once, and that a cache can keep apart.
//!
//! A run of functions that is too heavy is cut at the one, in its middle third, whose name has the highest hash. Weight
//! decides only whether a run is cut, never where, so a change to a function moves no boundary outside its own part. A
//! variable goes with its first user. An internal symbol that several parts need becomes a hidden one.

mod assembly;
mod copies;
mod description;
pub(super) mod mixed;

use std::mem::{replace, take};

use rustc_hash::FxHashMap;
use vct_ir::config::{Budget, Config, Level};
use vct_ir::support::table::{Id, sort, sort_by_key};
use vct_ir::vir::{BytesId, Data, Facts, Linkage, Program, Referent, SymbolId, SymbolKind, Visibility};
use vct_opt::internal::{for_each_referent, leaves_inlining_to_c, owner};
use xxhash_rust::xxh3::xxh3_64;

use super::is_defined;
use super::native::aliasee;
use super::output::{Error, PartName};

/// Each part costs a process, so the parts of a huge program grow instead of its having many more than this.
const MOST_PARTS: usize = 128;

struct Part {
    name: PartName,
    weight: usize,
    defined: Vec<SymbolId>,
    /// The functions of other parts, or of none, of which it has an internal copy.
    copied: Vec<SymbolId>,
    /// With the defined and the copied ones.
    live: Vec<SymbolId>,
    texts: Vec<BytesId>,
}

impl Part {
    fn new(name: PartName, weight: usize, defined: Vec<SymbolId>) -> Part {
        Part { name, weight, defined, copied: Vec::new(), live: Vec::new(), texts: Vec::new() }
    }
}

/// Calls `write` with the program as each part sees it, heaviest first, or once with the whole.
pub(crate) fn for_each(
    program: &mut Program,
    config: &Config,
    mut write: impl FnMut(&Program, Option<PartName>) -> Result<(), Error>,
) -> Result<(), Error> {
    match split(program, config) {
        Some(parts) => write_each(program, parts, |program, name| write(program, Some(name))),
        None => write(program, None),
    }
}

fn write_each(
    program: &mut Program,
    mut parts: Vec<Part>,
    mut write: impl FnMut(&Program, PartName) -> Result<(), Error>,
) -> Result<(), Error> {
    let mut aliases = declare_aliases(program);
    let mut originals = FxHashMap::default();
    for &id in parts.iter().flat_map(|part| &part.copied) {
        originals.entry(id).or_insert_with(|| program.body(id).cloned());
    }
    let debug_info = program.debug_info.take();
    let mut bodies: Vec<_> = program.bodies.iter_mut().map(take).collect();
    let mut data: Vec<Option<Data>> = vec![None; bodies.len()];
    let mut exchange = |program: &mut Program, symbols: &[SymbolId]| {
        for index in symbols.iter().map(|symbol| symbol.index()) {
            program.symbols[index].facts.toggle(Facts::IN_OTHER_PART);
            if let Some(other) = aliases.get_mut(&SymbolId::new(index)) {
                std::mem::swap(&mut program.symbols[index].kind, other);
                continue;
            }
            match &mut program.symbols[index].kind {
                SymbolKind::Variable { data: own, .. } => std::mem::swap(own, &mut data[index]),
                _ => {
                    program.bodies[index] =
                        bodies[index].take_if(|_| !program.symbols[index].facts.contains(Facts::IN_OTHER_PART))
                }
            }
        }
    };
    parts.iter().for_each(|part| exchange(program, &part.defined));
    let mut in_first =
        (take(&mut program.initializers), take(&mut program.finalizers), take(&mut program.reservations));
    sort_by_key(&mut parts, |part| std::cmp::Reverse(part.weight));
    for part in parts {
        (program.live, program.texts) = (part.live, part.texts);
        (program.initializers, program.finalizers, program.reservations) =
            if part.name.position == 0 { take(&mut in_first) } else { Default::default() };
        let described = || part.defined.iter().chain(&part.copied).copied();
        program.debug_info = debug_info.as_ref().map(|whole| description::of_symbols(whole, described()));
        exchange(program, &part.defined);
        let mut declarations = Vec::new();
        for id in &part.copied {
            let mut copy = program.symbol(*id).clone();
            (copy.linkage, copy.visibility) = (Linkage::Internal, Visibility::Default);
            copy.facts -= Facts::IN_OTHER_PART;
            declarations.push(replace(&mut program.symbols[id.index()], copy));
            program.bodies[id.index()] = originals[id].clone();
        }
        write(program, part.name)?;
        for (id, declaration) in part.copied.iter().zip(declarations) {
            (program.symbols[id.index()], program.bodies[id.index()]) = (declaration, None);
        }
        exchange(program, &part.defined);
    }
    Ok(())
}

/// What each alias is to a part that does not define it.
fn declare_aliases(program: &mut Program) -> FxHashMap<SymbolId, SymbolKind> {
    let mut declarations = FxHashMap::default();
    for &id in &program.live {
        let target = aliasee(program, id);
        if target != id {
            let target = program.symbol(target);
            let kind = match target.kind {
                SymbolKind::Variable { size, .. } => SymbolKind::Variable { size, data: None },
                ref function => function.clone(),
            };
            declarations.insert(id, kind);
            let storage = target.facts & (Facts::THREAD_LOCAL | Facts::INITIAL_EXEC);
            program.symbols[id.index()].facts |= storage;
        }
    }
    declarations
}

fn split(program: &mut Program, config: &Config) -> Option<Vec<Part>> {
    let is_function = |&id: &SymbolId| matches!(program.symbol(id).kind, SymbolKind::Function { .. });
    // Dead functions count too, so that inlining one away does not shift the middle of a run.
    let functions: Vec<_> = SymbolId::range(program.symbols.len())
        .filter(is_function)
        .filter(|&id| !copies::is_forced(program, id))
        .collect();
    let weight = |id: &SymbolId| if program.live.binary_search(id).is_ok() { program.weight(*id) } else { 0 };
    let (total, size) = (functions.iter().map(weight).sum::<usize>(), config.budget(Budget::PartSize) as usize);
    if size == 0 || total <= size || must_stay_whole(program) {
        return None;
    }
    let suffix = unique_suffix(program)?;
    let size = size.max((total / MOST_PARTS).next_power_of_two());
    let hash = |id: SymbolId| xxh3_64(program.symbol(id).name.as_bytes());
    let (mut parts, mut pending) = (Vec::new(), vec![&functions[..]]);
    while let Some(run) = pending.pop() {
        let run_weight = run.iter().map(weight).sum();
        if run_weight > size && run.len() > 1 {
            let margin = run.len().div_ceil(3);
            let (before, after) = run.split_at((margin..=run.len() - margin).max_by_key(|&index| hash(run[index]))?);
            pending.extend([after, before]);
        } else if run_weight > 0 {
            let (name, defined) = (
                PartName { position: parts.len(), hash: hash(run[0]) },
                run.iter().filter(|id| weight(id) > 0).copied().collect(),
            );
            parts.push(Part::new(name, run_weight, defined));
        }
    }
    let homes = place_variables(program, &mut parts);
    if leaves_inlining_to_c(config) {
        copies::choose(program, &mut parts, &homes, config.level() != Level::O0);
    }
    let is_shared = list_needs(program, &mut parts, &homes);
    rename(program, config, &is_shared, suffix);
    Some(parts)
}

/// Whether anything depends on what is in one file with what.
fn must_stay_whole(program: &Program) -> bool {
    let is_tied = |&id: &SymbolId| {
        let symbol = program.symbol(id);
        let ties_symbols = match &symbol.kind {
            SymbolKind::Variable { data: Some(data), .. } => {
                let mut functions =
                    data.pieces.iter().flat_map(|piece| piece.content.referents()).filter_map(labelled_function);
                functions.next().is_some_and(|first| functions.any(|other| other != first))
                    || data.pieces.iter().any(|piece| piece.content.spans_symbols())
            }
            kind => matches!(kind, SymbolKind::Alias(_)),
        };
        ties_symbols
            || symbol.section.is_some()
            || symbol.linkage == Linkage::Internal && symbol.facts.contains(Facts::USED)
    };
    !program.file_assembly.is_empty() || program.live.iter().any(is_tied)
}

fn labelled_function(referent: Referent) -> Option<SymbolId> {
    if let Referent::Label { function, .. } = referent { Some(function) } else { None }
}

/// No module that can be linked with this one has the same, since it could not define the same external symbol.
fn unique_suffix(program: &Program) -> Option<u64> {
    let external =
        program.live.iter().filter(|&&id| program.symbol(id).linkage == Linkage::External && is_defined(program, id));
    external.map(|&id| program.symbol(id).name.as_str()).min().map(|name| xxh3_64(name.as_bytes()))
}

/// Adds each variable to a part, and returns the position of every defined symbol's part.
fn place_variables(program: &Program, parts: &mut [Part]) -> Vec<Option<usize>> {
    let mut homes = vec![None; program.symbols.len()];
    parts.iter().for_each(|part| part.defined.iter().for_each(|id| homes[id.index()] = Some(part.name.position)));
    let is_variable = |id| program.body(id).is_none() && is_defined(program, id);
    let variables = || program.live.iter().copied().filter(|&id| is_variable(id));
    for variable in variables() {
        for_each_referent(program.symbol(variable), None, |referent| {
            if let Some(position) = labelled_function(referent).and_then(|function| homes[function.index()])
                && homes[variable.index()].replace(position).is_none()
            {
                parts[position].defined.push(variable);
            }
        });
    }
    for part in parts.iter_mut() {
        let mut pending = part.defined.clone();
        while let Some(user) = pending.pop() {
            for_each_referent(program.symbol(user), program.body(user), |referent| {
                if let Some(id) = owner(referent).filter(|&id| homes[id.index()].is_none() && is_variable(id)) {
                    homes[id.index()] = Some(part.name.position);
                    part.defined.push(id);
                    pending.push(id);
                }
            });
        }
    }
    for unused in variables() {
        homes[unused.index()].get_or_insert_with(|| {
            parts[0].defined.push(unused);
            0
        });
    }
    homes
}

/// Fills in what each part must declare, and returns by symbol whether a part other than its own needs it.
fn list_needs(program: &mut Program, parts: &mut [Part], homes: &[Option<usize>]) -> Vec<bool> {
    let (mut is_shared, mut last_users) = (vec![false; homes.len()], FxHashMap::default());
    parts[0].live.extend(program.initializers.iter().chain(&program.finalizers).map(|&(_, hook)| hook));
    for Part { name, defined, copied, live, texts, .. } in parts {
        sort(defined);
        for &id in defined.iter().chain(&*copied) {
            live.push(id);
            for_each_referent(&program.symbols[id.index()], program.bodies[id.index()].as_ref(), |referent| {
                let Referent::Text(text) = referent else { return live.extend(owner(referent)) };
                let earlier = last_users.insert(text, name.position);
                if earlier != Some(name.position) {
                    texts.push(text);
                    program.shared_texts.extend(earlier.map(|_| text));
                }
            });
        }
        sort(live);
        live.dedup();
        live.iter().for_each(|id| is_shared[id.index()] |= homes[id.index()].is_some_and(|home| home != name.position));
    }
    is_shared
}

fn rename(program: &mut Program, config: &Config, is_shared: &[bool], suffix: u64) {
    let mut uses_of_name = FxHashMap::<String, u32>::default();
    for id in &program.live {
        let symbol = &mut program.symbols[id.index()];
        if symbol.linkage != Linkage::Internal {
            // Only the part that defines it can name it in a way that a shared object's linker knows to be local.
            if is_shared[id.index()] && symbol.visibility == Visibility::Default && !program.is_for_executable {
                symbol.facts -= Facts::LOCAL;
            }
            continue;
        }
        // clang numbers string literals through the file, so one more would rename all that follow.
        if let SymbolKind::Variable { data: Some(data), .. } = &symbol.kind
            && symbol.facts & (Facts::MERGEABLE | Facts::USED) == Facts::MERGEABLE
        {
            symbol.name.set(&format!("constant{:x}", xxh3_64(&data.bytes)));
        }
        let plain: String = match config.mangled() {
            true => format!("g{:x}", xxh3_64(symbol.name.as_bytes())),
            false => {
                symbol.name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
            }
        };
        let uses = *uses_of_name.entry(plain.clone()).and_modify(|uses| *uses += 1).or_default();
        if is_shared[id.index()] {
            symbol.name.set(&format!("_{plain}.{uses}.{suffix:016x}"));
            (symbol.linkage, symbol.visibility) = (Linkage::External, Visibility::Hidden);
        }
    }
}
