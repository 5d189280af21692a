# What the worst request of each admin route costs the thread that ticks.
.PHONY: bench-admin
bench-admin: $(BUILD)/tests/api/costs
	@$<
