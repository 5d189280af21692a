// The loader knows which file an address belongs to, and libelf reads that.
#include "server/modules/module_file.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

bool module_file_open(module_file *file, const far_game *table) {
    Dl_info about;
    struct link_map *map = NULL;
    // A table that was allocated still has its id among the module's constants.
    if (!dladdr1(table, &about, (void **)&map, RTLD_DL_LINKMAP) &&
        !dladdr1(table->id, &about, (void **)&map, RTLD_DL_LINKMAP)) {
        return false;
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives it as a number
    *file =
        (module_file){.base = (uint8_t *)map->l_addr, .descriptor = open(map->l_name, O_RDONLY | O_CLOEXEC)};
    if (file->descriptor < 0) {
        return false;
    }
    (void)elf_version(EV_CURRENT);
    file->elf = elf_begin(file->descriptor, ELF_C_READ_MMAP, NULL);
    if (!file->elf) {
        (void)close(file->descriptor);
    }
    return file->elf != NULL;
}

void module_file_close(module_file *file) {
    (void)elf_end(file->elf);
    (void)close(file->descriptor);
}

Elf_Scn *module_file_next_section(const module_file *file, Elf_Scn *section, GElf_Shdr *header,
                                  const char **name) {
    size_t names = 0;
    section = elf_nextscn(file->elf, section);
    if (!section || !gelf_getshdr(section, header) || elf_getshdrstrndx(file->elf, &names) != 0) {
        return NULL;
    }
    *name = elf_strptr(file->elf, names, header->sh_name);
    *name = *name ? *name : "";
    return section;
}

bool module_file_has_string(const module_file *file, const char *text) {
    GElf_Shdr header;
    const char *name = NULL;
    for (Elf_Scn *section = NULL; (section = module_file_next_section(file, section, &header, &name));) {
        const Elf_Data *data = header.sh_flags & SHF_ALLOC && !(header.sh_flags & SHF_EXECINSTR)
                                   ? elf_rawdata(section, NULL)
                                   : NULL;
        if (data && data->d_buf && memmem(data->d_buf, data->d_size, text, strlen(text) + 1)) {
            return true;
        }
    }
    return false;
}
