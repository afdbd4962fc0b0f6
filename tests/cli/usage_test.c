/* The command line itself, and bad input. No device is visible, so whatever is refused here is refused without one. */
#include "tests/cli/user.h"

#include <unistd.h>

static const struct {
    const char *name, *own_flag;
} COMMANDS[] = {
    {"devices", "--json"}, {"ops", "--json"},    {"run", "--out"},     {"tune", "--budget"},   {"bench", "--effort"},
    {"show", "--emit"},    {"store", "--store"}, {"sweep", "--total"}, {"report", "--output"},
};

START_TEST(each_command_has_help)
{
    const char *name = COMMANDS[_i].name;
    result help = shell("kjit %s --help", name);
    assert_status(help, 0);
    assert_contains(help.out, kj_format(arena, "Usage: kjit %s ", name));
    assert_contains(help.out, kj_format(arena, "\n  %s ", COMMANDS[_i].own_flag));
    assert_contains(help.out, kj_format(arena, "Examples:\n  kjit %s", name));
    ck_assert_str_eq(shell("kjit help %s", name).out, help.out);
    ck_assert_str_eq(string(ask("kjit -h %s", name), "help"), help.out);
    assert_contains(shell("kjit --help").out, kj_format(arena, "\n  %s ", name));
}
END_TEST

static const struct {
    const char *words, *offers;
} COMPLETIONS[] = {
    {"re", "replay\nreport\n"},
    {"--store run ops ge", "gemm\ngemv\n"},
    {"tune --st", "--strategy\n--stop\n--store\n"},
    {"tune gemm m=1 t", "ta=\ntb=\n"},
    {"run softmax dtype=f1", "dtype=f16\n"},
    {"run gemv --in ''", "a=\nx=\ny=\n"},
    {"export --format ''", "c\nstore\nraw\n"},
    {"export -o ''", ""},
    {"tune absent.cl ''", ""},
};

START_TEST(completion_offers_what_may_come_next)
{
    result ended = shell("kjit complete -- %s", COMPLETIONS[_i].words);
    assert_status(ended, 0);
    ck_assert_str_eq(ended.out, COMPLETIONS[_i].offers);
}
END_TEST

START_TEST(version_is_the_librarys)
{
    ck_assert_str_eq(shell("kjit --version").out, "kjit " KJIT_VERSION "\n");
}
END_TEST

START_TEST(common_flags_go_anywhere_on_the_line)
{
    ck_assert_str_eq(string(document(shell("kjit --json --store one.db store list")), "store"), "one.db");
    ck_assert_str_eq(string(ask("kjit store --store=two.db --device auto list"), "store"), "two.db");
    ck_assert_str_eq(string(ask("KJIT_STORE=env.db kjit store list"), "store"), "env.db");
    ck_assert_str_eq(string(ask("KJIT_STORE=env.db kjit store list --store flag.db"), "store"), "flag.db");
}
END_TEST

#define GEMM_FILES "kjit run gemm --in a=a.npy --in b=b.npy "

static const struct {
    const char *command, *cause;
} REFUSALS[] = {
    {"kjit", "no command"},
    {"kjit tnue gemm", "did you mean 'tune'"},
    {"kjit tune gemm --bugdet 3s", "did you mean '--budget'"},
    {"kjit tune gemm --budget", "--budget needs a value"},
    {"kjit tune gemm --out c=c.npy", "tune does not take --out"},
    {"kjit devices --json=yes", "--json takes no value"},
    {"kjit devices all", "unexpected word 'all'"},
    {"kjit store", "list, check, merge or prune"},
    {"kjit store chekc", "did you mean 'check'"},
    {"kjit ops gem", "did you mean 'gemm'"},
    {"kjit run", "needs a spec"},
    {"kjit show gemm m=1 n=1 k=1 --emit sass", "'sass'"},
    {"kjit show gemm m=1 n=1 k=1 --arch hopper", "'hopper'"},
    {"kjit bench gemm m=1 n=1 k=1 --device tpu", "'tpu'"},
    {"kjit bench gemm m=1 n=1 k=1 --effort hard", "'hard'"},
    {"kjit bench gemm m=1 n=1 k=1 --evals 3", "add --effort tune"},
    {"kjit tune gemm m=1 n=1 k=1 --budget soon", "soon"},
    {"kjit tune gemm m=1 n=1 k=1 dtpye=f32", "did you mean 'dtype'"},
    {"kjit tune gemm m=-1 n=1 k=1", "-1"},
    {"kjit tune gemm m=4294967296 n=4294967296 k=4294967296", "overflow"},
    {"kjit tune absent.cl n=1", "absent.cl"},
    {GEMM_FILES "m=77", "77"},
    {GEMM_FILES "dtype=f64", "a.npy"},
    {GEMM_FILES "beta=1", "add --in c=FILE"},
    {GEMM_FILES "--in a=b.npy", "'a' twice"},
    {GEMM_FILES "--in d=a.npy", "'d'"},
    {GEMM_FILES "--in c.npy", "NAME=FILE"},
    {GEMM_FILES "--out a=out.npy", "only reads the array 'a'"},
    {GEMM_FILES "--out c=out.npy --out c=again.npy", "'c' twice"},
    {GEMM_FILES "--out c=absent/out.npy", "absent/out.npy: cannot write"},
    {GEMM_FILES "--out c=.", "directory"},
    {"kjit run gemm n=2 --in a=a.npy --out c=out.npy", "add --in b=FILE"},
    {"kjit run gemm --in a=a.npy --in b=a.npy --out c=out.npy", "[2, 3]"},
    {"kjit run gemm --in a=a.npy --in b=cut.npy --out c=out.npy", "cut.npy: the file is truncated"},
};

