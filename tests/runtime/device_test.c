/* Finding devices, and their memory. */
#include "tests/runtime/recipes.h"

#include <signal.h>
#include <stdlib.h>

/* ---- Finding ---- */

START_TEST(auto_opens_the_first_device_of_the_inventory)
{
    kj_inventory inventory;
    kj_device *device;
    assert_ok(kj_take_inventory(arena, &inventory));
    assert_ok(kj_device_open("auto", &device));
    ck_assert_uint_gt(inventory.devices.count, 0);
    ck_assert_str_eq(kj_device_facts(device)->device, inventory.devices.items[0].device);
    ck_assert_str_eq(kj_device_facts(device)->model, inventory.devices.items[0].model);
    kj_device_close(device);
}
END_TEST

START_TEST(opencl_device_has_all_its_facts)
{
    TESTBED(bed);
    const kj_facts *facts = kj_device_facts(bed.device);
    ck_assert_str_eq(facts->device, "opencl:0");
    ck_assert_str_eq(facts->backend, "opencl");
    ck_assert(facts->language == KJ_OPENCL && facts->arch == 0);
    ck_assert(*facts->model && *facts->compiler && *facts->driver && *facts->target);
    ck_assert(facts->units > 0 && facts->max_block > 0 && facts->memory_bytes > 0 && facts->vector_bytes >= 4);
    ck_assert_int_ge(facts->max_shared_bytes, 16 << 10); /* the least that OpenCL allows */
}
END_TEST

static const struct {
    const char *name;
    kjit_status status;
    const char *cause;
} BAD_NAMES[] = {
    {"", KJIT_ERROR_INPUT, "unknown device ''"},
    {"tpu", KJIT_ERROR_INPUT, "'tpu' (expected auto, cpu, opencl[:N] or cuda[:N])"},
    {"opencl1", KJIT_ERROR_INPUT, "'opencl1'"},
    {"opencl:", KJIT_ERROR_INPUT, "'opencl:'"},
    {"opencl:-1", KJIT_ERROR_INPUT, "'opencl:-1'"},
    {"opencl:999", KJIT_ERROR_UNAVAILABLE, "no device 'opencl:999': the last one is opencl:"},
    {"cuda:999", KJIT_ERROR_UNAVAILABLE, "'cuda:999'"},
};

START_TEST(named_device_never_falls_back)
{
    kj_device *device;
    assert_fails(kj_device_open(BAD_NAMES[_i].name, &device), BAD_NAMES[_i].status, BAD_NAMES[_i].cause);
    ck_assert_ptr_null(device);
}
END_TEST

START_TEST(with_no_backend_each_says_what_it_lacks)
{
    hide_devices();
    setenv("KJIT_NVRTC", "./absent.so", 1);
    kj_inventory inventory;
    assert_ok(kj_take_inventory(arena, &inventory));
    ck_assert_uint_eq(inventory.devices.count, 0);
    ck_assert_uint_eq(inventory.lacks.count, 4); /* two drivers and two compilers */

    kj_device *device;
    assert_fails(kj_device_open("opencl", &device), KJIT_ERROR_UNAVAILABLE, "pocl-opencl-icd");
    assert_fails(kj_device_open("auto", &device), KJIT_ERROR_UNAVAILABLE, "'./absent.so'");
    KJ_EACH (lack, inventory.lacks)
        assert_contains(kjit_error(), kj_format(arena, "%s: %s", lack->backend, lack->message));
}
END_TEST

static void own_handler(int number)
{
    (void)number;
}

START_TEST(signal_handlers_are_left_alone)
{
    struct sigaction before[NSIG] = {0}, after[NSIG] = {0};
    stack_t stack_before, stack_after;
    signal(SIGINT, own_handler);
    signal(SIGFPE, own_handler);
    signal(SIGHUP, SIG_IGN);
    for (int number = 1; number < NSIG; number++)
        sigaction(number, NULL, &before[number]);
    sigaltstack(NULL, &stack_before);

    /* The source is new to the driver's cache, so that its compiler and linker do run. */
    setenv("POCL_CACHE_DIR", kj_format(arena, "%s/pocl", getenv("XDG_CACHE_HOME")), 1);
    TESTBED(bed);
    kj_recipe *recipe = new_recipe(KJ_OPENCL, "__kernel void seven(__global int *y) { *y = 7; }");
    ADD_LAUNCH(recipe, "seven", "1", 1, array(Y, "0"));
    assert_ok(build(&bed, recipe));
    assert_ok(run(&bed, 0));
    assert_y(&bed, 0, 1, 7, 0);
    assert_ok(kj_program_binary(bed.program, arena, &(kj_blob){0}));

    for (int number = 1; number < NSIG; number++) {
        sigaction(number, NULL, &after[number]);
        ck_assert_msg(after[number].sa_handler == before[number].sa_handler, "signal %d has a new handler", number);
    }
    sigaltstack(NULL, &stack_after);
    ck_assert_ptr_eq(stack_after.ss_sp, stack_before.ss_sp);
}
END_TEST

