//! Reads the few metadata nodes that matter, when an instruction names them. A node of an unknown form is ignored,
//! and an attachment of an unknown kind is refused.

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Parsed, quoted, unescape};
use super::promises::Range;
use crate::traits::{Trait, TraitKind};

/// A longer path, or a cycle, gives no alias class.
const MOST_STEPS: usize = 64;

/// How much heavier one side of a branch must be to be called likely. `__builtin_expect` gives 2000.
const LIKELY_RATIO: u64 = 100;

crate::id! {
    pub(super) struct MetadataId;
}

/// What may follow the operands of an instruction.
#[derive(Default)]
pub(super) struct Attachments {
    pub align: Option<u64>,
    pub access_tag: Option<MetadataId>,
    pub weights: Option<MetadataId>,
    pub range: Option<MetadataId>,
    pub is_non_null: bool,
    /// Whether it is `!noundef`.
    pub is_defined: bool,
}

impl Attachments {
    #[inline]
    pub fn read(text: &mut Cursor<'_>) -> Parsed<Self> {
        let mut attachments = Attachments::default();
        if text.eat_exactly(b", align ") {
            text.skip(0);
            attachments.align = Some(text.alignment()?);
            if text.eat_exactly(b", !tbaa !") {
                attachments.access_tag =
                    text.natural().ok().and_then(|id| id.try_into().ok()).map(MetadataId::from_word);
            }
        }
        if text.eat_exactly(b", !dbg !") && text.short_number().is_none() {
            text.skip_metadata()?;
        }
        if text.peek() == b',' {
            attachments.read_others(text)?;
        }
        Ok(attachments)
    }

    fn read_others(&mut self, text: &mut Cursor<'_>) -> Parsed<()> {
        while text.eat(b',') {
            let start = *text;
            if text.eat_word("align") {
                self.align = Some(text.alignment()?);
                continue;
            } else if !text.eat(b'!') {
                return Err(text.expected("`align` or metadata"));
            }
            match text.word() {
                b"tbaa" => self.access_tag = read_id(text),
                b"prof" => self.weights = read_id(text),
                b"range" => {
                    self.range = read_id(&mut text.clone());
                    text.skip_metadata()?;
                }
                kind @ (b"nonnull" | b"noundef") => {
                    *(if kind == b"nonnull" { &mut self.is_non_null } else { &mut self.is_defined }) = true;
                    text.skip_metadata()?;
                }
                kind if is_safe_to_drop(kind) => text.skip_metadata()?,
                kind => return Err(start.unsupported(&format!("the metadata {}", quoted(&[b"!", kind].concat())))),
            }
        }
        Ok(())
    }
}

/// Whether an instruction does all that it must without its attachment of this kind.
#[rustfmt::skip]
fn is_safe_to_drop(kind: &[u8]) -> bool {
    matches!(
        kind,
        // They describe the source, for debuggers, messages and other tools.
        b"dbg" | b"DIAssignID" | b"srcloc" | b"annotation" | b"heapallocsite"
        // They promise something about a value or about memory.
        | b"align" | b"dereferenceable" | b"dereferenceable_or_null" | b"nofpclass"
        | b"callees" | b"captures" | b"nofree" | b"invariant.load" | b"invariant.group" | b"tbaa.struct" | b"noalias"
        | b"alias.scope" | b"noalias.addrspace" | b"llvm.access.group" | b"llvm.mem.parallel_loop_access"
        // They are advice on speed.
        | b"llvm.loop" | b"irr_loop" | b"unpredictable" | b"nontemporal" | b"make.implicit" | b"memprof" | b"callsite"
        | b"inline_history"
        // They permit less accuracy, a weaker ordering or less protection.
        | b"fpmath" | b"mmra" | b"nosanitize" | b"stack-protector"
    )
}

#[inline]
fn read_id(text: &mut Cursor<'_>) -> Option<MetadataId> {
    text.eat(b'!').then(|| text.natural().ok()?.try_into().ok().map(MetadataId::from_word))?
}

