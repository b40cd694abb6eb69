"""Convert your copy of CK+: `python data_scripts/ckplus.py PATH --output DIR [--parquet]`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["data", "convert", "--dataset", "ckplus", *sys.argv[1:]]))
