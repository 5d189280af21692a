// Gives freed memory back to the system. By itself the GNU C library keeps the most that was ever in use, so
// a server would stay as large as it was in its busiest hour. With another library this does nothing.
#pragma once

// Other threads' allocations may wait for it, so call it seldom, and never from the tick.
void heap_trim(void);
