/* A program, in C or C++, that calls exports with memory and streams of its own. A test supplies the statements in
 * body.h, and the headers in exports.h. It fails if kjit, SQLite or NVRTC has been loaded. */
#include "exports.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MUST(test) ((test) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #test), exit(1)))

/* Calls a function of the export `name`. The first must succeed, and the second prints the status and the error. */
#define CALL(name, call) (name##_##call == 0 ? (void)0 : (fprintf(stderr, "%s\n", name##_error()), exit(1)))
#define TRY(name, call) (printf("%d ", (int)name##_##call), puts(name##_error()))

enum { ROOM_BYTES = 1 << 18 }; /* of every array */

#if defined(ON_cpu)
typedef float *memory;
#define DEVICE 0
#define ON_STREAM

static void start(void)
{
}

static memory upload(const char *data)
{
    static float arrays[8][ROOM_BYTES / sizeof(float)] __attribute__((aligned(128)));
    static size_t count;
    return (memory)memcpy(arrays[count++], data, ROOM_BYTES);
}

static void download(char *data, memory from)
{
    memcpy(data, from, ROOM_BYTES);
}
#elif defined(ON_opencl)
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

typedef cl_mem memory;
static cl_context context;
static cl_command_queue queue;
#define DEVICE context, NULL
#define ON_STREAM , queue

static void start(void)
{
    cl_platform_id platform;
    cl_device_id device;
    MUST(clGetPlatformIDs(1, &platform, NULL) == 0 &&
         clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL) == 0);
    MUST(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    MUST(queue = clCreateCommandQueue(context, device, 0, NULL));
}

static memory upload(char *data)
{
    return clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, ROOM_BYTES, data, NULL);
}

static void download(char *data, memory from)
{
    MUST(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, ROOM_BYTES, data, 0, NULL, NULL) == 0);
}
#else
#ifdef __cplusplus
extern "C" {
#endif
int cuInit(unsigned), cuDevicePrimaryCtxRetain(void **, int), cuCtxPushCurrent_v2(void *),
    cuStreamCreate(void **, unsigned);
int cuMemAlloc_v2(float **, size_t), cuMemcpyHtoDAsync_v2(float *, const void *, size_t, void *);
int cuMemcpyDtoHAsync_v2(void *, float *, size_t, void *), cuStreamSynchronize(void *);
int cuStreamBeginCapture_v2(void *, int), cuStreamEndCapture(void *, void **), cuGraphLaunch(void *, void *);
int cuGraphInstantiateWithFlags(void **, void *, unsigned long long);
#ifdef __cplusplus
}
#endif

typedef float *memory;
static void *stream;
#define DEVICE NULL
#define ON_STREAM , stream

static void start(void)
{
    void *context;
    MUST(cuInit(0) == 0 && cuDevicePrimaryCtxRetain(&context, 0) == 0 && cuCtxPushCurrent_v2(context) == 0);
    MUST(cuStreamCreate(&stream, 1) == 0);
}

static memory upload(const char *data)
{
    memory array;
    MUST(cuMemAlloc_v2(&array, ROOM_BYTES) == 0 && cuMemcpyHtoDAsync_v2(array, data, ROOM_BYTES, stream) == 0);
    MUST(cuStreamSynchronize(stream) == 0);
    return array;
}

static void download(char *data, memory from)
{
    MUST(cuMemcpyDtoHAsync_v2(data, from, ROOM_BYTES, stream) == 0 && cuStreamSynchronize(stream) == 0);
}
#endif

static char staged[ROOM_BYTES];

/* The data of a .npy file, or for null, NaNs. */
__attribute__((unused)) static memory load(const char *path)
{
    memset(staged, 0xff, sizeof staged);
    if (path) {
        unsigned char header[10];
        FILE *file = fopen(path, "rb");
        MUST(file && fread(header, sizeof header, 1, file) == 1);
        MUST(fseek(file, header[8] + 256 * header[9], SEEK_CUR) == 0 && fread(staged, 1, sizeof staged, file));
        fclose(file);
    }
    return upload(staged);
}

__attribute__((unused)) static void save(memory array, size_t floats, const char *path)
{
    FILE *file = fopen(path, "wb");
    download(staged, array);
    MUST(file && fwrite(staged, sizeof(float), floats, file) == floats && fclose(file) == 0);
}

int main(void)
{
    start();
    {
#include "body.h"
    }
    char line[1024];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps))
        MUST(!strstr(line, "libkjit") && !strstr(line, "libsqlite") && !strstr(line, "libnvrtc"));
    fflush(stdout);
    _Exit(0); /* the driver's objects are left to the system */
}
