#!/usr/bin/env bash
# Usage: build.sh DATA CLONES RUN
source "$(dirname "$0")/../common.sh"

start_from 7caa1ef trees
gather
python "$HERE/gather_plots.py" "$CLONES" .
python "$HERE/gather_crowns.py" "$DATA" .
python "$HERE/vary_detail.py" "$DATA" .
train "$DATA/urban-trees" recoded forest forest groves groves stands larch conifers -o trees
python "$RECIPES/blend.py" first trees 0.3 "$DATA/urban-trees" forest groves stands larch conifers
calibrate