START_TEST(bad_input_exits_2_naming_the_cause)
{
    hide_devices();
    WRITE_FLOATS("a.npy", "(2, 3)", 1, 2, 3, 4, 5, 6);
    WRITE_FLOATS("b.npy", "(3, 2)", 1, 2, 3, 4, 5, 6);
    WRITE_FLOATS("cut.npy", "(3, 2)", 1, 2, 3);
    assert_refused(REFUSALS[_i].command, REFUSALS[_i].cause);
    ck_assert_int_ne(access("out.npy", F_OK), 0);
}
END_TEST

START_TEST(failure_is_one_json_document_as_well_as_a_message)
{
    result ended = shell("kjit tune --bogus --json");
    assert_status(ended, 2);
    ck_assert_str_eq(kj_format(arena, "%s\n", string(document(ended), "error")), ended.err);
}
END_TEST

START_TEST(bytes_that_are_not_utf8_are_replaced_in_json)
{
    /* After a sound é and 𝄞: a stray byte, an overlong slash, a surrogate, and a sequence that is cut short. */
    json_t *answer = ask("kjit store list --store 'é𝄞 \xff \xc0\xaf \xed\xa0\x80 \xe2\x82'");
    ck_assert_str_eq(string(answer, "store"), "é𝄞 \ufffd \ufffd\ufffd \ufffd\ufffd\ufffd \ufffd\ufffd");
}
END_TEST

START_TEST(failed_write_to_stdout_is_a_failure)
{
    result ended = shell("kjit ops %s > /dev/full", _i ? "--json" : "");
    assert_status(ended, 1);
    assert_contains(ended.err, "standard output: No space left");
}
END_TEST

START_TEST(with_no_backend_devices_says_what_to_get)
{
    hide_devices();
    json_t *answer = ask("kjit devices");
    ck_assert_uint_eq(json_array_size(list(answer, "devices")), 0);
    ck_assert_uint_ge(json_array_size(list(answer, "lacks")), 2);

    result listed = shell("kjit devices"), tried = shell("kjit bench gemm m=1 n=1 k=1");
    assert_status(listed, 0);
    assert_status(tried, 1);
    ck_assert_msg(strcasestr(listed.out, "pocl") && strcasestr(tried.err, "pocl"), "%s%s", listed.out, tried.err);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_command_has_help, 0, KJ_COUNT(COMMANDS));
    tcase_add_loop_test(tests, completion_offers_what_may_come_next, 0, KJ_COUNT(COMPLETIONS));
    tcase_add_test(tests, version_is_the_librarys);
    tcase_add_test(tests, common_flags_go_anywhere_on_the_line);
    tcase_add_loop_test(tests, bad_input_exits_2_naming_the_cause, 0, KJ_COUNT(REFUSALS));
    tcase_add_test(tests, failure_is_one_json_document_as_well_as_a_message);
    tcase_add_test(tests, bytes_that_are_not_utf8_are_replaced_in_json);
    tcase_add_loop_test(tests, failed_write_to_stdout_is_a_failure, 0, 2);
    tcase_add_test(tests, with_no_backend_devices_says_what_to_get);
}
