#include "tuner/search.h"

#include "base/hash.h"
#include "tuner/breed.h"

#include <math.h>

enum {
    BUCKETS = 4096,
    FAIR_CHANCE = 2, /* configs that every subspace gets, however far behind it is */
    DRAWS = 64,      /* for an unseen config, before looking for one in order */

    FOUNDERS = 10,     /* configs before any is bred, unless some were suggested */
    LEAST_PARENTS = 3, /* in a subspace */
    BROOD = 400,       /* offspring for the model to choose among */
    ELITE = 48,        /* the best, which the model always sees */

    /* The model chooses one more at a time for each so many trials, which keeps down its cost for each. */
    TRIALS_PER_SIBLING = 100,
    MAX_LITTER = 16,

    PATIENCE = 60, /* trials without a gain; and half as many more as it took to reach the last */
};

static const double GAIN = 0.99; /* the ratio of costs that counts as one */

typedef struct member {
    kj_observation observation;
    struct member *next_in_bucket;
} member;

typedef struct offspring {
    kj_config config;
    double promise;
} offspring;

/* Variants share no parameters, so each subspace evolves apart. */
typedef struct population {
    kj_ranking ranking; /* those told */
    size_t seen;
    kj_model *model;
    kj_config by_default;
    offspring litter[MAX_LITTER + 1]; /* chosen, and yet to be asked, best first; the last is room to drop one into */
    size_t litter_count;
    kj_config unseen_from; /* all before it have been seen */
    bool is_exhausted;
} population;

struct kj_search {
    kj_arena *arena;
    const kj_space *space;
    kj_strategy strategy;
    kj_random random;
    population *populations;
    member *buckets[BUCKETS];
    kj_configs suggestions;
    size_t suggestions_taken, defaults_taken;
    size_t seen, told, told_at_gain;
    double cost_at_gain;
    bool has_given_up;
};

/* ---- What has been seen ---- */

static size_t bucket_of(const kj_config *config)
{
    kj_hash hash = kj_hash_bytes(config, sizeof *config);
    return (size_t)(hash.bytes[0] << 8 | hash.bytes[1]) % BUCKETS;
}

static member *find_member(const kj_search *search, const kj_config *config)
{
    member *each = search->buckets[bucket_of(config)];
    while (each && memcmp(&each->observation.config, config, sizeof *config) != 0)
        each = each->next_in_bucket;
    return each;
}

/* Null if memory ran out. */
static member *add_member(kj_search *search, const kj_config *config)
{
    member *added = KJ_NEW(search->arena, member, 1), **bucket = &search->buckets[bucket_of(config)];
    if (!added)
        return NULL;
    *added = (member){.observation.config = *config, .next_in_bucket = *bucket};
    *bucket = added;
    search->populations[config->subspace].seen++;
    search->seen++;
    return added;
}

static double best_cost(const population *group)
{
    return group->ranking.count ? group->ranking.items[0]->cost : INFINITY;
}

static bool chance(kj_search *search, double probability)
{
    return kj_random_unit(&search->random) < probability;
}

/* ---- Choosing within a subspace. Each gives false if it finds no unseen config ---- */

typedef struct hunt {
    const kj_search *search;
    kj_config *found;
} hunt;

static bool skip_seen(void *user, const kj_config *config)
{
    const hunt *wanted = user;
    *wanted->found = *config;
    return kj_search_knows(wanted->search, config);
}

static bool choose_in_order(kj_search *search, size_t subspace, kj_config *out)
{
    kj_config *from = &search->populations[subspace].unseen_from;
    from->subspace = (uint16_t)subspace;
    kj_walk_end end = kj_space_walk(search->space, *from, KJ_MAX_WALK_STEPS, skip_seen, &(hunt){search, from});
    search->has_given_up |= end == KJ_WALK_TOO_LONG;
    *out = *from;
    return end == KJ_WALK_STOPPED;
}

static bool choose_at_random(kj_search *search, size_t subspace, kj_config *out)
{
    *out = search->populations[subspace].by_default;
    for (int draw = 0; draw < DRAWS && kj_search_knows(search, out); draw++)
        kj_config_wander(search->space, &search->random, out);
    return !kj_search_knows(search, out);
}

/* To all that is known, or if that is too much, to the elite and an even spread of the rest. */
static void fit_model(population *group)
{
    const kj_observation *chosen[KJ_MAX_OBSERVATIONS];
    size_t told = group->ranking.count, count = told < KJ_MAX_OBSERVATIONS ? told : KJ_MAX_OBSERVATIONS;
    for (size_t i = 0; i < count; i++)
        chosen[i] =
            group->ranking.items[i <= ELITE ? i : ELITE + (i - ELITE) * (told - 1 - ELITE) / (count - 1 - ELITE)];
    kj_model_fit(group->model, chosen, count);
}

/* Keeps the `size` most promising in the litter. */
static void offer(population *group, size_t size, const kj_config *config)
{
    offspring *litter = group->litter;
    for (size_t i = 0; i < group->litter_count; i++)
        if (memcmp(&litter[i].config, config, sizeof *config) == 0)
            return;
    size_t at = group->litter_count;
    double promise = kj_model_promise(group->model, config, at < size ? 0 : litter[at - 1].promise);
    group->litter_count += at < size;
    for (; at > 0 && litter[at - 1].promise < promise; at--)
        litter[at] = litter[at - 1];
    litter[at] = (offspring){*config, promise};
}

static void breed_litter(kj_search *search, population *group)
{
    size_t size = 1 + group->ranking.count / TRIALS_PER_SIBLING;
    fit_model(group);
    for (int i = 0; i < BROOD; i++) {
        kj_config child;
        if (kj_breed(search->space, group->ranking, &search->random, &child) && !kj_search_knows(search, &child))
            offer(group, size < MAX_LITTER ? size : MAX_LITTER, &child);
    }
}

