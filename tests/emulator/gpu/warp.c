/* Instructions that the lanes of a warp do together. */
#include "tests/emulator/gpu/state.h"

static bool has_lane(uint32_t mask, unsigned lane)
{
    return mask >> lane & 1;
}

static void complete_if_gathered(emu_warp *warp, const emu_thread *one)
{
    uint32_t members = one->mask & ~warp->exited;
    if (members & ~warp->gathered)
        return;

    void *operands[EMU_WARP] = {0};
    for (unsigned lane = 0; lane < EMU_WARP; lane++) {
        const emu_thread *member = &warp->lanes[lane];
        if (!has_lane(members, lane))
            continue;
        if (member->collective != one->collective || member->mask != one->mask)
            return; /* it has another instruction to finish first */
        operands[lane] = member->operands;
    }
    one->collective(operands);
    warp->gathered &= ~members;
    warp->needs_all_lanes &= warp->gathered != 0;
    for (unsigned lane = 0; lane < EMU_WARP; lane++)
        warp->lanes[lane].collectives_done += has_lane(members, lane);
}

void emu_gather(uint32_t mask, emu_collective *collective, void *operands)
{
    emu_thread *self = emu_self;
    EMU_RULE(has_lane(mask, self->lane), "lane %u is not in its own mask, %#x", self->lane, mask);
    uint64_t target = self->collectives_done + 1;
    self->collective = collective;
    self->operands = operands;
    self->mask = mask;
    self->warp->gathered |= 1U << self->lane;
    complete_if_gathered(self->warp, self);
    emu_wait(&self->collectives_done, target, "the rest of its warp");
}

static const uint32_t ALL_LANES = UINT32_MAX;
static const char NEEDS_ALL_LANES[] = "an .aligned instruction needs all 32 lanes, and some have exited";

void emu_gather_all(emu_collective *collective, void *operands)
{
    emu_warp *warp = emu_self->warp;
    EMU_RULE(!warp->exited, NEEDS_ALL_LANES);
    warp->needs_all_lanes = true;
    emu_gather(ALL_LANES, collective, operands);
}

void emu_leave_warp(void)
{
    emu_warp *warp = emu_self->warp;
    EMU_RULE(!warp->gathered || !warp->needs_all_lanes, NEEDS_ALL_LANES);
    warp->exited |= 1U << emu_self->lane;
    for (unsigned lane = 0; warp->gathered && lane < EMU_WARP; lane++)
        if (has_lane(warp->gathered, lane))
            complete_if_gathered(warp, &warp->lanes[lane]);
}

/* ---- Votes and shuffles ---- */

static void do_nothing(void *const operands[EMU_WARP])
{
    (void)operands;
}

void emu_warp_sync(unsigned mask)
{
    emu_gather(mask, do_nothing, NULL);
}

static void count_votes(void *const operands[EMU_WARP])
{
    unsigned ballot = 0;
    for (unsigned lane = 0; lane < EMU_WARP; lane++)
        if (operands[lane] && *(unsigned *)operands[lane])
            ballot |= 1U << lane;
    for (unsigned lane = 0; lane < EMU_WARP; lane++)
        if (operands[lane])
            *(unsigned *)operands[lane] = ballot;
}

unsigned emu_ballot(unsigned mask, int vote)
{
    unsigned ballot = vote != 0;
    emu_gather(mask, count_votes, &ballot);
    return ballot;
}

typedef struct shuffle {
    unsigned long long given, taken;
    unsigned source_lane;
} shuffle;

static void exchange(void *const operands[EMU_WARP])
{
    for (unsigned lane = 0; lane < EMU_WARP; lane++) {
        shuffle *taker = operands[lane];
        const shuffle *giver = taker ? operands[taker->source_lane] : NULL;
        if (giver)
            taker->taken = giver->given;
    }
}

unsigned long long emu_shuffle(unsigned mask, unsigned long long bits, unsigned source_lane)
{
    shuffle operands = {.given = bits, .source_lane = source_lane};
    memset(&operands.taken, EMU_POISON, sizeof operands.taken);
    emu_gather(mask, exchange, &operands);
    return operands.taken;
}

/* ---- setmaxnreg ---- */

typedef struct register_request {
    unsigned count;
    bool is_increase;
    uint64_t freed_target;
} register_request;

/* A warp can claim only what others of its block have freed. */
static void move_registers(void *const operands[EMU_WARP])
{
    const register_request *request = operands[0];
    emu_warp *warp = emu_self->warp;
    emu_block *block = emu_self->block;
    EMU_RULE(request->is_increase ? request->count >= warp->registers : request->count <= warp->registers,
             "setmaxnreg cannot %s from %u registers to %u", request->is_increase ? "rise" : "fall", warp->registers,
             request->count);
    if (request->is_increase)
        block->registers_claimed += request->count - warp->registers;
    else
        block->registers_freed += warp->registers - request->count;
    warp->registers = request->count;
    for (unsigned lane = 0; request->is_increase && lane < EMU_WARP; lane++)
        ((register_request *)operands[lane])->freed_target = block->registers_claimed;
}

void emu_set_registers(unsigned count, int is_increase)
{
    register_request request = {.count = count, .is_increase = is_increase};
    emu_gather_all(move_registers, &request);
    emu_wait(&emu_self->block->registers_freed, request.freed_target, "registers that no warp frees");
}
