# One careless game: with debugging information, with symbols alone, with neither, and with counters for coverage.
CARELESS_MODULES := $(addprefix $(BUILD)/tests/modules/careless-,debug.so plain.so stripped.so counted.so)
careless.debug := -g2
careless.plain := -g0
careless.stripped := -g0 -s -fno-sanitize=all
careless.counted := -g0 --coverage -Wl,-z,lazy

$(BUILD)/tests/e2e/game_audit_test: | $(CARELESS_MODULES)
$(CARELESS_MODULES): $(BUILD)/tests/modules/careless-%.so: tests/modules/careless.c $(wildcard */include/farfield/*.h)
	@mkdir -p $(@D)
	$(COMPILE) $(careless.$*) -shared $< -o $@
