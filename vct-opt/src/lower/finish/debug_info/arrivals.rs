//! Which parameters a C compiler would pass, given their types alone, just as the lowered signature does.

use vct_ir::hir::tables::{Member, Tables, TypeId, TypeKind, Types};
use vct_ir::support::table::descend;
use vct_ir::traits::TraitKind;
use vct_ir::vir::debug::{Arrival, Form};

use crate::lower::abi::{self, FunctionAbi};

/// No target passes a larger record in registers.
const LARGEST_IN_REGISTERS: u64 = 64;
const MOST_PARTS: u32 = 256;

/// How the parameter with this index arrives, if its type says it all.
pub(super) fn arrival(tables: &Tables, abi: &FunctionAbi, index: usize, parameter: &Member) -> Option<Arrival> {
    let (route, layout) = (abi.routes[index], tables.types.layout(parameter.ty));
    let kinds = tables.traits.kinds(parameter.traits);
    let is_routed_by_hand =
        [TraitKind::ByValue, TraitKind::StructResult, TraitKind::InRegisters].into_iter().any(|kind| kinds.has(kind));
    let is_record = matches!(tables.types.kind(parameter.ty), TypeKind::Record { .. } | TypeKind::Tuple(_));
    let mut parts_left = MOST_PARTS;
    let is_ordinary =
        layout.size > LARGEST_IN_REGISTERS || is_ordinary(&tables.types, parameter.ty, 0, &mut parts_left);
    let form = match route.form {
        _ if is_routed_by_hand || route.count == 0 || !is_ordinary => return None,
        abi::Form::Direct => Form::Scalar,
        _ if !is_record => return None,
        abi::Form::Pieces if layout.align > 8 => return None,
        abi::Form::Pieces => Form::Pieces(abi.parameters.offsets[route.range()].to_vec()),
        abi::Form::Memory if layout.align > 8 && layout.size <= 16 => return None,
        abi::Form::Memory => Form::Memory,
    };
    Some(Arrival { first: route.first as usize, form })
}

/// Whether it is made of aligned scalars of up to eight bytes, on which all C compilers agree. `parts_left` bounds the
/// walk, since unions can nest to an exponential size.
fn is_ordinary(types: &Types, ty: TypeId, offset: u64, parts_left: &mut u32) -> bool {
    let size = types.layout(ty).size;
    *parts_left = parts_left.saturating_sub(1);
    size > 0
        && *parts_left > 0
        && descend(|| match types.kind(ty) {
            TypeKind::Vector { .. } => false,
            TypeKind::Array { element, length } => (0..u64::from(length))
                .all(|index| is_ordinary(types, element, offset + index * types.layout(element).size, parts_left)),
            TypeKind::Record { .. } | TypeKind::Tuple(_) => (types.fields(ty).iter().zip(types.offsets(ty)))
                .all(|(field, &start)| is_ordinary(types, field.ty, offset + start, parts_left)),
            _ => size <= 8 && offset.is_multiple_of(size),
        })
}
