#include "cmdkit/library.h"

#include "base/library.h"

bool kit_load_library(kit_job *job, const char *file, const char *const *names, void *const *pointers,
                      const char *need, const char *remedy)
{
    ta_error err;
    if (ta_load_library(file, names, pointers, need, remedy, &err) != TA_OK)
        return kit_fail(job, "%s", err.message);
    return true;
}
