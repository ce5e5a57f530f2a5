// A module of ten functions, and front ends that build it through the C APIs of libVCT and LLVM.
//
// The functions are one tree, made before any timing, that both front ends walk. Each is
// `i64 f(i64 *p, i64 a, i64 b)`, with variables in stack slots for LLVM, as a front end would write them.

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <vctc.h>

enum { FUNCTIONS = 10 };
typedef enum { A, B, I, J, S, T, VARIABLES } Variable;
typedef enum { ADD, SUB, MUL, AND, XOR, SHR, LESS, EQUAL } Operator;
typedef enum { NUMBER, GET, BINARY, LOAD, CALL, SET, STORE, IF, WHILE, BOTH } Kind;
typedef struct Tree { Kind kind; int64_t value; const struct Tree *first, *second, *third; } Tree;

static const Tree *tree(Kind kind, int64_t value, const Tree *first, const Tree *second, const Tree *third) {
    static Tree pool[1024];
    static size_t used;
    pool[used] = (Tree){kind, value, first, second, third};
    return &pool[used++];
}

#define N(value) tree(NUMBER, value, NULL, NULL, NULL)
#define V(variable) tree(GET, variable, NULL, NULL, NULL)
#define OP(op, left, right) tree(BINARY, op, left, right, NULL)
#define AT(index) tree(LOAD, 0, index, NULL, NULL)
#define F(callee, a, b) tree(CALL, callee, a, b, NULL)
#define LET(variable, value) tree(SET, variable, value, NULL, NULL)
#define PUT(index, value) tree(STORE, 0, index, value, NULL)
#define WHEN(condition, then, otherwise) tree(IF, 0, condition, then, otherwise)
#define LOOP(condition, body) tree(WHILE, 0, condition, body, NULL)
#define THEN(first, second) tree(BOTH, 0, first, second, NULL)
#define BUMP(variable, by) LET(variable, OP(ADD, V(variable), by))
#define FOR(variable, low, high, body) \
    THEN(LET(variable, low), LOOP(OP(LESS, V(variable), high), THEN(body, BUMP(variable, N(1)))))

// Each body leaves its result in S.
static const Tree *bodies[FUNCTIONS];
static int function_count = FUNCTIONS;
static const char *const NAMES[FUNCTIONS] = {"maximum", "mix", "sum", "largest", "hash",
                                             "swap", "sort", "search", "collatz", "everything"};

static void describe_functions(void) {
    bodies[0] = WHEN(OP(LESS, V(A), V(B)), LET(S, V(B)), LET(S, V(A)));
    bodies[1] = THEN(LET(T, OP(MUL, OP(XOR, V(A), V(B)), N(1099511628211))), LET(S, OP(XOR, V(T), OP(SHR, V(T), N(29)))));
    bodies[2] = FOR(I, V(A), V(B), BUMP(S, AT(V(I))));
    bodies[3] = FOR(I, V(A), V(B), LET(S, F(0, V(S), AT(V(I)))));
    bodies[4] = FOR(I, V(A), V(B), LET(S, F(1, V(S), AT(V(I)))));
    bodies[5] = THEN(LET(T, AT(V(A))), THEN(PUT(V(A), AT(V(B))), PUT(V(B), V(T))));
    bodies[6] = FOR(I, V(A), V(B), FOR(J, V(I), V(B), WHEN(OP(LESS, AT(V(J)), AT(V(I))), LET(T, F(5, V(I), V(J))), NULL)));
    bodies[7] = LOOP(OP(LESS, V(S), V(A)), THEN(LET(T, OP(SHR, OP(ADD, V(S), V(A)), N(1))),
                                                WHEN(OP(LESS, AT(V(T)), V(B)), LET(S, OP(ADD, V(T), N(1))), LET(A, V(T)))));
    bodies[8] = LOOP(OP(LESS, N(1), V(A)), THEN(WHEN(OP(EQUAL, OP(AND, V(A), N(1)), N(0)), LET(A, OP(SHR, V(A), N(1))),
                                                     LET(A, OP(ADD, OP(MUL, V(A), N(3)), N(1)))), BUMP(S, N(1))));
    bodies[9] = THEN(LET(T, F(6, N(0), V(A))), THEN(LET(S, OP(SUB, F(2, N(0), V(A)), F(3, N(0), V(A)))),
                                                    BUMP(S, F(8, F(7, V(A), V(B)), F(4, N(0), V(A))))));
}

