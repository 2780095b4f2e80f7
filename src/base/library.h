/* Libraries that are loaded on first use, so that what does without them starts quickly. */
#pragma once

#include "base/error.h"

typedef struct Library {
    const char *soname;
    const char *package; /* Debian's */
    const char *purpose; /* as in "libedit.so.2 is needed for the shell" */
    void *handle;
} Library;

/* Stores the address of a function in the pointer at `slot`, loading the library, for good, if
 * `handle` is NULL. The system's copy comes first, since it gets the system's updates and
 * certificates; the self-contained wheel has one for systems that lack it. */
FALLIBLE library_find(Library *library, const char *name, void *slot, Error *err);
