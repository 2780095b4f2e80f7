/* The wheel's copies have other names, so that they never stand in for the host program's. Each is
 * reached through an empty library, pail-SONAME, that depends on it. */
#include "base/library.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>

static void *open_library(const char *soname)
{
    int flags = RTLD_LAZY | RTLD_LOCAL;
    char bundled[NAME_MAX];
    snprintf(bundled, sizeof bundled, "pail-%s", soname);
    void *library = dlopen(soname, flags);
    if (!library)
        library = dlopen(bundled, flags);
    /* Once more, so that dlerror names the library that the user can install. */
    return library ? library : dlopen(soname, flags);
}

Status library_find(Library *library, const char *name, void *slot, Error *err)
{
    if (!library->handle)
        library->handle = open_library(library->soname);
    *(void **)slot = library->handle ? dlsym(library->handle, name) : NULL;
    if (!*(void **)slot)
        return error_set(err, STATUS_UNSUPPORTED,
                         "%s is needed for %s (on Debian: apt-get install %s): %s", library->soname,
                         library->purpose, library->package, dlerror());
    return STATUS_OK;
}
