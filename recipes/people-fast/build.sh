#!/usr/bin/env bash
# Usage: build.sh DATA CLONES RUN
source "$(dirname "$0")/../common.sh"

gather
python "$RECIPES/gather.py" people "$CLONES" .
python "$RECIPES/people/sift_photos.py" "$DATA/everyday" sifted.json
python "$RECIPES/people/gather_everyday.py" "$DATA" sifted.json .
python "$RECIPES/people/paste_figures.py" "$DATA" .
python "$HERE/paste_sheets.py" "$DATA" .
start_from 8b61a49 people
python "$RECIPES/people/mine_negatives.py" first "$DATA" .
python "$RECIPES/people/mine_views.py" first "$DATA" .
python "$HERE/distil.py" "$DATA" .
calibrate
