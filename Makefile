# Each target sets up what it needs. Variables reach the shell through the environment, so paths stay text.
PYTHON ?= python3
PROGRAM ?= examples/threshold.mlir
INPUTS ?= examples/threshold.json
BOARD ?= ecpix5
BUILD ?= build/program
WHAT ?= engine
OPTIONS ?=
export PROGRAM INPUTS BOARD BUILD WHAT LIBERTY

BIN := .venv/bin
READY := .venv/.ready
HWGEN := $(BIN)/hwgen
PYTEST := $(BIN)/pytest -q -n auto --dist worksteal
COMPILE := $(HWGEN) compile "$$PROGRAM" -o "$$BUILD" --board "$$BOARD" $(OPTIONS)
NO_PROGRAM := $(filter file,$(origin PROGRAM))
KEEP_WAVES := $(filter-out 0,$(WAVES))

.PHONY: help setup demo demo-compile demo-simulator demo-run demo-export lint test test-slow sim synth verilog asic bench

help:
	@echo 'make demo        compile an example, and run it encrypted on its simulated engine'
	@echo 'make test        lint, type check and test;  make test-slow  the long tests'
	@echo 'make sim         the cocotb benches, or PROGRAM= INPUTS= [OPTIONS="--params toy"]; WAVES=1 keeps waves'
	@echo 'make synth       a bitstream  [PROGRAM=] [BOARD=]'
	@echo 'make verilog     the engine, the circuit and the gates  [PROGRAM=]'
	@echo 'make asic        area and timing in standard cells  LIBERTY= [PROGRAM=] [WHAT=]'
	@echo 'make bench       every figure in docs/  [TOPIC=]'

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --constraint constraints.txt --editable '.[dev,cluster,tflite]'
	@touch $@

# With empty caches each of the four steps keeps one core busy, so they go two at a time.
demo: $(READY)
	@$(MAKE) --no-print-directory -j2 demo-run demo-export

demo-compile: $(READY)
	$(HWGEN) compile examples/threshold.mlir -o build/demo --multipliers 52

demo-simulator: $(READY)
	nice $(BIN)/python -c 'from hwgen.sim import verilate; verilate.prepare()'

demo-run: demo-compile demo-simulator
	$(HWGEN) run build/demo --inputs examples/threshold.json --backend rtl

demo-export: demo-compile
	nice $(HWGEN) export build/demo --what engine -o build/demo/verilog

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/pyright
	$(BIN)/lint-imports

test: lint
	$(PYTEST)

test-slow: $(READY)
	$(PYTEST) -m slow

sim: $(READY)
ifdef NO_PROGRAM
	$(if $(KEEP_WAVES),HWGEN_WAVES=build/waves) $(PYTEST) tests/rtl tests/sim
else
	$(if $(filter file,$(origin INPUTS)),$(error PROGRAM needs INPUTS=, a .json, .csv, .npy or .npz file))
	$(COMPILE)
	$(HWGEN) run "$$BUILD" --inputs "$$INPUTS" --backend rtl $(if $(KEEP_WAVES),--waves)
endif

# With no program to size it for, the engine is the general one: 4 slots, and the batch that is fastest.
synth: $(READY)
	$(COMPILE) $(if $(NO_PROGRAM),$(if $(OPTIONS),,--slots 4))
	$(HWGEN) synth "$$BUILD" --board "$$BOARD" $(if $(NO_PROGRAM),--for throughput)

verilog: $(READY)
	$(COMPILE)
	for what in engine circuit gates; do $(HWGEN) export "$$BUILD" --what $$what -o "$$BUILD/verilog/$$what" || exit; done

asic: $(READY)
	$(if $(LIBERTY),,$(error name a cell library, as LIBERTY=cells.lib))
	$(COMPILE)
	$(HWGEN) export "$$BUILD" --what "$$WHAT" --target asic -o "$$BUILD/asic/$$WHAT"
	$(HWGEN) asic "$$BUILD/asic/$$WHAT" --liberty "$$LIBERTY"

bench: $(READY)
	$(BIN)/python -m bench $(TOPIC)
