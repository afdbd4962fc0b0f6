/* System stores: PATH lies beneath the user's. */
#include "tests/store/fixture.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static kj_store *user, *site;

static void open_user(kj_store_mode mode, const char *list)
{
    kj_names paths;
    assert_ok(kj_store_system_paths(arena, list, &paths));
    kj_store_close(user);
    user = open_store_at("user.db", mode);
    assert_ok(kj_store_lay_over(user, paths));
}

static void open_both(void)
{
    site = open_store(KJ_STORE_DURABLE);
    open_user(KJ_STORE_DURABLE, PATH);
}

static void close_both(void)
{
    kj_store_close(site);
    kj_store_close(user);
}

static void keep_winner(kj_store *store, kj_store_key key, const char *config)
{
    kj_hash binary = kj_hash_bytes(config, strlen(config));
    kj_store_keep_binary(store, binary, BINARY);
    kj_store_keep_recipe(store, &key, &(kj_stored_recipe){config, "winner", .binary = binary, .wire = BINARY});
    assert_ok(kj_store_keep_winner(store, &key, &(kj_winner){config, .ms = 1}, NULL));
}

static kj_stored_recipes recipes_of(kj_store *store)
{
    kj_stored_recipes recipes;
    assert_ok(kj_store_recipes(store, &KEY, arena, &recipes));
    return recipes;
}

static int refuse_write(void)
{
    ck_abort_msg("a lookup wrote to a file");
    return EIO;
}

START_TEST(all_is_found_beneath_and_nothing_is_written)
{
    fill(site);
    keep_winner(site, KEY, WINNER.config);
    kj_store_keep_figure(site, &FACTS, "launch", 2);
    sql_run("UPDATE binaries SET used_us = 1");

    hook_writes(refuse_write);
    assert_filled(user);
    ck_assert_uint_eq(recipes_of(user).count, 1);
    ck_assert_double_eq(kj_store_find_figure(user, &FACTS, "launch"), 2);
    hook_writes(NULL);

    kj_blob before = contents(PATH);
    fill(user);
    kj_store_note_wanted(user, &KEY);
    assert_same_bytes(contents(PATH), before);
}

enum { FRESH, BUSY, STALE };

START_TEST(better_kind_of_winner_is_taken_wherever_it_lies_and_else_the_users)
{
    kj_facts older = FACTS;
    older.driver[0]--;
    kj_store_key keys[] = {KEY, KEY, KEY};
    keys[BUSY].is_busy = true;
    keys[STALE].facts = &older;
    int users = _i / 3, sites = _i % 3;
    keep_winner(user, keys[users], "user=1");
    keep_winner(site, keys[sites], "site=1");

    const char *wanted = users <= sites ? "user=1" : "site=1";
    ck_assert_str_eq(winner_of(user, &KEY, users == STALE && sites == STALE ? KJ_STALE : KJ_FRESH).config, wanted);
    ck_assert_str_eq(recipes_of(user).items[0].config, wanted);
}

START_TEST(offline_winner_is_kept_over_a_busy_one_beneath)
{
    kj_store_key busy = KEY;
    busy.is_busy = true;
    keep_winner(site, busy, "site=1");
    keep_winner(user, KEY, "user=1");
    ck_assert_str_eq(winner_of(user, &KEY, KJ_FRESH).config, "user=1");
}

START_TEST(nearest_problems_of_all_the_stores_are_ranked_together)
{
    static const int64_t SIZES[] = {8, 9, 16, 64};
    kj_store_key key = KEY;
    key.family = "gemm";
    key.size_count = 1;
    for (int i = 3; i >= 0; i--) {
        key.problem = kj_format(arena, "gemm m=%d", (int)SIZES[i]);
        key.sizes = &SIZES[i];
        if (i)
            keep_winner(i == 2 ? user : site, key, key.problem + strlen("gemm "));
    }
    kj_names configs;
    kj_text text = {.arena = arena};
    assert_ok(kj_store_nearest(user, &key, KJ_THIS_MODEL, arena, &configs));
    kj_text_add_names(&text, configs);
    ck_assert_str_eq(kj_text_string(&text), "m=9, m=16, m=64");
}

