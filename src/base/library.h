/* Loading a library only when it is needed. It is inline, so that a build that loads none needs no libdl. */
#ifndef TA_BASE_LIBRARY_H
#define TA_BASE_LIBRARY_H

#include <dlfcn.h>
#include <string.h>

#include "base/error.h"

/*
 * Finds each of `names`, which end with NULL, and sets the function pointer whose address is at the same
 * position of `pointers`. The library stays, since some, such as GObject, cannot be unloaded. A failure reads
 * "NEED, which cannot be loaded (why): REMEDY".
 */
static inline ta_status ta_load_library(const char *file, const char *const *names, void *const *pointers,
                                        const char *need, const char *remedy, ta_error *err)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE), *found = library;
    for (size_t i = 0; found && names[i]; i++) {
        found = dlsym(library, names[i]);
        memcpy(pointers[i], &found, sizeof found);
    }
    const ta_status status = found ? TA_OK
                                   : TA_FAIL(err, TA_ERR_UNSUPPORTED, "%s, which cannot be loaded (%s): %s",
                                             need, dlerror(), remedy);
    if (library)
        dlclose(library);
    return status;
}

#endif
