#include "tuner/breed.h"

enum { REPAIR_STEPS = 200, FOUNDER_DRAWS = 12 };

static const double IMMIGRANT_RATE = 0.1;
static const double NEXT_RANK_RATE = 0.8;
static const double CROSSOVER_RATE = 0.3;
static const double FURTHER_MUTATION_RATE = 0.5;
static const double NEIGHBOUR_RATE = 0.3;

static bool chance(kj_random *random, double probability)
{
    return kj_random_unit(random) < probability;
}

static const kj_config *select_parent(kj_ranking ranking, kj_random *random)
{
    size_t rank = 0;
    while (rank + 1 < ranking.count && chance(random, NEXT_RANK_RATE))
        rank++;
    return &ranking.items[rank]->config;
}

static void cross(const kj_subspace *subspace, kj_random *random, kj_config *child, const kj_config *other)
{
    for (size_t i = 0; i < subspace->parameters.count; i++)
        if (chance(random, 0.5))
            child->choices[i] = other->choices[i];
}

/* Another of `count` choices. Lists of values are mostly in order, so a neighbour is the likeliest to do as well. */
static size_t other_choice(kj_random *random, size_t choice, size_t count)
{
    if (!chance(random, NEIGHBOUR_RATE))
        return (choice + 1 + kj_random_below(random, count - 1)) % count;
    bool goes_up = choice == 0 || (choice + 1 < count && chance(random, 0.5));
    return goes_up ? choice + 1 : choice - 1;
}

/* Changes one parameter, and by chance more. */
static void mutate(const kj_subspace *subspace, kj_random *random, kj_config *child)
{
    size_t free_genes[KJ_MAX_PARAMETERS], left = 0;
    for (size_t i = 0; i < subspace->parameters.count; i++)
        if (subspace->parameters.items[i].values.list.count > 1)
            free_genes[left++] = i;

    while (left > 0) {
        size_t picked = kj_random_below(random, left), gene = free_genes[picked];
        size_t count = subspace->parameters.items[gene].values.list.count;
        child->choices[gene] = (uint16_t)other_choice(random, child->choices[gene], count);
        free_genes[picked] = free_genes[--left];
        if (!chance(random, FURTHER_MUTATION_RATE))
            break;
    }
}

static bool make_valid(const kj_space *space, kj_config *config)
{
    return kj_config_is_valid(space, config) || kj_config_repair_within(space, REPAIR_STEPS, config);
}

/* Where a list has every number, its powers of two are merely its small ones. */
static bool is_round(kj_value values, size_t choice)
{
    kj_value first = values.list.items[0], last = values.list.items[values.list.count - 1];
    bool has_every_number = first.kind == KJ_INT && last.kind == KJ_INT &&
                            kj_value_real(last) - kj_value_real(first) == (double)(values.list.count - 1);
    return !has_every_number && kj_is_power_of_two(values.list.items[choice]);
}

void kj_draw_founder(const kj_space *space, kj_random *random, kj_config *config)
{
    const kj_subspace *subspace = &space->items[config->subspace];
    kj_config drawn = *config;
    for (int draw = 0, most = -1; draw < FOUNDER_DRAWS; draw++) {
        int powers = 0;
        kj_config_wander(space, random, &drawn);
        for (size_t i = 0; i < subspace->parameters.count; i++)
            powers += is_round(subspace->parameters.items[i].values, drawn.choices[i]);
        if (powers > most) {
            most = powers;
            *config = drawn;
        }
    }
}

bool kj_breed(const kj_space *space, kj_ranking ranking, kj_random *random, kj_config *out)
{
    *out = *select_parent(ranking, random);
    const kj_subspace *subspace = &space->items[out->subspace];
    if (chance(random, IMMIGRANT_RATE)) {
        kj_config_scramble(space, random, out);
        return make_valid(space, out);
    }

    bool is_crossed = chance(random, CROSSOVER_RATE);
    if (is_crossed)
        cross(subspace, random, out, select_parent(ranking, random));
    if (!is_crossed || chance(random, 0.5))
        mutate(subspace, random, out);
    return make_valid(space, out);
}
