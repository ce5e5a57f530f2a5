//! The one table of traits: spelling, arguments and where each may stand.

bitflags::bitflags! {
    /// The things that a trait can be put on.
    #[doc(hidden)]
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Places: u16 {
        const FUNCTION = 1;
        const GLOBAL = 1 << 1;
        const CONSTANT = 1 << 2;
        const RECORD = 1 << 3;
        const ENUM = 1 << 4;
        const FIELD = 1 << 5;
        const PARAMETER = 1 << 6;
        const RESULT = 1 << 7;
        const FUNCTION_TYPE = 1 << 8;
        /// A `let` or `var` statement.
        const VARIABLE = 1 << 9;
        const IF = 1 << 10;
        const LOOP = 1 << 11;
        /// Any other statement.
        const STATEMENT = 1 << 12;
        const CALL = 1 << 13;
        /// Any other expression.
        const EXPRESSION = 1 << 14;
    }
}

/// What a trait takes in parentheses.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Bare,
    OptionalInteger,
    /// One power of two.
    Alignment,
    SizeAndAlignment,
    Range,
    Text,
    TwoTexts,
    /// One or more names.
    Path,
    /// A file, a line and a column.
    Location,
    /// One of these names.
    Choice(&'static [&'static str]),
    /// Nothing, or one of these names.
    OptionalChoice(&'static [&'static str]),
    /// One or more of these names.
    Choices(&'static [&'static str]),
}

macro_rules! vocabulary {
    ($($kind:ident $name:literal $shape:expr, $places:expr, $meaning:literal;)+) => {
        /// Which trait of the vocabulary a [`Trait`](super::Trait) is.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        #[repr(u8)]
        pub enum TraitKind { $(#[doc = $meaning] $kind,)+ }

        impl TraitKind {
            /// The whole vocabulary.
            pub const ALL: &[TraitKind] = &[$(TraitKind::$kind),+];

            /// Its spelling in the text format.
            pub fn name(self) -> &'static str {
                match self { $(TraitKind::$kind => $name,)+ }
            }

            /// What it states or asks for.
            pub fn meaning(self) -> &'static str {
                match self { $(TraitKind::$kind => $meaning,)+ }
            }

            #[doc(hidden)]
            pub fn shape(self) -> Shape {
                use Shape::*;
                match self { $(TraitKind::$kind => $shape,)+ }
            }

            #[doc(hidden)]
            pub fn places(self) -> Places {
                match self { $(TraitKind::$kind => $places,)+ }
            }
        }
    };
}

const FUNCTION: Places = Places::FUNCTION;
const GLOBAL: Places = Places::GLOBAL;
const CALL: Places = Places::CALL;
const SYMBOL: Places = FUNCTION.union(GLOBAL);
const CALLEE: Places = FUNCTION.union(CALL);
const EXPRESSION: Places = Places::EXPRESSION.union(CALL);
const ARGUMENT: Places = Places::PARAMETER.union(EXPRESSION);
const VALUE: Places = ARGUMENT.union(Places::RESULT).union(Places::FIELD).union(Places::VARIABLE);
const STATEMENT: Places = Places::VARIABLE.union(Places::IF).union(Places::LOOP).union(Places::STATEMENT);
const OPERATIONS: Places = EXPRESSION.union(STATEMENT).union(FUNCTION);
const STORAGE: Places = GLOBAL.union(Places::VARIABLE).union(Places::FIELD);
const ACCESS: Places = EXPRESSION.union(Places::STATEMENT);
const ANYTHING: Places = Places::all().difference(Places::FUNCTION_TYPE);

