// A list of departures that can be searched by id and by handle.
#include "protocol/client/departures.h"

void departures_free(departures *all) {
    for (size_t i = 0; i < all->list.count; i++) {
        memory_free(all->list.items[i]);
    }
    ARRAY_FREE(all->list);
    ARRAY_FREE(all->index_by_handle);
    handle_map_free(&all->handles);
}

void departures_add(departures *all, const departure *leaving) {
    departure *kept = memory_alloc(sizeof *kept);
    *kept = *leaving;
    kept->def = *leaving->known.def;
    kept->known.def = &kept->def;
    ARRAY_PUSH(all->list, kept);
    while (all->index_by_handle.count <= kept->known.handle) {
        ARRAY_PUSH(all->index_by_handle, 0);
    }
    all->index_by_handle.items[kept->known.handle] = (uint32_t)all->list.count;
    handle_map_add(&all->handles, kept->known.id, kept->known.handle);
}

void departures_remove(departures *all, const departure *gone) {
    uint32_t number = all->index_by_handle.items[gone->known.handle];
    departure *kept = all->list.items[number - 1];
    departure *last = all->list.items[--all->list.count];
    all->list.items[number - 1] = last;
    all->index_by_handle.items[last->known.handle] = number;
    all->index_by_handle.items[kept->known.handle] = 0;
    handle_map_remove(&all->handles, kept->known.id);
    memory_free(kept);
}

const departure *departure_of_handle(const departures *all, uint16_t handle) {
    uint32_t number = handle < all->index_by_handle.count ? all->index_by_handle.items[handle] : 0;
    return number ? all->list.items[number - 1] : NULL;
}

const departure *departure_of_id(const departures *all, far_id id) {
    return departure_of_handle(all, handle_map_find(&all->handles, id));
}
