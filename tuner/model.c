/* Two configs are correlated by exp(-distance). The distance is a weighted sum over features, each of which is one way
 * of looking at a parameter. The weights and the noise climb the likelihood of the observations, under a prior. */
#include "tuner/model.h"

#include <math.h>

enum {
    N = KJ_MAX_OBSERVATIONS,
    LANES = 8, /* sums that are kept apart, so that the compiler may hold them in vectors */
};

/* Ways of looking at a parameter's values. */
typedef enum view {
    PLACE,        /* in the list */
    TREND,        /* the same, but its gaps are squared, which makes for a smooth guess between and beyond them */
    IDENTITY,     /* any two values differ equally */
    POWER_OF_TWO, /* which hardware often favours, wherever it stands in the list */
    VIEWS,
} view;

/* Before anything is observed. */
static const double PRIOR_WEIGHTS[VIEWS] = {[PLACE] = 0.07, [TREND] = 0.5, [IDENTITY] = 0.04, [POWER_OF_TWO] = 0.1};
static const double PRIOR_SWITCH_WEIGHT = 0.15; /* for a parameter of two values, which look alike in every view */
static const double PRIOR_NOISE = 0.003;

/* The standard deviations of their logarithms. That a parameter does nothing is easier to believe than the opposite. */
static const double SPREAD_BELOW = 1.4, SPREAD_ABOVE = 0.8;

static const double LEAST_NOISE = 1e-4; /* covers the rounding of the correlations, so the matrix stays invertible */
static const double STEP_SIZE = 0.3;

/* Only a gain of merit beyond this counts. Otherwise a sure tie with the best, which any idle parameter offers, looks
 * better than a real chance. */
static const double WORTHY_GAIN = 0.12;

/* A positive number that is fitted, by its logarithm. */
typedef struct unknown {
    double log_value, log_prior;
    double mean_square; /* of its recent slopes, which sets the size of its steps */
} unknown;

/* Gives each value of a parameter a coordinate. Two values are as far apart as their coordinates, or at most 1. */
typedef struct feature {
    size_t parameter;
    const float *coordinates;
    float observed[N];
    float weight;
    float bend; /* 1 to square its gaps, or else 0 */
    unknown fitted;
} feature;

struct kj_model {
    KJ_LIST(feature) features;
    unknown noise; /* as a share of the variance */
    size_t count, steps;
    double merits[N];         /* of the observations: higher is better */
    float correlations[N][N]; /* without the noise */
    double inverse[N][N];     /* of the same with the noise */
    double influences[N];     /* the inverse times the merits' departures from their mean */
    double mean, variance, diagonal;
};

/* ---- Features ---- */

static float coordinate(view how, kj_value values, size_t choice)
{
    if (how == POWER_OF_TWO)
        return kj_is_power_of_two(values.list.items[choice]);
    return how == IDENTITY ? (float)choice : (float)choice / (float)(values.list.count - 1);
}

static unknown expect(double value)
{
    return (unknown){.log_value = log(value), .log_prior = log(value)};
}

/* Gives false if memory ran out. */
static bool add_feature(kj_arena *arena, kj_model *model, size_t parameter, kj_value values, view how)
{
    float *coordinates = KJ_NEW(arena, float, values.list.count);
    bool varies = false;
    for (size_t i = 0; coordinates && i < values.list.count; i++) {
        coordinates[i] = coordinate(how, values, i);
        varies |= coordinates[i] != coordinates[0];
    }
    double weight = values.list.count == 2 ? PRIOR_SWITCH_WEIGHT : PRIOR_WEIGHTS[how];
    feature added = {.parameter = parameter,
                     .coordinates = coordinates,
                     .bend = how == TREND ? 1.0F : 0.0F,
                     .fitted = expect(weight)};
    return coordinates && (!varies || KJ_PUSH(arena, &model->features, added));
}

kj_model *kj_model_create(kj_arena *arena, const kj_subspace *subspace)
{
    kj_model *model = KJ_NEW(arena, kj_model, 1);
    if (!model)
        return NULL;
    model->noise = expect(PRIOR_NOISE);
    for (size_t i = 0; i < subspace->parameters.count; i++) {
        kj_value values = subspace->parameters.items[i].values;
        view views = values.list.count > 2 ? VIEWS : (view)(values.list.count - 1);
        for (view how = 0; how < views; how++)
            if (!add_feature(arena, model, i, values, how))
                return NULL;
    }
    return model;
}

static float coordinate_of(const feature *each, const kj_config *config)
{
    return each->coordinates[config->choices[each->parameter]];
}

static float apart(const feature *each, float a, float b)
{
    float gap = fabsf(a - b);
    gap *= each->bend * gap + (1 - each->bend);
    return gap < 1 ? gap : 1;
}

static void add_distances(const feature *each, float from, size_t count, float *restrict distances)
{
    for (size_t i = 0; i < count; i++)
        distances[i] += each->weight * apart(each, from, each->observed[i]);
}

/* ---- Fitting ---- */

static double dot(const double *a, const double *b, size_t count)
{
    double sums[LANES] = {0}, total = 0;
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (size_t lane = 0; lane < LANES; lane++)
            sums[lane] += a[i + lane] * b[i + lane];
    for (; i < count; i++)
        total += a[i] * b[i];
    for (size_t lane = 0; lane < LANES; lane++)
        total += sums[lane];
    return total;
}