vocabulary! {
    Pure "pure" Bare, CALLEE, "The function returns, and neither reads nor writes memory that its caller can see.";
    ReadOnly "read_only" Bare, CALLEE.union(GLOBAL).union(Places::PARAMETER),
        "The function returns and writes no memory that its caller can see; the global, or what the parameter points to, is not written.";
    NoReturn "no_return" Bare, CALLEE, "The function does not return, though it may panic.";
    NoPanic "no_panic" Bare, CALLEE.union(Places::FUNCTION_TYPE), "No panic leaves the function.";
    Cold "cold" Bare, CALLEE, "The function is rarely called.";
    ReturnsTwice "returns_twice" Bare, CALLEE, "The function may return more than once, like `setjmp`.";
    ExportC "export_c" Bare, FUNCTION, "C code calls the function by its name.";
    Init "init" OptionalInteger, FUNCTION, "The function runs before `main`, lowest priority first.";
    Finalize "finalize" OptionalInteger, FUNCTION, "The function runs after `main`, lowest priority last.";
    Property "property" Bare, FUNCTION, "The member function reads as a property of its record.";
    InlineHint "inline_hint" Bare, FUNCTION, "The function is a better candidate for inlining than its size suggests.";
    InlineOnly "inline_only" Bare, SYMBOL, "The definition is a copy of one in another object, and is only there to be inlined.";
    NoBuiltin "no_builtin" Bare, CALLEE, "Calls made in the function, or this call, are not the C library's, whatever their names.";
    TargetFeatures "target_features" Text, FUNCTION, "The processor features that the function may use, as in `\"+avx,+bmi2\"`.";
    NoAlias "no_alias" Bare, VALUE, "What is reached through the pointer and changed is reached through no other, like C's `restrict`.";
    NoEscape "no_escape" Bare, VALUE, "The function keeps no copy of the pointer.";
    NonNull "non_null" Bare, VALUE, "The pointer is not null.";
    Range "range" Range, VALUE, "The integer lies between the two bounds, inclusive.";
    ByValue "by_value" SizeAndAlignment, ARGUMENT, "The pointer stands for a copy of this many bytes, so aligned, passed in memory.";
    StructResult "struct_result" SizeAndAlignment, Places::PARAMETER, "The pointer is the hidden address of a result returned in memory.";
    InRegisters "in_registers" OptionalInteger, ARGUMENT.union(Places::RESULT),
        "The value passes as it is, with no C ABI applied: a vector in a vector register, each element of a tuple or array in a register of its own, a narrow integer without extension. On AArch64 the elements stay together, and the number is their alignment if they go on the stack.";
    Unchecked "unchecked" Bare, OPERATIONS, "A failed check is undefined instead of a panic.";
    NoWrap "no_wrap" Bare, OPERATIONS,
        "`+`, `-`, `*` and `<<` do not overflow. Overflow is harmless until the result decides something. An `unchecked` `%` never sees `MIN % -1`.";
    InRange "in_range" Bare, OPERATIONS,
        "A shift count is below the width, a float fits the integer it is converted to, `@clz` and `@ctz` do not see zero, and `@offset` stays inside its object. Otherwise as `no_wrap`.";
    Exact "exact" Bare, OPERATIONS, "`/` and `>>` discard nothing but zeros. Otherwise as `no_wrap`.";
    FastMath "fast_math" Bare, OPERATIONS, "Float operations may be reordered, and see no NaN or infinity.";
    Volatile "volatile" Bare, ACCESS.union(STORAGE), "The access, or the inline assembly, happens exactly as written.";
    Align "align" Alignment, ACCESS.union(STORAGE).union(FUNCTION).union(Places::RECORD).union(Places::CONSTANT),
        "The storage has at least this alignment; the access has just this one.";
    AliasClass "alias_class" Path, ACCESS, "Two accesses may alias only if one's path is a prefix of the other's.";
    Likely "likely" Bare, Places::IF, "The condition is nearly always true.";
    Unlikely "unlikely" Bare, Places::IF, "The condition is nearly always false.";
    Packed "packed" Bare, Places::RECORD.union(Places::FIELD), "There is no padding before the fields.";
    Uninit "uninit" Bare, Places::VARIABLE.union(GLOBAL), "The storage starts with unspecified contents.";
    ThreadLocal "thread_local" OptionalChoice(&["initial_exec"]), GLOBAL,
        "Each thread has its own copy. With `initial_exec`, reaching it calls nothing, but its shared object may be refused by `dlopen`.";
    Weak "weak" OptionalChoice(&["common", "interposable"]), SYMBOL,
        "Another object may replace the definition; if none defines the declaration, its address is null. With `common`, the largest of the zeroed definitions is kept. With `interposable`, only the loader replaces it.";
    Section "section" Text, SYMBOL.union(Places::CONSTANT), "The object file section that holds the item.";
    LinkName "link_name" Text, SYMBOL, "The system linker sees the item, under this name.";
    Binding "binding" Bare, GLOBAL, "The host of a generated library sets and reads the global.";
    AliasOf "alias_of" Text, SYMBOL, "The declaration is another name for the definition that has this name.";
    Visibility "visibility" Choice(&["default", "hidden", "protected"]), SYMBOL, "Who sees the symbol outside its shared object.";
    Local "local" Bare, SYMBOL, "The symbol is defined in the same executable or shared object, and is not replaced at load time.";
    Used "used" Bare, SYMBOL, "The item is kept, by the linker too and under its exact name, even if nothing refers to it.";
    Mergeable "mergeable" Bare, SYMBOL, "Nothing depends on the item's address being distinct.";
    FileAssembly "file_assembly" Text, Places::CONSTANT, "The text goes to the assembler, outside any function.";
    Loc "loc" Location, ANYTHING, "The front end's own position, inherited by what is beneath.";
    DebugName "debug_name" Text, ANYTHING, "The name that a debugger shows.";
    Meta "meta" TwoTexts, ANYTHING, "A key and a value that are carried and never read.";
    Inline "inline" OptionalChoice(&["always"]), CALLEE,
        "Asks that the call, or every call of the function, be inlined. With `always`, that holds at every level.";
    NoInline "no_inline" Bare, CALLEE, "Asks that the call, or every call of the function, stay a call.";
    Fold "fold" Bare, EXPRESSION, "Asks that the expression be evaluated at compile time.";
    Specialize "specialize" Bare, CALLEE, "Asks for a clone of the callee for its constant arguments.";
    Unroll "unroll" OptionalInteger, Places::LOOP, "Asks that the loop be unrolled fully, or this many times.";
    TailCall "tail_call" Bare, CALL, "Asks that the call use no more stack.";
    NoChecks "no_checks" Bare, OPERATIONS, "Asks for proof that every check beneath is dead.";
    Safeguards "safeguards" Choices(crate::target::safeguards::Safeguards::NAMES), FUNCTION.union(Places::CONSTANT),
        "The function has at least these protections. On a constant, the whole module has them.";
    AllocSize "alloc_size" Bare, Places::PARAMETER,
        "The function gives a new object or null, and the object's size is the product of the parameters that have this.";
    Coroutine "coroutine" Bare, FUNCTION, "The function can stop at a `@suspend` and go on later. It is started, and never called.";
    Instance "instance" Text, SYMBOL.union(Places::RECORD), "Every item of the program that has this key is the same item.";
    ResumesPanic "resumes_panic" Bare, CALLEE,
        "A callback that panics during the call returns zero, later ones are skipped, and the panic resumes when the call returns.";
    HirAbi "hir_abi" Bare, FUNCTION.union(Places::FUNCTION_TYPE), "Only HIR calls the function, so its panic comes back with its result.";
    OnPanic "on_panic" Bare, FUNCTION, "The function runs where any panic is raised, before anything unwinds.";
    OnUncaught "on_uncaught" Bare, FUNCTION, "The function replaces the report of an uncaught panic.";
}

impl TraitKind {
    /// The trait with this spelling.
    pub fn from_name(name: &str) -> Option<TraitKind> {
        TraitKind::ALL.iter().copied().find(|kind| kind.name() == name)
    }

    /// Whether it asks for a transformation, instead of stating a fact.
    pub fn is_request(self) -> bool {
        use TraitKind::*;
        matches!(self, Inline | NoInline | Fold | Specialize | Unroll | TailCall | NoChecks)
    }

    /// Whether it changes how a call is made, and so is part of a function's type.
    pub fn shapes_calls(self) -> bool {
        matches!(self, TraitKind::ByValue | TraitKind::StructResult | TraitKind::InRegisters)
    }
}
