//! The attributes of functions, parameters and results, and the prototypes that they shape.
//!
//! An attribute that only promises something may be dropped. One that changes what the code does is kept or refused.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cursor::{Cursor, Parsed, quoted};
use super::types::{Kind, Sign, Ty, Types};
use crate::hir::tables::KindSet;
use crate::hir::{Member, Module, Signature, TraitSet, Type};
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
}

impl Passing {
    pub fn plain(ty: Ty) -> Passing {
        Passing { ty, extension: None, memory: None }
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
        is_raw.then(|| TraitKind::InRegisters.into())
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
            let promised = promises.get(index).copied().filter(|_| passing.ty == Ty::POINTER).unwrap_or_default();
            let allowed = if index == 0 { &PROMISES[..2] } else { &PROMISES };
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
    pub promises: KindSet,
    /// What a memory operand of inline assembly points to.
    pub element: Option<Ty>,
}

impl ValueAttributes {
    #[inline]
    pub fn read<'a>(text: &mut Cursor<'a>, types: &mut Types<'a>) -> Parsed<Self> {
        let mut attributes = ValueAttributes::default();
        text.eat_word("noundef");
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
            b"noalias" => promise(TraitKind::NoAlias),
            b"nonnull" => promise(TraitKind::NonNull),
            b"nocapture" => promise(TraitKind::NoEscape),
            b"readonly" | b"readnone" => promise(TraitKind::ReadOnly),
            b"captures" => {
                if text.skip_parentheses()?.starts_with(b"(none)") {
                    promise(TraitKind::NoEscape);
                }
            }
            b"noundef"
            | b"writeonly"
            | b"returned"
            | b"immarg"
            | b"nofree"
            | b"allocalign"
            | b"allocptr"
            | b"writable"
            | b"dead_on_unwind"
            | b"dead_on_return"
            | b"dereferenceable"
            | b"dereferenceable_or_null"
            | b"range"
            | b"nofpclass"
            | b"initializes"
            | b"noext"
            | b"alignstack"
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
            word @ ([.., b'c', b'c'] | [b'c', b'c', ..]) => {
                return Err(start.unsupported(&format!("the calling convention {}", quoted(word))));
            }
            _ => {
                *text = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[inline]
    pub fn passing(&self, ty: Ty, types: &Types<'_>, user: Cursor<'_>) -> Parsed<Passing> {
        if ty.is_boolean() && self.extension == Some(Sign::Signed) {
            return Err(user.unsupported("an `i1` that is `signext`"));
        }
        let memory = self.in_memory.map(|(kind, held)| {
            (kind, Extent { size: types.size(held) as u32, align: self.align.unwrap_or(types.align(held)) as u32 })
        });
        Ok(Passing { ty, extension: self.extension, memory })
    }
}

/// What may follow the parameters of a function or the arguments of a call.
#[derive(Clone, Copy, Default)]
pub(super) struct FunctionAttributes<'a> {
    kinds: KindSet,
    will_return: bool,
    is_naked: bool,
    features: Option<&'a [u8]>,
    /// The traits of a call that has just these attributes.
    pub call_traits: Option<TraitSet>,
}

pub(super) type AttributeGroups<'a> = FxHashMap<u64, FunctionAttributes<'a>>;

impl<'a> FunctionAttributes<'a> {
    /// Reads `#0 = { .. }`.
    pub fn read_group(text: &mut Cursor<'a>, module: &Module) -> Parsed<(u64, Self)> {
        text.expect(b'#')?;
        let number = text.natural()?;
        text.expect(b'=')?;
        text.expect(b'{')?;
        let mut attributes = FunctionAttributes::default();
        while !text.eat(b'}') {
            attributes.read_one(text, &AttributeGroups::default())?;
        }
        let traits = attributes.callee_traits();
        attributes.call_traits = (!traits.is_empty()).then(|| module.traits(&traits));
        Ok((number, attributes))
    }

