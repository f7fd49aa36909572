PYTHON ?= python3
TARGET ?= .
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --editable

.PHONY: audit test lint reference

# Exit 1 (BAD) and 3 (UGLY) are findings, not errors. ARGS passes further flags, such as ARGS="--agent claude".
audit: $(VENV)/.installed
	@$(BIN)/orchestrate run "$(TARGET)" $(ARGS); code=$$?; case $$code in 0|1|3) ;; *) exit $$code ;; esac

test: $(VENV)/.installed-dev
	$(BIN)/pytest --numprocesses auto --dist worksteal $(ARGS)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

reference: $(VENV)/.installed-dev
	$(BIN)/python -m tests.support.reference

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed; set PYTHON=" or 0)'
	@$(PYTHON) -m venv $(VENV) >&2

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	@echo 'Installing into $(VENV)' >&2
	@$(INSTALL) . >&2
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	@echo 'Installing into $(VENV)' >&2
	@$(INSTALL) '.[dev]' >&2
	@touch $@ $(VENV)/.installed
