PYTHON ?= python3
BIN := .venv/bin
QUICK := tests/model tests/js tests/tables tests/test_catalogues.py tests/test_public_api.py

# The tests start pageset some thousand times, and it is not to compile itself each time.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint bench sites programs

demo: .venv/installed
	$(BIN)/python -m examples.shop_demo

# More processes than a small machine has cores, since many tests wait for a lease or a timeout.
test: .venv/installed-dev tests/node_modules
	$(BIN)/pytest -n 4 --dist worksteal

quick: .venv/installed-dev
	$(BIN)/pytest -n 2 $(QUICK)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Crawls django-oscar, EverShop, HyperKitty, Next.js and Nuxt as a user would. They need Node and Postgres.
programs: .venv/installed-dev
	$(BIN)/python -m tests.sites.programs
	$(BIN)/python -m tests.sites next nuxt --way auto

# Also crawls the shops in tests/sites in every way. One needs WordPress, PHP and MariaDB.
sites: programs
	$(BIN)/python -m tests.sites

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Lightpanda has no wheel for every system, and the demo runs without it.
.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --only-binary lightpanda -e '.[browser]' || $(BIN)/pip install --quiet -e .
	touch $@

# pip finds no botocore that suits both s3fs and moto.
.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -e '.[dev]'
	touch $@ .venv/installed

# Without npm, the tests that need these packages skip and say so.
tests/node_modules: tests/package.json
	if command -v npm >/dev/null; then npm install --prefix tests --loglevel=error --no-package-lock --ignore-scripts && touch $@; fi

.venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet -e '.[bench]'
	touch $@

# It needs Postgres, Redis and Chromium installed.
# COMMIT=REF runs that commit beside the checkout, and SAVED=FOLDER adds the saved pages.
bench: .venv-bench/installed
	.venv-bench/bin/python -m benchmarks.compare $(if $(COMMIT),--commit $(COMMIT))
	.venv-bench/bin/python -m benchmarks.detection $(if $(COMMIT),--commit $(COMMIT)) $(if $(SAVED),--saved $(SAVED))
	for name in shops behind_httpx rendering scale serving fleet intake nightly; do .venv-bench/bin/python -m benchmarks.$$name || exit; done
