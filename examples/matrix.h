/* Square sparse matrices on the host, for conjugate_gradients.c. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct matrix {
    int n;
    int *offsets, *columns;
    double *values, *diagonal;
} matrix;

typedef struct entry {
    int row, column;
    double value;
} entry;

static inline void need(bool test, const char *otherwise)
{
    if (!test) {
        fprintf(stderr, "%s\n", otherwise);
        exit(EXIT_FAILURE);
    }
}

static inline void *new_zeros(long count, size_t item_bytes)
{
    void *zeros = calloc((size_t)count + 1, item_bytes);
    need(zeros, "out of memory");
    return zeros;
}

static inline void free_matrix(matrix *a)
{
    free(a->offsets);
    free(a->columns);
    free(a->values);
    free(a->diagonal);
}

/* Frees the entries. kjit takes a row's columns in any order, so they need no sorting. */
static inline matrix matrix_of(int n, entry *entries, int count)
{
    matrix a = {n, new_zeros(n + 1L, sizeof(int)), new_zeros(count, sizeof(int)), new_zeros(count, sizeof(double)),
                new_zeros(n, sizeof(double))};
    for (int i = 0; i < count; i++)
        a.offsets[entries[i].row]++;
    for (int row = 0; row < n; row++)
        a.offsets[row + 1] += a.offsets[row];
    for (const entry *it = entries + count; it-- > entries;) {
        int at = --a.offsets[it->row];
        a.columns[at] = it->column;
        a.values[at] = it->value;
        a.diagonal[it->row] += it->row == it->column ? it->value : 0;
    }
    free(entries);
    return a;
}

/* Copper squares in steel. */
static inline double conductivity(int x, int y)
{
    return x / 8 % 2 && y / 8 % 2 ? 400 : 15;
}

/* The flow of heat between the cells of a square plate whose edges are held at 0. */
static inline matrix plate_matrix(int side)
{
    static const int steps[][2] = {{0, -1}, {-1, 0}, {1, 0}, {0, 1}};
    entry *entries = new_zeros(5L * side * side, sizeof *entries);
    int count = 0;
    for (int cell = 0; cell < side * side; cell++) {
        double own = conductivity(cell % side, cell / side), outflow = 0;
        for (int i = 0; i < 4; i++) {
            int x = cell % side + steps[i][0], y = cell / side + steps[i][1];
            bool is_inside = x >= 0 && x < side && y >= 0 && y < side;
            double flow = is_inside ? 2 / (1 / own + 1 / conductivity(x, y)) : 2 * own;
            outflow += flow;
            if (is_inside)
                entries[count++] = (entry){cell, y * side + x, -flow};
        }
        entries[count++] = (entry){cell, cell, outflow};
    }
    return matrix_of(side * side, entries, count);
}

/* The next line that is no comment, as three numbers. */
static inline entry read_entry(FILE *file)
{
    char line[1024], *rest = line;
    do
        need(fgets(line, sizeof line, file), "the file ends too soon");
    while (*line == '%');
    entry it;
    it.row = (int)strtol(rest, &rest, 10);
    it.column = (int)strtol(rest, &rest, 10);
    it.value = strtod(rest, NULL);
    return it;
}

static inline matrix read_matrix(const char *path)
{
    char banner[128];
    FILE *file = fopen(path, "r");
    need(file && fgets(banner, sizeof banner, file), "can't read the file");
    need(strstr(banner, "coordinate real") || strstr(banner, "coordinate integer"), "expected real coordinates");
    entry sizes = read_entry(file);
    need(sizes.row > 0 && sizes.row == sizes.column && sizes.value >= 0 && sizes.value < 1e9,
         "expected a square matrix");

    entry *entries = new_zeros(2 * (long)sizes.value, sizeof *entries);
    int count = 0;
    for (int left = (int)sizes.value; left; left--) {
        entry it = read_entry(file);
        need(it.row > 0 && it.row <= sizes.row && it.column > 0 && it.column <= sizes.row, "an entry lies outside");
        entries[count++] = (entry){it.row - 1, it.column - 1, it.value};
        if (it.row != it.column && strstr(banner, "symmetric"))
            entries[count++] = (entry){it.column - 1, it.row - 1, it.value};
    }
    fclose(file);
    return matrix_of(sizes.row, entries, count);
}
