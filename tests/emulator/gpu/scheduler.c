/* Runs a grid, one cluster at a time. Each warp runs as far as it can before the next has its turn, and the order of
 * warps and lanes is reversed at every pass and for every other cluster. So warps are always as far apart as their
 * barriers allow, and the same launch always goes the same way. */
#include "tests/emulator/gpu/state.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>

enum { POLLS_PER_TURN = 64, IDLE_PASSES_OF_A_DEADLOCK = 2000 };

emu_cluster emu_gpu;
emu_thread *emu_self;
kj_arena emu_lists;

static emu_fiber scheduler;
static CUresult fault;
static char fault_reason[EMU_REASON_BYTES];

/* Index 0 varies fastest. */
static void unflatten(size_t flat, const unsigned size[3], unsigned out[3])
{
    for (int i = 0; i < 3; flat /= size[i++])
        out[i] = (unsigned)(flat % size[i]);
}

/* ---- Faults ---- */

static void record_fault(CUresult result, const emu_thread *thread, const char *what)
{
    const unsigned *block = thread->block->index;
    snprintf(fault_reason, sizeof fault_reason, "%.64s, block (%u, %u, %u), thread %u: %.300s", emu_gpu.launch->name,
             block[0], block[1], block[2], thread->index, what);
    fprintf(stderr, "emulated GPU: %s\n", fault_reason);
    fault = result;
}

static void print_how_to_find_the_line(void)
{
    const emu_image *image = emu_gpu.launch->image;
    void *frames[32];
    Dl_info file;
    if (!dladdr(image->start, &file))
        return;
    fprintf(stderr, "    for the line: addr2line -pie %s", file.dli_fname);
    for (int i = 0, count = backtrace(frames, KJ_COUNT(frames)); i < count; i++)
        if ((char *)frames[i] > image->start && (char *)frames[i] < image->end)
            fprintf(stderr, " %tx", (char *)frames[i] - 1 - image->start);
    fprintf(stderr, "\n");
}

void emu_fault(CUresult result, const char *format, ...)
{
    char what[EMU_REASON_BYTES];
    va_list args;
    va_start(args, format);
    kj_vprint(what, sizeof what, format, args);
    va_end(args);
    record_fault(result, emu_self, what);
    print_how_to_find_the_line();
    emu_fiber_switch(&emu_self->fiber, &scheduler);
    abort();
}

static void report_deadlock(void)
{
    const char *previous = NULL;
    for (unsigned i = 0; i < emu_gpu.size * emu_gpu.block_threads; i++) {
        const emu_thread *thread = &emu_gpu.blocks[i / emu_gpu.block_threads].threads[i % emu_gpu.block_threads];
        if (thread->has_exited || thread->awaited == previous)
            continue;
        char what[EMU_REASON_BYTES];
        snprintf(what, sizeof what, "deadlock: it waits for %s", thread->awaited);
        if (previous)
            fprintf(stderr, "    thread %u of rank %u waits for %s\n", thread->index, thread->block->rank,
                    thread->awaited);
        else
            record_fault(CUDA_ERROR_LAUNCH_TIMEOUT, thread, what);
        previous = thread->awaited;
    }
}

void emu_trap(void)
{
    emu_fault(CUDA_ERROR_LAUNCH_FAILED, "the kernel trapped");
}

/* ---- Inside a thread ---- */

static void suspend(const uint64_t *counter, uint64_t target, const char *what)
{
    emu_self->counter = counter;
    emu_self->target = target;
    emu_self->awaited = what;
    emu_fiber_switch(&emu_self->fiber, &scheduler);
}

void emu_wait(const uint64_t *counter, uint64_t target, const char *what)
{
    emu_gpu.progress++;
    if (*counter < target)
        suspend(counter, target, what);
}

void emu_give_way(void)
{
    emu_wait(&emu_gpu.passes, emu_gpu.passes + 2, "its turn"); /* the rest of this pass, and a whole one */
}

void emu_poll(void)
{
    if (++emu_self->polls % POLLS_PER_TURN == 0)
        suspend(&emu_gpu.passes, emu_gpu.passes + 1, "a change in memory");
}

const emu_place *emu_where(void)
{
    return emu_self->place;
}

static void run_kernel(void)
{
    const emu_launch *launch = emu_gpu.launch;
    emu_place place = {.cluster_rank = emu_self->block->rank};
    unflatten(emu_self->index, launch->block, place.thread);
    memcpy(place.block, emu_self->block->index, sizeof place.block);
    memcpy(place.block_size, launch->block, sizeof place.block_size);
    memcpy(place.grid_size, launch->grid, sizeof place.grid_size);
    emu_self->place = &place;
    launch->entry(launch->args);
    emu_self->place = NULL;
}

