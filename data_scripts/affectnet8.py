"""Convert your copy of AffectNet-8: `python data_scripts/affectnet8.py PATH --output DIR [--parquet]`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["data", "convert", "--dataset", "affectnet8", *sys.argv[1:]]))
