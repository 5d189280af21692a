$(BUILD)/tests/e2e/trust_test $(BUILD)/tests/e2e/stored_files_test: | $(BUILD)/tests/modules/tripwire.so
$(BUILD)/tests/modules/tripwire.so: $(BUILD)/objects/tests/modules/tripwire.o
	@mkdir -p $(@D)
	$(LINK) -shared $^ -o $@