/* ---- Memory ---- */

START_TEST(copies_take_offsets_on_both_sides)
{
    TESTBED(bed);
    const int32_t more[] = {13, 14};
    int32_t third;
    assert_ok(kj_device_copy(bed.device, kj_ptr_add(bed.y, 5 * sizeof third), kj_ptr_add(bed.x, 10 * sizeof third),
                             3 * sizeof third));
    assert_ok(kj_device_write(bed.device, kj_ptr_add(bed.y, 8 * sizeof third), more, sizeof more));
    assert_y(&bed, 5, 5, 10, 1);
    assert_ok(kj_device_read(bed.device, &third, kj_ptr_add(bed.y, 7 * sizeof third), sizeof third));
    ck_assert_int_eq(third, 12);
}
END_TEST

START_TEST(fill_covers_exactly_its_range_however_ragged)
{
    TESTBED(bed);
    for (size_t first = 0; first <= 17; first++) {
        for (size_t bytes = 0; bytes <= 50; bytes++) {
            uint8_t got[ARRAY_BYTES], wanted[ARRAY_BYTES] = {0};
            memset(wanted + first, 0xa5, bytes);
            assert_ok(kj_device_fill(bed.device, bed.y, 0, sizeof got));
            assert_ok(kj_device_fill(bed.device, kj_ptr_add(bed.y, first), 0xa5, bytes));
            assert_ok(kj_device_read(bed.device, got, bed.y, sizeof got));
            ck_assert_msg(memcmp(got, wanted, sizeof got) == 0, "a fill of %zu bytes from %zu", bytes, first);
        }
    }
}
END_TEST

START_TEST(zero_bytes_is_a_valid_size_everywhere)
{
    TESTBED(bed);
    kj_ptr empty;
    assert_ok(kj_device_alloc(bed.device, 0, &empty));
    assert_ok(kj_device_write(bed.device, empty, NULL, 0));
    assert_ok(kj_device_read(bed.device, NULL, empty, 0));
    assert_ok(kj_device_copy(bed.device, bed.y, empty, 0));
    kj_device_free(bed.device, empty);
    assert_y(&bed, 0, 0, 0, 0);
}
END_TEST

START_TEST(allocation_that_is_too_large_gives_its_size)
{
    TESTBED(bed);
    kj_ptr memory;
    assert_fails(kj_device_alloc(bed.device, (size_t)1 << 50, &memory), KJIT_ERROR_MEMORY,
                 "cannot allocate 1125899906842624 bytes on opencl:0");
    ck_assert_ptr_null(memory.base);
}
END_TEST

START_TEST(alignment_follows_the_offset)
{
    TESTBED(bed);
    ck_assert(kj_device_is_aligned(bed.device, bed.x, 128));
    ck_assert(kj_device_is_aligned(bed.device, kj_ptr_add(bed.x, 24), 8));
    ck_assert(!kj_device_is_aligned(bed.device, kj_ptr_add(bed.x, 24), 16));
}
END_TEST

static kjit_status fail_to_enqueue(void *user)
{
    return KJ_BAD_INPUT("%s", (const char *)user);
}

START_TEST(timing_passes_on_a_failure_to_enqueue)
{
    TESTBED(bed);
    assert_fails(kj_device_time(bed.device, fail_to_enqueue, "no work", &(double){0}), KJIT_ERROR_INPUT, "no work");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, auto_opens_the_first_device_of_the_inventory);
    tcase_add_test(tests, opencl_device_has_all_its_facts);
    tcase_add_loop_test(tests, named_device_never_falls_back, 0, KJ_COUNT(BAD_NAMES));
    tcase_add_test(tests, with_no_backend_each_says_what_it_lacks);
    tcase_add_test(tests, signal_handlers_are_left_alone);
    tcase_add_test(tests, copies_take_offsets_on_both_sides);
    tcase_add_test(tests, fill_covers_exactly_its_range_however_ragged);
    tcase_add_test(tests, zero_bytes_is_a_valid_size_everywhere);
    tcase_add_test(tests, allocation_that_is_too_large_gives_its_size);
    tcase_add_test(tests, alignment_follows_the_offset);
    tcase_add_test(tests, timing_passes_on_a_failure_to_enqueue);
}
