//! Builds a stored body through the builder, which checks it afresh. Libraries and instances both get their bodies so.

use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};

use super::generics::Substitution;
use super::handles::BodyBits;
use super::module::{Outcome, fail};
use super::stored::flatten::{Numbering, flatten};
use super::stored::{self, Form, ItemNumber, PlaceNumber, TraitsNumber, TypeNumber};
use super::tables::{self, ItemId, LabelId, TraitSetId, TypeId, TypeKind};
use super::{
    BinaryOp, Builder, Builtin, Case, FloatType, ItemKind, Label, Local, Module, Node, Ordering, TraitSet, Type,
    UnaryOp,
};
use crate::diag::Code;
use crate::diag::source::Position;

/// Says what the numbers in a stored body stand for.
pub(super) trait Resolver {
    fn ty(&mut self, number: TypeNumber) -> Outcome<TypeId>;
    fn item(&mut self, number: ItemNumber) -> Outcome<ItemId>;
    fn traits(&mut self, number: TraitsNumber) -> Outcome<TraitSet>;
    fn position(&mut self, place: PlaceNumber) -> Position;

    /// What each `extern` or indirect call has beside its stored traits.
    fn traits_of_unknown_calls(&mut self) -> Option<TraitSet> {
        None
    }
}

/// Within one module, each thing's number is its id.
struct OwnIds;

impl Numbering for OwnIds {
    fn ty(&mut self, ty: TypeId) -> TypeNumber {
        TypeNumber(ty.word())
    }

    fn item(&mut self, item: ItemId) -> ItemNumber {
        ItemNumber(item.word())
    }

    fn traits(&mut self, traits: TraitSetId) -> TraitsNumber {
        TraitsNumber(traits.word())
    }

    fn place(&mut self, position: Position) -> PlaceNumber {
        PlaceNumber(bytemuck::cast(position))
    }
}

impl Resolver for Substitution<'_> {
    fn ty(&mut self, number: TypeNumber) -> Outcome<TypeId> {
        Substitution::ty(self, TypeId::from_word(number.0))
    }

    fn item(&mut self, number: ItemNumber) -> Outcome<ItemId> {
        Substitution::item(self, ItemId::from_word(number.0))
    }

    fn traits(&mut self, number: TraitsNumber) -> Outcome<TraitSet> {
        Ok(TraitSet { owner: self.module.owner, id: TraitSetId::from_word(number.0) })
    }

    fn position(&mut self, place: PlaceNumber) -> Position {
        bytemuck::cast(place.0)
    }
}

pub(super) fn instantiate(generic: &tables::Body, instance: ItemId, mut substitution: Substitution<'_>) -> Outcome<()> {
    let module = substitution.module;
    build(module, instance, &flatten(&module.tables.types, generic, &mut OwnIds), &mut substitution)
}

pub(super) fn build(
    module: &Module,
    item: ItemId,
    body: &stored::Body<'_>,
    resolver: &mut dyn Resolver,
) -> Outcome<()> {
    module.settle_records();
    let (head, builder) = (&module.tables.items[item], module.unchecked_builder(module.item_handle(item)));
    let mut replay =
        Replay { module, item, builder, resolver, locals: Vec::new(), labels: Vec::new(), stack: Vec::new() };
    if head.kind == ItemKind::Function {
        let count = module.tables.types.members(head.signature).len() - 1;
        replay.locals.extend((0..count).map(|index| replay.builder.parameter(index)));
    }
    for local in &body.locals {
        let ty = replay.ty(local.ty)?;
        replay.locals.push(if local.is_var {
            replay.builder.new_var(local.name, ty)
        } else {
            replay.builder.new_let(local.name, ty)
        });
    }
    replay.labels.extend(body.labels.iter().map(|name| replay.builder.new_label(name)));
    for row in &body.nodes {
        replay.builder.at(replay.resolver.position(row.place));
        let mut node = replay.node(&row.form)?;
        if let Some(traits) = row.traits {
            node = replay.builder.annotate(node, replay.resolver.traits(traits)?);
        }
        if matches!(row.form, Form::Call(_))
            && let Some(traits) = replay.resolver.traits_of_unknown_calls()
            && replay.builder.is_unknown_call(node)
        {
            node = replay.builder.annotate(node, traits);
        }
        if !node.is_valid() {
            return Err(super::module::Failure::Inherited);
        }
        replay.stack.push(node);
    }
    let [root] = replay.stack[..] else { return broken("its nodes do not make one tree") };
    replay.builder.finish(root);
    Ok(())
}

fn broken<T>(what: &str) -> Outcome<T> {
    fail(Code::InvalidOperand, what)
}

fn known<T>(found: Option<T>) -> Outcome<T> {
    found.map_or_else(|| broken("a node names something that does not exist"), Ok)
}