static void require(bool condition, const char *what) {
    if (!condition) fprintf(stderr, "%s failed\n", what), exit(1);
}

// libVCT

static vct_context *context;
static vct_builder *ours;
static vct_type our_i64;
static vct_item our_functions[FUNCTIONS];
static vct_local our_variables[VARIABLES], our_pointer;

static vct_node our_value(const Tree *node) {
    static const vct_binary_op OPERATORS[] = {VCT_BINARY_ADD,     VCT_BINARY_SUBTRACT,    VCT_BINARY_MULTIPLY,
                                              VCT_BINARY_BIT_AND, VCT_BINARY_BIT_XOR,     VCT_BINARY_SHIFT_RIGHT,
                                              VCT_BINARY_LESS,    VCT_BINARY_EQUAL};
    switch (node->kind) {
    case NUMBER: return vct_expr_integer(ours, our_i64, node->value);
    case GET: return vct_expr_local(ours, our_variables[node->value]);
    case BINARY: return vct_expr_binary(ours, OPERATORS[node->value], our_value(node->first), our_value(node->second));
    case CALL: {
        vct_node arguments[] = {vct_expr_local(ours, our_pointer), our_value(node->first), our_value(node->second)};
        return vct_expr_call(ours, vct_expr_item(ours, our_functions[node->value]), arguments, 3);
    }
    default: return vct_expr_index(ours, vct_expr_local(ours, our_pointer), our_value(node->first));
    }
}

static void our_statement(const Tree *node);

static vct_node our_block(const Tree *node) {
    if (!node) return VCT_NONE(vct_node);
    vct_block_open(ours);
    our_statement(node);
    return vct_block_close(ours);
}

static void our_statement(const Tree *node) {
    vct_node made;
    switch (node->kind) {
    case SET: made = vct_stmt_assign(ours, vct_expr_local(ours, our_variables[node->value]), our_value(node->first)); break;
    case STORE: made = vct_stmt_assign(ours, our_value(node), our_value(node->second)); break;
    case IF: made = vct_stmt_if(ours, our_value(node->first), our_block(node->second), our_block(node->third)); break;
    case WHILE: made = vct_stmt_while(ours, our_value(node->first), our_block(node->second), VCT_NONE(vct_node)); break;
    default: our_statement(node->first), our_statement(node->second); return;
    }
    vct_block_append(ours, made);
}

static vct_module *build_with_vct(void) {
    vct_module *module = vct_module_create(context, VCT_LITERAL("ten"));
    our_i64 = vct_type_signed(module, 64);
    vct_member parameters[] = {{.type = vct_type_pointer(module, our_i64)}, {.type = our_i64}, {.type = our_i64}};
    vct_signature signature = {.parameters = parameters, .parameter_count = 3, .result = our_i64};
    for (int function = 0; function < function_count; function++) {
        vct_declaration declaration = {.name = vct_string_of(NAMES[function]), .flags = VCT_PUBLIC};
        our_functions[function] = vct_declare_function(module, &declaration, &signature);
        ours = vct_builder_create(module, our_functions[function]);
        our_pointer = vct_builder_parameter(ours, 0);
        vct_block_open(ours);
        for (size_t variable = 0; variable < VARIABLES; variable++) {
            our_variables[variable] = vct_builder_var(ours, VCT_LITERAL(""), our_i64);
            vct_node first = variable <= B ? vct_expr_local(ours, vct_builder_parameter(ours, variable + 1)) : VCT_NONE(vct_node);
            vct_block_append(ours, vct_stmt_declare(ours, our_variables[variable], first));
        }
        our_statement(bodies[function]);
        vct_block_append(ours, vct_stmt_return(ours, vct_expr_local(ours, our_variables[S])));
        vct_builder_finish(ours, vct_block_close(ours));
    }
    return module;
}

// LLVM

static LLVMContextRef their_context;
static LLVMTargetMachineRef machine;
static LLVMPassBuilderOptionsRef pass_options;
static LLVMBuilderRef theirs;
static LLVMTypeRef their_i64, their_signature;
static LLVMValueRef their_functions[FUNCTIONS], their_variables[VARIABLES], their_function;

static LLVMValueRef their_value(const Tree *node);

