# The admin API's description, the schema of world files and the metrics, judged by outside tools. TESTS_API
# picks files by part of their name.
.PHONY: test-api bench-admin
test-api: $(BUILD)/farfield games $(BUILD)/tests/modules/tally.so $(BUILD)/tests/api/stalled_disk.so
	@cd tests/api && ls test_*$(TESTS_API)*.py | FARFIELD=$(abspath $<) xargs -P4 -n1 \
	    env -C $(CURDIR) /usr/bin/python3 -B -m unittest discover -q -s tests/api -p

$(BUILD)/tests/api/stalled_disk.so: tests/api/stalled_disk.c
	@mkdir -p $(@D)
	$(CC) -std=c17 -D_GNU_SOURCE $(WARNINGS) -fPIC -shared $< -o $@

# What the worst request of each admin route costs the thread that ticks.
bench-admin: $(BUILD)/tests/api/costs
	@$<
