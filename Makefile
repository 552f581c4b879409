# The checks and the retraining that need real photos take them from here.
SHARED ?= ../shared
BIN := .venv/bin

.PHONY: env demo test lint acceptance benchmark accuracy speed soak model

env: .venv/installed
	scripts/env/build

.venv/installed: pyproject.toml requirements.txt setup.py $(wildcard scripts/env/*.*) scripts/env/install
	scripts/env/install
	touch $@

# From .ros, because here the source folder would hide the generated messages.
demo: env
	cd .ros && ../scripts/with-ros python -m ddf_perception.ros.running "$(CURDIR)/demo"

test: env
	scripts/with-ros pytest

lint: .venv/installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

acceptance: env
	SHARED="$(abspath $(SHARED))" scripts/with-ros pytest test/acceptance -s -q

benchmark: .venv/installed
	$(BIN)/python benchmarks/large_field.py

.peers/installed: benchmarks/peers/requirements.txt
	python3 -m venv .peers
	.peers/bin/pip install -qq -r $<
	touch $@

POTATO := $(SHARED)/data/potato_uav
accuracy: runs/accuracy_dense | .venv/installed .peers/installed
	$(BIN)/python benchmarks/accuracy.py $(POTATO)/train.json $(POTATO)/test.json runs/accuracy

runs/dense: | runs/scenes
	$(BIN)/python benchmarks/dense_set.py runs/scenes $@

runs/accuracy_dense: | runs/dense .peers/installed
	$(BIN)/python benchmarks/accuracy.py runs/dense/train.json runs/dense/test.json $@

# `make speed WEIGHTS=` spares the training, with a peer that finds nothing.
WEIGHTS ?= runs/accuracy_dense/peer/train/weights/last.pt
speed: env .peers/installed $(if $(WEIGHTS),runs/accuracy_dense)
	scripts/with-ros python benchmarks/speed.py --shared $(SHARED) $(if $(WEIGHTS),--weights $(WEIGHTS))

soak: env
	scripts/with-ros python benchmarks/soak.py

PHOTOS ?= $(SHARED)/data/cotton_uav/train/*.JPG
runs/scenes: | .venv/installed
	$(BIN)/ddf scenes --photos $(PHOTOS) --gsd 0.003 --count 3000 --out $@

model: runs/scenes
	$(BIN)/ddf train runs/scenes --config config/scenes_recipe.yaml --minutes 35 \
		--gsd 0.003 --model-gsd 0.004 \
		--plant-class seedling --missing-class missing_seedling --out runs/nano
	cp runs/nano/model.onnx engines/ddf-detr-nano.onnx
	$(BIN)/ddf export runs/nano --out runs/nano/weights.pt
	mv runs/nano/weights.pt engines/ddf-detr-nano.pt
