# Checks against the real OpenCPN and Signal K server. They need root on Debian 12, and micromamba.
PEERS := $(abspath .build/peers)

.PHONY: peers-check signalk-check opencpn-check

peers-check: signalk-check opencpn-check

# Both programs announce themselves, so each gets a network namespace of its own, which has nothing but loopback.
signalk-check opencpn-check: %-check: $(PEERS)/%/.ready $(DEV_ENV)/.ready
	PEER_FOLDER="$(PEERS)/$*" unshare --net $(DEV_ENV)/bin/pytest -q tests/peers/test_$*.py

.PRECIOUS: $(PEERS)/%/.ready
$(PEERS)/%/.ready: tests/peers/install.sh
	tests/peers/install.sh $* "$(@D)"
	touch $@
