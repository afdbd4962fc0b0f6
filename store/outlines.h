#pragma once

#include "store/key.h"

/* Keeps a winner's outline and exam, if it has an outline. Without an exam, it leaves the one that its stamp has. */
kjit_status kj_outline_keep(kj_db *db, kj_key_ids ids, const kj_winner *winner);
