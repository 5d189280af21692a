# One careless game: with debugging information, with symbols alone, with neither, and with counters for coverage.
CARELESS_MODULES := $(addprefix $(BUILD)/tests/modules/careless-,debug.so plain.so stripped.so counted.so)
careless.debug := -g2
careless.plain := -g0
careless.stripped := -g0 -fno-sanitize=all
careless.stripped.link := -s
careless.counted := -g0 --coverage
careless.counted.link := -Wl,-z,lazy

# Compiled apart from linking, or clang would keep the counters in the working directory.
$(BUILD)/tests/e2e/game_audit_test: | $(CARELESS_MODULES)
$(CARELESS_MODULES): $(BUILD)/tests/modules/careless-%.so: tests/modules/careless.c $(wildcard */include/farfield/*.h)
	@mkdir -p $(@D)
	$(COMPILE) $(careless.$*) -c $< -o $(@:.so=.o)
	$(LINK) $(careless.$*) $(careless.$*.link) -shared $(@:.so=.o) -o $@
	@rm -f $(@:.so=.gcda)
