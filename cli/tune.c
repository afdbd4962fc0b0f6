#include "cli/search.h"

static kjit_status tune(kj_call *call)
{
    KJ_JOB(job, call);
    kj_findings findings;
    KJ_TRY(kj_job_read(&job, "tune"));
    KJ_TRY(kj_job_open(&job));
    KJ_TRY(kj_search_watched(&job, false, &findings));
    return kj_search_describe(&job, findings);
}

const kj_command kj_tune_command = {
    .name = "tune",
    .usage = "SPEC",
    .summary = "search for the fastest correct config, and store it",
    .details = "Searches for the fastest config whose results match the reference's, and keeps\n"
               "it in the store, where later runs and programs find it. The first limit reached\n"
               "ends the search. Ctrl-C keeps what was measured, and the next search goes on\n"
               "from there. Arrays with no --in are random. A range is tuned in buckets, which\n"
               "share the limits equally.\n\n" KJ_SPEC_HELP,
    .examples = "  kjit tune gemm m=1024 n=1024 k=1024 --budget 1m\n"
                "  kjit tune saxpy.cl --in x=x.npy --evals 12\n",
    .flags = KJ_TAKES(IN) | KJ_TAKES(EXPECT) | KJ_TUNING_FLAGS,
    .run = tune,
};
