/* Building JSON. A value is null if memory ran out, and so is whatever it is put in: one check at the end is enough. */
#pragma once

#include "base/text.h"
#include "base/value.h"

#include <jansson.h>

typedef struct kj_json_field {
    const char *key;
    json_t *value;
} kj_json_field;

/* Takes over the references to the values: `KJ_JSON_OBJECT({"trials", json_integer(3)}, {"ok", json_true()})`. */
#define KJ_JSON_OBJECT(...) kj_json_object((const kj_json_field[]){__VA_ARGS__, {0}})
json_t *kj_json_object(const kj_json_field *fields);

/* Bytes that are not UTF-8 become U+FFFD. Null text is JSON's null. */
json_t *kj_json_text(const char *text);

/* JSON's null unless `value` is finite and above 0: for times and rates, where anything else means unknown. */
json_t *kj_json_measure(double value);

json_t *kj_json_value(kj_value value);
json_t *kj_json_names(kj_names names);
json_t *kj_json_base64(kj_blob blob);

/* Each takes over both references, and gives the first with the second's contents added. */
json_t *kj_json_append(json_t *array, json_t *item);
json_t *kj_json_merge(json_t *object, json_t *more);
