//! The attributes of parameters and results, and the prototypes that they shape.
//!
//! An attribute that only promises something may be dropped. One that changes what the code does is kept or refused.

use smallvec::SmallVec;

use super::cursor::{Cursor, Parsed, quoted};
use super::promises::Range;
use super::types::{Kind, Sign, Ty, Types};
use crate::hir::tables::KindSet;
use crate::hir::{Member, Module, Signature, Type};
use crate::traits::{Trait, TraitKind};

/// The size and alignment of what a pointer stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Extent {
    size: u32,
    align: u32,
}

/// How an argument or a result is passed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Passing {
    pub ty: Ty,
    pub extension: Option<Sign>,
    /// `by_value` or `struct_result`.
    pub memory: Option<(TraitKind, Extent)>,
    /// Of an aggregate that finds too few registers.
    pub stack_align: Option<u16>,
}

impl Passing {
    pub fn plain(ty: Ty) -> Passing {
        Passing { ty, extension: None, memory: None, stack_align: None }
    }

    pub fn sign(self) -> Sign {
        self.extension.unwrap_or(Sign::Signed)
    }

    /// The trait that stops HIR from applying the C ABI a second time.
    pub fn shaping_trait(self) -> Option<Trait> {
        if let Some((kind, Extent { size, align })) = self.memory {
            return Some(Trait::new(kind).integer(size).integer(align));
        }
        let is_narrow = matches!(self.ty.kind, Kind::Integer(bits) if bits < 32 || !bits.is_power_of_two());
        let is_raw = self.ty.is_vector() || self.ty.is_aggregate() || is_narrow && self.extension.is_none();
        let raw = || Trait::new(TraitKind::InRegisters);
        is_raw.then(|| self.stack_align.map_or_else(raw, |align| raw().integer(u32::from(align))))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Prototype {
    pub result: Passing,
    pub parameters: SmallVec<[Passing; 6]>,
    pub is_variadic: bool,
}

impl Prototype {
    pub fn plain(result: Ty, parameters: impl IntoIterator<Item = Ty>) -> Prototype {
        let parameters = parameters.into_iter().map(Passing::plain).collect();
        Prototype { result: Passing::plain(result), parameters, is_variadic: false }
    }

    /// Calls `take` with the HIR signature. `promises` are those of the result and then of each parameter.
    pub fn with_signature<T>(
        &self,
        module: &Module,
        types: &Types<'_>,
        promises: &[KindSet],
        take: impl FnOnce(Signature<'_>) -> T,
    ) -> T {
        const PROMISES: [TraitKind; 4] =
            [TraitKind::NoAlias, TraitKind::NonNull, TraitKind::NoEscape, TraitKind::ReadOnly];
        let member = |(index, passing): (usize, &Passing)| {
            let promised = promises.get(index).copied().unwrap_or_default();
            let allowed: &[TraitKind] = match passing.ty {
                Ty::POINTER if index == 0 => &PROMISES[..2],
                Ty::POINTER => &PROMISES,
                Ty { kind: Kind::Integer(2..), lanes: 0 } => &[TraitKind::AllocSize],
                _ => &[],
            };
            let promised = allowed.iter().filter(|&&kind| promised.has(kind)).map(|&kind| kind.into());
            let traits: Vec<Trait> = promised.chain(passing.shaping_trait()).collect();
            let member = Member::from(types.carrier(passing.ty, passing.sign()));
            if traits.is_empty() { member } else { member.traits(module.traits(&traits)) }
        };
        let members: SmallVec<[Member<'_>; 8]> =
            [&self.result].into_iter().chain(&self.parameters).enumerate().map(member).collect();
        let signature = Signature::new(&members[1..]).result(members[0]);
        take(if self.is_variadic { signature.variadic() } else { signature })
    }

    pub fn pointer_type(&self, module: &Module, types: &Types<'_>, user: Cursor<'_>) -> Type {
        let no_panic = module.traits(&[TraitKind::NoPanic.into()]);
        self.with_signature(module, types, &[], |signature| {
            module.function_type(&signature.traits(no_panic).at(user.position()))
        })
    }
}

/// What stands between a parameter's type and its name, or before a result's type.
#[derive(Default)]
pub(super) struct ValueAttributes {
    extension: Option<Sign>,
    in_memory: Option<(TraitKind, Ty)>,
    align: Option<u64>,
    stack_align: Option<u64>,
    pub promises: KindSet,
    pub is_dereferenceable: bool,
    is_defined: bool,
    range: Option<Range>,
    /// What a memory operand of inline assembly points to.
    pub element: Option<Ty>,
}

impl ValueAttributes {
    #[inline]
    pub fn read<'a>(text: &mut Cursor<'a>, types: &mut Types<'a>) -> Parsed<Self> {
        let mut attributes = ValueAttributes { is_defined: text.eat_word("noundef"), ..ValueAttributes::default() };
        while text.peek().is_ascii_lowercase() && attributes.read_one(text, types)? {}
        Ok(attributes)
    }

    fn read_one<'a>(&mut self, text: &mut Cursor<'a>, types: &mut Types<'a>) -> Parsed<bool> {
        let start = *text;
        let mut promise = |kind| self.promises = self.promises.union(KindSet::of(&[kind]));
        let mut type_argument = |text: &mut Cursor<'a>| {
            text.expect(b'(')?;
            types.read(text).and_then(|ty| text.expect(b')').map(|()| ty))
        };
        match text.word() {
            b"signext" => self.extension = Some(Sign::Signed),
            b"zeroext" => self.extension = Some(Sign::Unsigned),
            b"byval" => self.in_memory = Some((TraitKind::ByValue, type_argument(text)?)),
            b"sret" => self.in_memory = Some((TraitKind::StructResult, type_argument(text)?)),
            b"elementtype" => self.element = Some(type_argument(text)?),
            b"align" => self.align = Some(text.alignment()?),
            b"alignstack" => {
                text.expect(b'(')?;
                self.stack_align = Some(text.alignment()?);
                text.expect(b')')?;
            }
            b"noalias" => promise(TraitKind::NoAlias),
            b"nonnull" => promise(TraitKind::NonNull),
            b"nocapture" => promise(TraitKind::NoEscape),
            b"readonly" | b"readnone" => promise(TraitKind::ReadOnly),
            b"captures" => {
                if text.skip_parentheses()?.starts_with(b"(none)") {
                    promise(TraitKind::NoEscape);
                }
            }
            b"noundef" => self.is_defined = true,
            b"dereferenceable" => self.is_dereferenceable = !text.skip_parentheses()?.starts_with(b"(0)"),
            b"range" => {
                let mut bounds = *text;
                self.range = bounds.eat(b'(').then(|| Range::read(bounds)).flatten();
                text.skip_parentheses()?;
            }
            // Promises, the wish for no extension, and conventions that are C's or that both sides give up together.
            b"writeonly"
            | b"returned"
            | b"immarg"
            | b"nofree"
            | b"allocalign"
            | b"allocptr"
            | b"writable"
            | b"dead_on_unwind"
            | b"dead_on_return"
            | b"dereferenceable_or_null"
            | b"nofpclass"
            | b"initializes"
            | b"noext"
            | b"fastcc"
            | b"coldcc"
            | b"ccc"
            | b"x86_64_sysvcc" => drop(text.skip_parentheses()?),
            word @ (b"inreg"
            | b"nest"
            | b"inalloca"
            | b"preallocated"
            | b"byref"
            | b"addrspace"
            | [b's', b'w', b'i', b'f', b't', ..]) => {
                return Err(start.unsupported(&format!("the attribute {}", quoted(word))));
            }
            word @ ([.., b'c', b'c'] | [b'c', b'c', ..] | [.., b'_', b'p', b'c', b's'] | [b'a', b'a', b'r', ..]) => {
                return Err(start.unsupported(&format!("the calling convention {}", quoted(word))));
            }
            _ => {
                *text = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The range outside which the behaviour is undefined.
    #[inline]
    pub fn range(&self) -> Option<Range> {
        self.range.filter(|_| self.is_defined)
    }

    #[inline]
    pub fn passing(&self, ty: Ty, types: &Types<'_>, user: Cursor<'_>) -> Parsed<Passing> {
        if ty.is_boolean() && self.extension == Some(Sign::Signed) {
            return Err(user.unsupported("an `i1` that is `signext`"));
        }
        let memory = self.in_memory.map(|(kind, held)| {
            (kind, Extent { size: types.size(held) as u32, align: self.align.unwrap_or(types.align(held)) as u32 })
        });
        // No argument is aligned beyond the stack itself.
        let stack_align = self.stack_align.map(|align| align.min(16) as u16);
        if stack_align.is_some() && !types.is_array(ty) {
            return Err(user.unsupported("`alignstack` on what is not an array"));
        }
        Ok(Passing { ty, extension: self.extension, memory, stack_align })
    }
}
