/* The cache: recipes beside binaries, and the limit on their size. */
#include "tests/store/fixture.h"

static kj_store *store;

static void open_for_a_program(void)
{
    store = open_store(KJ_STORE_BEST_EFFORT);
}

static void close_store(void)
{
    kj_store_close(store);
}

static kj_hash keep_binary(uint8_t name, size_t bytes)
{
    kj_store_keep_binary(store, (kj_hash){{name}}, (kj_blob){kj_alloc(arena, bytes, 1), bytes});
    return (kj_hash){{name}};
}

/* The recipe's bytes are its config. */
static void keep_recipe(const kj_store_key *key, const char *config, const char *origin, kj_hash binary)
{
    kj_store_keep_recipe(store, key,
                         &(kj_stored_recipe){config, origin, NULL, binary, .wire = {config, strlen(config)}});
}

static const char *recipes_of(const kj_store_key *key)
{
    kj_stored_recipes recipes;
    kj_text text = {.arena = arena};
    assert_ok(kj_store_recipes(store, key, arena, &recipes));
    KJ_EACH (recipe, recipes) {
        ck_assert_str_eq(recipe->wire.data, recipe->config);
        kj_text_add(&text, "%s:%s:%d ", recipe->config, recipe->origin, recipe->binary.bytes[0]);
    }
    return kj_text_string(&text);
}

static const char *binaries_left(void)
{
    return sql_text("SELECT hex(substr(key, 1, 1)) FROM binaries ORDER BY key");
}

START_TEST(recipes_come_by_template_then_model_then_winner_then_age)
{
    kj_store_key edited = KEY, sibling = KEY, stranger = KEY;
    edited.template_hash.bytes[0]++;
    sibling.facts = &(kj_facts){.backend = "cuda", .model = "Model B"};
    stranger.facts = &(kj_facts){.backend = "opencl", .model = "Model A"};
    keep_recipe(&edited, WINNER.config, "default", keep_binary(1, 1));
    keep_recipe(&KEY, "old", "winner", keep_binary(2, 1));
    keep_recipe(&KEY, "new", "default", keep_binary(3, 1));
    keep_recipe(&edited, "edited", "default", keep_binary(4, 1));
    keep_recipe(&sibling, "sibling", "winner", keep_binary(5, 1));
    keep_recipe(&stranger, "stranger", "winner", keep_binary(6, 1));
    assert_ok(kj_store_keep_winner(store, &edited, &WINNER, NULL));
    ck_assert_str_eq(recipes_of(&KEY),
                     "new:default:3 old:nearest:2 sibling:nearest:5 TILE=4:nearest:1 edited:nearest:4 ");
    assert_sound(store);
}

START_TEST(recipe_needs_its_binary_and_outlives_its_replacement)
{
    keep_recipe(&KEY, "a", "default", (kj_hash){{1}});
    ck_assert_str_eq(recipes_of(&KEY), "");
    keep_recipe(&KEY, "a", "default", keep_binary(1, 10));
    keep_binary(1, 20);
    ck_assert_str_eq(recipes_of(&KEY), "a:default:1 ");

    kj_blob before = contents(PATH);
    keep_recipe(&KEY, "a", "default", (kj_hash){{1}});
    assert_same_bytes(contents(PATH), before);
}

START_TEST(damaged_recipe_is_a_miss_and_a_fault_until_it_is_kept_again)
{
    keep_recipe(&KEY, "a", "default", keep_binary(1, 10));
    sql_run("UPDATE recipes SET data = x'00'");
    ck_assert_str_eq(recipes_of(&KEY), "");
    kj_store_report report;
    assert_ok(kj_store_check(store, arena, &report));
    ck_assert_uint_eq(report.faults.count, 1);
    assert_contains(report.faults.items[0], "a recipe of 01");

    keep_recipe(&KEY, "a", "default", (kj_hash){{1}});
    ck_assert_str_eq(recipes_of(&KEY), "a:default:1 ");
}

START_TEST(limit_evicts_what_was_used_longest_ago_and_no_result)
{
    assert_ok(kj_store_keep_winner(store, &KEY, &WINNER, NULL));
    kj_store_limit_cache(store, 310);
    kj_hash first = keep_binary(1, 100);
    keep_recipe(&KEY, "ten bytes!", "default", keep_binary(2, 100));
    keep_binary(3, 100);
    ck_assert_str_eq(binaries_left(), "01 02 03");

    sql_run("UPDATE binaries SET used_us = rowid");
    ck_assert(has_binary(store, first));
    keep_binary(4, 110);
    ck_assert_str_eq(binaries_left(), "01 03 04");
    ck_assert_str_eq(recipes_of(&KEY), "");

    keep_recipe(&KEY, "a", "default", first);
    ck_assert_str_eq(binaries_left(), "01 04");
    ck_assert_int_eq(assert_sound(store).winners, 1);
}

START_TEST(binary_above_the_limit_evicts_nothing)
{
    kj_store_limit_cache(store, 300);
    keep_binary(1, 100);
    keep_binary(2, 301);
    ck_assert_str_eq(binaries_left(), "01");
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_for_a_program, close_store);
    tcase_add_test(tests, recipes_come_by_template_then_model_then_winner_then_age);
    tcase_add_test(tests, recipe_needs_its_binary_and_outlives_its_replacement);
    tcase_add_test(tests, damaged_recipe_is_a_miss_and_a_fault_until_it_is_kept_again);
    tcase_add_test(tests, limit_evicts_what_was_used_longest_ago_and_no_result);
    tcase_add_test(tests, binary_above_the_limit_evicts_nothing);
}
