# The status page is checked with the linter and the type checker of the Node driver. Building it needs no Node.js.

NODE_TOOLS := $(CURDIR)/$(DRIVERS)/node/node_modules/.bin

.PHONY: lint-page

lint-page: $(NODE_PACKAGES)
	cd server/web && $(NODE_TOOLS)/biome check --error-on-warnings . && $(NODE_TOOLS)/tsc
