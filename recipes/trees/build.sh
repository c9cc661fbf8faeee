#!/usr/bin/env bash
# Usage: build.sh DATA CLONES RUN
source "$(dirname "$0")/../common.sh"

start_from 9baea97 trees
python "$HERE/gather_crowns.py" "$DATA" .
python "$HERE/vary_detail.py" "$DATA" .
train "$DATA/urban-trees" recoded forest groves stands -o trees
python "$RECIPES/blend.py" first trees 0.3 "$DATA/urban-trees" forest groves stands
calibrate
