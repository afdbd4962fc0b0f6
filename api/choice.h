/* Which config a plan runs, short of a search. Touches no device. */
#pragma once

#include "api/request.h"

/* What a choice is made from. A recipe in the store shows that its config is valid and saves generating it, so the
 * problem may be one that was only skimmed; it is completed, and its space worked out, when that is first needed. */
typedef struct kj_chooser {
    kj_arena *arena;
    kj_store *store;
    const kj_facts *facts;
    const kj_problem *problem;
    const kj_request *request;

    kj_space space;
    kj_stored_recipes recipes;
    bool has_recipes;
} kj_chooser;

kjit_status kj_chooser_find_space(kj_chooser *chooser);

typedef struct kj_choice {
    const char *config; /* null if there is none */
    const char *origin; /* "winner", "nearest" or "default" */
    kj_recipe recipe;
    bool is_from_store;
} kj_choice;

/* The config that `text` spells, if it is valid for the problem and its workspace fits. */
kjit_status kj_choose_named(kj_chooser *chooser, const char *text, const char *origin, kj_choice *out);

/* The problem's fresh winner, on the same terms. */
kjit_status kj_choose_winner(kj_chooser *chooser, kj_choice *out);

/* The winner; or else the config of the nearest tuned problem that serves, which may be this one under another stamp;
 * or else the default. Fails if none fits in the workspace allowed. */
kjit_status kj_choose(kj_chooser *chooser, kj_choice *out);
