"""Convert your copy of FERPlus: `python data_scripts/ferplus.py PATH --output DIR [--parquet]`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["data", "convert", "--dataset", "ferplus", *sys.argv[1:]]))
