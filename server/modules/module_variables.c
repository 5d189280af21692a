// Cuts a module's data sections up by its symbols. The loader's tables and relocated constants have sections
// of their own, and so are never looked at.
#include "server/modules/module_variables.h"

#include <stdlib.h>
#include <string.h>

// A sanitizer would object to reading the space that it leaves between variables.
#define UNSANITIZED __attribute__((no_sanitize("address", "thread")))

typedef struct {
    const char *name;
    uint64_t address, size;
    bool foreign; // it is the toolchain's
} symbol;

typedef ARRAY(symbol) symbol_array;
typedef uint64_t any_word __attribute__((aligned(1), may_alias));

UNSANITIZED static size_t first_difference(const module_variable *variable, size_t at) {
    const volatile uint8_t *memory = variable->memory;
    while (at + sizeof(any_word) <= variable->size &&
           *(const volatile any_word *)(memory + at) == *(const any_word *)(variable->copy + at)) {
        at += sizeof(any_word);
    }
    while (at < variable->size && memory[at] == variable->copy[at]) {
        at++;
    }
    return at;
}

// Writes only what differs, so the copy of a large array of zeros takes no memory.
UNSANITIZED static void update_copy(module_variable *variable) {
    for (size_t at = 0; (at = first_difference(variable, at)) < variable->size; at++) {
        variable->copy[at] = ((const volatile uint8_t *)variable->memory)[at];
    }
}

UNSANITIZED bool module_variable_changed(module_variable *variable, size_t *offset) {
    if (variable->guard) {
        variable->guard = *variable->guard ? NULL : variable->guard;
        update_copy(variable);
        return false;
    }
    *offset = first_difference(variable, 0);
    return *offset < variable->size;
}

void module_variable_free(module_variable *variable) {
    memory_free(variable->name);
    memory_free(variable->copy);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static int compare_addresses(const void *first, const void *second) {
    const symbol *a = first;
    const symbol *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

// Reserved names, a C++ guard, and the C++ library when it is linked in.
static bool is_the_toolchains(const char *name) {
    static const char *const starts[] = {"__", "_ZGV", "_ZSt", "_ZNSt", "_ZN9__gnu_cxx", "gcov_"};
    for (size_t i = 0; i < COUNT_OF(starts); i++) {
        if (starts_with(name, starts[i])) {
            return true;
        }
    }
    return false;
}

// The linker names an object in place of its source when a system's library has left that out. Link-time
// optimisation makes such objects from the game's own code.
static bool is_prebuilt(const char *source) {
    const char *dot = strrchr(source, '.');
    return dot && strcmp(dot, ".o") == 0 && !strstr(source, "ltrans") && !strstr(source, "ld-temp");
}

static void read_symbols(const module_file *file, symbol_array *symbols) {
    GElf_Shdr header;
    const char *name = NULL;
    for (Elf_Scn *section = NULL; (section = module_file_next_section(file, section, &header, &name));) {
        Elf_Data *table =
            header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM ? elf_getdata(section, NULL) : NULL;
        GElf_Sym entry;
        bool prebuilt = false; // local symbols follow their file's
        for (int i = 0; table && gelf_getsym(table, i, &entry); i++) {
            name = elf_strptr(file->elf, header.sh_link, entry.st_name);
            if (name && GELF_ST_TYPE(entry.st_info) == STT_FILE) {
                prebuilt = is_prebuilt(name);
            } else if (name && entry.st_size && GELF_ST_TYPE(entry.st_info) == STT_OBJECT) {
                bool foreign =
                    is_the_toolchains(name) || (prebuilt && GELF_ST_BIND(entry.st_info) == STB_LOCAL);
                ARRAY_PUSH(*symbols, (symbol){name, entry.st_value, entry.st_size, foreign});
            }
        }
    }
    if (symbols->count) {
        qsort(symbols->items, symbols->count, sizeof *symbols->items, compare_addresses);
    }
}

// Without their symbols, counters and guards cannot be told from the game's own variables.
static bool has_toolchain_variables(const module_file *file) {
    static const char *const signs[] = {".gcda", "__asan_init", "__cxa_guard_acquire"};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (module_file_has_string(file, signs[i])) {
            return true;
        }
    }
    return false;
}

// The guard of _ZZname is _ZGVZname.
static const uint8_t *find_guard(const module_file *file, const symbol_array *symbols, const char *name) {
    for (size_t i = 0; starts_with(name, "_ZZ") && i < symbols->count; i++) {
        const symbol *guard = &symbols->items[i];
        if (starts_with(guard->name, "_ZGV") && strcmp(guard->name + 4, name + 2) == 0) {
            return file->base + guard->address;
        }
    }
    return NULL;
}

static module_variable *add_variable(const module_file *file, uint64_t from, uint64_t to,
                                     module_variable_array *variables) {
    module_variable *variable = ARRAY_ADD(*variables);
    *variable = (module_variable){.file_address = from,
                                  .memory = file->base + from,
                                  .size = to - from,
                                  .copy = memory_zeroed(1, to - from)};
    update_copy(variable);
    return variable;
}

static bool holds_variables(const char *section) {
    static const char *const names[] = {".data", ".bss", ".sdata", ".sbss", ".ldata", ".lbss"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(section, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

static void add_section(const module_file *file, const GElf_Shdr *section, const symbol_array *symbols,
                        module_variable_array *variables) {
    bool nameless_count = !has_toolchain_variables(file);
    uint64_t at = section->sh_addr;
    uint64_t end = at + section->sh_size;
    for (size_t i = 0; i < symbols->count; i++) {
        const symbol *next = &symbols->items[i];
        if (next->address < at || next->address + next->size > end) {
            continue;
        }
        if (nameless_count && at < next->address) {
            (void)add_variable(file, at, next->address, variables);
        }
        at = next->address + next->size;
        if (!next->foreign) {
            module_variable *variable = add_variable(file, next->address, at, variables);
            variable->name = memory_copy_text(next->name);
            variable->guard = find_guard(file, symbols, next->name);
        }
    }
    if (nameless_count && at < end) {
        (void)add_variable(file, at, end, variables);
    }
}

void module_variables_list(const module_file *file, module_variable_array *variables) {
    symbol_array symbols = {0};
    read_symbols(file, &symbols);
    GElf_Shdr header;
    const char *name = NULL;
    for (Elf_Scn *section = NULL; (section = module_file_next_section(file, section, &header, &name));) {
        if (holds_variables(name) && (header.sh_flags & SHF_ALLOC)) {
            add_section(file, &header, &symbols, variables);
        }
    }
    ARRAY_FREE(symbols);
}
