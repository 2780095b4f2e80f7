/* Sizes and counts as people read them. */
#pragma once

#include "base/arena.h"

typedef struct SizeText {
    char text[32];
} SizeText;

SizeText size_text(uint64_t size_bytes);
SizeText count_text(uint64_t count);

/* "812 B" or "1.4 GB", in powers of 1024, and "8,500,000", until the statement ends. */
#define SIZE_TEXT(size_bytes) (size_text(size_bytes).text)
#define COUNT_TEXT(count) (count_text(count).text)

/* "1 file", "20,000 files" */
const char *counted(Arena *arena, uint64_t count, const char *noun);