static LLVMValueRef their_address(const Tree *node) {
    LLVMValueRef index = their_value(node->first);
    return LLVMBuildInBoundsGEP2(theirs, their_i64, LLVMGetParam(their_function, 0), &index, 1, "");
}

static LLVMValueRef their_value(const Tree *node) {
    static const LLVMOpcode OPERATORS[] = {LLVMAdd, LLVMSub, LLVMMul, LLVMAnd, LLVMXor, LLVMAShr};
    switch (node->kind) {
    case NUMBER: return LLVMConstInt(their_i64, (uint64_t)node->value, true);
    case GET: return LLVMBuildLoad2(theirs, their_i64, their_variables[node->value], "");
    case LOAD: return LLVMBuildLoad2(theirs, their_i64, their_address(node), "");
    default: break;
    }
    LLVMValueRef left = their_value(node->first), right = their_value(node->second);
    if (node->kind == CALL) {
        LLVMValueRef arguments[] = {LLVMGetParam(their_function, 0), left, right};
        return LLVMBuildCall2(theirs, their_signature, their_functions[node->value], arguments, 3, "");
    }
    if (node->value < LESS) return LLVMBuildBinOp(theirs, OPERATORS[node->value], left, right, "");
    return LLVMBuildICmp(theirs, node->value == LESS ? LLVMIntSLT : LLVMIntEQ, left, right, "");
}

static LLVMBasicBlockRef their_block(void) { return LLVMAppendBasicBlockInContext(their_context, their_function, ""); }

static void their_statement(const Tree *node);

static void their_arm(LLVMBasicBlockRef start, const Tree *node, LLVMBasicBlockRef next) {
    LLVMPositionBuilderAtEnd(theirs, start);
    their_statement(node);
    LLVMBuildBr(theirs, next);
}

static void their_statement(const Tree *node) {
    if (node->kind == SET) {
        LLVMBuildStore(theirs, their_value(node->first), their_variables[node->value]);
    } else if (node->kind == STORE) {
        LLVMValueRef address = their_address(node);
        LLVMBuildStore(theirs, their_value(node->second), address);
    } else if (node->kind == BOTH) {
        their_statement(node->first), their_statement(node->second);
    } else {
        LLVMBasicBlockRef test = node->kind == WHILE ? their_block() : NULL, then = their_block(), after = their_block();
        LLVMBasicBlockRef otherwise = node->third ? their_block() : after;
        if (test) LLVMBuildBr(theirs, test), LLVMPositionBuilderAtEnd(theirs, test);
        LLVMBuildCondBr(theirs, their_value(node->first), then, otherwise);
        their_arm(then, node->second, test ? test : after);
        if (node->third) their_arm(otherwise, node->third, after);
        LLVMPositionBuilderAtEnd(theirs, after);
    }
}

static LLVMModuleRef build_with_llvm(void) {
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("ten", their_context);
    for (int function = 0; function < function_count; function++) {
        their_function = their_functions[function] = LLVMAddFunction(module, NAMES[function], their_signature);
        LLVMPositionBuilderAtEnd(theirs, their_block());
        for (unsigned variable = 0; variable < VARIABLES; variable++) {
            their_variables[variable] = LLVMBuildAlloca(theirs, their_i64, "");
            LLVMValueRef first = variable <= B ? LLVMGetParam(their_function, variable + 1) : LLVMConstNull(their_i64);
            LLVMBuildStore(theirs, first, their_variables[variable]);
        }
        their_statement(bodies[function]);
        LLVMBuildRet(theirs, LLVMBuildLoad2(theirs, their_i64, their_variables[S], ""));
    }
    return module;
}

static void start_llvm(void) {
    LLVMTargetRef target;
    char *triple = LLVMGetDefaultTargetTriple(), *error;
    require(!LLVMInitializeNativeTarget() && !LLVMGetTargetFromTriple(triple, &target, &error), "finding the target");
    machine = LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
    pass_options = LLVMCreatePassBuilderOptions();
    their_context = LLVMContextCreate();
    theirs = LLVMCreateBuilderInContext(their_context);
    their_i64 = LLVMInt64TypeInContext(their_context);
    LLVMTypeRef parameters[] = {LLVMPointerTypeInContext(their_context, 0), their_i64, their_i64};
    their_signature = LLVMFunctionType(their_i64, parameters, 3, false);
    require(!LLVMVerifyModule(build_with_llvm(), LLVMPrintMessageAction, NULL), "verifying");
}
