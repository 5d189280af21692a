# The golden scenes, here and on other targets. See docs/determinism.md.
.PHONY: golden-hashes

GOLDEN_OBJECTS := $(call objects_of,$(filter-out %/main.c %/lone_worker.c,$(wildcard tests/golden/*.c)))

$(BUILD)/tests/unit/golden_test: $(BUILD)/objects/tests/unit/golden_test.o $(GOLDEN_OBJECTS) \
    $(BUILD)/test-support.a $(BUILD)/internal.a
	@mkdir -p $(@D)
	$(LINK) $^ $(LIBRARIES) $(shell $(PKG_CONFIG) --libs cmocka) -o $@

$(BUILD)/golden: $(BUILD)/objects/tests/golden/main.o $(GOLDEN_OBJECTS) $(BUILD)/internal.a
	$(LINK) $^ $(LIBRARIES) -o $@

golden-hashes: $(BUILD)/golden
	$< play scalar $(BUILD)/golden.saves tests/golden/hashes.txt
