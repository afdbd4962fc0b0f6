/* What was written against each release still works. A release's folder is never edited:
 *   symbols.txt     what the library exported
 *   program.c       a program that calls all of that, and kjit.h, its header
 *   store.sql       a store that it wrote, which is old.db here
 *   commands.json   commands on that and on the other files, each with what its answer must hold */
#include "tests/cli/stock.h"

static const char *const RELEASES[] = {RELEASE_NAMES};

#define EXPORTED "nm -D --defined-only --format=just-symbols '" BUILD_DIR "/libkjit.so' | sort"

static void copy_release(int release)
{
    assert_status(shell("cp '%s/tests/compat/%s'/* .", SOURCE_DIR, RELEASES[release]), 0);
    run_sql_in("old.db", shell("cat store.sql").out);
}

static void assert_silent(result ended)
{
    assert_status(ended, 0);
    ck_assert_str_eq(ended.out, "");
}

static const char *const KINDS[] = {
    [JSON_OBJECT] = "<object>", [JSON_ARRAY] = "<list>", [JSON_STRING] = "<text>", [JSON_INTEGER] = "<number>",
    [JSON_REAL] = "<number>",   [JSON_TRUE] = "<bool>",  [JSON_FALSE] = "<bool>",  [JSON_NULL] = "<null>",
};

/* One of KINDS stands for any such value, and a null for any at all. An object may have more keys, and a list more
 * items, unless it was empty. */
static bool holds(json_t *answer, json_t *wanted);

static bool has_item(json_t *answer, json_t *wanted)
{
    for (size_t i = 0; i < json_array_size(answer); i++)
        if (holds(json_array_get(answer, i), wanted))
            return true;
    return false;
}

static bool holds(json_t *answer, json_t *wanted)
{
    if (!answer || json_is_null(wanted))
        return answer;
    if (!json_is_object(wanted) && !json_is_array(wanted))
        return json_equal(answer, wanted) ||
               (json_is_string(wanted) && kj_same(json_string_value(wanted), KINDS[json_typeof(answer)]));

    bool is_held = json_typeof(answer) == json_typeof(wanted) && !json_array_size(answer) == !json_array_size(wanted);
    for (void *at = json_object_iter(wanted); at; at = json_object_iter_next(wanted, at))
        is_held &= holds(json_object_get(answer, json_object_iter_key(at)), json_object_iter_value(at));
    for (size_t i = 0; i < json_array_size(wanted); i++)
        is_held &= has_item(answer, json_array_get(wanted, i));
    return is_held;
}

START_TEST(the_library_exports_just_what_the_header_declares)
{
    assert_silent(shell("grep -o '^KJIT_API[^(]*' '%s/include/kjit.h' | grep -o 'kjit_[a-z_]*$' | sort > declared.txt;"
                        "%s | diff declared.txt -",
                        SOURCE_DIR, EXPORTED));
}

START_TEST(no_symbol_of_a_release_is_gone)
{
    assert_status(shell("sort '%s/tests/compat/%s/symbols.txt' > released.txt", SOURCE_DIR, RELEASES[_i]), 0);
    assert_silent(shell("%s | comm -23 released.txt -", EXPORTED));
}

START_TEST(a_program_of_a_release_still_runs)
{
    assert_silent(shell("'%s/built-%s'", BUILD_DIR, RELEASES[_i]));
    assert_silent(shell("rm store.db && '%s/rebuilt-%s'", BUILD_DIR, RELEASES[_i]));
}

START_TEST(the_store_templates_and_commands_of_a_release_still_work)
{
    copy_release(_i);
    setenv("KJIT_DEVICE", "cpu", 1);
    json_t *commands = document(shell("cat commands.json"));
    ck_assert_uint_gt(json_array_size(commands), 0);
    for (size_t i = 0; i < json_array_size(commands); i++) {
        json_t *command = json_array_get(commands, i);
        result ended = shell("%s", string(command, "run"));
        assert_status(ended, 0);
        ck_assert_msg(holds(document(ended), json_object_get(command, "answer")), "`%s` now answers %.2000s",
                      ended.command, ended.out);
    }
}

START_TEST(a_plan_takes_the_winner_of_a_release)
{
    copy_release(_i);
    const char *model = string(ask("kjit run blend.cl n=3 --device opencl"), "model");
    run_sql_in("old.db", kj_format(arena, "UPDATE models SET name = '%s' WHERE backend = 'opencl'", model));
    json_t *ran = ask("kjit run blend.cl n=9 --device opencl --store old.db");
    ck_assert_str_ne(string(ran, "origin"), "default");
    ck_assert_str_eq(string(ran, "config"),
                     string(json_array_get(list(ask("kjit store list --store old.db"), "entries"), 0), "config"));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_plan_takes_the_winner_of_a_release, 0, KJ_COUNT(RELEASES));
    tcase_add_test(tests, the_library_exports_just_what_the_header_declares);
    tcase_add_loop_test(tests, no_symbol_of_a_release_is_gone, 0, KJ_COUNT(RELEASES));
    tcase_add_loop_test(tests, a_program_of_a_release_still_runs, 0, KJ_COUNT(RELEASES));
    tcase_add_loop_test(tests, the_store_templates_and_commands_of_a_release_still_work, 0, KJ_COUNT(RELEASES));
}
