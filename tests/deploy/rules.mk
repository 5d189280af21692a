# The server against a stand-in for the Agones sidecar, and the files in deploy/ against the server.
# The classes mostly wait, so they run side by side.
DEPLOY_CASES = $(shell awk -F'[ (]' '/^class .*Case\):$$/ { sub(/.py$$/, "", FILENAME); print FILENAME "." $$2 }' \
    $(wildcard tests/deploy/test_*.py) | sed 's|.*/||')
.PHONY: test-deploy
test-deploy: $(BUILD)/farfield games $(BUILD)/tests/modules/tally.so $(BUILD)/tests/deploy/failing_dns.so
	@printf '%s\n' $(DEPLOY_CASES) | FARFIELD=$(abspath $<) PYTHONPATH=tests/deploy:tests/api \
	    xargs -P8 -n1 /usr/bin/python3 -B -m unittest -q

$(BUILD)/tests/deploy/failing_dns.so: tests/deploy/failing_dns.c
	@mkdir -p $(@D)
	$(CC) -std=c17 -D_GNU_SOURCE $(WARNINGS) -fPIC -shared $< -o $@
