/* kjit-conformance: runs the variants of the built-in ops on one device, and holds them to their models. */
#include "tests/conformance/harness/check.h"

#include <stdio.h>

static const char USAGE[] = "usage: kjit-conformance [KEY=VALUE...]\n"
                            "  device=auto  op=NAME  variant=NAME   every op and variant by default\n"
                            "  cases=16     problems for each variant; every fourth runs its default config\n"
                            "  first=0      the number of the first case\n"
                            "  most=200     the largest size\n"
                            "  guard=4096   bytes around each buffer; 0 suits a tool that checks bounds itself\n"
                            "  seed=0\n"
                            "Prints a line for each case. Fails if a case fails, or none ran.\n";

enum { DRAWS = 300 }; /* before it is accepted that a variant declines a case */

typedef struct session {
    kj_words options;
    kj_device *device;
    int64_t cases, first, most, guard_bytes, seed;
    int passed, failed;
} session;

/* A problem that one variant accepts. */
typedef struct drawn {
    const char *spec, *widening;
    const kj_problem *widened; /* what the kernel is generated for */
    check check;
    kj_space space;
} drawn;

/* Bad input means that the variant declines the problem. */
static kjit_status draw_problem(kj_arena *arena, const session *self, const kj_op *op, const char *variant,
                                size_t index, kj_random *random, drawn *out)
{
    static const int aligns_bytes[] = {16, 16, 16, 128, 1};
    kj_text keys = {.arena = arena};
    out->check = (check){.device = self->device, .model = model_find(op->name), .seed = kj_random_bits(random)};
    out->check.guard_bytes = (size_t)self->guard_bytes;
    out->check.model->draw(random, index, self->most, &keys);
    kj_text_add(&keys, " align=%d", MODEL_PICK(random, aligns_bytes));
    KJ_NEED(out->spec = kj_text_string(&keys));

    KJ_TRY(kj_words_split(arena, out->spec, &out->check.keys));
    KJ_NEED(KJ_PUSH(arena, &out->check.keys, (kj_word){"variant", variant}));
    if (kj_problem_of(arena, op, out->check.keys, (kj_sightings){0}, &out->check.problem) != KJIT_OK)
        return KJ_FAIL(KJIT_ERROR_SYSTEM, "the model drew a bad spec,%s: %s", out->spec, kjit_error());

    kj_text widening = {.arena = arena};
    kj_words changes = {0};
    out->check.model->widen(random, out->check.keys, &widening);
    KJ_NEED(out->widening = kj_text_string(&widening));
    KJ_TRY(kj_words_split(arena, out->widening, &changes));
    KJ_TRY(kj_problem_with(arena, out->check.problem, changes, &out->widened));
    return kj_problem_space(arena, out->widened, kj_device_facts(self->device), &out->space);
}

static kjit_status run_case(session *self, const kj_op *op, const char *variant, size_t index, bool *is_declined)
{
    KJ_SCRATCH(arena);
    kj_random random = {(uint64_t)self->seed << 32 ^ (uint64_t)*variant << 24 ^ index};
    drawn it;
    kjit_status status = KJIT_ERROR_INPUT;
    for (int attempt = 0; attempt < DRAWS && status == KJIT_ERROR_INPUT; attempt++) {
        kj_arena_free(&arena);
        status = draw_problem(&arena, self, op, variant, index, &random, &it);
    }
    if ((*is_declined = status == KJIT_ERROR_INPUT))
        return KJIT_OK;
    KJ_TRY(status);

    kj_config config;
    kj_recipe recipe;
    KJ_TRY(index % 4 == index / 4 % 4 ? kj_space_default(&it.space, 0, &config)
                                      : kj_space_sample(&it.space, 0, &random, &config));
    printf("%zu: %s%s%s%s %s: ", index, op->name, it.spec, *it.widening ? " as" : "", it.widening,
           kj_config_text(&arena, &it.space, &config));
    fflush(stdout); /* so that a crash shows its case */
    it.check.recipe = &recipe;
    status = kj_generate(&arena, it.widened, kj_device_facts(self->device), &it.space, &config, &recipe);
    if (status == KJIT_OK)
        status = check_recipe(&it.check);
    printf(status == KJIT_OK ? "ok\n" : "FAILED: %s\n", kjit_error());
    self->passed += status == KJIT_OK;
    self->failed += status != KJIT_OK;
    return KJIT_OK;
}

