/* kjit between a program's own OpenCL kernels: in its context, on its queue, and on parts of its cl_mem. */
#include "square.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static const char *source = "__kernel void fill(__global float *x) { x[get_global_id(0)] = get_global_id(0) % 7; }\n"
                            "__kernel void halve(__global float *x) { x[get_global_id(0)] /= 2; }\n";

static cl_device_id first_device(void)
{
    cl_platform_id platforms[16];
    cl_device_id device = NULL;
    cl_uint count;
    MUST(clGetPlatformIDs(16, platforms, &count));
    for (cl_uint i = 0; i < count && i < 16 && !device; i++)
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    return device;
}

static void launch(cl_command_queue queue, cl_program program, const char *name, cl_mem x, size_t first, size_t count)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    MUST(status);
    MUST(clSetKernelArg(kernel, 0, sizeof(cl_mem), &x));
    MUST(clEnqueueNDRangeKernel(queue, kernel, 1, &first, &count, NULL, 0, NULL, NULL));
    MUST(clReleaseKernel(kernel));
}

int main(void)
{
    const size_t count = COUNT, bytes = MATRIX_BYTES;
    cl_int status;
    cl_device_id device = first_device();
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    MUST(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    MUST(status);
    cl_mem matrices = clCreateBuffer(context, CL_MEM_READ_WRITE, 3 * bytes, NULL, &status);
    MUST(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    MUST(status);
    MUST(clBuildProgram(program, 1, &device, NULL, NULL, NULL));

    kjit_context *ctx;
    kjit_plan *plan;
    kjit_arg args[3];
    check(kjit_adopt_opencl(context, device, NULL, &ctx));
    check(kjit_plan_create(ctx, SPEC, NULL, NULL, 0, &plan));
    name_matrices(matrices, args);

    /* The queue keeps the three in order, so nothing waits until the read. */
    float c[COUNT];
    launch(queue, program, "fill", matrices, 0, 2 * count);
    check(kjit_run(plan, args, 3, queue));
    launch(queue, program, "halve", matrices, 2 * count, count);
    MUST(clEnqueueReadBuffer(queue, matrices, CL_TRUE, 2 * bytes, bytes, c, 0, NULL, NULL));

    kjit_plan_destroy(plan);
    kjit_close(ctx);
    MUST(clReleaseProgram(program));
    MUST(clReleaseMemObject(matrices));
    MUST(clReleaseCommandQueue(queue));
    MUST(clReleaseContext(context));
    return report(c);
}
