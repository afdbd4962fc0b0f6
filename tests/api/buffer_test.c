/* The pool and queued copies, on the processor's two backends; and a caller's own OpenCL objects. */
#include "runtime/opencl/driver.h"
#include "tests/api/saxpy.h"

#include <dlfcn.h>
#include <stdlib.h>

static const char *const DEVICES[] = {"device=cpu", "device=opencl"};

static kjit_context *open_with(int device, const char *options)
{
    kjit_context *ctx;
    assert_ok(kjit_open(kj_format(arena, "%s %s", DEVICES[device], options), &ctx));
    return ctx;
}

static kjit_buffer *create(kjit_context *ctx, size_t bytes)
{
    kjit_buffer *buffer;
    assert_ok(kjit_buffer_create(ctx, bytes, &buffer));
    return buffer;
}

#define assert_reading(ctx, key, wanted)                                                                               \
    do {                                                                                                               \
        double value;                                                                                                  \
        assert_ok(kjit_context_number(ctx, key, &value));                                                              \
        ck_assert_msg(value == (wanted), "%s is %g", key, value);                                                      \
    } while (0)

START_TEST(the_pool_serves_sizes_that_nearly_match)
{
    kjit_context *ctx = open_with(_i, "");
    kjit_buffer_destroy(create(ctx, 1000));
    kjit_buffer *larger = create(ctx, 1001), *far_smaller = create(ctx, 700);
    assert_reading(ctx, "pool_hits", 0);
    kjit_buffer *smaller = create(ctx, 900);
    assert_reading(ctx, "pool_hits", 1);
    assert_reading(ctx, "used_memory_bytes", 2701);
    assert_fails(kjit_buffer_write(smaller, 900, "", 1), KJIT_ERROR_INPUT, "900 bytes");

    kjit_buffer_destroy(larger);
    kjit_buffer_destroy(far_smaller);
    kjit_buffer_destroy(smaller);
    assert_reading(ctx, "used_memory_bytes", 0);
    assert_reading(ctx, "peak_memory_bytes", 2701);
    assert_reading(ctx, "pooled_bytes", 2701);
    assert_ok(kjit_trim(ctx));
    assert_reading(ctx, "pooled_bytes", 0);
    kjit_close(ctx);
}
END_TEST

START_TEST(the_pool_keeps_to_its_limit_and_takes_nothing_that_was_lent)
{
    kjit_context *ctx = open_with(_i, "pool=1K");
    kjit_buffer_destroy(create(ctx, 600));
    kjit_buffer_destroy(create(ctx, 1025));
    assert_reading(ctx, "pooled_bytes", 600);
    kjit_buffer_destroy(create(ctx, 700));
    assert_reading(ctx, "pooled_bytes", 700);

    kjit_buffer *lent = create(ctx, 8);
    ck_assert_ptr_nonnull(kjit_buffer_native(lent));
    kjit_buffer_destroy(lent);
    assert_reading(ctx, "pooled_bytes", 700);
    kjit_close(ctx);
    assert_fails(kjit_open("device=cpu pool=lots", &ctx), KJIT_ERROR_INPUT, "lots");
}
END_TEST

START_TEST(queued_copies_go_through_pinned_memory_and_are_counted)
{
    kjit_context *ctx = open_with(_i, "");
    kjit_buffer *buffer = create(ctx, 16);
    kjit_pinned *pinned;
    assert_ok(kjit_pinned_create(ctx, 16, &pinned));
    char *host = memcpy(kjit_pinned_data(pinned), "abcdefgh........", 16);
    assert_ok(kjit_buffer_upload(buffer, 4, host, 8, NULL));
    assert_ok(kjit_buffer_download(buffer, 6, host + 8, 3, NULL));
    assert_fails(kjit_buffer_upload(buffer, 9, host, 8, NULL), KJIT_ERROR_INPUT, "do not fit");
    assert_ok(kjit_wait(ctx, NULL));
    ck_assert_mem_eq(host, "abcdefghcde.....", 16);
    assert_reading(ctx, "uploaded_bytes", 8);
    assert_reading(ctx, "downloaded_bytes", 3);
    assert_fails(kjit_pinned_create(ctx, SIZE_MAX / 2, &(kjit_pinned *){0}), KJIT_ERROR_MEMORY, "cannot pin");

    kjit_close(ctx);
    kjit_buffer_destroy(buffer);
    kjit_pinned_destroy(pinned);
}
END_TEST

/* ---- The caller's OpenCL: a context of two of PoCL's devices ---- */

#define LOADER(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))

static cl_context open_pair(cl_device_id ids[2])
{
    size_t count, found = 0;
    setenv("POCL_DEVICES", "pthread pthread", 1);
    assert_ok(kj_opencl_discover(&count));
    for (size_t i = 0; i < count && found < 2; i++)
        if (kj_cl.devices[i].is_pocl)
            ids[found++] = kj_cl.devices[i].id;
    ck_assert_uint_eq(found, 2);
    cl_context context = kj_cl.clCreateContext(NULL, 2, ids, NULL, NULL, NULL);
    ck_assert_ptr_nonnull(context);
    return context;
}

