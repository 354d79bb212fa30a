# The recipe of the bundled model. It starts from the weights of the first release, which are in the history.
FIRST_RELEASE := 8d61fd4
MODEL := out/model
MODEL_STEPS := 20000

model: $(DEV_ENV)/.ready
	$(DEV_ENV)/bin/python -m thermwatch.datasets.training_set "$(or $(DATA),$(error Give DATA=FOLDER))" $(MODEL)
	git show $(FIRST_RELEASE):engines/bundled/model.safetensors > $(MODEL)/released.safetensors
	OMP_NUM_THREADS=1 OPENCV_FOR_THREADS_NUM=1 $(DEV_ENV)/bin/thermwatch train $(MODEL)/frames --out $(MODEL)/run \
		--backdrops $(MODEL)/backdrops --weights $(MODEL)/released.safetensors --hold-out check --without feedback \
		--steps $(MODEL_STEPS) --batch 10 --simulated 0.4 --share coasts 0.18 --share campus 0.14 --share skies 0.18 \
		--share craft 0.11 --share halmstad 0.1 --share wisps 0.06 --share crowds 0.04 --share passages 0.03 \
		--share clutter 0.05 --share inshore 0.05 --share rough 0.05 --share sea 0.01
	cp $(MODEL)/run/model.onnx $(MODEL)/run/model.safetensors engines/bundled/
