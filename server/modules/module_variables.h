// A module's static and global variables, and a copy of what they held.
#pragma once

#include "common/base/memory.h"
#include "server/modules/module_file.h"

typedef struct {
    char *name;            // NULL where the module has no symbol
    uint64_t file_address; // as nm and a linker's map give it
    const uint8_t *memory;
    size_t size;
    uint8_t *copy;
    const uint8_t *guard; // of a C++ local that is yet to be constructed; not zero afterwards
} module_variable;

typedef ARRAY(module_variable) module_variable_array;

// Leaves out what belongs to the loader, the compiler's runtime, a sanitizer or a profiler.
void module_variables_list(const module_file *file, module_variable_array *variables);
// Whether it differs from its copy, and from which byte.
bool module_variable_changed(module_variable *variable, size_t *offset);
void module_variable_free(module_variable *variable);
