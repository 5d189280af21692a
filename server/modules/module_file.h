// The file of a game module that is loaded, opened for its symbols and its debugging information.
#pragma once

#include "farfield/game.h"

#include <gelf.h>

typedef struct {
    Elf *elf;
    uint8_t *base; // what the loader added to the file's addresses
    int descriptor;
} module_file;

// False when the table belongs to no file that can be read.
bool module_file_open(module_file *file, const far_game *table);
void module_file_close(module_file *file);
// Whether its constants have a string that ends with `text`.
bool module_file_has_string(const module_file *file, const char *text);
// The next section after `section`, or the first after NULL, with its name.
Elf_Scn *module_file_next_section(const module_file *file, Elf_Scn *section, GElf_Shdr *header,
                                  const char **name);
