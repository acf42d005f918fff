# Every target first creates .venv and installs what it needs.
#
#   make site     build _build/html from the committed notebooks, with no torch and no model
#   make serve    the same, and serve it at localhost:8000 (or PORT), where the playground runs
#   make book     run the notebooks that changed, then build it
#                 ALL=1 runs every notebook; FULL=1 also makes the records again
#   make pdf      the same, and print it to _build/paper.pdf; so does `make site PDF=1`
#   make check    run every notebook, and fail if a result differs from the committed one
#   make bench    run every benchmark beside its baseline
#   make test     lint, type-check and test
#                 THOROUGH=1 adds the slow tests: every chapter to its end on its outside data,
#                 every page in a browser, and the whole PDF
#
# ALFWORLD=1 adds that simulator, which compiles for about four minutes. FULL=1 implies it.

PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN := $(VENV)/bin

# Named after the contents, so that a checkout with the same pins needs no network.
INSTALLED := $(VENV)/installed-$(shell cat requirements.txt pyproject.toml | cksum | cut -d' ' -f1)
on = $(filter-out 0,$(1))

.PHONY: site serve book pdf check bench test pytest lint install

BOOK := $(BIN)/rsm book $(if $(call on,$(ALL)),--all) $(if $(call on,$(FULL)),--full)

book: install
	$(BOOK)

pdf: install
	$(BOOK) --pdf

site: $(INSTALLED)-site$(if $(call on,$(PDF)),-pdf)
	$(BIN)/rsm book --no-execute $(if $(call on,$(PDF)),--pdf)

serve: site
	$(BIN)/python -m http.server --bind 127.0.0.1 --directory _build/html $(PORT)

check: install
	$(BIN)/rsm book --check

bench: install
	$(BIN)/python benchmarks

# mypy uses one core, so pytest starts beside it.
test: install
	$(MAKE) --no-print-directory --jobs 2 lint pytest

# Files start in the order that conftest.py gives them.
pytest: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder \
		$(if $(call on,$(THOROUGH)),--thorough)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(INSTALLED) $(if $(call on,$(ALFWORLD) $(FULL)),$(INSTALLED)-alfworld)

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "rsm needs Python 3.11 or later: set PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(INSTALLED): | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement requirements.txt --editable '.[test]'
	rm -f $(VENV)/installed-*
	touch $@

$(INSTALLED)-site: EXTRAS = site
$(INSTALLED)-site-pdf: EXTRAS = site,pdf
$(INSTALLED)-site $(INSTALLED)-site-pdf: | $(BIN)/pip
	test -e $(INSTALLED) || $(BIN)/pip install --quiet --constraint requirements.txt --editable '.[$(EXTRAS)]'
	touch $@

$(INSTALLED)-alfworld: | $(INSTALLED)
	PATH="$(abspath $(BIN)):$$PATH" $(BIN)/pip install --constraint requirements.txt --editable '.[alfworld]'
	touch $@