static bool choose_by_evolution(kj_search *search, size_t subspace, kj_config *out)
{
    population *group = &search->populations[subspace];
    bool is_early = search->seen < FOUNDERS && !search->suggestions.count;
    if (is_early || group->ranking.count < LEAST_PARENTS || isinf(best_cost(group))) {
        *out = group->by_default;
        kj_draw_founder(search->space, &search->random, out);
        return !kj_search_knows(search, out);
    }

    if (group->litter_count == 0)
        breed_litter(search, group);
    if (group->litter_count == 0)
        return false;
    *out = group->litter[0].config;
    memmove(group->litter, group->litter + 1, --group->litter_count * sizeof *group->litter);
    return !kj_search_knows(search, out);
}

static bool choose(kj_search *search, size_t subspace, kj_config *out)
{
    return (search->strategy == KJ_GENETIC && choose_by_evolution(search, subspace, out)) ||
           (search->strategy != KJ_EXHAUSTIVE && choose_at_random(search, subspace, out)) ||
           choose_in_order(search, subspace, out);
}

/* ---- Sharing trials among subspaces ---- */

/* In proportion to the cube of the speed that a subspace may yet reach: its best so far, times a hope that fades as
 * its trials mount. One whose configs have all failed counts as far behind, and one with no result yet as level. */
static double share_of(const population *group, double least_cost)
{
    double speed = isfinite(best_cost(group)) ? least_cost / best_cost(group) : group->ranking.count ? 0.2 : 1;
    double hope = 1 + 4 / fmax((double)group->seen, 1);
    return pow(fmax(speed, 0.01) * hope, 3);
}

/* Gives false if every subspace is exhausted. */
static bool choose_subspace(kj_search *search, size_t *out)
{
    double least_cost = INFINITY, total = 0;
    for (size_t i = 0; i < search->space->count; i++) {
        const population *group = &search->populations[i];
        if (group->seen < FAIR_CHANCE && !group->is_exhausted) {
            *out = i;
            return true;
        }
        least_cost = fmin(least_cost, best_cost(group));
    }
    for (size_t i = 0; i < search->space->count; i++) {
        const population *group = &search->populations[i];
        double share = group->is_exhausted ? 0 : search->strategy == KJ_GENETIC ? share_of(group, least_cost) : 1;
        total += share;
        if (share > 0 && chance(search, share / total))
            *out = i;
    }
    return total > 0;
}

/* ---- Asking and telling ---- */

/* The next unseen one of the suggestions and the variants' defaults. */
static bool take_opening(kj_search *search, kj_config *out)
{
    do {
        if (search->defaults_taken > 0 && search->suggestions_taken < search->suggestions.count)
            *out = search->suggestions.items[search->suggestions_taken++];
        else if (search->defaults_taken < search->space->count)
            *out = search->populations[search->defaults_taken++].by_default;
        else
            return false;
    } while (kj_search_knows(search, out));
    return true;
}

kjit_status kj_search_create(kj_arena *arena, const kj_space *space, kj_strategy strategy, uint64_t seed,
                             kj_search **out)
{
    kj_search *search;
    KJ_NEED(search = KJ_NEW(arena, kj_search, 1));
    KJ_NEED(search->populations = KJ_NEW(arena, population, space->count));
    search->arena = arena;
    search->space = space;
    search->strategy = strategy;
    search->cost_at_gain = INFINITY;
    for (size_t i = 0; i < space->count; i++) {
        KJ_NEED(search->populations[i].model = kj_model_create(arena, &space->items[i]));
        KJ_TRY(kj_space_default(space, i, &search->populations[i].by_default));
    }
    search->random = (kj_random){seed};
    *out = search;
    return KJIT_OK;
}

kjit_status kj_search_suggest(kj_search *search, const kj_config *config)
{
    KJ_NEED(KJ_PUSH(search->arena, &search->suggestions, *config));
    return KJIT_OK;
}

kjit_status kj_search_ask(kj_search *search, kj_config *out, bool *found)
{
    *found = take_opening(search, out);
    for (size_t subspace = 0; !*found && choose_subspace(search, &subspace);) {
        *found = choose(search, subspace, out);
        search->populations[subspace].is_exhausted = !*found;
    }
    if (*found)
        KJ_NEED(add_member(search, out));
    return KJIT_OK;
}

kjit_status kj_search_tell(kj_search *search, const kj_config *config, double cost)
{
    member *told = find_member(search, config);
    if (!told)
        KJ_NEED(told = add_member(search, config));
    told->observation.cost = cost;

    population *group = &search->populations[config->subspace];
    KJ_NEED(KJ_PUSH(search->arena, &group->ranking, &told->observation));
    size_t rank = group->ranking.count - 1;
    for (; rank > 0 && group->ranking.items[rank - 1]->cost > cost; rank--)
        group->ranking.items[rank] = group->ranking.items[rank - 1];
    group->ranking.items[rank] = &told->observation;

    search->told++;
    if (cost < GAIN * search->cost_at_gain) {
        search->cost_at_gain = cost;
        search->told_at_gain = search->told;
    }
    return KJIT_OK;
}

bool kj_search_has_dried_up(const kj_search *search)
{
    return isfinite(search->cost_at_gain) && search->told - search->told_at_gain >= PATIENCE + search->told_at_gain / 2;
}

bool kj_search_has_given_up(const kj_search *search)
{
    return search->has_given_up;
}

bool kj_search_knows(const kj_search *search, const kj_config *config)
{
    return find_member(search, config) != NULL;
}
