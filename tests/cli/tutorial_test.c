/* Follows docs/tutorial.md: saves each block that names a file, runs each block of shell, and looks for each line of
 * the output that it shows, up to any ellipsis. */
#include "tests/cli/user.h"

static void assert_shown(const char *output, char *shown)
{
    for (char *line; (line = strsep(&shown, "\n"));) {
        char *ellipsis = strstr(line, "…");
        if (ellipsis)
            *ellipsis = '\0';
        assert_contains(output, line);
    }
}

START_TEST(tutorial_does_what_it_says)
{
    char *rest = (char *)contents(SOURCE_DIR "/docs/tutorial.md").data;
    const char *output = "";
    while ((rest = strstr(rest, "\n```"))) {
        rest += strlen("\n```");
        const char *kind = strsep(&rest, "\n");
        char *block = rest, *end = strstr(block, "\n```\n");
        ck_assert_ptr_nonnull(end);
        *end = '\0';
        rest = end + strlen("\n```");

        if (kj_starts_with(kind, "c ")) {
            write_text(kind + strlen("c "), block);
        } else if (kj_same(kind, "sh")) {
            result ended = shell("set -e; exec 2>&1; %s", block);
            ck_assert_msg(ended.status == 0, "%s: %.1500s", block, ended.out);
            output = ended.out;
        } else {
            ck_assert_str_eq(kind, "text");
            assert_shown(output, block);
        }
    }
    ck_assert_str_eq(string(ask("kjit run heat.cl --expect next=right.npy"), "origin"), "winner");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, tutorial_does_what_it_says);
}