/// Reads `, i64 8`.
fn read_integer(text: &mut Cursor<'_>) -> Option<u64> {
    text.expect(b',').ok()?;
    text.word();
    text.integer().ok().map(|value| u64::from(value as u32))
}

/// A type of type-based alias analysis. A scalar has its parent as its only field.
pub(super) struct AliasType {
    name: String,
    fields: Vec<(MetadataId, u64)>,
}

pub(super) type AliasTypes = FxHashMap<MetadataId, Option<AliasType>>;

pub(super) struct Metadata<'a> {
    text: Cursor<'a>,
    offsets: Vec<u32>,
}

impl<'a> Metadata<'a> {
    pub fn new(text: Cursor<'a>, offsets: Vec<u32>) -> Self {
        Metadata { text, offsets }
    }

    /// The first operand of a plain node.
    fn operands(&self, id: MetadataId) -> Option<Cursor<'a>> {
        let offset = *self.offsets.get(id.word() as usize).filter(|&&offset| offset != 0)?;
        let mut text = self.text.moved_to(offset as usize);
        (text.eat(b'!') && text.eat(b'{')).then_some(text)
    }

    pub fn range(&self, id: MetadataId) -> Option<Range> {
        Range::read(self.operands(id)?)
    }

    /// Which way a two-way branch nearly always goes.
    pub fn expected_condition(&self, weights: MetadataId) -> Option<bool> {
        let mut text = self.operands(weights)?;
        if text.name_after(b'!').ok()? != b"branch_weights" {
            return None;
        }
        if text.rest().starts_with(b", !") {
            text.skip(1);
            text.skip_item().ok()?;
        }
        let (taken, skipped) = (read_integer(&mut text)?, read_integer(&mut text)?);
        (taken.max(skipped) > taken.min(skipped) * LIKELY_RATIO).then_some(taken > skipped)
    }

    fn alias_type<'c>(&self, id: MetadataId, cache: &'c mut AliasTypes) -> Option<&'c AliasType> {
        let read = || {
            let mut text = self.operands(id)?;
            let name = text.eat(b'!').then(|| text.string().ok())??;
            let mut fields = Vec::new();
            while text.eat(b',') {
                fields.push((read_id(&mut text)?, if text.peek() == b'}' { 0 } else { read_integer(&mut text)? }));
            }
            Some(AliasType { name: String::from_utf8_lossy(&unescape(name)).into_owned(), fields })
        };
        cache.entry(id).or_insert_with(read).as_ref()
    }

    /// The scalar types from below `char` down to the access's own, and then the fields around it, innermost first.
    ///
    /// Steps are names, so two nodes with one name merge into a class that aliases more than either, never less.
    pub fn alias_class(&self, tag: MetadataId, cache: &mut AliasTypes) -> Option<Trait> {
        let mut text = self.operands(tag)?;
        let mut node = read_id(&mut text)?;
        let scalar = text.eat(b',').then(|| read_id(&mut text))??;
        let mut offset = read_integer(&mut text)?;
        let mut steps = Vec::new();
        while node != scalar && steps.len() < MOST_STEPS {
            let AliasType { name, fields } = self.alias_type(node, cache)?;
            let &(field, start) = fields[..fields.partition_point(|&(_, start)| start <= offset)].last()?;
            steps.push(format!("{name}+{start}"));
            (node, offset) = (field, offset.checked_sub(start)?);
        }
        while steps.len() < MOST_STEPS {
            let AliasType { name, fields } = self.alias_type(node, cache)?;
            let &[(parent, 0)] = &fields[..] else { return None };
            if name == "omnipotent char" {
                // Accesses under different roots may alias, so only C's own root gives classes.
                let is_classed = !steps.is_empty() && self.alias_type(parent, cache)?.name == "Simple C/C++ TBAA";
                let path = steps.iter().rev().fold(Trait::new(TraitKind::AliasClass), |path, step| path.name(step));
                return is_classed.then_some(path);
            }
            steps.push(name.clone());
            node = parent;
        }
        None
    }
}