START_TEST(trials_go_on_from_those_beneath_and_correct_them)
{
    keep_passed(site, &KEY, "a=1", 1);
    keep_passed(site, &KEY, "b=1", 2);
    keep_passed(user, &KEY, "c=1", 3);
    keep_passed(user, &KEY, "a=1", 4);
    kj_trials trials = trials_of(user, &KEY);
    ck_assert_uint_eq(trials.count, 3);
    ck_assert(trials.items[0].ms == 4 && trials.items[1].ms == 2 && trials.items[2].ms == 3);
}

START_TEST(new_recipe_of_a_binary_beneath_brings_it_up)
{
    fill(site);
    kj_store_keep_recipe(user, &KEY, &(kj_stored_recipe){"a=1", "default", .binary = BINARY_KEY, .wire = BINARY});
    open_user(KJ_STORE_DURABLE, "");
    ck_assert(recipes_of(user).count == 1 && has_binary(user, BINARY_KEY));
}

START_TEST(unusable_ones_are_passed_over_and_left_alone)
{
    fill(site);
    copy_file(PATH, "good");
    copy_file(PATH, "newer");
    sql_text_at("newer", "PRAGMA user_version = 2");
    wreck("problems");
    wreck("sqlite_autoindex_problems_1");
    write_text("text", "not a store");
    write_text("empty", "");

    start_log();
    open_user(_i, ":absent:.:text::empty:newer:" PATH ":good:");
    assert_filled(user);
    fill(user);
    assert_contains(end_log(), "/absent: there is no such file (going on without this system store)");
    ck_assert(!exists("absent") && contents("empty").bytes == 0);
}

START_TEST(locked_one_is_a_miss_until_it_is_free)
{
    fill(site);
    open_user(KJ_STORE_BEST_EFFORT, PATH);
    sqlite3 *lock = sql_open("BEGIN EXCLUSIVE");
    winner_of(user, &KEY, KJ_ABSENT);
    ck_assert(trials_of(user, &KEY).count == 0 && recipes_of(user).count == 0);
    sqlite3_close(lock);
    assert_filled(user);
}

START_TEST(list_comes_from_the_environment_unless_given_and_outlasts_a_chdir)
{
    kj_names paths;
    setenv("KJIT_SYSTEM_STORE", "/a.db:b.db", 1);
    ck_assert_int_eq(chdir("/usr"), 0);
    assert_ok(kj_store_system_paths(arena, NULL, &paths));
    ck_assert(paths.count == 2 && kj_same(paths.items[0], "/a.db") && kj_same(paths.items[1], "/usr/b.db"));
    assert_ok(kj_store_system_paths(arena, "", &paths));
    ck_assert_uint_eq(paths.count, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, open_both, close_both);
    tcase_add_test(tests, all_is_found_beneath_and_nothing_is_written);
    tcase_add_loop_test(tests, better_kind_of_winner_is_taken_wherever_it_lies_and_else_the_users, 0, 9);
    tcase_add_test(tests, offline_winner_is_kept_over_a_busy_one_beneath);
    tcase_add_test(tests, nearest_problems_of_all_the_stores_are_ranked_together);
    tcase_add_test(tests, trials_go_on_from_those_beneath_and_correct_them);
    tcase_add_test(tests, new_recipe_of_a_binary_beneath_brings_it_up);
    tcase_add_loop_test(tests, unusable_ones_are_passed_over_and_left_alone, KJ_STORE_BEST_EFFORT,
                        KJ_STORE_DURABLE + 1);
    tcase_add_test(tests, locked_one_is_a_miss_until_it_is_free);
    tcase_add_test(tests, list_comes_from_the_environment_unless_given_and_outlasts_a_chdir);
}
