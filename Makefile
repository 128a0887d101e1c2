PYTHON ?= python3
BIN := .venv/bin
WORKLOAD := src/profready/nvidia/workload
MEET_LIBRARIES := tests/unit/inventories tests/unit/test_policy.py tests/hosts/test_connection.py tests/hosts/test_ssh_routes.py \
	tests/hosts/test_faces.py tests/hosts/test_pyinfra.py tests/hosts/test_transaction.py

.PHONY: doctor test test-unit test-slow test-oldest test-vm lint bench workload

# Exit statuses 1 and 2 are verdicts, not failures of make: without sudo, some checks are unknown.
doctor: .venv/.installed
	@$(BIN)/profready doctor || [ $$? -le 2 ]
	@echo 'To run profready yourself, first: . .venv/bin/activate'

test: .venv/.installed-test
	$(BIN)/pytest -n auto --dist loadgroup

test-unit: .venv/.installed-test
	$(BIN)/pytest -n auto tests/unit

test-slow: .venv/.installed-test
	$(BIN)/pytest -n auto --dist loadgroup -m slow

# With the lowest versions that pyproject.toml allows. `make test` has the newest.
test-oldest: .venv/.installed-test
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable '.[ansible]'
	$(BIN)/uv pip install --quiet --python .venv/oldest hypothesis jsonschema markdown-it-py pytest pytest-xdist
	.venv/oldest/bin/pytest -n auto --dist loadgroup $(MEET_LIBRARIES)

test-vm: .venv/.installed-test
	$(BIN)/pytest -m vm -n 2

lint: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tests/shell_lint.py

# An installed package has its bytecode, as the peers do; an editable one may lack it.
bench: .venv/.installed-bench
	$(BIN)/python -m compileall -q src
	PYTHONPATH=tests $(BIN)/python benchmarks/run.py $(ONLY)

# For RHEL 7's glibc, and so for every later one. One version of zig always gives the same bytes.
workload: .venv/.installed-test
	for arch in x86_64 aarch64; do \
		$(BIN)/python -m ziglang cc -target $$arch-linux-gnu.2.17 -Os -s -Wall -Werror $(WORKLOAD)/workload.c -ldl \
			-o $(or $(INTO),$(WORKLOAD))/$$arch.elf || exit; \
	done

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
