#!/usr/bin/env bash
# Usage: build.sh DATA CLONES RUN
source "$(dirname "$0")/../common.sh"

start_from 8b61a49 people
gather
python "$HERE/sift_photos.py" "$DATA/everyday" sifted.json
python "$HERE/gather_everyday.py" "$DATA" sifted.json .
python "$HERE/mine_negatives.py" first "$DATA" .
python "$HERE/paste_figures.py" "$DATA" .

# It is trained twice, so that it can learn from its own mistakes. Each process needs a GPU of
# its own, unless there is none.
PROCESSES=$(python -c 'import torch; print(1 if torch.cuda.device_count() == 1 else 2)')
train_together() { torchrun --nproc-per-node "$PROCESSES" -m scalecount train --threads 1 "$@"; }
train_together "$DATA"/shanghaitech/part_{A,B} "$DATA/hard-hats" collages -o steady --from first \
    --config "$HERE/steady.toml" --negatives={everyday,mistaken,distant,kinds,textures,clutter}
python "$HERE/mine_views.py" steady "$DATA" .
train_together "$DATA"/shanghaitech/part_{A,B,B} "$DATA/hard-hats" collages lookalikes -o people \
    --from steady --config "$HERE/people.toml" \
    --negatives={everyday,mistaken,grain,distant,textures,clutter}
python "$RECIPES/blend.py" steady people 0.3 "$DATA"/shanghaitech/part_{A,B} "$DATA/hard-hats"
calibrate
