// Gives freed memory back to the system. By itself the GNU C library keeps the most that was ever in use, so
// a server would stay as large as it was in its busiest hour. With another library these do nothing.
#pragma once

// Changes the whole process's allocator, so call it before any thread starts.
void heap_trim_prepare(void);

// Other threads' allocations may wait for it, so call it seldom, and never from the tick.
void heap_trim(void);
