# The linter and the type checker of the status page. They need Node.js; building the page does not.

PAGE_PACKAGES := server/web/node_modules/.package-lock.json

.PHONY: lint-page

lint-page: $(PAGE_PACKAGES)
	cd server/web && npm run --silent lint

$(PAGE_PACKAGES): server/web/package.json
	cd server/web && npm install --no-audit --no-fund --no-package-lock
	touch $@
