"""Masked pre-training: `accelerate launch training/pretrain.py --data PATH --output DIR`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", "mae-pretrain", *sys.argv[1:]]))
