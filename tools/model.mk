# The recipe of the bundled model. It starts from the weights of the first release, which are in the history.
FIRST_RELEASE := 8d61fd4
MODEL := out/model
TRAIN := OMP_NUM_THREADS=1 $(DEV_ENV)/bin/thermwatch train $(MODEL)/frames --backdrops $(MODEL)/backdrops \
	--hold-out check --without feedback

model: $(DEV_ENV)/.ready
	$(DEV_ENV)/bin/python -m thermwatch.datasets.training_set "$(or $(DATA),$(error Give DATA=FOLDER))" $(MODEL)
	git show $(FIRST_RELEASE):engines/bundled/model.safetensors > $(MODEL)/released.safetensors
	$(TRAIN) --weights $(MODEL)/released.safetensors --steps 11000 --pause-at 5825 --batch 2 --out $(MODEL)/first \
		--simulated 0.6 --share campus 0.42 --share skies 0.27 --share halmstad 0.16 --share clutter 0.12 \
		--share sea 0.03
	$(TRAIN) --weights $(MODEL)/first/checkpoint.safetensors --steps 4500 --batch 2 --seed 1 --out $(MODEL)/second \
		--simulated 0.36 --share coasts 0.26 --share campus 0.16 --share skies 0.15 --share craft 0.12 \
		--share halmstad 0.09 --share wisps 0.08 --share crowds 0.05 --share passages 0.04 --share clutter 0.04 \
		--share sea 0.01
	$(TRAIN) --weights $(MODEL)/second/model.safetensors --steps 2350 --learning-rate 0.0007 --seed 2 \
		--out $(MODEL)/third --simulated 0.3 --share skies 0.27 --share halmstad 0.14 --share coasts 0.13 \
		--share campus 0.12 --share craft 0.12 --share inshore 0.05 --share rough 0.05 --share clutter 0.04 \
		--share crowds 0.03 --share passages 0.03 --share wisps 0.01 --share sea 0.01
	$(DEV_ENV)/bin/python -m thermwatch.training.averaging $(MODEL)/second/model.safetensors \
		$(MODEL)/third/checkpoint.safetensors engines/bundled