struct Replay<'a> {
    module: &'a Module,
    item: ItemId,
    builder: Builder<'a>,
    resolver: &'a mut dyn Resolver,
    locals: Vec<Local>,
    labels: Vec<Label>,
    /// The nodes that have no parent yet.
    stack: Vec<Node>,
}

impl Replay<'_> {
    fn ty(&mut self, number: TypeNumber) -> Outcome<Type> {
        let ty = self.resolver.ty(number)?;
        self.module.settle_records();
        Ok(self.module.type_handle(ty))
    }

    fn local(&self, number: u32) -> Outcome<Local> {
        known(self.locals.get(number as usize).copied())
    }

    fn label(&self, number: u32) -> Outcome<Label> {
        known(self.labels.get(number as usize).copied())
    }

    fn take_list(&mut self, count: usize) -> Outcome<Vec<Node>> {
        Ok(self.stack.split_off(known(self.stack.len().checked_sub(count))?))
    }

    fn take(&mut self) -> Outcome<Node> {
        known(self.stack.pop())
    }

    fn take_if(&mut self, is_there: bool) -> Outcome<Option<Node>> {
        is_there.then(|| self.take()).transpose()
    }

    /// Children leave the stack last first.
    fn node(&mut self, form: &Form<'_>) -> Outcome<Node> {
        macro_rules! make {
            ($($name:ident = $value:expr),* => $call:ident($($argument:expr),*)) => {{
                $(let $name = $value?;)*
                self.builder.$call($($argument),*)
            }};
        }
        Ok(match *form {
            Form::Literal(ty, bits) => self.ty(ty).map(|ty| self.literal(ty, bits))?,
            Form::Whole(ty, value) => self.ty(ty).map(|ty| self.whole(ty, value))?,
            Form::Real(ty, bits) => self.ty(ty).map(|ty| self.real(ty, Quad::from_bits(bits)))?,
            Form::Text(bytes) => self.builder.string(bytes),
            Form::Local(local) => make!(local = self.local(local) => local(local)),
            Form::Item(item) => {
                let item = self.resolver.item(item)?;
                self.module.settle_records();
                self.builder.item(self.module.item_handle(item))
            }
            Form::LabelAddress(label) => make!(label = self.addressable_label(label) => label_address(label)),
            Form::Unary(op) => {
                make!(op = known(UnaryOp::from_spelling(op)), operand = self.take() => unary(op, operand))
            }
            Form::Binary(op) => {
                make!(op = known(BinaryOp::from_spelling(op)), right = self.take(), left = self.take() => binary(op, left, right))
            }
            Form::Conditional => {
                make!(otherwise = self.take(), then = self.take(), test = self.take() => conditional(test, then, otherwise))
            }
            Form::Cast(ty) => make!(ty = self.ty(ty), operand = self.take() => cast(operand, ty)),
            Form::Field(index) => make!(base = self.take() => field(base, index)),
            Form::Index => make!(index = self.take(), base = self.take() => index(base, index)),
            Form::Call(count) => {
                make!(list = self.take_list(count as usize), callee = self.take() => call(callee, &list))
            }
            Form::Array(ty, count) => {
                make!(ty = self.ty(ty), list = self.take_list(count as usize) => array(ty, &list))
            }
            Form::Tuple(count) => make!(list = self.take_list(count as usize) => tuple(&list)),
            Form::Record(ty, ref fields) => {
                let values: Vec<_> = fields.iter().copied().zip(self.take_list(fields.len())?).collect();
                make!(ty = self.ty(ty) => record(ty, &values))
            }
            Form::Builtin(name, count) => {
                make!(which = known(Builtin::from_name(name)), list = self.take_list(count as usize) => builtin(which, &list))
            }
            Form::Type(ty) => make!(ty = self.ty(ty) => type_argument(ty)),
            Form::Ordering(name) => make!(ordering = known(Ordering::from_spelling(name)) => ordering(ordering)),
            Form::BlockValue(label, ty) => {
                make!(label = self.label(label), ty = self.ty(ty), body = self.take() => block_value(label, ty, body))
            }
            Form::Declare { local, has_value } => {
                make!(local = self.local(local), value = self.take_if(has_value) => declare(local, value))
            }
            Form::Evaluate => make!(value = self.take() => evaluate(value)),
            Form::Assign => make!(value = self.take(), place = self.take() => assign(place, value)),
            Form::Block(count) => make!(list = self.take_list(count as usize) => block(&list)),
            Form::Labeled(label) => {
                make!(label = self.label(label), statement = self.take() => labeled(label, statement))
            }
            Form::If { has_else } => {
                make!(otherwise = self.take_if(has_else), then = self.take(), test = self.take() => if_else(test, then, otherwise))
            }
            Form::While { has_step } => {
                make!(step = self.take_if(has_step), body = self.take(), test = self.take() => while_loop(test, body, step))
            }
            Form::For(counter) => {
                let (counter, body) = (self.local(counter)?, self.take()?);
                make!(high = self.take(), low = self.take() => for_loop(counter, low, high, body))
            }
            Form::Switch { ref cases, has_default } => {
                make!(default = self.take_if(has_default), cases = self.cases(cases), value = self.take() => switch(value, &cases, default))
            }
            Form::Break { label, has_value } => {
                make!(label = label.map(|label| self.label(label)).transpose(), value = self.take_if(has_value) => break_to(label, value))
            }
            Form::Continue(label) => {
                make!(label = label.map(|label| self.label(label)).transpose() => continue_to(label))
            }
            Form::Goto(label) => make!(label = self.label(label) => goto(label)),
            Form::GotoIndirect => make!(address = self.take() => goto_indirect(address)),
            Form::Return { has_value } => make!(value = self.take_if(has_value) => return_value(value)),
            Form::Defer => make!(block = self.take() => defer(block)),
            Form::Try(message) => {
                make!(message = self.local(message), handler = self.take(), body = self.take() => try_catch(body, message, handler))
            }
            Form::Panic => make!(message = self.take() => panic(message)),
            Form::Unreachable => self.builder.unreachable(),
        })
    }

    fn cases(&mut self, shapes: &[Vec<bool>]) -> Outcome<Vec<Case>> {
        let count =
            shapes.iter().map(|ranges| 1 + ranges.len() + ranges.iter().filter(|&&is_range| is_range).count()).sum();
        let mut nodes = self.take_list(count)?.into_iter();
        let mut next = || nodes.next().expect("they have been counted");
        let case = |ranges: &Vec<bool>| {
            let patterns: Vec<_> = ranges.iter().map(|&is_range| (next(), is_range.then(&mut next))).collect();
            patterns.into_iter().fold(Case::new(next()), |case, pattern| match pattern {
                (low, Some(high)) => case.range(low, high),
                (value, None) => case.value(value),
            })
        };
        Ok(shapes.iter().map(case).collect())
    }

    /// In a static, the label is one of its function's.
    fn addressable_label(&self, number: u32) -> Outcome<Label> {
        let (module, head) = (self.module, &self.module.tables.items[self.item]);
        if head.kind == ItemKind::Function {
            return self.label(number);
        }
        let function =
            known(head.parent.some().filter(|&parent| module.tables.items[parent].kind == ItemKind::Function))?;
        module.define_linked(function);
        let key = module.state().bodies.iter().find(|&(_, &item)| item == function).map(|(key, _)| key);
        Ok(Label { owner: module.owner, id: LabelId::from_word(number), body: BodyBits::of(known(key)?) })
    }

    fn literal(&mut self, ty: Type, bits: u128) -> Node {
        match self.module.tables.types.kind(ty.id) {
            TypeKind::Bool => self.builder.boolean(bits != 0),
            kind if kind.is_pointer() => self.builder.null(ty),
            _ => self.builder.from_bits(ty, bits),
        }
    }

    fn float_format(&self, ty: Type) -> Option<FloatType> {
        let types = &self.module.tables.types;
        if let TypeKind::Float(format) = types.kind(types.holder_of_literals(ty.id)) { Some(format) } else { None }
    }

    /// An integer literal of a type parameter, as the type that the parameter stands for.
    fn whole(&mut self, ty: Type, value: i128) -> Node {
        let bits = match self.float_format(ty) {
            None => return self.builder.integer(ty, value),
            Some(FloatType::F32) => Single::from_i128(value).value.to_bits(),
            Some(FloatType::F64) => Double::from_i128(value).value.to_bits(),
            Some(FloatType::F80) => X87DoubleExtended::from_i128(value).value.to_bits(),
            Some(FloatType::F128) => Quad::from_i128(value).value.to_bits(),
        };
        self.builder.from_bits(ty, bits)
    }

    /// The same for a float literal.
    fn real(&mut self, ty: Type, value: Quad) -> Node {
        fn rounded<T: Float>(value: Quad) -> u128
        where
            Quad: FloatConvert<T>,
        {
            value.convert(&mut false).value.to_bits()
        }
        let bits = match self.float_format(ty) {
            // The builder says why it is no float.
            None => return self.builder.float(ty, 0.0),
            Some(FloatType::F32) => rounded::<Single>(value),
            Some(FloatType::F64) => rounded::<Double>(value),
            Some(FloatType::F80) => rounded::<X87DoubleExtended>(value),
            Some(FloatType::F128) => value.to_bits(),
        };
        self.builder.from_bits(ty, bits)
    }
}
