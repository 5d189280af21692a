# The inspector's tests and static checks. Only these need Node.js; the page itself has no build step.
WEB_TOOLS := tests/web/node_modules

.PHONY: test-web lint-web
lint: lint-web

$(WEB_TOOLS)/.package-lock.json: tests/web/package-lock.json
	cd tests/web && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error

# WEB_TESTS picks tests by a pattern of their names: make test-web WEB_TESTS=replay
test-web: $(BUILD)/farfield games $(BUILD)/tests/modules/tally.so $(WEB_TOOLS)/.package-lock.json
	FARFIELD=$(abspath $(BUILD)/farfield) node $(if $(WEB_TESTS),--test-name-pattern='$(WEB_TESTS)') \
	    --test-reporter=spec tests/web/all.js

lint-web: $(WEB_TOOLS)/.package-lock.json
	$(WEB_TOOLS)/.bin/prettier --config tests/web/prettier.json --log-level warn --check '{server,tests}/web/**/*.js'
	$(WEB_TOOLS)/.bin/eslint --config tests/web/eslint.config.js --max-warnings 0 server/inspector tests/web
	$(WEB_TOOLS)/.bin/tsc --project tests/web