/* A fiber plays the same thread of every cluster of every launch. */
static void play_thread(void)
{
    for (;;) {
        run_kernel();
        emu_self->has_exited = true;
        emu_self->block->running_threads--;
        emu_gpu.running_threads--;
        emu_gpu.progress++;
        emu_leave_mbarriers();
        emu_leave_warp();
        emu_leave_barriers();
        emu_leave_tma();
        emu_fiber_switch(&emu_self->fiber, &scheduler);
    }
}

/* ---- Taking turns ---- */

static bool resume_if_ready(emu_thread *thread)
{
    if (fault || thread->has_exited || *thread->counter < thread->target)
        return false;
    emu_self = thread;
    if (!thread->fiber.stack_pointer)
        thread->fiber = emu_fiber_create(play_thread);
    emu_fiber_switch(&scheduler, &thread->fiber);
    return true;
}

static void run_warp(const emu_warp *warp, bool is_reversed)
{
    for (bool has_run = true; has_run;) {
        has_run = false;
        for (unsigned i = 0; i < EMU_WARP; i++)
            has_run |= resume_if_ready(&warp->lanes[is_reversed ? EMU_WARP - 1 - i : i]);
    }
}

static void run_cluster(bool is_reversed)
{
    unsigned block_warps = (emu_gpu.block_threads + EMU_WARP - 1) / EMU_WARP, warps = emu_gpu.size * block_warps;
    for (unsigned idle_passes = 0; emu_gpu.running_threads && !fault; is_reversed = !is_reversed) {
        uint64_t progress = emu_gpu.progress;
        for (unsigned i = 0; i < warps; i++) {
            unsigned warp = is_reversed ? warps - 1 - i : i;
            run_warp(&emu_gpu.blocks[warp / block_warps].warps[warp % block_warps], is_reversed);
        }
        emu_gpu.passes++;
        idle_passes = emu_gpu.progress == progress ? idle_passes + 1 : 0;
        if (idle_passes == IDLE_PASSES_OF_A_DEADLOCK)
            report_deadlock();
    }
}

/* ---- Starting a cluster ---- */

static void reset_warp(emu_block *block, unsigned first_thread)
{
    emu_warp *warp = &block->warps[first_thread / EMU_WARP];
    *warp = (emu_warp){.products = warp->products,
                       .accumulators = warp->accumulators,
                       .lanes = &block->threads[first_thread],
                       .registers = emu_gpu.launch->registers};
    warp->products.count = warp->accumulators.count = 0;

    for (unsigned lane = 0; lane < EMU_WARP; lane++) {
        emu_thread *thread = &warp->lanes[lane];
        *thread = (emu_thread){.fiber = thread->fiber,
                               .copies = thread->copies,
                               .stores = thread->stores,
                               .block = block,
                               .warp = warp,
                               .index = first_thread + lane,
                               .lane = lane,
                               .has_exited = first_thread + lane >= emu_gpu.block_threads,
                               .counter = &emu_gpu.passes};
        thread->copies.count = 0;
        warp->exited |= (uint32_t)thread->has_exited << lane;
    }
}

static void reset_block(unsigned rank, const unsigned cluster_index[3])
{
    emu_block *block = &emu_gpu.blocks[rank];
    const unsigned *cluster = emu_gpu.launch->cluster;
    unflatten(rank, cluster, block->index);
    for (int i = 0; i < 3; i++)
        block->index[i] += cluster_index[i] * cluster[i];

    block->rank = rank;
    block->running_threads = emu_gpu.block_threads;
    block->mbarrier_count = 0;
    block->registers_freed = block->registers_claimed = 0;
    memset(block->barriers, 0, sizeof block->barriers);
    emu_reset_shared(block);
    for (unsigned first = 0; first < emu_gpu.block_threads; first += EMU_WARP)
        reset_warp(block, first);
}

CUresult emu_run_grid(const emu_launch *launch, char reason[EMU_REASON_BYTES])
{
    unsigned clusters[3], index[3];
    for (int i = 0; i < 3; i++)
        clusters[i] = launch->grid[i] / launch->cluster[i];
    emu_gpu.launch = launch;
    emu_gpu.size = (unsigned)emu_volume(launch->cluster);
    emu_gpu.block_threads = (unsigned)emu_volume(launch->block);

    for (size_t i = 0; i < emu_volume(clusters) && !fault; i++) {
        unflatten(i, clusters, index);
        for (unsigned rank = 0; rank < emu_gpu.size; rank++)
            reset_block(rank, index);
        emu_gpu.running_threads = emu_gpu.size * emu_gpu.block_threads;
        run_cluster(i % 2);
    }
    memcpy(reason, fault_reason, EMU_REASON_BYTES);
    return fault;
}
