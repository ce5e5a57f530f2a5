/* Turns one file into text or an object through the C API, and throws that away: host text|object INPUT FLAG... */
#include <stdio.h>
#include <string.h>
#include <vctc.h>

static bool discard(void *user, const char *data, size_t length) {
    (void)user, (void)data, (void)length;
    return true;
}

int main(int count, char **arguments) {
    vct_config *config = vct_config_create();
    for (int i = 3; i < count; i++) {
        vct_string flag = vct_string_of(arguments[i]);
        if (vct_config_apply_flags(config, &flag, 1) != VCT_OK) return 2;
    }
    vct_context *context = vct_context_create(config);
    vct_build *build = vct_build_create(context, NULL);
    vct_build_add_file(build, vct_string_of(arguments[2]));
    vct_product product = strcmp(arguments[1], "object") == 0 ? VCT_PRODUCT_OBJECT : VCT_PRODUCT_TEXT;
    vct_status status = vct_build_write(build, product, discard, NULL);
    for (size_t i = 0; status != VCT_OK && i < vct_context_diagnostic_count(context); i++) {
        vct_string message = vct_diagnostic_message(vct_context_diagnostic(context, i));
        fprintf(stderr, "%.*s\n", (int)message.length, message.data);
    }
    return status != VCT_OK;
}
