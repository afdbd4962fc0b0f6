#include "cli/layout.h"

static bool same_layout(const kj_shape *shape, const int64_t *a, const int64_t *b)
{
    for (size_t i = 0; i < shape->rank; i++) {
        if (shape->dims[i] > 1 && a[i] != b[i])
            return false;
    }
    return true;
}

/* The file's strides for the dims of its array. It repeats along the dims that it lacks, or has only once. A vector
 * that is the whole array may lie along any of them. */
static void file_strides(const kj_array *array, const kj_npy *file, int64_t out[KJ_MAX_RANK])
{
    size_t lacking = array->shape.rank - file->shape.rank;
    bool is_vector = file->shape.rank == 1 && file->shape.dims[0] == kj_shape_count(&array->shape);
    for (size_t i = 0; i < array->shape.rank; i++)
        out[i] = is_vector ? 1 : i < lacking || file->shape.dims[i - lacking] == 1 ? 0 : file->strides[i - lacking];
}

static kj_shape padded_shape(const kj_array *array, const kj_npy *file)
{
    kj_shape shape = array->shape;
    if (file && file->shape.rank)
        shape.dims[shape.rank - 1] = file->shape.dims[file->shape.rank - 1];
    return shape;
}

kjit_status kj_layout_input(kj_arena *arena, const kj_array *array, const kj_npy *file, kj_blob *out)
{
    int64_t strides[KJ_MAX_RANK];
    file_strides(array, file, strides);
    *out = (kj_blob){file->elements.data, array->bytes};
    if (same_layout(&array->shape, array->strides, strides))
        return KJIT_OK;

    void *buffer;
    KJ_NEED(out->data = buffer = kj_alloc(arena, array->bytes, 1));
    kj_strided_copy(&array->shape, kj_dtype_bytes(array->dtype), buffer, array->strides, file->elements.data, strides);
    return KJIT_OK;
}

kj_shape kj_layout_output_shape(const kj_argument *argument, const kj_npy *file)
{
    kj_shape shape = padded_shape(&argument->array, file);
    shape.rank -= argument->hidden_dims;
    memmove(shape.dims, shape.dims + argument->hidden_dims, shape.rank * sizeof *shape.dims);
    return shape;
}

kjit_status kj_layout_output(kj_arena *arena, const kj_array *array, const kj_npy *file, const void *buffer,
                             kj_blob *out)
{
    kj_shape shape = padded_shape(array, file);
    size_t count = (size_t)kj_shape_count(&shape), item_bytes = kj_dtype_bytes(array->dtype);
    bool is_padded = file && count != (size_t)kj_shape_count(&array->shape);
    int64_t dense[KJ_MAX_RANK], strides[KJ_MAX_RANK];
    kj_shape_dense_strides(&shape, dense);
    *out = (kj_blob){buffer, count * item_bytes};
    if (!is_padded && same_layout(&shape, dense, array->strides))
        return KJIT_OK;

    void *elements;
    KJ_NEED(out->data = elements = kj_alloc(arena, count, item_bytes));
    if (is_padded) {
        file_strides(array, file, strides);
        kj_strided_copy(&shape, item_bytes, elements, dense, file->elements.data, strides);
    }
    kj_strided_copy(&array->shape, item_bytes, elements, dense, buffer, array->strides);
    return KJIT_OK;
}
