/* Which config a plan runs, short of a search. Touches no device. */
#pragma once

#include "api/request.h"

/* What a choice is made from. The space is worked out when it is first needed. */
typedef struct kj_chooser {
    kj_arena *arena;
    kj_store *store;
    const kj_facts *facts;
    const kj_problem *problem;
    const kj_request *request;
    kj_space space;
} kj_chooser;

typedef struct kj_choice {
    const char *config; /* null if there is none */
    const char *origin; /* "winner", "nearest" or "default" */
    kj_recipe recipe;
} kj_choice;

/* The config that `text` spells, if it is valid for the problem and its workspace fits. */
kjit_status kj_choose_named(kj_chooser *chooser, const char *text, const char *origin, kj_choice *out);

/* The problem's fresh winner, on the same terms. */
kjit_status kj_choose_winner(kj_chooser *chooser, kj_choice *out);

/* The winner; or else the config of the nearest tuned problem that serves, which may be this one under another stamp;
 * or else the default. Fails if none fits in the workspace allowed. */
kjit_status kj_choose(kj_chooser *chooser, kj_choice *out);
