// Times libVCT's JIT and a peer, from builder calls to the return of the first call. Each line that it prints is one round:
// the seconds of the peer, libVCT and libVCT again. Each JIT is made once, and keeps all the code that it is given.
//
// As a program, its peer is LLVM's ORC JIT. As a shared object, it takes any peer through `compare_jits`.

#include "front_ends.h"

#include <llvm-c/LLJIT.h>

enum { REPEATS = 50, CELLS = 8 };

typedef int64_t (*Function)(int64_t *cells, int64_t a, int64_t b);
// Compiles so many functions, and gives the last.
typedef Function (*Compiler)(const Tree *const *functions, int count);

static vct_jit *our_jit;
static LLVMOrcLLJITRef their_jit;
static LLVMOrcThreadSafeContextRef their_shared_context;

static Function compile_with_vct(const Tree *const *functions, int count) {
    (void)functions;
    vct_module *module = build_with_vct();
    require(vct_jit_add(our_jit, module, NULL) == VCT_OK, "libVCT");
    vct_module_destroy(module);
    return (Function)vct_jit_lookup(our_jit, vct_string_of(NAMES[count - 1]));
}

static Function compile_with_orc(const Tree *const *functions, int count) {
    static unsigned serial;
    (void)functions;
    LLVMModuleRef module = build_with_llvm();
    // A name may be defined only once.
    char name[32];
    for (int function = 0; function < count; function++) {
        LLVMSetValueName2(their_functions[function], name, (size_t)sprintf(name, "f%u", serial++));
    }
    LLVMSetDataLayout(module, LLVMOrcLLJITGetDataLayoutStr(their_jit));
    require(!LLVMRunPasses(module, "default<O2>", machine, pass_options), "LLVM");
    LLVMOrcThreadSafeModuleRef shared = LLVMOrcCreateNewThreadSafeModule(module, their_shared_context);
    LLVMOrcExecutorAddress address;
    require(!LLVMOrcLLJITAddLLVMIRModule(their_jit, LLVMOrcLLJITGetMainJITDylib(their_jit), shared) &&
                !LLVMOrcLLJITLookup(their_jit, &address, name), "ORC");
    return (Function)address;
}

static int64_t compile_and_call(Compiler compile) {
    int64_t cells[CELLS] = {5, 3, 8, 1, 9, 2, 7, 4};
    return compile(bodies, function_count)(cells, CELLS, 6);
}

// The mean of several runs, after one that warms the caches.
static double seconds_of(Compiler compile) {
    struct timespec start, end;
    compile_and_call(compile);
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int run = 0; run < REPEATS; run++) compile_and_call(compile);
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9) / REPEATS;
}

// `count` is ten, or one for a module of one line.
void compare_jits(Compiler peer, int rounds, int count) {
    describe_functions();
    if ((function_count = count) == 1) bodies[0] = LET(S, OP(ADD, OP(MUL, V(A), N(3)), V(B)));
    vct_config *config = vct_config_create();
    vct_config_set_level(config, VCT_LEVEL_O2);
    context = vct_context_create(config);
    our_jit = vct_jit_create(context, NULL);
    require(compile_and_call(peer) == compile_and_call(compile_with_vct), "comparing the results");
    while (rounds--) {
        double their_seconds = seconds_of(peer), our_seconds = seconds_of(compile_with_vct);
        printf("%.9f %.9f %.9f\n", their_seconds, our_seconds, seconds_of(compile_with_vct));
    }
}

int main(int argc, char **argv) {
    require(argc == 3, "reading the numbers of rounds and functions");
    describe_functions();
    start_llvm();
    their_shared_context = LLVMOrcCreateNewThreadSafeContextFromLLVMContext(their_context);
    require(!LLVMInitializeNativeAsmPrinter() && !LLVMOrcCreateLLJIT(&their_jit, NULL), "starting ORC");
    compare_jits(compile_with_orc, atoi(argv[1]), atoi(argv[2]));
}