static bool is_chosen(const session *self, const char *key, const char *name)
{
    const char *chosen = kj_words_find(self->options, key);
    return !chosen || kj_same(chosen, name);
}

/* Some kinds of problem may be beyond a variant, so it goes on until it has had its count, or declines all it sees. */
static kjit_status run_variant(session *self, const kj_op *op, const char *variant)
{
    enum { MOST_DECLINED_IN_A_ROW = 16 };
    int64_t ran = 0, declined = 0;
    for (size_t index = (size_t)self->first; ran < self->cases && declined < MOST_DECLINED_IN_A_ROW; index++) {
        bool is_declined;
        KJ_TRY(run_case(self, op, variant, index, &is_declined));
        ran += !is_declined;
        declined = is_declined ? declined + 1 : 0;
    }
    if (!ran)
        printf("%s variant=%s: declined: %s\n", op->name, variant, kjit_error());
    return KJIT_OK;
}

static kjit_status run_ops(session *self, kj_arena *arena)
{
    kj_names ops;
    KJ_TRY(kj_builtin_ops(arena, &ops));
    KJ_EACH (name, ops) {
        const kj_op *op;
        if (!model_find(*name))
            return KJ_FAIL(KJIT_ERROR_SYSTEM, "the op '%s' has no model", *name);
        KJ_TRY(kj_op_load(arena, *name, &op));
        KJ_EACH (variant, op->variants)
            if (is_chosen(self, "op", *name) && is_chosen(self, "variant", variant->name))
                KJ_TRY(run_variant(self, op, variant->name));
    }
    return KJIT_OK;
}

static kjit_status read_count(const session *self, const char *key, int64_t least, int64_t *out)
{
    const char *word = kj_words_find(self->options, key);
    if (word && !(kj_parse_int(word, out) && *out >= least))
        return KJ_BAD_INPUT("%s=%s must be a whole number of at least %d", key, word, (int)least);
    return KJIT_OK;
}

static kjit_status read_options(session *self, kj_arena *arena, char **words)
{
    static const char *const keys[] = {"device", "op", "variant", "cases", "first", "most", "guard", "seed"};
    for (; *words; words++)
        KJ_TRY(kj_words_add(arena, *words, &self->options));
    KJ_TRY(kj_words_check(self->options, "option", KJ_NAMES(keys)));
    KJ_TRY(read_count(self, "cases", 1, &self->cases));
    KJ_TRY(read_count(self, "first", 0, &self->first));
    KJ_TRY(read_count(self, "most", 8, &self->most));
    KJ_TRY(read_count(self, "guard", 0, &self->guard_bytes));
    self->guard_bytes = (self->guard_bytes + 255) / 256 * 256;
    return read_count(self, "seed", 0, &self->seed);
}

int main(int argc, char **argv)
{
    KJ_SCRATCH(arena);
    session self = {.cases = 16, .most = 200, .guard_bytes = 4096};
    if (read_options(&self, &arena, argv + (argc > 0)) != KJIT_OK) {
        fprintf(stderr, "%s\n%s", kjit_error(), USAGE);
        return 2;
    }
    kjit_status status = kj_device_open(kj_setting(self.options, "device", "KJIT_DEVICE", "auto"), &self.device);
    if (status == KJIT_OK)
        status = run_ops(&self, &arena);
    if (status != KJIT_OK)
        fprintf(stderr, "%s\n", kjit_error());
    printf("%d passed, %d failed\n", self.passed, self.failed);
    kj_device_close(self.device);
    return status != KJIT_OK || self.failed || !self.passed;
}
