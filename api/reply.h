/* Values by key: what queries pick from, and what a kjit_reply holds. */
#pragma once

#include "base/text.h"

typedef struct kj_reading {
    const char *key;
    const char *text;
    double number;
} kj_reading;

typedef KJ_LIST(kj_reading) kj_readings;

#define KJ_NUMBER(key, value) ((kj_reading){key, .number = (double)(value)})
#define KJ_READINGS(array) ((kj_readings){(kj_reading *)(array), KJ_COUNT(array), 0})

/* An unknown key is an error that names the known ones. */
kjit_status kj_pick_text(kj_readings readings, const char *key, const char **out);
kjit_status kj_pick_number(kj_readings readings, const char *key, double *out);

struct kjit_reply {
    kj_arena arena;
    kj_readings texts, numbers;
};

kjit_status kj_reply_create(kjit_reply **out);

/* Copies the readings, each with `.subject` after its key unless that is null. Null text means that memory ran out. */
kjit_status kj_reply_add(kjit_reply *reply, const char *subject, kj_readings texts, kj_readings numbers);

/* Passes on `status`, and if that is a failure, leaves no reply. */
kjit_status kj_reply_finish(kjit_status status, kjit_reply **reply);
