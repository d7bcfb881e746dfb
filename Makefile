# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint lab record bench

demo: .venv/kit.done
	$(BIN)/textflow ask data/charts/orders.mmd "How many steps does it take to get from Order received to Ship parcel?"

test: .venv/test.done
	$(BIN)/python -m pytest --nbval -n 2 --dist loadscope

lint: .venv/dev.done
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

lab: .venv/test.done
	$(BIN)/jupyter lab notebooks

# Asks the embedded model everything that the notebooks replay, and stores their outputs.
record: .venv/test.done
	rm -f data/recording.jsonl
	TEXTFLOW_RECORD="$(CURDIR)/data/recording.jsonl" $(BIN)/jupyter execute --timeout=-1 notebooks/*.ipynb
	$(BIN)/jupyter nbconvert --execute --inplace --ExecutePreprocessor.record_timing=False \
		--ExecutePreprocessor.store_widget_state=False --coalesce-streams notebooks/*.ipynb

bench: .venv/test.done
	$(BIN)/python -m pip install -q -r benchmarks/requirements.txt
	$(BIN)/python benchmarks/run_all.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/%.done: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".$(if $(filter kit,$*),,[$*])"
	touch $@