    /// Reads one attribute, or the name of a group of them.
    pub fn read_one(&mut self, text: &mut Cursor<'a>, groups: &AttributeGroups<'a>) -> Parsed<()> {
        match text.peek() {
            b'#' => {
                let group = Self::group(text, groups)?;
                self.kinds = self.kinds.union(group.kinds);
                self.will_return |= group.will_return;
                self.is_naked |= group.is_naked;
                self.features = self.features.or(group.features);
            }
            b'"' => {
                let key = text.string()?;
                let value = if text.eat(b'=') { Some(text.string()?) } else { None };
                if key == b"target-features" {
                    self.features = value;
                } else if key.starts_with(b"no-builtin") {
                    self.add(TraitKind::NoBuiltin);
                }
            }
            b'a'..=b'z' => {
                let (word, arguments) = (text.word(), text.skip_parentheses()?);
                self.note(word, arguments);
                if text.eat(b'=') {
                    text.natural()?;
                }
            }
            _ => return Err(text.expected("an attribute")),
        }
        Ok(())
    }

    /// Reads `#0`.
    #[inline]
    pub fn group<'g>(text: &mut Cursor<'a>, groups: &'g AttributeGroups<'a>) -> Parsed<&'g Self> {
        let start = *text;
        text.skip(1);
        groups.get(&text.natural()?).ok_or_else(|| start.invalid("this attribute group is not defined"))
    }

    fn note(&mut self, word: &[u8], arguments: &[u8]) {
        let mentions = |effect: &str| memchr::memmem::find(arguments, effect.as_bytes()).is_some();
        match word {
            b"alwaysinline" => self.add(TraitKind::Inline),
            b"noinline" => self.add(TraitKind::NoInline),
            b"inlinehint" => self.add(TraitKind::InlineHint),
            b"cold" => self.add(TraitKind::Cold),
            b"noreturn" => self.add(TraitKind::NoReturn),
            b"returns_twice" => self.add(TraitKind::ReturnsTwice),
            b"nobuiltin" => self.add(TraitKind::NoBuiltin),
            b"readnone" => self.add(TraitKind::Pure),
            b"readonly" => self.add(TraitKind::ReadOnly),
            b"memory" if mentions("write") => {}
            b"memory" => self.add(if mentions("read") { TraitKind::ReadOnly } else { TraitKind::Pure }),
            b"willreturn" => self.will_return = true,
            b"naked" => self.is_naked = true,
            _ => {}
        }
    }

    fn add(&mut self, kind: TraitKind) {
        self.kinds = self.kinds.union(KindSet::of(&[kind]));
    }

    /// The traits that suit both a function and a call.
    pub fn callee_traits(&self) -> Vec<Trait> {
        use TraitKind::{Cold, Inline, NoBuiltin, NoInline, NoReturn, Pure, ReadOnly, ReturnsTwice};
        let holds = |kind: &TraitKind| match kind {
            Pure | ReadOnly => self.will_return,
            Inline => !self.kinds.has(NoInline),
            _ => true,
        };
        let kinds = [Pure, ReadOnly, NoReturn, Cold, ReturnsTwice, NoBuiltin, Inline, NoInline];
        kinds.into_iter().filter(|&kind| self.kinds.has(kind)).filter(holds).map(Trait::new).collect()
    }

    pub fn function_traits(&self, is_defined: bool, user: Cursor<'a>) -> Parsed<Vec<Trait>> {
        const BASELINE: [&[u8]; 7] = [b"+cmov", b"+cx8", b"+fxsr", b"+mmx", b"+sse", b"+sse2", b"+x87"];
        let mut traits = self.callee_traits();
        traits.push(TraitKind::NoPanic.into());
        if !is_defined {
            traits.retain(|one| !one.kind().is_request());
            return Ok(traits);
        }
        if self.is_naked {
            return Err(user.unsupported("a `naked` function"));
        }
        if self.kinds.has(TraitKind::InlineHint) {
            traits.push(TraitKind::InlineHint.into());
        }
        let is_extra = |feature: &[u8]| feature.starts_with(b"+") && !BASELINE.contains(&feature);
        if let Some(features) = self.features.filter(|features| features.split(|&byte| byte == b',').any(is_extra)) {
            traits.push(Trait::new(TraitKind::TargetFeatures).text(&user.decode(features)?));
        }
        Ok(traits)
    }
}
