// Absolute tick deadlines, with bounded catch-up.
#include "server/host/host_schedule.h"

#include "protocol/netcode/netcode.h"

schedule schedule_start(uint32_t rate, uint64_t now_ns) {
    return (schedule){.start_ns = now_ns, .next = 1, .rate = rate};
}

// Whole seconds are taken out first, so that nothing overflows in centuries.
uint64_t schedule_due_ns(const schedule *plan) {
    uint64_t part_ns = (plan->next % plan->rate * NS_PER_SECOND + plan->rate - 1) / plan->rate;
    return plan->start_ns + plan->next / plan->rate * NS_PER_SECOND + part_ns;
}

uint64_t schedule_forgive(schedule *plan, uint64_t now_ns) {
    uint64_t elapsed_ns = now_ns - plan->start_ns;
    uint64_t periods =
        elapsed_ns / NS_PER_SECOND * plan->rate + elapsed_ns % NS_PER_SECOND * plan->rate / NS_PER_SECOND;
    uint64_t behind = periods - plan->next;
    uint64_t room = SCHEDULE_CATCH_UP_TICKS - 1 - plan->burst;
    uint64_t was_due_ns = schedule_due_ns(plan);
    if (room == 0) {
        // The last of a burst gets a whole period, or the next could fall due before it has ended.
        *plan = (schedule){.start_ns = now_ns, .rate = plan->rate};
    } else {
        plan->next += behind > room ? behind - room : 0;
        plan->burst = behind > 0 ? plan->burst + 1 : 0;
    }
    return schedule_due_ns(plan) - was_due_ns;
}

uint64_t schedule_take(schedule *plan) {
    uint64_t due_ns = schedule_due_ns(plan);
    plan->next++;
    return due_ns;
}
