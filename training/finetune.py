"""Train a classifier: `accelerate launch training/finetune.py RECIPE --data PATH --output DIR`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
