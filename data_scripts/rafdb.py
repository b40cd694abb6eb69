"""Convert your copy of RAF-DB: `python data_scripts/rafdb.py PATH --output DIR [--parquet]`."""

import sys

from modeling_mimic.cli import main

if __name__ == "__main__":
    sys.exit(main(["data", "convert", "--dataset", "rafdb", *sys.argv[1:]]))