START_TEST(an_adopted_context_of_two_devices_is_tuned_and_keeps_its_binary)
{
    cl_device_id ids[2];
    cl_context context = open_pair(ids);
    cl_command_queue queue = kj_cl.clCreateCommandQueue(context, ids[1], 0, NULL);
    float values[2][N];
    for (int i = 0; i < N; i++)
        values[0][i] = (float)i, values[1][i] = 1;
    cl_mem x = kj_cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, ARRAY_BYTES, values[0], NULL);
    cl_mem y = kj_cl.clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, ARRAY_BYTES, values[1], NULL);
    write_saxpy("");

    for (int is_again = 0; is_again < 2; is_again++) {
        caller user = {0};
        assert_ok(kjit_adopt_opencl(context, ids[1], NULL, &user.ctx));
        assert_ok(plan(&user, SPEC, is_again ? "effort=stored" : "effort=tune evals=1"));
        ck_assert_str_eq(plan_text(&user, "origin"), "winner");
        assert_ok(kjit_run(user.plan, (kjit_arg[]){kjit_ptr("x", x), kjit_ptr("y", y)}, 2, queue));
        leave(&user);
    }
    assert_ok(KJ_CL(clEnqueueReadBuffer, queue, y, CL_TRUE, 0, ARRAY_BYTES, values[1], 0, NULL, NULL));
    for (int i = 0; i < N; i++)
        ck_assert_float_eq(values[1][i], (float)(1 + 4 * i));
    kj_cl.clReleaseMemObject(x);
    kj_cl.clReleaseMemObject(y);
    kj_cl.clReleaseCommandQueue(queue);
    kj_cl.clReleaseContext(context);
}
END_TEST

START_TEST(adopting_checks_the_device_against_the_context)
{
    cl_device_id ids[2];
    kjit_context *ctx;
    cl_context pair = open_pair(ids);
    kj_cl.clReleaseContext(pair);
    cl_context single = kj_cl.clCreateContext(NULL, 1, ids, NULL, NULL, NULL);
    assert_fails(kjit_adopt_opencl(single, ids[1], NULL, &ctx), KJIT_ERROR_INPUT, "not one of the cl_context's");
    assert_fails(kjit_adopt_opencl(NULL, NULL, NULL, &ctx), KJIT_ERROR_INPUT, "is null");
    assert_ok(kjit_adopt_opencl(single, NULL, NULL, &ctx));
    kj_cl.clReleaseContext(single);
    kjit_buffer_destroy(create(ctx, 1));
    kjit_close(ctx);
}
END_TEST

START_TEST(a_buffer_is_not_given_out_while_a_queue_still_needs_it)
{
    cl_device_id ids[2];
    kjit_context *ctx;
    cl_context context = open_pair(ids);
    cl_command_queue queue = kj_cl.clCreateCommandQueue(context, ids[0], 0, NULL);
    cl_event gate = LOADER(clCreateUserEvent)(context, NULL);
    assert_ok(kjit_adopt_opencl(context, ids[0], NULL, &ctx));
    kjit_buffer *first = create(ctx, 4);
    char read[4];
    assert_ok(kjit_buffer_write(first, 0, "old", 4));
    assert_ok(KJ_CL(clEnqueueBarrierWithWaitList, queue, 1, &gate, NULL));
    assert_ok(kjit_buffer_download(first, 0, read, 4, queue));
    kjit_buffer_destroy(first);

    kjit_buffer *second = create(ctx, 4);
    assert_ok(kjit_buffer_write(second, 0, "new", 4));
    LOADER(clSetUserEventStatus)(gate, CL_COMPLETE);
    assert_ok(kjit_wait(ctx, queue));
    ck_assert_str_eq(read, "old");
    kjit_buffer_destroy(create(ctx, 4));
    assert_reading(ctx, "pool_hits", 1);

    kjit_buffer_destroy(second);
    kjit_close(ctx);
    kj_cl.clReleaseEvent(gate);
    kj_cl.clReleaseCommandQueue(queue);
    kj_cl.clReleaseContext(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_pool_serves_sizes_that_nearly_match, 0, KJ_COUNT(DEVICES));
    tcase_add_loop_test(tests, the_pool_keeps_to_its_limit_and_takes_nothing_that_was_lent, 0, KJ_COUNT(DEVICES));
    tcase_add_loop_test(tests, queued_copies_go_through_pinned_memory_and_are_counted, 0, KJ_COUNT(DEVICES));
    tcase_add_test(tests, an_adopted_context_of_two_devices_is_tuned_and_keeps_its_binary);
    tcase_add_test(tests, adopting_checks_the_device_against_the_context);
    tcase_add_test(tests, a_buffer_is_not_given_out_while_a_queue_still_needs_it);
}
