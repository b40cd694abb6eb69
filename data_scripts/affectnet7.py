"""Convert your copy of AffectNet-7: `python data_scripts/affectnet7.py PATH --output DIR [--parquet]`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["data", "convert", "--dataset", "affectnet7", *sys.argv[1:]]))
