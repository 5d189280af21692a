# The whole-system simulator; see docs/simulator.md. `make test` runs its fixed set of seeds.
SIMULATOR_OBJECTS := $(call objects_of,$(filter-out %/main.c,$(call sources_in,tests/simulator)))

$(BUILD)/simulator: $(BUILD)/objects/tests/simulator/main.o
$(BUILD)/tests/unit/simulator_test: $(BUILD)/objects/tests/unit/simulator_test.o
$(BUILD)/simulator $(BUILD)/tests/unit/simulator_test: $(SIMULATOR_OBJECTS) $(BUILD)/test-support.a \
    $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBRARIES) $(TEST_LIBRARIES) -o $@

# A failure names this program, so it is built with the test.
$(BUILD)/tests/unit/simulator_test: | $(BUILD)/simulator

.PHONY: simulate
SEEDS ?= 1-1000
simulate: $(BUILD)/simulator
	@$< $(SEEDS)
