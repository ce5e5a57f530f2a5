// Times a ten-function module from builder calls to optimised C text, against LLVM's C API building the same module
// and running default<O2> on it. Each line that it prints is one round: the seconds of LLVM, libVCT and libVCT again.

#include "front_ends.h"

enum { REPEATS = 20 };

static void compile_with_vct(void) {
    vct_module *module = build_with_vct();
    vct_build *build = vct_build_create(context, NULL);
    vct_build_add_module(build, module);
    vct_string text;
    require(vct_build_to_buffer(build, VCT_PRODUCT_TEXT, &text) == VCT_OK, "libVCT");
    vct_context_reset(context);
}

static void compile_with_llvm(void) {
    LLVMModuleRef module = build_with_llvm();
    require(!LLVMRunPasses(module, "default<O2>", machine, pass_options), "LLVM");
    LLVMDisposeModule(module);
}

// The mean of several runs, after one that warms the caches.
static double seconds_of(void (*compile)(void)) {
    struct timespec start, end;
    compile();
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int run = 0; run < REPEATS; run++) compile();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) / 1e9) / REPEATS;
}

int main(int argc, char **argv) {
    require(argc == 2, "reading the number of rounds");
    describe_functions();
    start_llvm();
    vct_config *config = vct_config_create();
    vct_config_set_level(config, VCT_LEVEL_O2);
    vct_config_set_backend(config, VCT_BACKEND_C);
    context = vct_context_create(config);
    for (int round = atoi(argv[1]); round > 0; round--) {
        double llvm = seconds_of(compile_with_llvm), vct = seconds_of(compile_with_vct);
        printf("%.9f %.9f %.9f\n", llvm, vct, seconds_of(compile_with_vct));
    }
}
