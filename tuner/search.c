#include "tuner/search.h"

#include "base/hash.h"

#include <math.h>

enum {
    BUCKETS = 4096,
    ELITE = 8,       /* the configs of a subspace that may become parents */
    FAIR_CHANCE = 2, /* configs that every subspace gets, however far behind it is */
    FOUNDERS = 5,    /* configs that a subspace gets before any are bred */
    ATTEMPTS = 64,   /* at breeding an unseen config, before looking for one in order */
};

static const double IMMIGRANT_RATE = 0.05;
static const double NEXT_RANK_RATE = 0.25;
static const double CROSSOVER_RATE = 0.2;
static const double FURTHER_MUTATION_RATE = 0.25;
static const double NEIGHBOUR_RATE = 0.6;

typedef struct member {
    kj_config config;
    double cost;
    struct member *next_in_bucket;
} member;

/* Variants share no parameters, so each subspace evolves apart. */
typedef struct population {
    const member *elite[ELITE]; /* cheapest first */
    size_t elite_count;
    size_t seen, told;
    bool is_exhausted;
} population;

struct kj_search {
    kj_arena *arena;
    const kj_space *space;
    kj_random random;
    population *populations;
    member *buckets[BUCKETS];
    KJ_LIST(kj_config) suggestions;
    size_t suggestions_taken, defaults_taken;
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
    while (each && memcmp(&each->config, config, sizeof *config) != 0)
        each = each->next_in_bucket;
    return each;
}

/* Null if memory ran out. */
static member *add_member(kj_search *search, const kj_config *config)
{
    member *added = KJ_NEW(search->arena, member, 1), **bucket = &search->buckets[bucket_of(config)];
    if (!added)
        return NULL;
    *added = (member){.config = *config, .next_in_bucket = *bucket};
    *bucket = added;
    search->populations[config->subspace].seen++;
    return added;
}

static void offer_to_elite(population *group, const member *newcomer)
{
    size_t place = group->elite_count;
    if (group->elite_count < ELITE)
        group->elite_count++;
    for (; place > 0 && newcomer->cost < group->elite[place - 1]->cost; place--)
        if (place < ELITE)
            group->elite[place] = group->elite[place - 1];
    if (place < ELITE)
        group->elite[place] = newcomer;
}

/* ---- Breeding ---- */

static bool chance(kj_search *search, double probability)
{
    return kj_random_unit(&search->random) < probability;
}

/* By rank, and steeply: a search has dozens of trials, not thousands. */
static const kj_config *pick_parent(kj_search *search, const population *group)
{
    size_t rank = 0;
    while (rank + 1 < group->elite_count && chance(search, NEXT_RANK_RATE))
        rank++;
    return &group->elite[rank]->config;
}

static void cross(kj_search *search, kj_config *child, const kj_config *other)
{
    for (size_t i = 0; i < search->space->items[child->subspace].parameters.count; i++)
        if (chance(search, 0.5))
            child->choices[i] = other->choices[i];
}

/* Another of `count` choices. Lists of values are mostly in order, so a neighbour is the likeliest to do as well. */
static size_t other_choice(kj_search *search, size_t choice, size_t count)
{
    if (!chance(search, NEIGHBOUR_RATE))
        return (choice + 1 + kj_random_below(&search->random, count - 1)) % count;
    bool goes_up = choice == 0 || (choice + 1 < count && chance(search, 0.5));
    return goes_up ? choice + 1 : choice - 1;
}

/* Changes one parameter, and each time one more with probability `further`. */
static void mutate(kj_search *search, kj_config *child, double further)
{
    const kj_subspace *subspace = &search->space->items[child->subspace];
    size_t free_genes[KJ_MAX_PARAMETERS], left = 0;
    for (size_t i = 0; i < subspace->parameters.count; i++)
        if (subspace->parameters.items[i].values.list.count > 1)
            free_genes[left++] = i;

    while (left > 0) {
        size_t picked = kj_random_below(&search->random, left), gene = free_genes[picked];
        size_t count = subspace->parameters.items[gene].values.list.count;
        child->choices[gene] = (uint16_t)other_choice(search, child->choices[gene], count);
        free_genes[picked] = free_genes[--left];
        if (!chance(search, further))
            break;
    }
}

