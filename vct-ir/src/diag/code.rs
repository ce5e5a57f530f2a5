//! The table of diagnostic codes.
//!
//! A code is a lasting promise: append rows to the range of their area, and never renumber or reuse one.

macro_rules! codes {
    ($($variant:ident $id:literal $name:literal $description:literal;)*) => {
        /// The kind of a diagnostic.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $(#[doc = concat!("`", $id, "`: ", $description)] $variant,)*
        }

        impl Code {
            /// Every code, in numerical order.
            pub const ALL: &[Code] = &[$(Self::$variant),*];

            /// The stable code, such as `E0101`.
            pub fn id(self) -> &'static str {
                match self { $(Self::$variant => $id,)* }
            }

            /// The stable name, such as `unknown-name`.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// What the code means, in one line.
            pub fn description(self) -> &'static str {
                match self { $(Self::$variant => $description,)* }
            }
        }
    };
}

codes! {
    // E01xx: reading text.
    Syntax "E0101" "syntax" "The text does not follow the grammar.";
    UnsupportedVersion "E0102" "unsupported-version" "The input is in a format version that this release cannot read.";
    InvalidEncoding "E0103" "invalid-encoding" "The text is not UTF-8.";

    // E02xx: names and items.
    UnknownName "E0201" "unknown-name" "A name is not declared.";
    DuplicateName "E0202" "duplicate-name" "A name is declared or given twice.";
    UnknownField "E0203" "unknown-field" "A record or tuple has no such field.";
    OutOfScope "E0204" "out-of-scope" "A variable is used outside its block or function.";
    MissingDefinition "E0205" "missing-definition" "An item is declared but never defined.";
    InvalidItem "E0206" "invalid-item" "A declaration breaks a rule for its kind of item.";
    NotExportable "E0207" "not-exportable" "A C library must export something that C cannot spell.";

    // E03xx: types and expressions.
    TypeMismatch "E0301" "type-mismatch" "A value does not have the type that its use needs.";
    InvalidType "E0302" "invalid-type" "A type cannot be formed, or cannot be used here.";
    IncompleteType "E0303" "incomplete-type" "A type's layout is needed before it is known.";
    LiteralOutOfRange "E0304" "literal-out-of-range" "A literal does not fit its type.";
    InvalidOperand "E0305" "invalid-operand" "An operation does not apply to its operand.";
    InvalidCast "E0306" "invalid-cast" "There is no such conversion.";
    NotAssignable "E0307" "not-assignable" "The left side of an assignment cannot be written.";
    NoAddress "E0308" "no-address" "The operand of `&` has no address.";
    ArgumentCount "E0309" "argument-count" "A call has too many or too few arguments.";

    // E04xx: control flow.
    InvalidJump "E0401" "invalid-jump" "A `break`, `continue` or `goto` has no target that it may reach.";
    MissingReturn "E0402" "missing-return" "Control can reach the end of a body that must give a value.";
    InvalidSwitch "E0403" "invalid-switch" "A `switch` has an empty, overlapping or misplaced case.";

    // E05xx: traits.
    UnknownTrait "E0501" "unknown-trait" "A trait is not in the vocabulary.";
    MisplacedTrait "E0502" "misplaced-trait" "A trait does not apply to what it is on.";
    InvalidTrait "E0503" "invalid-trait" "A trait has the wrong arguments, or contradicts another.";
    UnmetRequest "E0504" "unmet-request" "A request that is wrapped in `must` cannot be carried out.";

    // E06xx: evaluation at compile time.
    NotConstant "E0601" "not-constant" "An expression cannot be evaluated at compile time.";
    ConstantCycle "E0602" "constant-cycle" "A constant depends on itself.";
    BudgetExhausted "E0603" "budget-exhausted" "An evaluation needs more steps, memory or nested calls than its budget.";
    EvaluationPanic "E0604" "evaluation-panic" "A panic is not caught at compile time.";
    EvaluationFault "E0605" "evaluation-fault" "Evaluated or interpreted code misuses a pointer, or does something else undefined.";
    InvalidOption "E0606" "invalid-option" "`-D` names no option, or gives one a value that does not suit its type.";

    // E07xx: misuse of the builder.
    NodeReused "E0701" "node-reused" "A node is given a second parent.";
    InvalidHandle "E0702" "invalid-handle" "A handle is stale, or belongs to another module.";
    InvalidArgument "E0703" "invalid-argument" "A function of the C API is given a null pointer, an unknown enum value or a name that is not UTF-8.";

    // E08xx: imported LLVM IR.
    InvalidLlvm "E0801" "invalid-llvm" "The input is not valid LLVM IR.";

    // E09xx: what libVCT cannot do.
    Unsupported "E0901" "unsupported" "The input is valid, but uses something that libVCT does not support.";
    LimitExceeded "E0902" "limit-exceeded" "The input is past one of the stated limits.";
    OutOfMemory "E0903" "out-of-memory" "An arena's allocator ran out of memory.";
    Internal "E0904" "internal" "libVCT found a fault in itself.";
    InstantiationLimit "E0905" "instantiation-limit" "Generic instances need each other past the depth limit, or are too many.";

    // E10xx: the command line.
    UnknownFlag "E1001" "unknown-flag" "There is no such flag.";
    InvalidFlagValue "E1002" "invalid-flag-value" "A flag's value is missing or malformed.";
    Usage "E1003" "usage" "The flags and inputs do not make sense together.";

    // E11xx: files and other programs.
    CannotRead "E1101" "cannot-read" "An input cannot be read.";
    CannotWrite "E1102" "cannot-write" "An output cannot be written.";
    CompilerNotFound "E1103" "compiler-not-found" "No suitable system compiler was found.";
    CompilerFailed "E1104" "compiler-failed" "The system compiler failed.";
    CannotRun "E1105" "cannot-run" "The program was built, but cannot be started.";
    Interrupted "E1106" "interrupted" "The build was asked to stop.";

    // E12xx: libraries and units.
    WrongContainer "E1201" "wrong-container" "A library is given where a unit is needed, or the reverse.";
    NotContainer "E1202" "not-container" "The file is no library or unit at all.";
    TruncatedContainer "E1203" "truncated-container" "A container ends early.";
    DamagedContainer "E1204" "damaged-container" "A container's length or checksum does not match its bytes.";
    MalformedContainer "E1205" "malformed-container" "A container is whole, but what it holds is not valid.";
    MissingLibrary "E1206" "missing-library" "A library that is imported, or that another needs, was not given.";
    DuplicateLibrary "E1207" "duplicate-library" "Two libraries have one name.";
    LibraryCycle "E1208" "library-cycle" "A library needs itself, or the module that imports it.";
    IncompatibleLibrary "E1209" "incompatible-library" "A library has changed a declaration that another was built against.";
    WrongTarget "E1210" "wrong-target" "A container was built for another target.";
    BindingInLibrary "E1211" "binding-in-library" "A library's code reaches a `binding`, which belongs to the final program.";
    OptionInLibrary "E1212" "option-in-library" "A library's code reaches an `option` that `-D` did not fix.";

    // E13xx: the JIT.
    UndefinedSymbol "E1301" "undefined-symbol" "Nothing in the JIT or its process defines an `extern`.";
    CannotMap "E1302" "cannot-map" "The system refuses memory for code.";
    UnitInUse "E1303" "unit-in-use" "A unit cannot be removed, since another uses it.";
    Panicked "E1304" "panicked" "Code in a JIT panicked, and nothing in it caught the panic.";

    // W01xx: warnings about files and other programs.
    CompilerMessage "W0101" "compiler-message" "The system compiler succeeded, and had something to say.";

    // W02xx: warnings about the module.
    DeclinedRequest "W0201" "declined-request" "A request was not carried out.";
    CheckAlwaysFails "W0202" "check-always-fails" "A check outside any `try` panics whenever it is reached.";
    UnusedItem "W0203" "unused-item" "Nothing that is used refers to a private function, global, constant or type.";
    UnusedVariable "W0204" "unused-variable" "A variable is never read.";
    UnusedParameter "W0205" "unused-parameter" "A parameter is never read.";
    UnusedLabel "W0206" "unused-label" "Nothing jumps to a label.";
    UnreachableCode "W0207" "unreachable-code" "Control cannot reach a statement.";
    SkippedExport "W0208" "skipped-export" "`-lib-export-all` leaves a `pub` function out.";
    MainInLibrary "W0209" "main-in-library" "A library's `main` is left out.";

    // W03xx: what a tuning flag has to say.
    PassLimit "W0301" "pass-limit" "`-fpass-limit` is set, and this is the last run of a pass that it allows.";
}