/* Gauss-Jordan elimination, in place. The matrix is positive definite, so any pivot will do. */
static void invert(double matrix[N][N], size_t count)
{
    for (size_t pivot = 0; pivot < count; pivot++) {
        double *restrict source = matrix[pivot], scale = 1 / source[pivot];
        source[pivot] = 1;
        for (size_t j = 0; j < count; j++)
            source[j] *= scale;
        for (size_t i = 0; i < count; i++) {
            if (i == pivot)
                continue;
            double *restrict row = matrix[i], factor = row[pivot];
            row[pivot] = 0;
            for (size_t j = 0; j < count; j++)
                row[j] -= factor * source[j];
        }
    }
}

static void correlate(kj_model *model)
{
    model->diagonal = 1 + LEAST_NOISE + exp(model->noise.log_value);
    KJ_EACH (each, model->features)
        each->weight = (float)exp(each->fitted.log_value);
    for (size_t i = 0; i < model->count; i++) {
        float distances[N] = {0};
        KJ_EACH (each, model->features)
            add_distances(each, each->observed[i], i, distances);
        for (size_t j = 0; j < i; j++)
            model->inverse[i][j] = model->inverse[j][i] = model->correlations[i][j] = expf(-distances[j]);
        model->inverse[i][i] = model->diagonal;
    }
    invert(model->inverse, model->count);
}

/* The mean and variance that are likeliest, given the correlations. */
static void solve(kj_model *model)
{
    size_t count = model->count;
    double row_sums[N] = {0}, total = 0;
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < count; j++)
            row_sums[i] += model->inverse[i][j];
        total += row_sums[i];
    }
    model->mean = dot(row_sums, model->merits, count) / total;
    for (size_t i = 0; i < count; i++)
        model->influences[i] = dot(model->inverse[i], model->merits, count) - model->mean * row_sums[i];
    model->variance = fmax(dot(model->influences, model->merits, count) / (double)count, 1e-12);
}

static void step(unknown *x, double slope, size_t steps)
{
    double spread = x->log_value < x->log_prior ? SPREAD_BELOW : SPREAD_ABOVE;
    slope -= (x->log_value - x->log_prior) / (spread * spread);
    x->mean_square += (slope * slope - x->mean_square) * fmax(0.1, 1 / (double)steps);
    x->log_value += STEP_SIZE * slope / sqrt(x->mean_square + 0.1);
}

/* One step of each unknown up the likelihood. It uses up the correlations. */
static void climb(kj_model *model)
{
    /* The likelihood's slope along each correlation, times that correlation. */
    float(*slopes)[N] = model->correlations;
    double noise_slope = 0;
    for (size_t i = 0; i < model->count; i++) {
        double influence = model->influences[i] / model->variance;
        for (size_t j = 0; j < i; j++)
            slopes[i][j] *= (float)(influence * model->influences[j] - model->inverse[i][j]);
        noise_slope += (influence * model->influences[i] - model->inverse[i][i]) / 2;
    }
    model->steps++;
    KJ_EACH (each, model->features) {
        float sums[N] = {0};
        for (size_t i = 0; i < model->count; i++)
            for (size_t j = 0; j < i; j++)
                sums[j] += slopes[i][j] * apart(each, each->observed[i], each->observed[j]);
        double slope = 0;
        for (size_t j = 0; j < model->count; j++)
            slope -= sums[j];
        step(&each->fitted, slope * each->weight, model->steps);
    }
    step(&model->noise, noise_slope * exp(model->noise.log_value), model->steps);
}

/* A merit is the share of the observations that cost more, so neither a failure nor a very slow config is an outlier.
 */
static void weigh_merits(kj_model *model, const kj_observation *const *observations)
{
    size_t count = model->count;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && observations[end]->cost == observations[first]->cost)
            end++;
        for (size_t i = first; i < end; i++)
            model->merits[i] = 1 - (double)(first + end) / 2 / (double)count;
    }
}

void kj_model_fit(kj_model *model, const kj_observation *const *observations, size_t count)
{
    model->count = count;
    weigh_merits(model, observations);
    KJ_EACH (each, model->features)
        for (size_t i = 0; i < count; i++)
            each->observed[i] = coordinate_of(each, &observations[i]->config);

    correlate(model);
    solve(model);
    for (int steps = count < N / 2 ? 3 : 1; steps > 0; steps--) { /* with more known, a step costs more and does less */
        climb(model);
        correlate(model);
        solve(model);
    }
}

/* ---- Predicting ---- */

/* The mean of the positive part of a normal variable. */
static double expected_gain(double mean, double variance)
{
    double deviation = sqrt(fmax(variance, 1e-12)), z = mean / deviation;
    return mean * erfc(-z * M_SQRT1_2) / 2 + deviation * exp(-z * z / 2) / sqrt(2 * M_PI);
}

double kj_model_promise(const kj_model *model, const kj_config *config, double floor)
{
    size_t count = model->count;
    float distances[N] = {0};
    KJ_EACH (each, model->features)
        add_distances(each, coordinate_of(each, config), count, distances);
    double correlations[N] = {0}, closest = 0;
    for (size_t i = 0; i < count; i++) {
        correlations[i] = expf(-distances[i]);
        closest = correlations[i] > closest ? correlations[i] : closest;
    }
    double lead = model->mean + dot(correlations, model->influences, count) - model->merits[0] - WORTHY_GAIN;

    /* The closest observation alone explains so much of the variance, and all of them more. */
    double explained = closest * closest / model->diagonal;
    double at_most = expected_gain(lead, model->variance * (1 - explained));
    if (at_most < floor)
        return at_most;

    explained = 0;
    for (size_t i = 0; i < count; i++) {
        const double *row = model->inverse[i];
        explained += correlations[i] * (2 * dot(row, correlations, i) + row[i] * correlations[i]);
    }
    return expected_gain(lead, model->variance * (1 - explained));
}