/* One valid offspring, which may have been seen. Fails only where valid configs are too rare to find. */
static kjit_status breed(kj_search *search, size_t subspace, kj_config *out)
{
    const population *group = &search->populations[subspace];
    bool is_founder = group->seen < FOUNDERS;
    if (group->elite_count == 0 || chance(search, is_founder ? 0.5 : IMMIGRANT_RATE))
        return kj_space_sample(search->space, subspace, &search->random, out);

    *out = *pick_parent(search, group);
    if (is_founder)
        mutate(search, out, 0.75);
    else if (chance(search, CROSSOVER_RATE))
        cross(search, out, &group->elite[kj_random_below(&search->random, group->elite_count)]->config);
    else
        mutate(search, out, FURTHER_MUTATION_RATE);
    return kj_config_repair(search->space, out);
}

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

/* The offspring that is worth a trial: the first unseen one. Gives false if the subspace has none. */
static bool choose_offspring(kj_search *search, size_t subspace, kj_config *out)
{
    for (int attempt = 0; attempt < ATTEMPTS; attempt++)
        if (breed(search, subspace, out) == KJIT_OK && !kj_search_knows(search, out))
            return true;
    return !kj_space_walk(search->space, subspace, skip_seen, &(hunt){search, out});
}

/* ---- Sharing trials among subspaces ---- */

/* In proportion to the cube of the speed that a subspace may yet reach: its best so far, times a hope that fades as
 * its trials mount. One whose configs have all failed counts as far behind, and one with no result yet as level. */
static double share_of(const population *group, double best_cost)
{
    if (group->is_exhausted)
        return 0;
    double speed = group->elite_count ? best_cost / group->elite[0]->cost : group->told ? 0.2 : 1;
    double hope = 1 + 4 / fmax((double)group->seen, 1);
    return pow(fmax(speed, 0.01) * hope, 3);
}

/* Gives false if every subspace is exhausted. */
static bool choose_subspace(kj_search *search, size_t *out)
{
    double best_cost = INFINITY, total = 0;
    for (size_t i = 0; i < search->space->count; i++) {
        const population *group = &search->populations[i];
        if (group->seen < FAIR_CHANCE && !group->is_exhausted) {
            *out = i;
            return true;
        }
        if (group->elite_count)
            best_cost = fmin(best_cost, group->elite[0]->cost);
    }
    for (size_t i = 0; i < search->space->count; i++) {
        double share = share_of(&search->populations[i], best_cost);
        total += share;
        if (share > 0 && chance(search, share / total))
            *out = i;
    }
    return total > 0;
}

/* ---- Asking and telling ---- */

/* The next unseen one of the suggestions and the variants' defaults. */
static kjit_status take_opening(kj_search *search, kj_config *out, bool *found)
{
    for (*found = false; !*found; *found = !kj_search_knows(search, out)) {
        if (search->defaults_taken > 0 && search->suggestions_taken < search->suggestions.count)
            *out = search->suggestions.items[search->suggestions_taken++];
        else if (search->defaults_taken < search->space->count)
            KJ_TRY(kj_space_default(search->space, search->defaults_taken++, out));
        else
            break;
    }
    return KJIT_OK;
}

kjit_status kj_search_create(kj_arena *arena, const kj_space *space, uint64_t seed, kj_search **out)
{
    kj_search *search;
    KJ_NEED(search = KJ_NEW(arena, kj_search, 1));
    KJ_NEED(search->populations = KJ_NEW(arena, population, space->count));
    search->arena = arena;
    search->space = space;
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
    KJ_TRY(take_opening(search, out, found));
    for (size_t subspace = 0; !*found && choose_subspace(search, &subspace);) {
        *found = choose_offspring(search, subspace, out);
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
    told->cost = cost;

    population *group = &search->populations[config->subspace];
    group->told++;
    if (isfinite(cost))
        offer_to_elite(group, told);
    return KJIT_OK;
}

bool kj_search_knows(const kj_search *search, const kj_config *config)
{
    return find_member(search, config) != NULL;
}
